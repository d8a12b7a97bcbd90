//! Runs a program's transforms on the children of a remote component that plumb itself builds.

use std::{fmt, sync::Arc};

use plumb_core::{
    Problem, Urn,
    monitor::{Goal, Invocation, Sort, Transforms},
};

use super::{Session, lock, transform::Heritage};
use crate::wire::{
    declaration::Declaration,
    goal, invocation, options,
    proto::{
        RegisterResourceRequest, ResourceInvokeRequest, TransformResourceOptions,
        register_resource_request::PropertyDependencies,
    },
    text::{sources_on_wire, text, texts},
    value::{self, Accepts},
};

pub(super) struct Children {
    pub(super) session: Arc<Session>,
    /// The component's.
    pub(super) package: String,
    /// The component's.
    pub(super) heritage: Heritage,
    /// The component's, as its transforms left them.
    pub(super) options: TransformResourceOptions,
}

impl fmt::Debug for Children {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Children").finish_non_exhaustive()
    }
}

impl Children {
    /// The request that a plugin would have sent for `child`.
    fn declaration(&self, child: &Goal) -> Declaration {
        let (options, package) = (&child.options, child.token.package());
        let sources = sources_on_wire(&child.sources, |urns| PropertyDependencies { urns });
        // A component of another package has only its own plugin's address to pass on.
        let is_kin = self.package == package;
        let of_kin = |text: &String| if is_kin { text.clone() } else { String::new() };
        Declaration::from(RegisterResourceRequest {
            r#type: child.token.to_string(),
            name: child.name.clone(),
            parent: text(&child.parent),
            custom: child.sort != Sort::Component,
            object: Some(value::encode(&child.inputs, Accepts::ALL)),
            dependencies: texts(&child.dependencies),
            property_dependencies: sources,
            provider: self.reference(child.provider.as_ref(), package),
            version: of_kin(&self.options.version),
            plugin_download_url: of_kin(&self.options.plugin_download_url),
            custom_timeouts: self.options.custom_timeouts.clone().filter(|_| is_kin),
            retain_on_delete: options.retain_on_delete,
            protect: options.protect,
            deleted_with: text(&options.deleted_with),
            delete_before_replace: options.delete_before_replace == Some(true),
            aliases: options.aliases.iter().map(options::alias_on_wire).collect(),
            additional_secret_outputs: options.secret_outputs.clone(),
            ignore_changes: texts(&options.ignore_changes),
            replace_on_changes: texts(&options.replace_on_changes),
            ..RegisterResourceRequest::default()
        })
    }

    /// How SDKs name the `chosen` provider, or else the one that the component has for `package`.
    fn reference(&self, chosen: Option<&Urn>, package: &str) -> String {
        let TransformResourceOptions { provider, providers, .. } = &self.options;
        let Some(urn) = chosen else { return providers.get(package).cloned().unwrap_or_default() };
        let prefix = format!("{urn}::");
        let sent = providers.values().chain([provider]).find(|it| it.starts_with(&prefix));
        sent.cloned().unwrap_or(prefix + value::UNKNOWN)
    }
}

#[tonic::async_trait]
impl Transforms for Children {
    async fn apply(&self, child: Goal) -> Goal {
        let Self { session, heritage, .. } = self;
        let known = || lock(&session.transforms);
        let is_read = matches!(child.sort, Sort::Read { .. });
        let applies = !is_read && known().any_for(heritage);
        let Some(parent) = child.parent.as_ref().filter(|_| applies) else { return child };
        known().remember(parent, heritage.clone());
        let mut declared = self.declaration(&child);
        let transformed = session.transform(&mut declared).await;
        let goal = transformed.and_then(|_| goal::goal(declared, &lock(&session.packages), None));
        goal.unwrap_or_else(|problem| Goal { refusal: Some(problem), ..child })
    }

    async fn apply_to_call(&self, call: Invocation) -> Result<Invocation, Problem> {
        let mut request = ResourceInvokeRequest {
            tok: call.token.to_string(),
            args: Some(value::encode(&call.args, Accepts::ALL)),
            provider: self.reference(call.provider.as_ref(), call.token.package()),
            ..ResourceInvokeRequest::default()
        };
        self.session.transform_invoke(&mut request).await?;
        invocation::function(request, &lock(&self.session.packages))
    }
}
