//! plumb's binary with the official SDKs and a real API server, which all tests share.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod commands;
mod examples;
mod failures;
mod interruption;
mod kubernetes;
mod languages;
mod manifests;
mod protocol;
mod sandbox;
mod secrets;
mod support;
mod terminal;
