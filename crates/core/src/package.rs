//! Which plugin serves a package. A provider's settings carry this, as they do in Pulumi.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde_json::json;

use crate::{Map, Value};

/// The setting that holds what is meant for the engine and not for the plugin.
pub const INTERNAL: &str = "__internal";
const VERSION: &str = "version";

/// The package of Python's dynamic resources.
pub const DYNAMIC_PYTHON: &str = "pulumi-python";
/// The package of Node's dynamic resources.
pub const DYNAMIC_NODE: &str = "pulumi-nodejs";

/// Whether a package's provider is code of the program's own.
pub fn is_dynamic(package: &str) -> bool {
    matches!(package, DYNAMIC_PYTHON | DYNAMIC_NODE)
}

/// What an SDK says of the plugin that it was generated for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Package {
    /// The package's version.
    pub version: Option<String>,
    /// Where the plugin can be downloaded, if not from Pulumi's releases.
    pub download_url: Option<String>,
    /// For a parameterized package: the plugin that is turned into it.
    pub base: Option<Base>,
}

/// A plugin that serves another package once it is given a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Base {
    /// The plugin's name.
    pub name: String,
    /// The plugin's version.
    pub version: String,
    /// The parameter.
    pub parameter: Vec<u8>,
}

impl Package {
    /// Writes this into a provider's settings. A version that they already have stays.
    pub fn record_in(&self, settings: &mut Map) {
        if let Some(version) = &self.version {
            settings.entry(VERSION.into()).or_insert_with(|| version.as_str().into());
        }
        let mut internal = serde_json::Map::new();
        internal
            .extend(self.download_url.iter().map(|url| ("pluginDownloadURL".into(), json!(url))));
        if let Some(Base { name, version, parameter }) = &self.base {
            internal.insert("name".into(), json!(name));
            internal.insert(VERSION.into(), json!(version));
            internal.insert("parameterization".into(), json!(STANDARD.encode(parameter)));
        }
        if !internal.is_empty() {
            settings.insert(INTERNAL.into(), serde_json::Value::Object(internal).into());
        }
    }

    /// Reads what [`Self::record_in`] wrote.
    pub fn recorded_in(settings: &Map) -> Self {
        let text = |value: Option<&Value>| value?.as_str().map(str::to_owned);
        let internal = |key| text(settings.get(INTERNAL).and_then(|it| it.get(key)));
        let base = || {
            let parameter = STANDARD.decode(internal("parameterization")?).ok()?;
            Some(Base { name: internal("name")?, version: internal(VERSION)?, parameter })
        };
        let (version, download_url) = (text(settings.get(VERSION)), internal("pluginDownloadURL"));
        Self { version, download_url, base: base() }
    }

    /// The logical name of this package's default provider, such as `default_4_34_2`.
    pub fn default_provider_name(&self) -> String {
        let version = self.version.as_ref().map(|it| it.replace(['.', '-', '+'], "_"));
        let url = self.download_url.as_ref().map(|it| it.trim_end_matches('/').replace(':', "_"));
        ["default".to_owned()].into_iter().chain(version).chain(url).collect::<Vec<_>>().join("_")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_comes_back_from_a_providers_settings() {
        let package = Package {
            version: Some("1.2.0-rc".into()),
            download_url: Some("https://example.com/".into()),
            base: Some(Base {
                name: "bridge".into(),
                version: "0.1.0".into(),
                parameter: vec![0, 255],
            }),
        };
        let mut settings = Map::new();
        package.record_in(&mut settings);
        assert_eq!(Package::recorded_in(&settings), package);
        assert_eq!(package.default_provider_name(), "default_1_2_0_rc_https_//example.com");
    }
}
