//! What an [`Update`](crate::Update) tells of single resources.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Urn, monitor::Position};
use serde::{Deserialize, Serialize};

/// One step, as it was taken for one resource or for many.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deed {
    /// The step, as a plan calls it: `update`, `hand back`.
    pub op: String,
    /// Whether it ran to its end. If not, it may have written all the same.
    pub done: bool,
    /// The paths that it changed, without their values.
    pub paths: Vec<String>,
    /// Why, where those don't say.
    pub reasons: Vec<String>,
    /// For which resources.
    pub resources: Roster,
}

/// One place in a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// The place.
    pub at: Position,
    /// What is declared there.
    pub resources: Roster,
}

/// Resources of one stack, as their names by qualified type. That is far shorter than their URNs,
/// and outlasts a change of the stack's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster(BTreeMap<String, BTreeSet<String>>);

impl Roster {
    /// Whether it has this resource.
    pub fn has(&self, urn: &Urn) -> bool {
        self.0.get(urn.qualified_type()).is_some_and(|names| names.contains(urn.name()))
    }

    /// Each resource's own type, and its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(types, names)| {
            let own = Urn::own_type(types);
            names.iter().map(move |name| (own, name.as_str()))
        })
    }
}

impl<'a> FromIterator<&'a Urn> for Roster {
    fn from_iter<I: IntoIterator<Item = &'a Urn>>(urns: I) -> Self {
        let mut names = BTreeMap::<_, BTreeSet<_>>::new();
        for urn in urns {
            names.entry(urn.qualified_type()).or_default().insert(urn.name().to_owned());
        }
        Self(names.into_iter().map(|(types, names)| (types.to_owned(), names)).collect())
    }
}
