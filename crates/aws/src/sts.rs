//! The Security Token Service: roles, and who the caller is.

use std::{error::Error, time::SystemTime};

use aws_credential_types::Credentials;
use aws_sdk_sts::{
    Client,
    config::{Builder, IdentityCache, Region},
    error::ProvideErrorMetadata,
    types::{self, Tag},
};
use plumb_core::Problem;

use crate::{Role, Session};

/// What CloudTrail shows for a role whose settings name no session.
const SESSION_NAME: &str = "plumb";

impl Session {
    /// The ARN that AWS knows the caller by.
    pub async fn caller(&self) -> Result<String, Problem> {
        let client = self.sts(Some(self.credentials().await?));
        let answer = client.get_caller_identity().send().await;
        let failed = "cannot find out whose the AWS credentials are";
        answer.map_err(|it| refused(failed.into(), &it))?.arn.ok_or_else(|| Problem::new(failed))
    }

    pub(crate) async fn assume(
        &self,
        by: Credentials,
        role: &Role,
    ) -> Result<Credentials, Problem> {
        let tags =
            role.tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build());
        let answer = self
            .sts(Some(by))
            .assume_role()
            .role_arn(&role.role_arn)
            .role_session_name(role.session_name.as_deref().unwrap_or(SESSION_NAME))
            .set_external_id(role.external_id.clone())
            .set_source_identity(role.source_identity.clone())
            .set_tags(unless_empty(tags.flatten().collect()))
            .set_transitive_tag_keys(unless_empty(role.transitive_tag_keys.clone()))
            .send()
            .await;
        granted(role, answer.map(|it| it.credentials))
    }

    /// The token's file is read each time, as whoever issues it renews it.
    pub(crate) async fn assume_with_token(&self, role: &Role) -> Result<Credentials, Problem> {
        let ambient = || std::env::var_os("AWS_WEB_IDENTITY_TOKEN_FILE").map(Into::into);
        let token =
            match (&role.web_identity_token, role.web_identity_token_file.clone().or_else(ambient))
            {
                (Some(token), _) => token.expose().clone(),
                (None, Some(path)) => fs_err::read_to_string(path)
                    .map_err(|error| Problem::caused(cannot_assume(role), &error))?,
                (None, None) => {
                    return Err(Problem::new(cannot_assume(role))
                        .hint("set `webIdentityToken` or `webIdentityTokenFile` beside it"));
                }
            };
        let answer = self
            .sts(None)
            .assume_role_with_web_identity()
            .role_arn(&role.role_arn)
            .role_session_name(role.session_name.as_deref().unwrap_or(SESSION_NAME))
            .web_identity_token(token.trim())
            .send()
            .await;
        granted(role, answer.map(|it| it.credentials))
    }

    fn sts(&self, credentials: Option<Credentials>) -> Client {
        let region = Region::new(self.region_or_default().to_owned());
        let mut config =
            Builder::from(self.config()).region(region).identity_cache(IdentityCache::no_cache());
        if let Some(credentials) = credentials {
            config = config.credentials_provider(credentials);
        }
        if let Some(endpoint) = self.endpoint("STS") {
            config = config.endpoint_url(endpoint).use_fips(false).use_dual_stack(false);
        }
        Client::from_conf(config.build())
    }
}

fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

fn cannot_assume(role: &Role) -> String {
    format!("cannot assume the role `{}`", role.role_arn)
}

fn granted(
    role: &Role,
    answer: Result<Option<types::Credentials>, impl Error + ProvideErrorMetadata>,
) -> Result<Credentials, Problem> {
    let hint = "check the role, and whom its trust policy lets assume it";
    let given = answer.map_err(|error| refused(cannot_assume(role), &error).hint(hint))?;
    let it = given.ok_or_else(|| Problem::new(cannot_assume(role)).detail("STS gave no keys."))?;
    let expiry = SystemTime::try_from(it.expiration).ok();
    Ok(Credentials::new(
        it.access_key_id,
        it.secret_access_key,
        Some(it.session_token),
        expiry,
        "STS",
    ))
}

fn refused(message: String, error: &(impl Error + ProvideErrorMetadata)) -> Problem {
    match error.code() {
        Some(code) => {
            Problem::new(message).detail(format!("{code}: {}", error.message().unwrap_or_default()))
        }
        None => Problem::caused(message, error),
    }
}
