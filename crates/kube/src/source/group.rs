//! From the objects of a remote component to its children.

use plumb_core::{
    Map, Problem, Value,
    monitor::Goal,
    provider::{Child, Failure},
};

use super::{Venue, inputs::Inputs};
use crate::object::{
    address::{Address, Kind},
    naming, object_at,
};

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

    /// Those of `objects` that name no namespace, and need one, go to `namespace`.
    pub(super) async fn children(
        &self,
        venue: &Venue<'_>,
        objects: Vec<Map>,
        namespace: &str,
    ) -> Result<Vec<Child>, Failure> {
        let mut children = Vec::new();
        for mut object in objects {
            if venue.is_namespaced(&Kind::of(&object)?).await? == Some(true) {
                naming::place(&mut object, true, namespace.into());
            }
            if self.skip_await
                && let Some(map) = object_at(&mut object, &["metadata", "annotations"])
            {
                map.insert("pulumi.com/skipAwait".into(), Value::from("true"));
            }
            let address = Address::of(&object)?;
            let Kind { group, version, name } = &address.kind;
            let group = if group.is_empty() { "core" } else { group };
            let token = format!("kubernetes:{group}/{version}:{name}").parse()?;
            let colon = if self.prefix.is_empty() { "" } else { ":" };
            let name = format!("{}{colon}{}", self.prefix, address.id());
            children.push(Child {
                token,
                name,
                inputs: object,
                after: Vec::new(),
                retain: false,
                public: true,
            });
        }
        Ok(children)
    }
}
