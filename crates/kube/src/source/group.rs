//! From the objects of a remote component to its children.

use plumb_core::{
    Problem,
    monitor::Goal,
    provider::{Child, Failure},
};

use super::{
    Venue,
    inputs::Inputs,
    manifest::{self, Manifest, Member},
    order,
};
use crate::object::{address::Kind, annotations::SKIP_AWAIT, object_at};

/// The inputs that all remote components share.
pub(super) struct Group {
    prefix: String,
    skip_await: bool,
}

impl Group {
    pub(super) fn take(inputs: &mut Inputs, goal: &Goal) -> Result<Self, Problem> {
        let prefix = inputs.text_or_empty("resourcePrefix")?.unwrap_or(goal.name.clone());
        Ok(Self { prefix, skip_await: inputs.flag("skipAwait")? })
    }

    /// The objects that name no namespace, and need one, go to `namespace`.
    pub(super) async fn children(
        &self,
        venue: &Venue<'_>,
        manifests: Vec<Manifest>,
        namespace: &str,
    ) -> Result<Vec<Child>, Failure> {
        let mut members = manifest::members(manifests)?;
        venue.place(members.iter_mut().map(|it| &mut it.object).collect(), namespace).await?;
        let children =
            order::arrange(members)?.into_iter().map(|(it, after)| self.child(it, after));
        Ok(children.collect::<Result<_, _>>()?)
    }

    fn child(&self, member: Member, after: Vec<usize>) -> Result<Child, Problem> {
        let (address, mut inputs) = (member.address()?, member.object);
        if self.skip_await
            && let Some(annotations) = object_at(&mut inputs, &["metadata", "annotations"])
        {
            annotations.insert(SKIP_AWAIT.into(), "true".into());
        }
        let Kind { group, version, name } = &address.kind;
        let group = if group.is_empty() { "core" } else { group };
        let token = format!("kubernetes:{group}/{version}:{name}").parse()?;
        let colon = if self.prefix.is_empty() { "" } else { ":" };
        let name = format!("{}{colon}{}", self.prefix, address.id());
        Ok(Child { token, name, inputs, after, retain: false, public: true })
    }
}
