//! A provider's settings, from its resource's inputs or the stack's configuration.

use plumb_core::{Map, Problem, Secret, Value};

use crate::cluster::Access;

/// Settings that change nothing here: old ones, and those about parts that plumb doesn't have.
const INERT: &[&str] = &[
    "__internal",
    "enableDryRun",
    "enableReplaceCRD",
    "pluginDownloadURL",
    "suppressHelmHookWarnings",
    "version",
];

/// Flags with the one value that plumb honours, and their variables.
const FIXED_FLAGS: &[(&str, Option<&str>, bool)] = &[
    ("deleteUnreachable", Some("PULUMI_K8S_DELETE_UNREACHABLE"), false),
    ("skipUpdateUnreachable", Some("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE"), false),
    ("strictMode", None, false),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    /// How to reach the cluster; `None` while any setting is unknown.
    pub(crate) access: Option<Access>,
    /// The namespace of objects that name none, if not the context's.
    pub(crate) namespace: Option<String>,
    /// Whether writes take fields from whoever holds them.
    pub(crate) force: bool,
    /// An explicit `upsertExistingObjects: false`.
    pub(crate) refuse_adoption: bool,
    pub(crate) mutable_config_maps: bool,
    pub(crate) mutable_secrets: bool,
    pub(crate) quiet_deprecations: bool,
    /// Whether it is pointed at the sandbox, whatever it asks for.
    pub(crate) rehearsal: bool,
}

impl Settings {
    /// A setting wins over its variable. One that plumb doesn't honour is refused.
    pub(crate) fn read(
        inputs: &Map,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Problem> {
        let known = !inputs.values().any(Value::contains_unknown);
        let mut left = inputs.clone();
        left.retain(|key, value| {
            let unset = *value.exposed() == Value::Null || value.as_str() == Some("");
            !(unset || value.contains_unknown() || INERT.contains(&key.as_str()))
        });

        // A kubeconfig may arrive as an object, and flags as booleans or as text.
        let mut text = |key: &str| {
            let value = left.remove(key)?;
            value.as_str().map(str::to_owned).or(value.to_exposed_json().map(|it| it.to_string()))
        };
        let access = Access {
            kubeconfig: text("kubeconfig").map(Secret::new),
            context: text("context"),
            cluster: text("cluster"),
        };
        let namespace = text("namespace");

        let mut flag = |key: &str, variable: Option<&str>| {
            let given = text(key).or_else(|| env(variable?)).filter(|text| !text.is_empty());
            given.map(|text| text.parse::<bool>()).transpose().map_err(|_| {
                Problem::new(format!("the Kubernetes setting `{key}` must be `true` or `false`"))
            })
        };
        for (key, variable, honoured) in FIXED_FLAGS {
            if flag(key, *variable)? == Some(!honoured) {
                return Err(unsupported(&format!("{key}: {}", !honoured)));
            }
        }
        let server_side =
            flag("enableServerSideApply", Some("PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY"))?;
        let upsert = flag("upsertExistingObjects", Some("PULUMI_K8S_UPSERT_EXISTING_OBJECTS"))?;
        let mut is_on = |key, variable| flag(key, Some(variable)).map(|it| it == Some(true));
        let settings = Self {
            access: known.then_some(access),
            namespace,
            rehearsal: false,
            force: is_on("enablePatchForce", "PULUMI_K8S_ENABLE_PATCH_FORCE")?
                || server_side == Some(false),
            refuse_adoption: upsert == Some(false),
            mutable_config_maps: is_on(
                "enableConfigMapMutable",
                "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE",
            )?,
            mutable_secrets: is_on("enableSecretMutable", "PULUMI_K8S_ENABLE_SECRET_MUTABLE")?,
            quiet_deprecations: is_on(
                "suppressDeprecationWarnings",
                "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS",
            )?,
        };
        left.keys().next().map_or(Ok(settings), |key| Err(unsupported(key)))
    }
}

fn unsupported(setting: &str) -> Problem {
    Problem::unsupported(format!("the Kubernetes setting `{setting}`"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    fn read(inputs: serde_json::Value) -> Result<Settings, Problem> {
        Settings::read(&map(inputs), |name| name.ends_with("PATCH_FORCE").then(|| "true".into()))
    }

    #[test]
    fn a_flag_may_be_text_a_boolean_or_a_variable() {
        let settings = read(json!({"enableConfigMapMutable": "true", "enableSecretMutable": true}));
        let settings = settings.unwrap();
        assert!(settings.mutable_config_maps && settings.mutable_secrets && settings.force);
        assert!(!read(json!({"enablePatchForce": "false"})).unwrap().force);
    }

    #[test]
    fn what_is_not_honoured_is_refused_by_name() {
        for (inputs, named) in [
            (json!({"noSuchSetting": "on"}), "`noSuchSetting` is not"),
            (json!({"enablePatchForce": "yes"}), "`enablePatchForce` must be"),
        ] {
            assert!(read(inputs).unwrap_err().message.contains(named), "{named}");
        }
        assert!(read(json!({"strictMode": "false", "version": "4.34.2", "cluster": ""})).is_ok());
    }

    #[test]
    fn an_unknown_kubeconfig_never_becomes_the_ambient_one() {
        let inputs = Map::from([("kubeconfig".into(), Value::Unknown.into_secret())]);
        assert_eq!(Settings::read(&inputs, |_| None).unwrap().access, None);
    }
}
