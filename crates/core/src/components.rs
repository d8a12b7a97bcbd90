//! Remote components that plumb builds itself, step by step, out of other packages' resources.

use async_trait::async_trait;

use crate::{
    Map, Problem, TypeToken, Urn,
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Sources},
    provider::{Context, Object},
};

/// A library of components. It needs no provider of its own.
#[async_trait]
pub trait Components: Send + Sync {
    /// Whether it builds components of this type, or answers this method. A provider resource whose
    /// type it serves is configured only once something else needs it.
    fn serves(&self, token: &TypeToken) -> bool;

    /// The parent that a component takes in place of the one that the program gave it.
    fn parent(&self, _goal: &Goal) -> Option<Urn> {
        None
    }

    /// Registers the children of a component, which the engine has just registered itself.
    async fn build(&self, goal: &Goal, workshop: &dyn Workshop) -> Result<Built, Setback>;

    /// Answers a method of a component whose outputs are `receiver`.
    fn call(&self, method: &Invocation, receiver: &Map) -> Result<Map, Problem>;
}

/// What a component may ask of the run while it is built. Calls may come concurrently.
#[async_trait]
pub trait Workshop: Send + Sync {
    /// About the component: its URN, and its line to the user.
    fn context(&self) -> &Context;

    /// Brings a descendant to its goal, after the program's transforms. With no `parent` it is the
    /// component's child, and with no `provider` it gets the component's for its package.
    ///
    /// In a preview, outputs that are not known yet are unknown or absent. So they are in any run
    /// for an object that is left out and does not exist, which has no id.
    async fn register(&self, child: Goal) -> Registration;

    /// Takes the outputs of a descendant that is a component.
    async fn register_outputs(&self, urn: Urn, outputs: Map);

    /// Calls a function, by default with the component's provider for its package. The result is
    /// empty while its arguments, or that provider's settings, are not known.
    async fn invoke(&self, call: Invocation) -> Result<Returned, Problem>;

    /// The provider resource that the component was given for `package`, if any.
    fn provider(&self, package: &str) -> Option<Urn>;

    /// What is known of a resource that the program has declared, such as one in a reference.
    fn state_of(&self, urn: &Urn) -> Option<ResourceState>;

    /// The object that is recorded for a descendant which is yet to be registered, also under an
    /// earlier name. Only the goal's type, name, parent and aliases matter.
    fn recorded(&self, child: &Goal) -> Option<Object>;
}

/// A component whose children have all reached their goals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Built {
    /// Its outputs.
    pub outputs: Map,
    /// Where each came from.
    pub sources: Sources,
    /// Whether an unknown value has kept children from being registered.
    pub veiled: bool,
}

/// Why a component was not built.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// For a reason of its own, such as an input that makes no sense.
    Refused(Problem),
    /// A child has failed or was skipped, which the user has been told.
    Child,
}

impl From<Problem> for Setback {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}
