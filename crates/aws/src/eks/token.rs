//! A cluster's token is a signed request, which the cluster sends to STS to learn who signed it.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignatureLocation, SigningSettings};
use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use plumb_core::{Problem, Secret, provider::Token};

use crate::{Session, session::public_url, sign::Signer};

/// A cluster takes a token for a minute longer, whatever the request says.
const LIFE: Duration = Duration::from_secs(14 * 60);
/// What the request says.
const NOMINAL_LIFE: Duration = Duration::from_secs(60);
/// A token ends with the credentials that signed it, and is given up this long before.
const MARGIN: Duration = Duration::from_secs(60);

impl Session {
    /// A fresh token for the cluster of this name.
    pub async fn cluster_token(&self, cluster: &str) -> Result<Token, Problem> {
        token(self.credentials().await?, self.region_or_default(), cluster, SystemTime::now())
    }
}

/// The token that `aws eks get-token` gives at this `time`. Nothing is sent.
pub fn token(
    credentials: Credentials,
    region: &str,
    cluster: &str,
    time: SystemTime,
) -> Result<Token, Problem> {
    let end = credentials.expiry().and_then(|at| at.checked_sub(MARGIN));
    let expires = end.map_or(time + LIFE, |end| end.min(time + LIFE));
    // A cluster sends the request only to AWS's own address, whichever plumb uses.
    let url = public_url("STS", region)? + "/?Action=GetCallerIdentity&Version=2011-06-15";
    let request = http::Request::get(url).header("x-k8s-aws-id", cluster).body(Vec::new());
    let mut request = request
        .map_err(|_| Problem::new(format!("`{}` is no cluster's name", cluster.escape_debug())))?;
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(NOMINAL_LIFE);
    Signer { credentials, service: "sts", region, time }.sign(&mut request, settings)?;

    // AWS's own clients put the signature last.
    let url = request.uri().to_string();
    let mut parts: Vec<_> = url.split('&').collect();
    parts.sort_by_key(|part| part.starts_with("X-Amz-Signature="));
    let text = Secret::new(format!("k8s-aws-v1.{}", URL_SAFE_NO_PAD.encode(parts.join("&"))));
    Ok(Token { text, expires })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_given_up_before_it_or_its_credentials_expire() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_323_045);
        for (minutes_left, used_for) in [(None, 14), (Some(60), 14), (Some(5), 4)] {
            let expiry = minutes_left.map(|it| now + Duration::from_mins(it));
            let token =
                token(Credentials::new("a", "b", None, expiry, "test"), "eu-west-1", "c", now);
            assert_eq!(token.unwrap().expires, now + Duration::from_mins(used_for));
        }
    }
}
