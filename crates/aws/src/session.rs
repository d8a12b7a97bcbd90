//! Who plumb is to AWS, found as the AWS command line finds it.

use std::{
    path::PathBuf,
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
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use plumb_core::Problem;
use tokio::sync::Mutex;
use url::Url;

use crate::Choice;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(120);

/// The domains of the partitions other than the usual one, by how their regions begin.
const DOMAINS: [(&str, &str); 4] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
];

/// A source of credentials that renews them. Clones share it.
#[derive(Clone, Debug)]
pub struct Session(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    config: SdkConfig,
    choice: Choice,
    current: Mutex<Option<Credentials>>,
}

impl Session {
    /// Reads the environment and the shared files. Credentials are fetched on first use.
    pub async fn load(choice: Choice) -> Self {
        let files = files(&choice);
        let mut loader = aws_config::from_env().profile_files(files.clone());
        if let Some(profile) = &choice.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = choice.region.clone() {
            loader = loader.region(Region::new(region));
        }
        let mut config = loader.load().await;
        // The usual search would find the environment's keys first, which may be another account's.
        if let Some(profile) =
            choice.profile.as_ref().filter(|_| std::env::var_os("AWS_ACCESS_KEY_ID").is_some())
        {
            let within = ProviderConfig::default().with_region(config.region().cloned());
            let provider = ProfileFileCredentialsProvider::builder().configure(&within);
            let provider = provider.profile_files(files).profile_name(profile).build();
            config = config
                .into_builder()
                .credentials_provider(SharedCredentialsProvider::new(provider))
                .build();
        }
        Self(Arc::new(Shared { config, choice, current: Mutex::default() }))
    }

    pub(crate) fn config(&self) -> &SdkConfig {
        &self.0.config
    }

    /// The region, if anything names one.
    pub fn region(&self) -> Option<&str> {
        self.config().region().map(AsRef::as_ref)
    }

    /// For STS, any of whose regions serves the whole partition.
    pub(crate) fn region_or_default(&self) -> &str {
        self.region().unwrap_or("us-east-1")
    }

    /// Where the `service`, such as `S3`, is to be reached in place of AWS itself.
    pub fn endpoint(&self, service: &str) -> Option<String> {
        let chosen = self.0.choice.endpoints.get(&service.to_lowercase()).cloned();
        let variable = std::env::var(format!("AWS_ENDPOINT_URL_{service}")).ok();
        let general = || self.config().endpoint_url().map(str::to_owned);
        chosen.or(variable.filter(|it| !it.is_empty())).or_else(general)
    }

    /// Where the `service` of `region` is reached.
    pub(crate) fn url(&self, service: &str, region: &str) -> Result<Url, Problem> {
        let usual = public_url(service, region)?;
        let url = Url::parse(&self.endpoint(service).unwrap_or(usual)).ok();
        url.filter(|it| matches!(it.scheme(), "http" | "https"))
            .ok_or_else(|| Problem::new("the endpoint is no HTTP address"))
    }

    /// Credentials that are not about to expire.
    pub async fn credentials(&self) -> Result<Credentials, Problem> {
        let mut current = self.0.current.lock().await;
        let lasts = |it: &Credentials| it.expiry().is_none_or(|at| at > SystemTime::now() + MARGIN);
        if let Some(credentials) = current.clone().filter(lasts) {
            return Ok(credentials);
        }
        let mut found = self.source().await?;
        for role in &self.0.choice.roles {
            found = self.assume(found, role).await?;
        }
        Ok(current.insert(found).clone())
    }

    async fn source(&self) -> Result<Credentials, Problem> {
        let Choice { web_identity, keys, .. } = &self.0.choice;
        if let Some(role) = web_identity {
            return self.assume_with_token(role).await;
        }
        if let Some(keys) = keys {
            return Ok(keys.clone());
        }
        let hint = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        let missing = "no AWS credentials were found";
        let provider = self.config().credentials_provider();
        let provider = provider.ok_or_else(|| Problem::new(missing).hint(hint))?;
        let found = provider.provide_credentials().await;
        found.map_err(|error| Problem::caused(missing, &error).hint(hint))
    }
}

/// The address that AWS itself gives a `service`.
pub(crate) fn public_url(service: &str, region: &str) -> Result<String, Problem> {
    if region.is_empty() || !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(Problem::new(format!("`{}` is no region", region.escape_debug())));
    }
    Ok(format!("https://{}.{region}.{}", service.to_lowercase(), domain(region)))
}

/// The domain of a region's services, such as `amazonaws.com`.
pub fn domain(region: &str) -> &'static str {
    let other = DOMAINS.iter().find(|(start, _)| region.starts_with(start));
    other.map_or("amazonaws.com", |(_, domain)| domain)
}

fn files(choice: &Choice) -> EnvConfigFiles {
    let mut files = EnvConfigFiles::builder()
        .include_default_config_file(choice.config_files.is_empty())
        .include_default_credentials_file(choice.credentials_files.is_empty());
    let at_home = |path: &PathBuf| match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.clone(),
    };
    for path in &choice.config_files {
        files = files.with_file(EnvConfigFileKind::Config, at_home(path));
    }
    for path in &choice.credentials_files {
        files = files.with_file(EnvConfigFileKind::Credentials, at_home(path));
    }
    files.build()
}
