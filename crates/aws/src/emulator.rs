//! What takes the place of AWS in a rehearsal.

use std::path::PathBuf;

use async_trait::async_trait;
use plumb_core::{Map, Problem, Value};
use serde_json::json;

use crate::Choice;

const NO_FILE: &str = "/dev/null";

/// The region of a rehearsal whose program and configuration name none.
const REGION: &str = "us-east-1";

/// The settings of an AWS provider that lead to a real account, or expect one.
const REAL: [&str; 21] = [
    "allowedAccountIds",
    "assumeRoleWithWebIdentity",
    "customCaBundle",
    "ec2MetadataServiceEndpoint",
    "ec2MetadataServiceEndpointMode",
    "endpoints",
    "forbiddenAccountIds",
    "httpProxy",
    "httpsProxy",
    "insecure",
    "noProxy",
    "profile",
    "s3ForcePathStyle",
    "sharedConfigFiles",
    "sharedCredentialsFile",
    "sharedCredentialsFiles",
    "skipRequestingAccountId",
    "stsRegion",
    "token",
    "useDualstackEndpoint",
    "useFipsEndpoint",
];

/// Whoever can supply an [`Emulator`].
#[async_trait]
pub trait StandIn: Send + Sync {
    /// Starts the emulator unless it runs.
    async fn start(&self) -> Result<Emulator, Problem>;

    /// A folder with the certificate authorities of the emulator's servers. It may not exist yet.
    fn authorities(&self) -> PathBuf;
}

/// A running emulator of AWS. Its keys open nothing else, and so are no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Emulator {
    /// Its `http` address on loopback, for every service. It is also a proxy for every name.
    pub endpoint: String,
    /// The id of its administrator's key.
    pub access_key: String,
    /// That key's secret.
    pub secret_key: String,
}

impl Emulator {
    /// An AWS provider's `settings` as a rehearsal uses them. Its region, roles and tags stay.
    pub fn settings(&self, settings: &Map) -> Map {
        let mut settings = settings.clone();
        settings.retain(|key, _| !REAL.contains(&key.as_str()));
        if settings.get("region").and_then(Value::as_str).is_none_or(str::is_empty) {
            let ambient = ["AWS_REGION", "AWS_DEFAULT_REGION"].map(std::env::var);
            let region = ambient.into_iter().flatten().find(|it| !it.is_empty());
            settings.insert("region".into(), region.as_deref().unwrap_or(REGION).into());
        }
        let ours = Value::from(json!({
            "accessKey": self.access_key,
            "secretKey": self.secret_key,
            // Some services put the account's id before the host's name, which is then looked up.
            "httpProxy": self.endpoint,
            "httpsProxy": self.endpoint,
            "s3UsePathStyle": true,
            "skipMetadataApiCheck": true,
            "maxRetries": 3,
        }));
        settings.extend(ours.as_object().cloned().unwrap_or_default());
        settings
    }

    /// As [`Self::settings`], for the calls that plumb makes itself.
    pub fn choice(&self, settings: &Map) -> Result<Choice, Problem> {
        let endpoints = ["eks", "sts"].map(|service| (service.into(), self.endpoint.clone()));
        let (config_files, credentials_files) = (vec![NO_FILE.into()], vec![NO_FILE.into()]);
        let choice = Choice::of_provider(&self.settings(settings))?;
        Ok(Choice { endpoints: endpoints.into(), config_files, credentials_files, ..choice })
    }

    /// The variables for a provider's process, which must inherit none that
    /// [lead elsewhere](Self::is_in_the_way).
    pub fn environment(&self) -> [(&'static str, &str); 4] {
        [
            ("AWS_ENDPOINT_URL", &self.endpoint),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", NO_FILE),
            ("AWS_SHARED_CREDENTIALS_FILE", NO_FILE),
        ]
    }

    /// Whether an environment variable could lead a provider past the emulator.
    pub fn is_in_the_way(variable: &str) -> bool {
        let variable = variable.to_uppercase();
        ["AWS_", "TF_AWS_"].iter().any(|it| variable.starts_with(it))
            || variable.ends_with("_PROXY")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rehearsal_keeps_the_region_and_roles_and_no_way_to_the_real_account() {
        let [endpoint, access_key, secret_key] =
            ["http://127.0.0.1:1", "id", "key"].map(Into::into);
        let real = Value::from(json!({
            "accessKey": "real", "token": "real", "profile": "real", "httpProxy": "real",
            "endpoints": [{"ec2": "real"}], "region": "eu-west-1", "assumeRoles": [{"roleArn": "r"}],
        }));
        let emulator = Emulator { endpoint, access_key, secret_key };
        let rehearsed =
            Value::Object(emulator.settings(real.as_object().unwrap())).to_masked_json();
        assert!(!rehearsed.to_string().contains("real"), "{rehearsed}");
        assert_eq!(
            (&rehearsed["region"], &rehearsed["assumeRoles"][0]["roleArn"]),
            (&json!("eu-west-1"), &json!("r"))
        );
    }
}
