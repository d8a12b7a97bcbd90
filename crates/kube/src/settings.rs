//! A provider's settings, from its resource's inputs or the stack's configuration.

mod structured;

use plumb_core::{Map, Problem, Secret, Value};

use self::structured::{Fields, Helm};
use crate::{
    Rehearsal,
    cluster::{Access, Clusters, Limits},
};

/// Settings that change nothing here: old ones, and those about parts that plumb doesn't have.
const INERT: &[&str] = &[
    "__internal",
    "enableDryRun",
    "enableReplaceCRD",
    "pluginDownloadURL",
    "suppressHelmHookWarnings",
    "version",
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
    /// `clusterIdentifier`.
    pub(crate) identifier: Option<Value>,
    pub(crate) delete_unreachable: bool,
    pub(crate) skip_unreachable: bool,
    /// `PULUMI_K8S_AWAIT_ALL`.
    pub(crate) await_all: bool,
    /// Whether the cluster is the sandbox.
    pub(crate) rehearsal: bool,
    pub(crate) limits: Limits,
    pub(crate) helm: Helm,
}

impl Clusters {
    /// A provider's settings in this command: a rehearsal overrides the way to the cluster.
    pub(crate) fn settings(&self, inputs: &Map) -> Result<Settings, Problem> {
        let settings = Settings::read(inputs, |name| std::env::var(name).ok())?;
        let Some(Rehearsal { kubeconfig, has_server }) = &self.rehearsal else {
            return Ok(settings);
        };
        let is_local =
            |it: &Access| it.server(&self.root).is_some_and(|server| has_server(&server));
        let rehearsed = |it| if is_local(&it) { it } else { Access::file(kubeconfig) };
        Ok(Settings { access: settings.access.map(rehearsed), rehearsal: true, ..settings })
    }
}

fn is_strict(inputs: &Map) -> bool {
    let is_on = |it: &Value| *it.exposed() == Value::Bool(true) || it.as_str() == Some("true");
    inputs.get("strictMode").is_some_and(is_on)
}

/// Under `strictMode`, only a provider of the program's own may be used, and it names its cluster.
pub(crate) fn check_strictness(inputs: &Map, is_default: bool) -> Result<(), Problem> {
    let lacks = |key: &&str| inputs.get(*key).is_none_or(is_unset);
    let message = match ["kubeconfig", "context"].into_iter().find(lacks) {
        _ if !is_strict(inputs) => return Ok(()),
        _ if is_default => "`strictMode` forbids the default Kubernetes provider".to_owned(),
        Some(key) => format!("`strictMode` requires the provider's `{key}`"),
        None => return Ok(()),
    };
    Err(Problem::new(message).hint("use a `Provider` that sets `kubeconfig` and `context`"))
}

/// Drops a `kubeconfig` that an SDK has copied from KUBECONFIG, which holds `ambient`.
pub(crate) fn drop_ambient(inputs: &mut Map, ambient: &str) {
    if inputs.get("kubeconfig").and_then(Value::as_str) == Some(ambient) && !is_strict(inputs) {
        inputs.remove("kubeconfig");
    }
}

