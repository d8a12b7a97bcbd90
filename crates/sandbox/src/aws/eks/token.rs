//! Checks a bearer token as EKS and STS do between them. Its URL is never dialled.

use std::collections::BTreeMap;

use aws_lc_rs::hmac;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plumb_core::digest;
use url::{Position, Url};

use crate::aws::{
    call::Scope,
    keys::{Keys, Principal},
};

const PREFIX: &str = "k8s-aws-v1.";
const MAX_BYTES: usize = 4096;
const LIFE: SignedDuration = SignedDuration::from_mins(15);
/// How far a signer's clock may be ahead.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

const HEADERS: &str = "host;x-k8s-aws-id";
const SIGNATURE: &str = "X-Amz-Signature";
const FIXED: [(&str, &str); 4] = [
    ("Action", "GetCallerIdentity"),
    ("Version", "2011-06-15"),
    ("X-Amz-Algorithm", "AWS4-HMAC-SHA256"),
    ("X-Amz-SignedHeaders", HEADERS),
];
const VARYING: [&str; 5] =
    ["X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Security-Token", SIGNATURE];

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Whose the token is, or why it is worth nothing. No reason quotes it.
pub(super) fn verify(
    token: &str,
    cluster: &str,
    keys: &Keys,
    now: Timestamp,
) -> Result<Principal, String> {
    let url = decode(token).ok_or("the token is not one of EKS's")?;
    let mut query = BTreeMap::new();
    for (name, value) in url.query_pairs().into_owned() {
        let is_known = VARYING.contains(&&*name) || FIXED.iter().any(|(it, _)| *it == name);
        if !is_known || query.insert(name, value).is_some() {
            return Err("the token has a parameter too many".into());
        }
    }
    let signature = query.remove(SIGNATURE).and_then(|it| hex::decode(it).ok()).unwrap_or_default();
    let parameter = |name: &str| query.get(name).map_or("", String::as_str);
    if let Some((name, value)) = FIXED.iter().find(|(name, value)| parameter(name) != *value) {
        return Err(format!("the token's {name} is not {value}"));
    }
    if !matches!(parameter("X-Amz-Expires").parse(), Ok(0..=900_u16)) {
        return Err("the token's X-Amz-Expires is not from 0 to 900".into());
    }
    let date = parameter("X-Amz-Date");
    let scope = Scope::parse(parameter("X-Amz-Credential"));
    let scope = scope.filter(|it| it.service == "sts" && date.get(..8) == Some(&it.date));
    let scope =
        scope.filter(|it| is_sts(&url, &it.region)).ok_or("the token is not signed for STS")?;
    let signed =
        DateTime::strptime("%Y%m%dT%H%M%SZ", date).and_then(|it| Offset::UTC.to_timestamp(it));
    if !signed.is_ok_and(|signed| (-SKEW..=LIFE).contains(&now.duration_since(signed))) {
        return Err("the token was not signed in the last 15 minutes".into());
    }
    let key = keys.find(&scope.key, now).map_err(|refusal| refusal.message)?;
    if key.session_token.as_ref() != query.get("X-Amz-Security-Token") {
        return Err("the token's session is not its key's".into());
    }

    let request = canonical_request(&url, &query, cluster);
    let steps = [&*scope.date, &scope.region, "sts", "aws4_request"];
    let text = format!("AWS4-HMAC-SHA256\n{date}\n{}\n{}", steps.join("/"), digest(&request));
    let secret = hmac::Key::new(hmac::HMAC_SHA256, format!("AWS4{}", key.secret).as_bytes());
    let derived = steps.iter().fold(secret, |key, step| {
        hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&key, step.as_bytes()).as_ref())
    });
    hmac::verify(&derived, text.as_bytes(), &signature)
        .map(|()| key.principal)
        .map_err(|_| format!("the token's signature is wrong, or is not for the cluster {cluster}"))
}

fn decode(token: &str) -> Option<Url> {
    let encoded = token.strip_prefix(PREFIX).filter(|_| token.len() <= MAX_BYTES)?;
    str::from_utf8(&BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?.parse().ok()
}

/// The emulator counts under any port, since it may be reached through a relay.
fn is_sts(url: &Url, region: &str) -> bool {
    let is_host = match (url.scheme(), url.host_str().unwrap_or_default(), url.port()) {
        ("http", "127.0.0.1", Some(_)) => true,
        ("https", "sts.amazonaws.com", None) => region == "us-east-1",
        ("https", host, None) => host == format!("sts.{region}.{}", plumb_aws::domain(region)),
        _ => false,
    };
    is_host && url.path() == "/"
}

fn canonical_request(url: &Url, query: &BTreeMap<String, String>, cluster: &str) -> String {
    let pairs =
        query.iter().map(|(name, it)| format!("{name}={}", utf8_percent_encode(it, RESERVED)));
    let (query, host) =
        (pairs.collect::<Vec<_>>().join("&"), &url[Position::BeforeHost..Position::AfterPort]);
    format!("GET\n/\n{query}\nhost:{host}\nx-k8s-aws-id:{cluster}\n\n{HEADERS}\n{}", digest(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// botocore's, for the cluster `shop`.
    const URL: &str = "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15\
        &X-Amz-Algorithm=AWS4-HMAC-SHA256\
        &X-Amz-Credential=PLUMBKEY123456789012%2F20261225%2Feu-west-1%2Fsts%2Faws4_request\
        &X-Amz-Date=20261225T205301Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
        &X-Amz-Signature=e2a6b36b43fe78b460ca8e459ef25399992ed63e8427df3490d4873c7fa77f24";

    fn verdict(url: &str, cluster: &str, minutes: i64) -> String {
        let token = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(url));
        let now = "2026-12-25T20:53:01Z".parse::<Timestamp>().unwrap()
            + SignedDuration::from_mins(minutes);
        verify(&token, cluster, &Keys::default(), now).map_or_else(|why| why, |who| who.arn)
    }

    #[test]
    fn a_token_holds_for_one_cluster_and_fifteen_minutes() {
        for (cluster, minutes, expected) in [
            ("shop", 0, "arn:aws:iam::123456789012:user/administrator"),
            ("shop", 15, "user/administrator"),
            ("shop", 16, "the last 15 minutes"),
            ("shop", -6, "the last 15 minutes"),
            ("other", 0, "not for the cluster other"),
        ] {
            assert!(verdict(URL, cluster, minutes).contains(expected), "{cluster} {minutes}");
        }
    }

    #[test]
    fn no_part_of_a_token_can_be_changed() {
        for (old, new, expected) in [
            ("amazonaws.com", "sandbox.invalid", "not signed for STS"),
            ("https", "http", "not signed for STS"),
            ("sts.eu-west-1", "sts.eu-west-2", "not signed for STS"),
            ("?", "?More=1&", "a parameter too many"),
            ("?", "?Version=2011-06-15&", "a parameter too many"),
            ("GetCallerIdentity", "GetSessionToken", "Action"),
            ("%3Bx-k8s-aws-id", "", "X-Amz-SignedHeaders"),
            ("Expires=60", "Expires=901", "X-Amz-Expires"),
            ("Expires=60", "Expires=61", "signature is wrong"),
            ("123456789012", "123456789013", "signature is wrong"),
            ("PLUMBKEY", "OTHERKEY", "has not issued"),
            ("?", "?X-Amz-Security-Token=a&", "session"),
        ] {
            let verdict = verdict(&URL.replace(old, new), "shop", 0);
            assert!(verdict.contains(expected), "{new}: {verdict}");
        }
    }
}
