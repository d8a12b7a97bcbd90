//! plumb's binary with the official SDKs and a real API server, which all tests share.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod adoption;
mod automation;
mod cascade;
mod clusters;
mod commands;
mod configuration;
mod credentials;
mod diagnosis;
mod drift;
mod dynamic;
mod edits;
mod entries;
mod examples;
mod failures;
mod fields;
mod hooks;
mod hosts;
mod immutability;
mod interruption;
mod kubernetes;
mod languages;
mod manifests;
mod normalisation;
mod operations;
mod options;
mod ordering;
mod patches;
mod platform;
mod plugin_install;
mod plugins;
mod protocol;
mod readiness;
mod references;
mod rendering;
mod sandbox;
mod secrets;
mod state_edits;
mod support;
mod terminal;
mod transforms;
mod updates;
mod values;
mod watches;
mod webhooks;
