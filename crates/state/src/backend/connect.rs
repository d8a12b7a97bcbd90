//! The client of each object store, with the credentials that its own command line would use.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use object_store::{
    ClientConfigKey, CredentialProvider, ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential},
    azure::{AzureConfigKey, MicrosoftAzureBuilder},
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey},
};
use plumb_aws::{Choice, Session};
use plumb_core::Problem;

use super::{Remote, Service};

/// For one request, which may carry the whole of a large stack.
const TIMEOUT: &str = "120s";

pub(super) async fn to(remote: &Remote) -> Result<Arc<dyn ObjectStore>, Problem> {
    let failed = |error| Problem::caused(format!("cannot use {}", remote.root()), &error);
    // A store that is down is soon reported. A writer that has something to lose tries for longer.
    let retry_timeout = Duration::from_secs(10);
    let retry = RetryConfig { max_retries: 4, retry_timeout, ..RetryConfig::default() };
    let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    Ok(match remote.service {
        Service::S3 => Arc::new(s3(remote).await?.with_retry(retry).build().map_err(failed)?),
        Service::Google => {
            let mut builder = GoogleCloudStorageBuilder::from_env();
            if let Some(key) = variable("GOOGLE_CREDENTIALS") {
                builder = builder.with_service_account_key(key);
            }
            let builder = builder
                .with_bucket_name(&remote.bucket)
                .with_config(GoogleConfigKey::Client(ClientConfigKey::Timeout), TIMEOUT);
            Arc::new(builder.with_retry(retry).build().map_err(failed)?)
        }
        Service::Azure => {
            let mut builder = MicrosoftAzureBuilder::from_env();
            let account = remote.options.get("storage_account").cloned();
            if let Some(account) = account.or_else(|| variable("AZURE_STORAGE_ACCOUNT")) {
                builder = builder.with_account(account);
            }
            if let Some(key) = variable("AZURE_STORAGE_KEY") {
                builder = builder.with_access_key(key);
            }
            let builder = builder
                .with_container_name(&remote.bucket)
                .with_config(AzureConfigKey::Client(ClientConfigKey::Timeout), TIMEOUT);
            Arc::new(builder.with_retry(retry).build().map_err(failed)?)
        }
    })
}

async fn s3(remote: &Remote) -> Result<AmazonS3Builder, Problem> {
    let option = |name: &str| remote.options.get(name).cloned();
    let switch = |names: [&str; 2]| names.into_iter().find_map(option).map(|it| it == "true");
    let scheme =
        if switch(["disableSSL", "disable_https"]) == Some(true) { "http" } else { "https" };
    let endpoint = option("endpoint")
        .map(|it| if it.contains("://") { it } else { format!("{scheme}://{it}") });
    let endpoints = endpoint.map(|url| ("s3".into(), url)).into_iter().collect();
    let choice = Choice {
        profile: option("profile"),
        region: option("region"),
        endpoints,
        ..Choice::default()
    };
    let session = Session::load(choice).await;
    // Said here, it is not taken for a fault of the store.
    session.credentials().await?;

    let endpoint = session.endpoint("S3");
    let by_path = switch(["s3ForcePathStyle", "use_path_style"]);
    // A dot in a host name would not match AWS's certificate.
    let by_host = endpoint.is_none() && !by_path.unwrap_or(remote.bucket.contains('.'));
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&remote.bucket)
        .with_virtual_hosted_style_request(by_host)
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), TIMEOUT)
        .with_allow_http(endpoint.is_some());
    if let Some(region) = session.region() {
        builder = builder.with_region(region);
    }
    if let Some(endpoint) = endpoint {
        builder = builder.with_endpoint(endpoint);
    }
    Ok(builder.with_credentials(Arc::new(Signer(session))))
}

#[derive(Debug)]
struct Signer(Session);

#[async_trait]
impl CredentialProvider for Signer {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let failed =
            |problem| object_store::Error::Generic { store: "S3", source: Box::new(problem) };
        let credentials = self.0.credentials().await.map_err(failed)?;
        Ok(Arc::new(AwsCredential {
            key_id: credentials.access_key_id().into(),
            secret_key: credentials.secret_access_key().into(),
            token: credentials.session_token().map(Into::into),
        }))
    }
}