/// Null and an empty text are the same as no setting.
pub(crate) fn is_unset(value: &Value) -> bool {
    *value.exposed() == Value::Null || value.as_str() == Some("")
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
            !(is_unset(value) || value.contains_unknown() || INERT.contains(&key.as_str()))
        });
        let identifier = left.remove("clusterIdentifier");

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
        let limits =
            Fields::of("kubeClientSettings", text("kubeClientSettings"), &env)?.limits()?;
        let helm = Fields::of("helmReleaseSettings", text("helmReleaseSettings"), &env)?.helm()?;

        let mut flag = |key: &str, variable: Option<&str>| {
            let given = text(key).or_else(|| env(variable?)).filter(|text| !text.is_empty());
            given
                .map(|text| text.parse::<bool>())
                .transpose()
                .map_err(|_| must_be(key, "`true` or `false`"))
        };
        // The first is checked apart. As for the second, an unknown kind is always an error.
        for key in ["strictMode", "rejectUnknownResources"] {
            flag(key, None)?;
        }
        let server_side =
            flag("enableServerSideApply", Some("PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY"))?;
        let upsert = flag("upsertExistingObjects", Some("PULUMI_K8S_UPSERT_EXISTING_OBJECTS"))?;
        let mut is_on = |key, variable| flag(key, Some(variable)).map(|it| it == Some(true));
        let settings = Self {
            access: known.then_some(access),
            namespace,
            identifier,
            limits,
            helm,
            await_all: env("PULUMI_K8S_AWAIT_ALL").is_some_and(|it| it == "true"),
            rehearsal: false,
            delete_unreachable: is_on("deleteUnreachable", "PULUMI_K8S_DELETE_UNREACHABLE")?,
            skip_unreachable: is_on("skipUpdateUnreachable", "PULUMI_K8S_SKIP_UPDATE_UNREACHABLE")?,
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

pub(crate) fn must_be(setting: &str, wanted: &str) -> Problem {
    Problem::new(format!("the Kubernetes setting `{setting}` must be {wanted}"))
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
            (json!({"kubeClientSettings": "5"}), "`kubeClientSettings` must be an object"),
            (json!({"kubeClientSettings": {"qps": 0}}), "`kubeClientSettings.qps` must be"),
            (json!({"kubeClientSettings": {"burst": 1.5}}), "`kubeClientSettings.burst` must be"),
            (json!({"kubeClientSettings": {"rate": 1}}), "`kubeClientSettings.rate` is not"),
            (json!({"helmReleaseSettings": {"driver": "x"}}), "`helmReleaseSettings.driver` must"),
        ] {
            assert!(read(inputs).unwrap_err().message.contains(named), "{named}");
        }
        assert!(read(json!({"strictMode": "false", "version": "4.34.2", "cluster": ""})).is_ok());
    }

    #[test]
    fn a_structure_may_be_text_or_an_object_and_its_fields_win_over_their_variables() {
        let inputs = json!({
            "kubeClientSettings": r#"{"qps": 2.5, "timeout": 9.0}"#,
            "helmReleaseSettings": {"secret": {"driver": "configmap"}},
        });
        let env = |name: &str| name.starts_with("PULUMI_K8S_CLIENT_").then(|| "7".into());
        let Settings { limits, helm, .. } = Settings::read(&map(inputs), env).unwrap();
        let timeout = Some(std::time::Duration::from_secs(9));
        assert_eq!(limits, Limits { qps: Some(2.5), burst: Some(7), timeout });
        assert_eq!(helm.driver.as_deref(), Some("configmap"));
    }

    #[test]
    fn client_side_apply_overwrites_and_only_an_explicit_no_refuses_adoption() {
        let read = |inputs| Settings::read(&map(inputs), |_| None).unwrap();
        let set = read(json!({"enableServerSideApply": "false", "upsertExistingObjects": false}));
        let unset = read(json!({}));
        assert!(set.force && set.refuse_adoption && !unset.force && !unset.refuse_adoption);
    }

    #[test]
    fn strict_mode_wants_an_explicit_provider_that_names_its_cluster() {
        let mut inputs = map(json!({"strictMode": "true", "kubeconfig": "a", "context": "?"}));
        drop_ambient(&mut inputs, "a");
        assert_eq!(check_strictness(&inputs, false), Ok(()));
        assert!(check_strictness(&inputs, true).unwrap_err().message.contains("default"));
        inputs.remove("context");
        assert!(check_strictness(&inputs, false).unwrap_err().message.contains("`context`"));
    }

    #[test]
    fn an_unknown_kubeconfig_never_becomes_the_ambient_one() {
        let inputs = Map::from([("kubeconfig".into(), Value::Unknown.into_secret())]);
        assert_eq!(Settings::read(&inputs, |_| None).unwrap().access, None);
    }
}
