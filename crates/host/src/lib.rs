//! Runs Pulumi programs and serves their SDKs
