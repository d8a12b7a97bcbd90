//! The engine's view of the outside world.
//!
//! For each goal the engine calls [`Provider::check`], then [`Provider::plan`] if there is a
//! record, then [`Provider::preview`] or [`Provider::apply`], then [`Provider::wait`]. It owns the
//! clock: a provider never sleeps, retries or times out, but answers [`Failure::NotYet`].

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Event, Events, Map, PathPattern, Problem, Urn, Value,
    diff::Change,
    event::{Diagnostic, Severity, Subject},
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Timeouts},
};

/// Makes the providers of every package that plumb serves.
pub trait ProviderSource: Send + Sync {
    /// The provider for a provider resource. It starts and connects on first use, and lasts one run.
    ///
    /// `settings` may hold unknowns in a preview, and carry a [`Package`](crate::package::Package).
    fn configure(
        &self,
        resource: &ProviderRef,
        settings: &Map,
    ) -> Result<Arc<dyn Provider>, Problem>;
}

/// A provider resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderRef {
    /// Its URN, whose type names its package.
    pub urn: Urn,
    /// Its id.
    pub id: String,
}

/// Manages the objects of one package, in one place.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Validates and completes inputs. Names that were drawn for `prior` are kept.
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure>;

    /// Decides how `prior` becomes `desired`. Writes nothing.
    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Plan, Failure>;

    /// Foresees what [`Self::apply`] would give, with unknowns for what only a write can tell.
    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure>;

    /// Makes the write. Creating fails if the object exists.
    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure>;

    /// Waits until the object is ready, however long that takes, and returns it as it then is.
    async fn wait(&self, cx: &Context, object: &Object) -> Result<Object, Problem>;

    /// Finds the object that an interrupted creation made, if it made one.
    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure>;

    /// Asks for this very object to be deleted, never for another that has taken its name.
    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure>;

    /// Waits until the object is gone, however long that takes.
    async fn wait_removed(&self, cx: &Context, object: &Object) -> Result<(), Problem>;

    /// Looks an object up. `None` if it does not exist.
    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure>;

    /// Whether what was made under `old` settings must be replaced to come under this provider.
    ///
    /// One whose objects have identities need not say: those tell whether an object has moved.
    async fn supersedes(&self, _old: &Map) -> Result<bool, Problem> {
        Ok(false)
    }

    /// Where [`Self::check`] puts the inputs at `path`, if it moves them.
    fn checked_path(&self, _path: &PathPattern) -> Option<PathPattern> {
        None
    }

    /// Those of `others` that deleting `outer` would destroy too.
    fn contents<'a>(&self, _outer: &Object, _others: &[&'a Object]) -> Vec<&'a Object> {
        Vec::new()
    }

    /// Calls a function or a method.
    async fn invoke(&self, invocation: &Invocation) -> Result<Returned, Problem>;

    /// Builds a remote component, by registering it and its children with the goal's monitor.
    ///
    /// `None` if the provider's settings are not known yet. The component is then left empty.
    async fn construct(
        &self,
        _cx: &Context,
        goal: &Goal,
        _providers: &BTreeMap<String, ProviderRef>,
    ) -> Result<Option<Registration>, Problem> {
        Err(Problem::unsupported(format!("the component `{}`", goal.token)))
    }

    /// How long a step on a resource with these inputs may take, without `customTimeouts`.
    fn timeout(&self, inputs: &Map) -> Duration;
}

/// Names a real object, whatever the program calls it. Equal identities are one object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// Where it lives, such as a cluster. Opaque.
    pub place: String,
    /// What it is called there, as a user would say it: `Deployment.apps shop/web`.
    pub name: String,
}

/// Inputs that a provider has checked and completed.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    /// The inputs to apply and record.
    pub inputs: Arc<Map>,
    /// The object that they name, if that is known yet.
    pub identity: Option<Identity>,
}

/// A [`Desired`] with no unknown part: the only kind that can be applied.
#[derive(Clone, Copy, Debug)]
pub struct Known<'a>(&'a Desired);

impl<'a> Known<'a> {
    /// `None` if any input is unknown.
    pub fn new(desired: &'a Desired) -> Option<Self> {
        (!desired.inputs.values().any(Value::contains_unknown)).then_some(Self(desired))
    }

    /// The inputs and their identity.
    pub fn get(self) -> &'a Desired {
        self.0
    }
}

/// A real object, as last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// The id that programs see.
    pub id: String,
    /// Which object it is.
    pub identity: Option<Identity>,
    /// The checked inputs that were last applied.
    pub inputs: Arc<Map>,
    /// The outputs that programs see.
    pub outputs: Arc<Map>,
    /// What the provider alone needs, such as the proof that the object is ours.
    pub private: Map,
}

