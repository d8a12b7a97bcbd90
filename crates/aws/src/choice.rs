//! Who to be to AWS, and where, as far as that is not left to the environment.

use std::{collections::BTreeMap, path::PathBuf};

use aws_credential_types::Credentials;
use plumb_core::{Map, Problem, Secret};
use serde::Deserialize;
use serde_json::Value as Json;

/// What an address, a provider or a kubeconfig says, in place of the environment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// A profile of the shared configuration files.
    pub profile: Option<String>,
    /// The region.
    pub region: Option<String>,
    /// The addresses of services, by their names in lower case.
    pub endpoints: BTreeMap<String, String>,
    /// Keys, which win over a profile's.
    pub keys: Option<Credentials>,
    /// The shared configuration files, if not the usual one.
    pub config_files: Vec<PathBuf>,
    /// The shared credentials files, if not the usual one.
    pub credentials_files: Vec<PathBuf>,
    /// A role that is assumed with a token, which wins over keys.
    pub web_identity: Option<Role>,
    /// Roles that are then assumed, one after the other.
    pub roles: Vec<Role>,
}

/// A role to assume, as a provider's settings describe it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Role {
    pub(crate) role_arn: String,
    pub(crate) session_name: Option<String>,
    pub(crate) external_id: Option<String>,
    pub(crate) source_identity: Option<String>,
    pub(crate) tags: BTreeMap<String, String>,
    pub(crate) transitive_tag_keys: Vec<String>,
    pub(crate) web_identity_token_file: Option<PathBuf>,
    #[serde(deserialize_with = "secret")]
    pub(crate) web_identity_token: Option<Secret<String>>,
}

fn secret<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Secret<String>>, D::Error> {
    Ok(Option::deserialize(from)?.map(Secret::new))
}

impl Choice {
    /// What the settings of Pulumi's AWS provider say, in the spelling of any SDK from 5 on.
    ///
    /// A role's session policies and duration are left out, as they don't change who signs.
    pub fn of_provider(settings: &Map) -> Result<Self, Problem> {
        let text =
            |key: &str| settings.get(key)?.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        let keys = text("accessKey").zip(text("secretKey"));
        let keys = keys.map(|(id, key)| Credentials::new(id, key, text("token"), None, "settings"));
        let endpoints: Vec<BTreeMap<String, Option<String>>> = several(settings, "endpoints")?;
        let endpoints = endpoints.into_iter().flatten();
        let named = |role: &Role| !role.role_arn.is_empty();
        let roles = [several(settings, "assumeRole")?, several(settings, "assumeRoles")?].concat();
        let mut credentials_files: Vec<_> = several(settings, "sharedCredentialsFiles")?;
        credentials_files.extend(text("sharedCredentialsFile").map(PathBuf::from));
        Ok(Self {
            profile: text("profile"),
            region: text("region"),
            endpoints: endpoints
                .filter_map(|(name, url)| Some((name, url.filter(|it| !it.is_empty())?)))
                .collect(),
            keys,
            config_files: several(settings, "sharedConfigFiles")?,
            credentials_files,
            web_identity: several(settings, "assumeRoleWithWebIdentity")?.into_iter().find(named),
            roles: roles.into_iter().filter(named).collect(),
        })
    }

    /// Whether it says who to be.
    pub fn names_credentials(&self) -> bool {
        self.profile.is_some()
            || self.keys.is_some()
            || self.web_identity.is_some()
            || !(self.roles.is_empty()
                && self.credentials_files.is_empty()
                && self.config_files.is_empty())
    }

    /// The same source of credentials, ending in the role `arn`.
    ///
    /// A role that is not on the way is assumed by the source itself, which is whom it would trust
    /// if the `aws` command were run.
    pub(crate) fn ending_in(mut self, arn: &str) -> Self {
        match self.roles.iter().position(|role| role.role_arn == arn) {
            Some(at) => self.roles.truncate(at + 1),
            None if self.web_identity.as_ref().is_some_and(|it| it.role_arn == arn) => {
                self.roles.clear()
            }
            None => self.roles = vec![Role { role_arn: arn.into(), ..Role::default() }],
        }
        self
    }
}

/// A setting that holds one thing or a list of them, as it is or as JSON text.
fn several<T: for<'de> Deserialize<'de>>(settings: &Map, key: &str) -> Result<Vec<T>, Problem> {
    let mut json = settings.get(key).and_then(|it| it.to_exposed_json()).unwrap_or_default();
    if let Some(text) = json.as_str() {
        json =
            if text.is_empty() { Json::Null } else { serde_json::from_str(text).unwrap_or(json) };
    }
    let items = match json {
        Json::Null => Vec::new(),
        Json::Array(items) => items,
        one => vec![one],
    };
    let read = |mut item: Json| {
        if let Some(fields) = item.as_object_mut() {
            fields.retain(|_, field| !field.is_null());
        }
        // The parser's error may quote a secret.
        serde_json::from_value(item).map_err(|_| {
            Problem::new(format!("the AWS setting `{key}` is malformed"))
                .hint("write it as the AWS provider's documentation shows")
        })
    };
    items.into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use plumb_core::Value;
    use serde_json::json;

    use super::*;

    fn choice(settings: Json) -> Result<Choice, Problem> {
        Choice::of_provider(Value::from(settings).as_object().unwrap())
    }

    fn arns(choice: &Choice) -> Vec<&str> {
        choice.roles.iter().map(|role| &*role.role_arn).collect()
    }

    #[test]
    fn roles_are_read_in_every_spelling() {
        for settings in [
            json!({"assumeRole": {"roleArn": "a", "tags": null}}),
            json!({"assumeRole": r#"{"roleArn": "a", "duration": "1h"}"#}),
            json!({"assumeRoles": r#"[{"roleArn": "a"}, {}]"#, "assumeRole": ""}),
        ] {
            assert_eq!(arns(&choice(settings).unwrap()), ["a"]);
        }
        let problem = choice(json!({"assumeRole": {"roleArn": ["hunter2"]}})).unwrap_err();
        assert_eq!(problem.message, "the AWS setting `assumeRole` is malformed");
    }

    #[test]
    fn a_region_and_endpoints_name_nobody_and_keys_are_not_printed() {
        let place = choice(
            json!({"region": "r", "profile": "", "endpoints": r#"[{"sts": "s", "eks": ""}]"#}),
        );
        let place = place.unwrap();
        assert!(!place.names_credentials());
        assert_eq!(place.endpoints, [("sts".into(), "s".into())].into());
        let web = json!({"roleArn": "a", "webIdentityToken": "hunter2"});
        let keys = choice(
            json!({"accessKey": "id", "secretKey": "hunter2", "assumeRoleWithWebIdentity": web}),
        );
        let keys = keys.unwrap();
        assert!(keys.names_credentials() && !format!("{keys:?}").contains("hunter2"));
    }

    #[test]
    fn a_role_on_the_way_is_not_assumed_twice() {
        let chain = choice(json!({"assumeRoles": [{"roleArn": "a"}, {"roleArn": "b"}]})).unwrap();
        for (wanted, way) in [("b", &["a", "b"][..]), ("a", &["a"]), ("c", &["c"])] {
            assert_eq!(arns(&chain.clone().ending_in(wanted)), way);
        }
    }
}
