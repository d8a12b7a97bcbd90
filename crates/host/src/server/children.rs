//! Runs a program's transforms on the children of a remote component that plumb itself builds.

use std::{fmt, sync::Arc};

use plumb_core::monitor::{Goal, Transforms};

use super::{Session, lock, transform::Heritage};
use crate::wire::{
    declaration::Declaration,
    goal,
    proto::{RegisterResourceRequest, TransformResourceOptions},
    value::{self, Accepts},
};

pub(super) struct Children {
    pub(super) session: Arc<Session>,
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
        let options = self.options.clone();
        let inherited = options.providers.get(child.token.package()).cloned();
        Declaration::from(RegisterResourceRequest {
            r#type: child.token.to_string(),
            name: child.name.clone(),
            parent: child.parent.as_ref().map(ToString::to_string).unwrap_or_default(),
            custom: true,
            object: Some(value::encode(&child.inputs, Accepts::ALL)),
            dependencies: child.dependencies.iter().map(ToString::to_string).collect(),
            provider: match child.provider {
                Some(_) => options.provider,
                None => inherited.unwrap_or_default(),
            },
            version: options.version,
            plugin_download_url: options.plugin_download_url,
            custom_timeouts: options.custom_timeouts,
            retain_on_delete: child.options.retain_on_delete,
            ..RegisterResourceRequest::default()
        })
    }
}

#[tonic::async_trait]
impl Transforms for Children {
    async fn apply(&self, child: Goal) -> Goal {
        let Self { session, heritage, .. } = self;
        let known = || lock(&session.transforms);
        let Some(parent) = child.parent.as_ref().filter(|_| known().any_for(heritage)) else {
            return child;
        };
        known().remember(parent, heritage.clone());
        let mut declared = self.declaration(&child);
        let transformed = session.transform(&mut declared).await;
        let goal = transformed.and_then(|_| goal::goal(declared, &lock(&session.packages), None));
        goal.unwrap_or_else(|problem| Goal { refusal: Some(problem), ..child })
    }
}
