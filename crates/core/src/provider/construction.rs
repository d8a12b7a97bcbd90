//! What a provider makes of a remote component.

use crate::{Map, TypeToken, monitor::Registration};

/// A provider's answer to a remote component.
#[derive(Clone, Debug, PartialEq)]
pub enum Construction {
    /// In a preview: what it holds is not known yet.
    Unknown,
    /// The provider has registered it and its children with the goal's monitor.
    Registered(Registration),
    /// The engine is to register it and these children, under the same provider.
    Expanded {
        /// The output that lists the children.
        output: &'static str,
        /// The children.
        children: Vec<Child>,
    },
}

/// A resource in a [`Construction::Expanded`].
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    /// Its type.
    pub token: TypeToken,
    /// Its logical name.
    pub name: String,
    /// Its properties.
    pub inputs: Map,
    /// The positions of the children that it depends on. They must not lead back to it.
    pub after: Vec<usize>,
    /// Whether its object stays when its record goes.
    pub retain: bool,
    /// Whether the program sees it, in its transforms and in the component's output.
    pub public: bool,
}
