//! What a program asks for, free of any wire format.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Map, PathPattern, Problem, TypeToken, Urn, Value,
    event::Diagnostic,
    hook::{Bindings, Hook},
    package::Package,
};

/// The type of a `StackReference`.
pub const STACK_REFERENCE: &str = "pulumi:pulumi:StackReference";

/// The function that SDKs call for each resource reference that they receive.
pub const GET_RESOURCE: &str = "pulumi:pulumi:getResource";

/// The receiver of a running program's requests. Calls come concurrently.
///
/// A call's future may be dropped when the program dies; the work that it began goes on. Failures
/// are reported to the user by the monitor, so a caller only passes them on to the program.
#[async_trait]
pub trait Monitor: Send + Sync {
    /// Brings one resource to its goal. Returning lets the program go on with its dependents.
    async fn register(&self, goal: Goal) -> Registration;

    /// Takes the outputs of a component, or of the stack.
    async fn register_outputs(&self, urn: Urn, outputs: Map);

    /// Calls a provider's function, or a method of one of its components. `Err` fails the run.
    async fn invoke(&self, invocation: Invocation) -> Result<Returned, Problem>;

    /// Takes a message. An error fails the run, so that nothing is deleted.
    fn log(&self, diagnostic: Diagnostic);

    /// Returns once another goal would not only queue. That never depends on the program.
    async fn room(&self) {}

    /// Makes a hook available to the resources that bind it.
    fn register_hook(&self, _hook: Hook) {}

    /// Removes what was not declared while the program is still there to run its hooks.
    ///
    /// Call it only on proof that the program has declared all that it wants.
    async fn conclude(&self) {}
}

/// The resources that each top-level property was computed from.
pub type Sources = BTreeMap<String, Vec<Urn>>;

/// A resource as the program declares it.
#[derive(Clone, Debug)]
pub struct Goal {
    /// Its type.
    pub token: TypeToken,
    /// Its logical name.
    pub name: String,
    /// What it stands for.
    pub sort: Sort,
    /// Its parent.
    pub parent: Option<Urn>,
    /// Its properties.
    pub inputs: Map,
    /// What it is made after and removed before, from `dependsOn` and from its inputs.
    pub dependencies: Vec<Urn>,
    /// Which of those each input came from.
    pub sources: Sources,
    /// The provider resource that serves it, if the program chose one.
    pub provider: Option<Urn>,
    /// Provider resources by package, for it and its descendants.
    pub providers: BTreeMap<String, Urn>,
    /// The SDK package that declares it.
    pub package: Package,
    /// Its other options.
    pub options: Options,
    /// Why the request can't be honoured, such as an unsupported option. The resource then fails.
    pub refusal: Option<Problem>,
    /// For a remote component: the program's transforms of its children.
    pub transforms: Option<Arc<dyn Transforms>>,
    /// Where the program declares it.
    pub position: Position,
}

/// A place in a program, as `file:line`, followed by those that it was called from. It is empty if
/// the SDK does not say.
pub type Position = Vec<String>;

/// The program's functions that edit resources which it does not declare itself.
#[async_trait]
pub trait Transforms: fmt::Debug + Send + Sync {
    /// The goal that they make of `child`. A failure is its refusal.
    async fn apply(&self, child: Goal) -> Goal;

    /// The call that they make of one that the component makes.
    async fn apply_to_call(&self, call: Invocation) -> Result<Invocation, Problem> {
        Ok(call)
    }
}

impl Goal {
    /// A goal with no inputs and no options.
    pub fn new(token: TypeToken, name: impl Into<String>, sort: Sort) -> Self {
        Self {
            token,
            name: name.into(),
            sort,
            parent: None,
            inputs: Map::new(),
            dependencies: Vec::new(),
            sources: Sources::new(),
            provider: None,
            providers: BTreeMap::new(),
            package: Package::default(),
            options: Options::default(),
            refusal: None,
            transforms: None,
            position: Position::new(),
        }
    }
}

/// What a [`Goal`] stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Sort {
    /// A grouping, or the stack itself.
    Component,
    /// An object or a provider.
    Custom,
    /// A component that its provider builds.
    Remote {
        /// The address at which a plugin reaches this monitor.
        monitor: String,
    },
    /// An object that is only read, with `get`.
    Read {
        /// Its id, unless that is unknown.
        id: Option<String>,
    },
}

