//! Which plugin a request is meant for.

use std::collections::HashMap;

use plumb_core::{
    Problem,
    package::{Base, Package},
};

use super::{proto::RegisterPackageRequest, text::given};

/// The packages that a program has registered. A reference to one is its position.
#[derive(Default)]
pub(crate) struct Packages(Vec<Package>);

impl Packages {
    /// Returns the package's reference, which is the same for equal requests.
    pub(crate) fn register(&mut self, request: RegisterPackageRequest) -> Result<String, Problem> {
        let RegisterPackageRequest { name, version, download_url, .. } = request;
        if request.extension.is_some() {
            return Err(Problem::unsupported(format_args!("a package that extends `{name}`")));
        }
        let plugin = plain(version, download_url, &request.checksums)?;
        let package = match request.parameterization {
            None => plugin,
            Some(parameter) => {
                let version = plugin.version.unwrap_or_default();
                let base = Some(Base { name, version, parameter: parameter.value });
                Package { version: given(parameter.version), base, ..plugin }
            }
        };
        let position = self.0.iter().position(|known| *known == package).unwrap_or_else(|| {
            self.0.push(package);
            self.0.len() - 1
        });
        Ok(position.to_string())
    }

    /// The package that `reference` names or, if that is empty, the one `spelled_out`.
    pub(super) fn resolve(
        &self,
        reference: &str,
        spelled_out: Package,
    ) -> Result<Package, Problem> {
        if reference.is_empty() {
            return Ok(spelled_out);
        }
        let known = reference.parse().ok().and_then(|position: usize| self.0.get(position));
        known.cloned().ok_or_else(|| {
            Problem::new(format!("the package `{reference}` was not registered in this run"))
        })
    }
}

/// A package as a request spells it out.
pub(super) fn plain(
    version: String,
    download_url: String,
    checksums: &HashMap<String, Vec<u8>>,
) -> Result<Package, Problem> {
    if !checksums.is_empty() {
        return Err(Problem::unsupported("the option `pluginChecksums`"));
    }
    Ok(Package { version: given(version), download_url: given(download_url), base: None })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::proto::Parameterization;

    fn bridged(value: &[u8]) -> RegisterPackageRequest {
        let parameter =
            Parameterization { name: "dns".into(), version: "2.0.0".into(), value: value.into() };
        RegisterPackageRequest {
            name: "bridge".into(),
            version: "1.0.0".into(),
            parameterization: Some(parameter),
            ..Default::default()
        }
    }

    #[test]
    fn equal_packages_share_a_reference_that_overrides_the_requests_version() {
        let mut packages = Packages::default();
        let [a, b, again] = [b"a", b"b", b"a"].map(|it| packages.register(bridged(it)).unwrap());
        assert!(a == again && a != b);
        let spelled_out = Package { version: Some("9.0.0".into()), ..Package::default() };
        let base = Base { name: "bridge".into(), version: "1.0.0".into(), parameter: b"b".into() };
        let meant = Package { version: Some("2.0.0".into()), download_url: None, base: Some(base) };
        assert_eq!(packages.resolve(&b, spelled_out), Ok(meant));
        assert!(packages.resolve("2", Package::default()).is_err());
    }

    #[test]
    fn an_extension_is_refused() {
        let request =
            RegisterPackageRequest { extension: Some(Default::default()), ..bridged(b"") };
        let refusal = Packages::default().register(request).unwrap_err();
        assert_eq!(refusal.message, "a package that extends `bridge` is not supported");
    }
}