/// Which object to read, and why.
#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    /// One of the stack's, for a refresh.
    Recorded(&'a Object),
    /// The one with this id, to become the stack's. Its inputs are what would declare it as it is.
    Import(&'a str),
    /// The one with this id, for the program's eyes only.
    Get {
        /// Its id.
        id: &'a str,
        /// What else the program said of it.
        properties: &'a Map,
    },
}

/// An object as it is now.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The object to record.
    pub object: Object,
    /// For [`Lookup::Recorded`]: how it has drifted from its record.
    pub drift: Vec<Change>,
}

/// The record that a plan starts from.
#[derive(Clone, Copy, Debug)]
pub struct Prior<'a> {
    /// The recorded object.
    pub object: &'a Object,
    /// Whether a write was cut short, so that the recorded inputs may not be the applied ones.
    pub interrupted: bool,
}

/// What a write is aimed at.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// An object that does not exist yet.
    New,
    /// In a preview: an object that will be created once its namesake has been deleted.
    Successor,
    /// This object.
    Existing(&'a Object),
}

/// How a recorded object reaches its goal.
#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// It is there already.
    Same,
    /// It is there already, although the inputs differ. This is the object to record.
    Equivalent(Object),
    /// It has vanished, and is created again.
    Recreate,
    /// It is changed in place.
    Update(Vec<Change>),
    /// It can't be changed so, and another object takes its place.
    Replace {
        /// What differs.
        changes: Vec<Change>,
        /// Why an update won't do.
        reason: String,
        /// Whether the two can't exist side by side. Equal identities imply it.
        delete_first: bool,
    },
}

/// The result of a write.
#[derive(Clone, Debug)]
pub struct Applied {
    /// The object as the write left it.
    pub object: Object,
    /// Whether there is nothing to wait for.
    pub ready: bool,
}

/// The result of asking for a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// The object is gone.
    Gone,
    /// The object is on its way out.
    Pending,
}

/// Why a call did not succeed, and what that means for the world.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// Nothing was changed, and trying again won't help.
    Refused(Problem),
    /// Nothing was changed, and it may work later.
    NotYet {
        /// What is missing, such as ``Namespace `shop` does not exist yet``.
        reason: String,
        /// How long that is worth waiting for, if less than the step's timeout.
        patience: Option<Duration>,
        /// The error if it never comes.
        problem: Problem,
    },
    /// No answer came. A write may or may not have happened.
    Unsure(Problem),
    /// A write failed halfway, and left the object like this.
    Partial(Box<Object>, Problem),
}

impl Failure {
    /// The error to show when giving up.
    pub fn into_problem(self) -> Problem {
        match self {
            Self::Refused(problem)
            | Self::Unsure(problem)
            | Self::Partial(_, problem)
            | Self::NotYet { problem, .. } => problem,
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

/// The resource that a call is about, and the provider's line to the user.
pub struct Context {
    subject: Arc<Subject>,
    events: Events,
    seed: u64,
    preview: bool,
    /// The resource's `ignoreChanges`. Its inputs already hold the recorded values there.
    pub ignored: Vec<PathPattern>,
    /// The resource's `customTimeouts`, for a provider that waits by itself.
    pub timeouts: Timeouts,
    waiting_for: Mutex<Option<String>>,
}

impl Context {
    /// A context for the calls about one resource.
    pub fn new(subject: Arc<Subject>, events: Events, seed: u64, preview: bool) -> Self {
        let (ignored, timeouts, waiting_for) = Default::default();
        Self { subject, events, seed, preview, ignored, timeouts, waiting_for }
    }

    /// The piece of work that this is.
    pub fn subject(&self) -> &Arc<Subject> {
        &self.subject
    }

    /// The resource.
    pub fn urn(&self) -> &Urn {
        &self.subject.urn
    }

    /// Chance for auto-naming. A preview and the `up` that follows it get the same.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Whether this run writes nothing, so that what it would create never appears.
    pub fn is_preview(&self) -> bool {
        self.preview
    }

    /// Tells the user what the resource waits for. Repeats are dropped.
    pub fn waiting(&self, reason: String) {
        let mut last = self.waiting_for.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref() != Some(&reason) {
            *last = Some(reason.clone());
            self.events.emit(Event::Waiting { subject: self.subject.clone(), reason });
        }
    }

    /// The last reason given to [`Self::waiting`].
    pub fn waiting_for(&self) -> Option<String> {
        self.waiting_for.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Warns the user about this resource.
    pub fn warn(&self, message: String) {
        let urn = Some(self.urn().clone());
        self.events.emit(Event::Diagnostic(Diagnostic {
            severity: Severity::Warning,
            urn,
            message,
        }));
    }
}