/// Resource options. They mean what they mean in Pulumi; `None` is inherited from the parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// What it may have been called before.
    pub aliases: Vec<Alias>,
    /// `additionalSecretOutputs`.
    pub secret_outputs: Vec<String>,
    /// `customTimeouts`.
    pub timeouts: Timeouts,
    /// Whether deleting it is an error.
    pub protect: Option<bool>,
    /// Whether its object stays when its record goes.
    pub retain_on_delete: Option<bool>,
    /// A resource whose deletion takes this one's object with it.
    pub deleted_with: Option<Urn>,
    /// The order of a replacement. Here `None` leaves it to the provider.
    pub delete_before_replace: Option<bool>,
    /// Inputs that keep their recorded values.
    pub ignore_changes: Vec<PathPattern>,
    /// Inputs whose change replaces it.
    pub replace_on_changes: Vec<PathPattern>,
    /// Resources whose replacement replaces it.
    pub replace_with: Vec<Urn>,
    /// A value whose change replaces it. Null never does.
    pub replacement_trigger: Value,
    /// Changes that a plan does not show.
    pub hide_diffs: Vec<PathPattern>,
    /// The id of an existing object to take over in place of creating one.
    pub import: Option<String>,
    /// Its hooks.
    pub hooks: Bindings,
}

/// An earlier name of a resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Alias {
    /// The whole earlier URN.
    Urn(Urn),
    /// The parts that differed.
    Spec(AliasSpec),
}

/// The parts of an earlier URN. `None` means that the part is unchanged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AliasSpec {
    /// The earlier logical name.
    pub name: Option<String>,
    /// The earlier type.
    pub token: Option<TypeToken>,
    /// The earlier stack.
    pub stack: Option<String>,
    /// The earlier project.
    pub project: Option<String>,
    /// The earlier parent.
    pub parent: AliasParent,
}

/// The parent in an [`AliasSpec`].
#[derive(Clone, Debug, Default, PartialEq)]
pub enum AliasParent {
    /// The present one.
    #[default]
    Same,
    /// It had none.
    None,
    /// Another one.
    Other(Urn),
}

/// How long each kind of step may take, waiting included. `None` leaves it to the provider.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeouts {
    /// For creating.
    pub create: Option<Duration>,
    /// For updating.
    pub update: Option<Duration>,
    /// For deleting.
    pub delete: Option<Duration>,
}

/// The answer to a [`Goal`].
#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    /// The resource's URN.
    pub urn: Urn,
    /// What the program may know of it; `None` if it failed or was skipped.
    pub state: Option<ResourceState>,
}

/// What a program learns of a resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceState {
    /// Its id; `None` for a component, and while it is unknown.
    pub id: Option<String>,
    /// Its outputs.
    pub outputs: Arc<Map>,
    /// For a remote component: where each output came from.
    pub sources: Sources,
}

impl ResourceState {
    /// The state of anything but a remote component.
    pub fn new(id: Option<String>, outputs: impl Into<Arc<Map>>) -> Self {
        Self { id, outputs: outputs.into(), sources: Sources::new() }
    }
}

/// A call of a provider's function or method.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The function, such as `kubernetes:yaml:decode`.
    pub token: TypeToken,
    /// Its arguments. A method's receiver is `__self__`.
    pub args: Map,
    /// The provider resource that serves it, if the program chose one.
    pub provider: Option<Urn>,
    /// The SDK package that calls it.
    pub package: Package,
    /// Set for a method.
    pub method: Option<Method>,
}

/// What a method gets besides its arguments. It may register resources.
#[derive(Clone, Debug)]
pub struct Method {
    /// The address at which a plugin reaches this monitor.
    pub monitor: String,
    /// Where each argument came from.
    pub sources: Sources,
}

/// The answer to an [`Invocation`].
#[derive(Clone, Debug, PartialEq)]
pub enum Returned {
    /// Its result and, for a method, where each part came from.
    Values(Map, Sources),
    /// The function's own error, such as "not found". The program may catch it and go on.
    Error(String),
}

impl From<Map> for Returned {
    fn from(values: Map) -> Self {
        Self::Values(values, Sources::new())
    }
}
