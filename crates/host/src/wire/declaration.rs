//! A resource as the program sent it, in the shape that transforms edit.

use std::collections::BTreeMap;

use plumb_core::{Problem, monitor::Sources};

use super::{
    position::Trace,
    proto::{
        self, Callback, ReadResourceRequest, RegisterResourceRequest, TransformRequest,
        TransformResourceOptions, TransformResponse,
    },
    text::add_sources,
    value::{self, Struct},
};

/// A request to register or read a resource.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declaration {
    pub(crate) token: String,
    pub(crate) name: String,
    pub(crate) parent: String,
    pub(crate) custom: bool,
    pub(crate) remote: bool,
    /// Set if the resource is only read.
    pub(super) read_id: Option<String>,
    pub(super) properties: Option<Struct>,
    /// Each property's dependencies, besides those of the output values in it.
    pub(super) sources: BTreeMap<String, Vec<String>>,
    pub(super) package_ref: String,
    pub(crate) options: TransformResourceOptions,
    /// Its own transforms.
    pub(crate) transforms: Vec<Callback>,
    /// The options that it sets and plumb lacks.
    pub(super) unsupported: Vec<&'static str>,
    pub(crate) trace: Trace,
}

impl From<RegisterResourceRequest> for Declaration {
    fn from(request: RegisterResourceRequest) -> Self {
        let unsupported = [
            ("envVarMappings", !request.env_var_mappings.is_empty()),
            ("stateMigrations", !request.state_migrations.is_empty()),
        ];
        let whole_urn = |urn| proto::Alias { alias: Some(proto::alias::Alias::Urn(urn)) };
        // Some SDKs send `true` without saying that the option is defined.
        let order_is_set = request.delete_before_replace || request.delete_before_replace_defined;
        let options = TransformResourceOptions {
            additional_secret_outputs: request.additional_secret_outputs,
            aliases: request
                .alias_ur_ns
                .into_iter()
                .map(whole_urn)
                .chain(request.aliases)
                .collect(),
            custom_timeouts: request.custom_timeouts,
            delete_before_replace: order_is_set.then_some(request.delete_before_replace),
            deleted_with: request.deleted_with,
            depends_on: request.dependencies,
            hide_diff: request.hide_diffs,
            hooks: request.hooks,
            ignore_changes: request.ignore_changes,
            import: request.import_id,
            plugin_checksums: request.plugin_checksums,
            plugin_download_url: request.plugin_download_url,
            protect: request.protect,
            provider: request.provider,
            providers: request.providers,
            replace_on_changes: request.replace_on_changes,
            replace_with: request.replace_with,
            replacement_trigger: request.replacement_trigger,
            retain_on_delete: request.retain_on_delete,
            version: request.version,
        };
        let sources = request.property_dependencies.into_iter().map(|(key, it)| (key, it.urns));
        Self {
            token: request.r#type,
            name: request.name,
            parent: request.parent,
            custom: request.custom,
            remote: request.remote,
            read_id: None,
            properties: request.object,
            sources: sources.collect(),
            package_ref: request.package_ref,
            options,
            transforms: request.transforms,
            unsupported: unsupported
                .into_iter()
                .filter_map(|(it, set)| set.then_some(it))
                .collect(),
            trace: Trace::new(request.source_position, request.stack_trace),
        }
    }
}

impl From<ReadResourceRequest> for Declaration {
    fn from(request: ReadResourceRequest) -> Self {
        let options = TransformResourceOptions {
            additional_secret_outputs: request.additional_secret_outputs,
            depends_on: request.dependencies,
            plugin_checksums: request.plugin_checksums,
            plugin_download_url: request.plugin_download_url,
            provider: request.provider,
            version: request.version,
            ..Default::default()
        };
        Self {
            token: request.r#type,
            name: request.name,
            parent: request.parent,
            custom: true,
            read_id: Some(request.id),
            properties: request.properties,
            package_ref: request.package_ref,
            options,
            trace: Trace::new(request.source_position, request.stack_trace),
            ..Self::default()
        }
    }
}

impl Declaration {
    pub(crate) fn is_read(&self) -> bool {
        self.read_id.is_some()
    }

    /// Moves the properties' dependencies into their values, so that they go wherever a transform
    /// puts a value. The transform then sees outputs in place of those properties.
    pub(crate) fn embed_sources(&mut self) -> Result<(), Problem> {
        let mut sources = Sources::new();
        for (key, listed) in &self.sources {
            add_sources(&mut sources, key.clone(), listed)?;
        }
        let properties = self.properties.take().unwrap_or_default().with_sources(&sources)?;
        for (key, told) in value::decode_with_sources(Some(properties.clone()))?.1 {
            let listed = self.sources.entry(key).or_default();
            listed.retain(|urn| told.iter().all(|it| it.as_str() != urn));
        }
        self.properties = Some(properties);
        Ok(())
    }

    /// What a transform is told.
    pub(crate) fn to_transform(&self) -> Result<TransformRequest, Problem> {
        Ok(TransformRequest {
            r#type: self.token.clone(),
            name: self.name.clone(),
            custom: self.custom,
            parent: self.parent.clone(),
            properties: Some(self.properties.clone().unwrap_or_default().with_outputs()?),
            options: Some(self.options.clone()),
        })
    }

    /// Takes a transform's answer.
    pub(crate) fn apply(&mut self, answer: TransformResponse) {
        self.properties = answer.properties.or(self.properties.take());
        if let Some(mut options) = answer.options {
            // Node answers `false` for an unset option, which would overrule the provider.
            if self.options.delete_before_replace.is_none() {
                options.delete_before_replace.take_if(|first| !*first);
            }
            self.options = options;
        }
    }
}
