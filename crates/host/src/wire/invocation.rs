//! From calls of functions and methods to invocations.

use std::collections::HashMap;

use plumb_core::{
    Problem, TypeToken, Urn, Value,
    monitor::{Invocation, Method},
};

use super::{
    package::{self, Packages},
    proto::{
        ResourceCallRequest, ResourceInvokeRequest, TransformInvokeOptions, TransformInvokeRequest,
        TransformInvokeResponse,
    },
    text::{add_sources, provider},
    value,
};

/// Translates a call of a provider's function.
pub(crate) fn function(
    request: ResourceInvokeRequest,
    packages: &Packages,
) -> Result<Invocation, Problem> {
    let spelled_out =
        package::plain(request.version, request.plugin_download_url, &request.plugin_checksums)?;
    Ok(Invocation {
        token: request.tok.parse()?,
        args: value::decode(request.args)?,
        provider: provider(&request.provider)?,
        package: packages.resolve(&request.package_ref, spelled_out)?,
        method: None,
    })
}

/// Translates a call of a resource's method. `monitor` is where its plugin can reach us, and
/// `providers` has the one that the program chose for each resource.
pub(crate) fn method(
    request: ResourceCallRequest,
    packages: &Packages,
    providers: &HashMap<Urn, Urn>,
    monitor: String,
) -> Result<Invocation, Problem> {
    let token: TypeToken = request.tok.parse()?;
    let (args, mut sources) = value::decode_with_sources(request.args)?;
    for (key, listed) in request.arg_dependencies {
        add_sources(&mut sources, key, &listed.urns)?;
    }
    let chosen = provider(&request.provider)?;
    let provider = match args.get("__self__") {
        // A provider serves its own methods.
        Some(Value::Reference(it)) if token.provided_package().is_some() => Some(it.urn.clone()),
        Some(Value::Reference(it)) => chosen.or_else(|| providers.get(&it.urn).cloned()),
        _ => chosen,
    };
    let spelled_out =
        package::plain(request.version, request.plugin_download_url, &request.plugin_checksums)?;
    let package = packages.resolve(&request.package_ref, spelled_out)?;
    Ok(Invocation { token, args, provider, package, method: Some(Method { monitor, sources }) })
}

impl ResourceInvokeRequest {
    /// What a transform is told.
    pub(crate) fn to_transform(&self) -> TransformInvokeRequest {
        let options = TransformInvokeOptions {
            provider: self.provider.clone(),
            plugin_download_url: self.plugin_download_url.clone(),
            version: self.version.clone(),
            plugin_checksums: self.plugin_checksums.clone(),
        };
        let args = Some(self.args.clone().unwrap_or_default());
        TransformInvokeRequest { token: self.tok.clone(), args, options: Some(options) }
    }

    /// Takes a transform's answer.
    pub(crate) fn apply(&mut self, answer: TransformInvokeResponse) {
        self.args = answer.args.or(self.args.take());
        if let Some(options) = answer.options {
            self.provider = options.provider;
            self.plugin_download_url = options.plugin_download_url;
            self.version = options.version;
            self.plugin_checksums = options.plugin_checksums;
        }
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::{
        Map,
        special::{Reference, ReferenceId},
    };

    use super::*;
    use crate::wire::{proto::resource_call_request::ArgumentDependencies, value::Accepts};

    #[test]
    fn a_method_knows_its_sources_and_goes_to_its_receivers_provider() {
        let urn: Urn = "urn:pulumi:dev::shop::pulumi:providers:a::eu".parse().unwrap();
        let this = Reference { urn: urn.clone(), id: ReferenceId::Unknown, version: None };
        let args = Map::from([("__self__".into(), Value::Reference(Box::new(this)))]);
        let chosen: Urn = "urn:pulumi:dev::shop::pulumi:providers:a::us".parse().unwrap();
        let providers = HashMap::from([(urn.clone(), chosen.clone())]);
        for (tok, provider) in [("pulumi:providers:a/ping", &urn), ("a:b:C/ping", &chosen)] {
            let listed = ArgumentDependencies { urns: vec![urn.to_string()] };
            let request = ResourceCallRequest {
                tok: tok.into(),
                args: Some(value::encode(&args, Accepts::ALL)),
                arg_dependencies: [("zone".into(), listed)].into(),
                ..Default::default()
            };
            let call = method(request, &Packages::default(), &providers, "here".into()).unwrap();
            assert_eq!(call.provider.as_ref(), Some(provider));
            assert_eq!(call.method.unwrap().sources["zone"], std::slice::from_ref(&urn));
        }
    }
}
