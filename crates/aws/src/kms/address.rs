//! `awskms://`, as a stack file has it.

use std::{collections::BTreeMap, str::FromStr};

use plumb_core::Problem;

use crate::{Arn, Choice};

const FORMS: &str = "write `awskms://<key id>`, `awskms://alias/<name>` or `awskms:///<ARN>`";

/// A key in AWS KMS, and the way to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KmsKey {
    /// An id, an alias or an ARN.
    pub(super) id: String,
    pub(super) choice: Choice,
    /// What a ciphertext is bound to.
    pub(super) context: BTreeMap<String, String>,
}

impl FromStr for KmsKey {
    type Err = Problem;

    /// No error repeats an option's value, which may hold a password.
    fn from_str(address: &str) -> Result<Self, Problem> {
        let rest = address.strip_prefix("awskms://").unwrap_or_default();
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let id = path.trim_matches('/');
        let is_fit = |c: char| c.is_ascii_alphanumeric() || "/:_-".contains(c);
        // Without the third slash, Pulumi takes an ARN for a host and a port.
        if id.is_empty() || !id.chars().all(is_fit) || path.starts_with("arn:") {
            return Err(Problem::new("the `awskms` address names no key").hint(FORMS));
        }
        let (mut choice, mut context) = (Choice::default(), BTreeMap::new());
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()).into_owned() {
            let wrong = |fault: &str| {
                Problem::new(format!("the `awskms` option `{}` {fault}", name.escape_debug()))
            };
            let earlier = match (name.as_str(), name.strip_prefix("context_")) {
                (_, Some(key)) => context.insert(key.to_owned(), value),
                ("region" | "profile" | "endpoint", _) if value.is_empty() => {
                    return Err(wrong("is empty"));
                }
                ("region", _) => choice.region.replace(value),
                ("profile", _) => choice.profile.replace(value),
                ("endpoint", _) if value.contains("://") => {
                    choice.endpoints.insert("kms".into(), value)
                }
                ("endpoint", _) => {
                    choice.endpoints.insert("kms".into(), format!("https://{value}"))
                }
                // It chooses between two clients that do the same.
                ("awssdk", _) if matches!(&*value.to_lowercase(), "v1" | "v2" | "1" | "2") => None,
                ("awssdk", _) => return Err(wrong("is neither `v1` nor `v2`")),
                _ => {
                    return Err(wrong("is not supported").hint(
                        "the options are `region`, `profile`, `endpoint`, `awssdk` and `context_<key>`",
                    ));
                }
            };
            if earlier.is_some() {
                return Err(wrong("is given twice"));
            }
        }
        let of_arn = Arn::parse(id).map(|arn| arn.region);
        choice.region = choice.region.or(of_arn.filter(|it| !it.is_empty()).map(Into::into));
        Ok(Self { id: id.into(), choice, context })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_an_id_an_alias_or_an_arn() {
        let arn = "arn:aws:kms:eu-west-1:111122223333:key/12ab";
        for (address, id, region) in [
            ("awskms://12ab", "12ab", None),
            ("awskms://alias/a/b?region=us-east-2&awssdk=v2", "alias/a/b", Some("us-east-2")),
            (&format!("awskms:///{arn}"), arn, Some("eu-west-1")),
        ] {
            let key: KmsKey = address.parse().unwrap();
            assert_eq!((&*key.id, key.choice.region.as_deref()), (id, region));
        }
        let key: KmsKey = "awskms://k?context_team=a%20b&endpoint=kms.test".parse().unwrap();
        assert_eq!(key.context, BTreeMap::from([("team".into(), "a b".into())]));
        assert_eq!(key.choice.endpoints["kms"], "https://kms.test");
    }

    #[test]
    fn a_faulty_address_is_refused_without_its_values() {
        for (address, fault) in [
            ("awskms://", "names no key"),
            ("awskms://me:hunter2@k", "names no key"),
            ("awskms://arn:aws:kms:r:1:key/k", "names no key"),
            ("awskms://k?token=hunter2", "`token` is not supported"),
            ("awskms://k?region=", "`region` is empty"),
            ("awskms://k?awssdk=hunter2", "`awssdk` is neither"),
            ("awskms://k?context_a=1&context_a=hunter2", "`context_a` is given twice"),
        ] {
            let said = address.parse::<KmsKey>().unwrap_err().to_string();
            assert!(said.contains(fault) && !said.contains("hunter2"), "{said}");
        }
    }
}
