//! Transforms: the program's functions that edit a resource or an invoke before the monitor sees it.

use std::{collections::HashMap, sync::Arc};

use plumb_core::{Problem, Urn};

use super::{Session, callback::Callback, lock};
use crate::wire::{
    declaration::Declaration,
    proto::{self, TransformResourceOptions},
};

/// The transforms that a program has registered so far.
#[derive(Default)]
pub(super) struct Transforms {
    pub(super) of_stack: Vec<Callback>,
    pub(super) of_invokes: Vec<Callback>,
    /// By URN.
    heritages: HashMap<String, Arc<Heritage>>,
    /// Those of remote components, until the plugin registers the component itself.
    handed_over: HashMap<Place, Vec<Callback>>,
}

/// A resource's parent, type and name.
type Place = [String; 3];

/// What a resource passes on to its children.
#[derive(Clone, Default)]
pub(super) struct Heritage {
    /// Its own transforms, and then each ancestor's going up.
    transforms: Vec<Callback>,
    protect: Option<bool>,
    retain_on_delete: Option<bool>,
    deleted_with: String,
}

impl Heritage {
    /// A transform must be told the inherited options: some SDKs answer `false` for an unset one.
    fn pass_on(&self, options: &mut TransformResourceOptions) {
        options.protect = options.protect.or(self.protect);
        options.retain_on_delete = options.retain_on_delete.or(self.retain_on_delete);
        if options.deleted_with.is_empty() {
            options.deleted_with.clone_from(&self.deleted_with);
        }
    }
}

impl Transforms {
    /// Whether any would run on the children of a resource that passes this on.
    pub(super) fn any_for(&self, heritage: &Heritage) -> bool {
        !(self.of_stack.is_empty() && heritage.transforms.is_empty())
    }

    /// Keeps what a resource passes on. A remote component's inner registration is answered first,
    /// and is the one that counts.
    pub(super) fn remember(&mut self, urn: &Urn, heritage: Heritage) {
        self.heritages.entry(urn.to_string()).or_insert_with(|| heritage.into());
    }
}

impl Session {
    /// Runs a resource's own transforms, then its ancestors', then the stack's.
    pub(super) async fn transform(&self, declared: &mut Declaration) -> Result<Heritage, Problem> {
        let own = self.own_transforms(declared)?;
        let (parent, of_stack) = {
            let known = lock(&self.transforms);
            let parent = known.heritages.get(&declared.parent).cloned().unwrap_or_default();
            (parent, known.of_stack.clone())
        };
        let transforms = [&own[..], &parent.transforms].concat();
        parent.pass_on(&mut declared.options);
        // As in Pulumi, a read is not transformed, and only a resource with transforms of its own
        // has its dependent properties shown as outputs.
        if !declared.is_read() {
            if !declared.transforms.is_empty() {
                declared.embed_sources()?;
            }
            for transform in transforms.iter().chain(&of_stack) {
                declared.apply(transform.call(declared.to_transform()?).await.map_err(failed)?);
            }
        }
        let TransformResourceOptions { protect, retain_on_delete, .. } = declared.options;
        let deleted_with = declared.options.deleted_with.clone();
        Ok(Heritage { transforms, protect, retain_on_delete, deleted_with })
    }

    fn own_transforms(&self, declared: &Declaration) -> Result<Vec<Callback>, Problem> {
        let connect = |sent: &proto::Callback| lock(&self.connections).callback(sent.clone());
        let mut own = declared.transforms.iter().map(connect).collect::<Result<Vec<_>, _>>()?;
        let place = [&declared.parent, &declared.token, &declared.name].map(String::clone);
        let handed_over = &mut lock(&self.transforms).handed_over;
        own.extend(handed_over.remove(&place).unwrap_or_default());
        if declared.remote {
            handed_over.insert(place, own.clone());
        }
        Ok(own)
    }

    /// Runs the stack's transforms of invokes.
    pub(super) async fn transform_invoke(
        &self,
        request: &mut proto::ResourceInvokeRequest,
    ) -> Result<(), Problem> {
        let transforms = lock(&self.transforms).of_invokes.clone();
        for transform in transforms {
            request.apply(transform.call(request.to_transform()).await.map_err(failed)?);
        }
        Ok(())
    }
}

fn failed(error: String) -> Problem {
    Problem::new("a transform failed").detail(error)
}
