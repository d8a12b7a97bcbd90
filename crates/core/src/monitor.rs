//! What a program asks for, free of any wire format.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Map, Problem, TypeToken, Urn, event::Diagnostic};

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

    /// Calls a provider's function.
    async fn invoke(&self, invocation: Invocation) -> Result<Map, Problem>;

    /// Takes a message. An error fails the run, so that nothing is deleted.
    fn log(&self, diagnostic: Diagnostic);
}

/// A resource as the program declares it.
#[derive(Clone, Debug)]
pub struct Goal {
    /// Its type.
    pub token: TypeToken,
    /// Its logical name.
    pub name: String,
    /// Whether it stands for an object or a provider, and not for a component.
    pub custom: bool,
    /// Its parent.
    pub parent: Option<Urn>,
    /// Its properties.
    pub inputs: Map,
    /// What it is made after and removed before, from `dependsOn` and from its inputs.
    pub dependencies: Vec<Urn>,
    /// The provider resource that serves it, if the program chose one.
    pub provider: Option<Urn>,
    /// Provider resources by package, for it and its descendants.
    pub providers: BTreeMap<String, Urn>,
    /// The version of the SDK package that declares it.
    pub version: Option<String>,
    /// What it may have been called before.
    pub aliases: Vec<Alias>,
    /// Outputs to keep secret.
    pub secret_outputs: Vec<String>,
    /// The `customTimeouts` option.
    pub timeouts: Timeouts,
    /// Why the request can't be honoured, such as an unsupported option. The resource then fails.
    pub refusal: Option<Problem>,
}

impl Goal {
    /// A goal with no inputs and no options.
    pub fn new(token: TypeToken, name: impl Into<String>, custom: bool) -> Self {
        Self {
            token,
            name: name.into(),
            custom,
            parent: None,
            inputs: Map::new(),
            dependencies: Vec::new(),
            provider: None,
            providers: BTreeMap::new(),
            version: None,
            aliases: Vec::new(),
            secret_outputs: Vec::new(),
            timeouts: Timeouts::default(),
            refusal: None,
        }
    }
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
    pub outputs: Map,
}

/// A call of a provider's function.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The function, such as `kubernetes:yaml:decode`.
    pub token: TypeToken,
    /// Its arguments.
    pub args: Map,
    /// The provider resource that serves it, if the program chose one.
    pub provider: Option<Urn>,
    /// The version of the SDK package that calls it.
    pub version: Option<String>,
}
