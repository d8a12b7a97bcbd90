//! Who plumb is to AWS, found as the AWS command line finds it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_config::{
    Region, SdkConfig, profile::ProfileFileCredentialsProvider, provider_config::ProviderConfig,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials as _, SharedCredentialsProvider},
};
use plumb_core::Problem;
use tokio::sync::Mutex;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(120);

/// What an address says, in place of the environment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// A profile of the shared configuration files.
    pub profile: Option<String>,
    /// The region.
    pub region: Option<String>,
    /// The service's own address.
    pub endpoint: Option<String>,
}

/// A source of credentials that renews them. Clones share it.
#[derive(Clone, Debug)]
pub struct Session {
    config: Arc<SdkConfig>,
    endpoint: Option<String>,
    current: Arc<Mutex<Option<Credentials>>>,
}

impl Session {
    /// Reads the environment and the shared files. Credentials are fetched on first use.
    pub async fn load(Choice { profile, region, endpoint }: Choice) -> Self {
        let mut loader = aws_config::from_env();
        if let Some(profile) = &profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = region {
            loader = loader.region(Region::new(region));
        }
        let mut config = loader.load().await;
        // The usual search would find the environment's keys first, which may be another account's.
        if let Some(profile) = profile.filter(|_| std::env::var_os("AWS_ACCESS_KEY_ID").is_some()) {
            let within = ProviderConfig::default().with_region(config.region().cloned());
            let provider = ProfileFileCredentialsProvider::builder().configure(&within);
            let provider = SharedCredentialsProvider::new(provider.profile_name(profile).build());
            config = config.into_builder().credentials_provider(provider).build();
        }
        Self { config: Arc::new(config), endpoint, current: Arc::default() }
    }

    /// The region, if anything names one.
    pub fn region(&self) -> Option<&str> {
        self.config.region().map(AsRef::as_ref)
    }

    /// Where the `service`, such as `S3`, is to be reached in place of AWS itself.
    pub fn endpoint(&self, service: &str) -> Option<String> {
        let variable = std::env::var(format!("AWS_ENDPOINT_URL_{service}")).ok();
        let general = || self.config.endpoint_url().map(str::to_owned);
        self.endpoint.clone().or(variable.filter(|it| !it.is_empty())).or_else(general)
    }

    /// Credentials that are not about to expire.
    pub async fn credentials(&self) -> Result<Credentials, Problem> {
        let mut current = self.current.lock().await;
        let lasts = |it: &Credentials| it.expiry().is_none_or(|at| at > SystemTime::now() + MARGIN);
        if let Some(credentials) = current.clone().filter(lasts) {
            return Ok(credentials);
        }
        let hint = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        let missing = "no AWS credentials were found";
        let provider = self.config.credentials_provider();
        let provider = provider.ok_or_else(|| Problem::new(missing).hint(hint))?;
        let found = provider.provide_credentials().await;
        let found = found.map_err(|error| Problem::caused(missing, &error).hint(hint))?;
        Ok(current.insert(found).clone())
    }
}
