//! The engine's view of the outside world.
//!
//! For each goal the engine calls [`Provider::check`], then [`Provider::plan`] if there is a
//! record and [`Provider::adopt`] if not, then [`Provider::preview`] or [`Provider::apply`], then
//! [`Provider::wait`]. It owns the clock: a provider never sleeps or times out, but answers
//! [`Failure::NotYet`].

mod construction;
mod context;
mod deletions;
mod logins;
mod memos;
mod plan;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use self::{
    construction::{Child, Construction},
    context::{Context, Inventory, Recorded},
    deletions::{Deletion, Deletions},
    logins::{CredentialPlugin, Door, Logins, Token, TokenSource},
    memos::{Memo, Memos},
    plan::{Adoption, Assessment, Hindsight, Occasion, Parting, Phase, Plan, Succession},
};
use crate::{
    Map, PathPattern, Problem, Urn, Value,
    components::Components,
    diff::{Change, Drift},
    monitor::{Goal, Invocation, ResourceState, Returned},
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

    /// The components that plumb builds itself, where a provider would be asked otherwise.
    fn components(&self) -> Option<&dyn Components> {
        None
    }

    /// Takes out of a program's settings what its SDK has only copied from this machine.
    fn make_portable(&self, _package: &str, _settings: &mut Map) {}

    /// Whether an SDK may have left this component empty only because a value is not known yet.
    fn may_hide_children(&self, _component: &Urn) -> bool {
        false
    }
}

/// A provider resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderRef {
    /// Its URN, whose type names its package.
    pub urn: Urn,
    /// Its id.
    pub id: String,
    /// Whether it was made from the stack's configuration.
    pub default: bool,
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
    ) -> Result<Assessment, Failure>;

    /// Looks for an object that `desired` names and the stack has no record of, and plans how to
    /// take it in. `None` if there is none, and one is to be created. Writes nothing.
    async fn adopt(&self, _cx: &Context, _desired: &Desired) -> Result<Option<Adoption>, Failure> {
        Ok(None)
    }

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

    /// Tidies up, briefly, after a [`Self::wait`] that has failed or was cut short.
    async fn give_up(&self, _cx: &Context, _object: &Object) {}

    /// Finds the object that an interrupted creation made, if it made one.
    async fn recover(&self, cx: &Context, desired: &Desired) -> Result<Option<Object>, Failure>;

    /// Whether a part of the object's update must wait until the program has declared everything.
    fn is_provisional(&self, _object: &Object) -> bool {
        false
    }

    /// Makes that part of the update. It has no intent, so it must be safe to repeat.
    async fn finalise(&self, _cx: &Context, object: &Object) -> Result<Object, Failure> {
        Ok(object.clone())
    }

    /// Whether there may be something to say about this object when the run ends.
    fn needs_review(&self, _object: &Object) -> bool {
        false
    }

    /// Warns of what shows only at the end of a run. Writes nothing, and can't fail the run.
    async fn review(&self, _cx: &Context, _object: &Object, _hindsight: Hindsight) {}

    /// Decides what becomes of an object whose record goes, or refuses to let it go. Writes nothing.
    async fn plan_removal(
        &self,
        _cx: &Context,
        _object: &Object,
        _occasion: Occasion,
    ) -> Result<Parting, Failure> {
        Ok(Parting::default())
    }

    /// Takes the stack's part out of an object that a [`Parting`] keeps.
    async fn hand_back(&self, _cx: &Context, _object: &Object) -> Result<(), Failure> {
        Ok(())
    }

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

    /// What it means that a provider resource's settings were `old`, and now are this provider's.
    async fn succeed(&self, _cx: &Context, old: &Map) -> Result<Succession, Failure> {
        Ok(if self.supersedes(old).await? { Succession::Replace } else { Succession::Update })
    }

    /// Whether the successor of this object must have its name, even if that was drawn.
    fn keeps_name(&self, _object: &Object) -> bool {
        false
    }

    /// Where [`Self::check`] puts the inputs at `path`, if it moves them.
    fn checked_path(&self, _path: &PathPattern) -> Option<PathPattern> {
        None
    }

    /// Those of `others` that deleting `outer` would destroy too.
    fn contents<'a>(
        &self,
        _outer: &Object,
        _occasion: Occasion,
        _others: &[&'a Object],
    ) -> Vec<&'a Object> {
        Vec::new()
    }

    /// When an object with these inputs is deleted, among those in the same place. There is no
    /// `object` while its creation is an open intent.
    fn phase(&self, _inputs: &Map, _object: Option<&Object>) -> Option<Phase> {
        None
    }

    /// Which of `others` must stay, by index, because objects that could not be deleted may need
    /// them. All are inputs of objects in one place. Those that it names are asked about in turn.
    fn upholders(&self, _staying: &[&Map], others: &[&Map]) -> Vec<usize> {
        (0..others.len()).collect()
    }

    /// Whether objects make others by themselves, so that a missing one may yet appear.
    fn has_controllers(&self) -> bool {
        false
    }

    /// Calls a function or a method. `cx` is about the provider itself.
    async fn invoke(&self, cx: &Context, invocation: &Invocation) -> Result<Returned, Failure>;

    /// Builds a remote component.
    async fn construct(
        &self,
        _cx: &Context,
        goal: &Goal,
        _providers: &BTreeMap<String, ProviderRef>,
    ) -> Result<Construction, Failure> {
        Err(Problem::unsupported(format!("the component `{}`", goal.token)).into())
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
    /// For [`Lookup::Recorded`]: what the record learns.
    pub news: Vec<Change>,
    /// For [`Lookup::Recorded`]: how it differs from what was declared, whether that is news or not.
    pub drift: Vec<Drift>,
}

impl From<Object> for Observed {
    fn from(object: Object) -> Self {
        Self { object, news: Vec::new(), drift: Vec::new() }
    }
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
    /// Nothing was changed, as the world is no longer as the plan found it. It is planned again.
    Outdated(Problem),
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
            | Self::Outdated(problem)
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
