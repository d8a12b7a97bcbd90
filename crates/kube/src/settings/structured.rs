//! The settings that are objects. SDKs and stack files give them as JSON text.

use std::time::Duration;

use plumb_core::Problem;
use serde_json::{Map, Value as Json};

use crate::{cluster::Limits, object::address::Kind};

const HELM_DRIVERS: [&str; 6] = ["secret", "secrets", "configmap", "configmaps", "memory", "sql"];

/// `helmReleaseSettings`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Helm {
    pub(crate) driver: Option<String>,
    pub(crate) plugins_path: Option<String>,
    pub(crate) registry_config_path: Option<String>,
    pub(crate) repository_config_path: Option<String>,
    pub(crate) repository_cache: Option<String>,
}

impl Helm {
    /// The kind that holds revisions, for the drivers that keep them in the cluster.
    pub(crate) fn storage(&self) -> Kind {
        match self.driver.as_deref() {
            Some("configmap" | "configmaps") => Kind::new("v1", "ConfigMap"),
            _ => Kind::new("v1", "Secret"),
        }
    }
}

/// The fields of one setting that have not been read yet.
pub(super) struct Fields<'a> {
    setting: &'static str,
    left: Map<String, Json>,
    env: &'a dyn Fn(&str) -> Option<String>,
}

impl<'a> Fields<'a> {
    pub(super) fn of(
        setting: &'static str,
        text: Option<String>,
        env: &'a dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Problem> {
        let left = serde_json::from_str(text.as_deref().unwrap_or("{}"));
        Ok(Self { setting, left: left.map_err(|_| super::must_be(setting, "an object"))?, env })
    }

    pub(super) fn limits(mut self) -> Result<Limits, Problem> {
        let rate = |text: &str| text.parse().ok().filter(|qps: &f64| (0.001..=1e9).contains(qps));
        let qps = self.take("qps", "CLIENT_QPS", "a number, at least 0.001", rate)?;
        let burst = |text: &str| whole(text).filter(|burst| *burst > 0);
        let burst = self.take("burst", "CLIENT_BURST", "a whole number, at least 1", burst)?;
        let seconds = self.take("timeout", "CLIENT_TIMEOUT", "a whole number of seconds", whole)?;
        let timeout = seconds.filter(|it| *it > 0).map(|it| Duration::from_secs(it.into()));
        self.finish(Limits { qps, burst, timeout })
    }

    pub(super) fn helm(mut self) -> Result<Helm, Problem> {
        let drivers = format!("one of `{}`", HELM_DRIVERS.join("`, `"));
        let driver = |text: &str| HELM_DRIVERS.contains(&text).then(|| text.to_owned());
        let driver = self.take("driver", "HELM_DRIVER", &drivers, driver)?;
        let mut path = |key, variable| self.take(key, variable, "a path", |it| Some(it.to_owned()));
        let helm = Helm {
            driver,
            plugins_path: path("pluginsPath", "HELM_PLUGINS_PATH")?,
            registry_config_path: path("registryConfigPath", "HELM_REGISTRY_CONFIG_PATH")?,
            repository_config_path: path("repositoryConfigPath", "HELM_REPOSITORY_CONFIG_PATH")?,
            repository_cache: path("repositoryCache", "HELM_REPOSITORY_CACHE")?,
        };
        self.finish(helm)
    }

    fn take<T>(
        &mut self,
        key: &str,
        variable: &str,
        wanted: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        let (mut name, variable) =
            (format!("{}.{key}", self.setting), format!("PULUMI_K8S_{variable}"));
        let text = match self.left.remove(key).unwrap_or_default() {
            Json::String(text) if !text.is_empty() => text,
            Json::Number(number) => number.to_string(),
            Json::Null | Json::String(_) => {
                name = format!("{name}`, from `{variable}");
                (self.env)(&variable).unwrap_or_default()
            }
            _ => return Err(super::must_be(&name, wanted)),
        };
        let parsed = (!text.is_empty()).then(|| parse(&text));
        parsed.map(|value| value.ok_or_else(|| super::must_be(&name, wanted))).transpose()
    }

    fn finish<T>(self, read: T) -> Result<T, Problem> {
        let unknown = self.left.keys().next().map(|key| format!("{}.{key}", self.setting));
        unknown.map_or(Ok(read), |name| Err(super::unsupported(&name)))
    }
}

/// SDKs send every number as a float.
fn whole(text: &str) -> Option<u32> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}
