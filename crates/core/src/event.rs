//! What happens during a command, as data. Only the command line turns it into text.

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock},
};

use crate::{
    Map, Problem, Urn, Value,
    diff::{Change, Drift},
    mask::Mask,
    monitor::ResourceState,
};

/// Something that the user may want to see.
#[derive(Clone, Debug)]
pub enum Event {
    /// Work on a resource is held up. It may come before the resource's [`Event::Started`].
    Waiting {
        /// The resource.
        subject: Arc<Subject>,
        /// What it waits for, such as `1 of 3 replicas are available`.
        reason: String,
    },
    /// A step has been planned, and begins. It comes again if the step had to be planned anew.
    Started(Arc<Step>),
    /// Work on a resource has ended. It may have failed before any step was planned.
    Ended {
        /// The resource.
        subject: Arc<Subject>,
        /// How it ended.
        outcome: Outcome,
        /// The resource after a step that succeeded, unless that removed it.
        state: Option<ResourceState>,
    },
    /// A message from the program, a provider or the engine.
    Diagnostic(Diagnostic),
    /// A line that the program, or an installer, printed.
    Output(String),
    /// Work that belongs to no resource, such as a download. Later events with the same name update it.
    Activity {
        /// What is being done, such as `downloading etcd 3.4.16`.
        name: String,
        /// How far it has come.
        progress: Progress,
    },
}

/// One piece of work on one resource.
#[derive(Debug, PartialEq, Eq)]
pub struct Subject {
    /// Unique in a run. A URN is not: a replaced object is deleted under its successor's.
    pub serial: u64,
    /// The resource.
    pub urn: Urn,
    /// Its parent; `None` for the root stack and for default providers.
    pub parent: Option<Urn>,
    /// What sort of resource it is.
    pub role: Role,
}

/// The sorts of resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A grouping with no object of its own. The root stack is one.
    Component,
    /// A provider that the program declares.
    Provider,
    /// A provider made from the stack's configuration. Displays and counts leave it out.
    DefaultProvider,
    /// A real object.
    Managed,
    /// An object that the program only reads, or another stack.
    External,
}

/// What is done to a resource, and why.
#[derive(Clone, Debug)]
pub struct Step {
    /// The resource.
    pub subject: Arc<Subject>,
    /// What is done.
    pub op: Op,
    /// What changes, for an update or a replacement.
    pub changes: Vec<Change>,
    /// Why, where the changes don't say: the server's refusal of an update, a vanished object.
    pub reasons: Vec<String>,
    /// What others have changed in the object, and this step leaves as it is.
    pub drift: Vec<Drift>,
    /// The recorded inputs, if there is a record.
    pub old_inputs: Option<Arc<Map>>,
    /// The recorded id and outputs, if there is a record.
    pub old_state: Option<ResourceState>,
    /// The inputs to be recorded, unless the resource is deleted.
    pub new_inputs: Option<Arc<Map>>,
}

/// The kinds of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    /// A new resource.
    Create,
    /// A change in place.
    Update,
    /// A new object takes the place of an old one.
    Replace,
    /// The program no longer declares it.
    Delete,
    /// The old object of a replacement goes. It is counted with its [`Op::Replace`].
    DeleteReplaced,
    /// An existing object becomes the stack's. It is also updated, if the step has changes.
    Import,
    /// An existing object is updated and recorded, to be handed back one day.
    Adopt,
    /// A record goes, and its object stays without the stack's part in it.
    HandBack,
    /// An external resource is read.
    Read,
    /// An external resource is forgotten.
    Discard,
    /// Nothing is written, but an object that was never seen ready is waited for again.
    Await,
    /// In a preview: a value that is not known yet hides what becomes of it.
    Pending,
    /// Nothing is written.
    Same,
}

impl Op {
    /// Whether a summary counts this step.
    pub fn is_counted(self) -> bool {
        !matches!(self, Self::DeleteReplaced | Self::Read | Self::Discard)
    }

    /// Pulumi's name for the step, or for the one most like it, as in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update | Self::Await => "update",
            Self::Replace => "replace",
            Self::Delete | Self::HandBack => "delete",
            Self::DeleteReplaced => "delete-replaced",
            Self::Import | Self::Adopt => "import",
            Self::Read => "read",
            Self::Discard => "discard",
            Self::Pending | Self::Same => "same",
        }
    }

    /// Adds up counts of steps by [`Self::name`].
    pub fn tally(counts: &BTreeMap<Self, usize>) -> BTreeMap<String, usize> {
        let mut tally = BTreeMap::new();
        counts.iter().for_each(|(op, count)| *tally.entry(op.name().into()).or_default() += count);
        tally
    }
}

/// How work on a resource ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The step was carried out or, in a preview, can be.
    Done,
    /// It failed.
    Failed(Problem),
    /// Nothing was written, because the run was stopping or something that it needs had failed.
    Skipped,
    /// The write was made and recorded, but the run stopped before its effect was seen.
    Unfinished,
}

/// A message with a severity.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// The resource that it is about.
    pub urn: Option<Urn>,
    /// The text. It may span lines.
    pub message: String,
}

/// How serious a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing.
    Info,
    /// Probably a mistake.
    Warning,
    /// The run has failed.
    Error,
}

/// How far an [`Event::Activity`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Under way, with no measure.
    Running,
    /// Under way.
    Bytes {
        /// Bytes so far.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// Over, for better or worse.
    Ended,
}

/// Where events are sent. Secrets that it was told of are masked in their free text.
#[derive(Clone)]
pub struct Events {
    sink: Arc<dyn Fn(Event) + Send + Sync>,
    mask: Arc<RwLock<Mask>>,
}

impl Events {
    /// Sends events to `sink`, which is called from many threads and must not block.
    pub fn new(sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { sink: Arc::new(sink), mask: Arc::default() }
    }

    /// Drops every event.
    pub fn discard() -> Self {
        Self::new(drop)
    }

    /// Masks the secret parts of `value` in all later events.
    pub fn conceal(&self, value: &Value) {
        if value.contains_secret() {
            self.mask.write().unwrap_or_else(PoisonError::into_inner).learn(value, false);
        }
    }

    /// As [`Self::conceal`], for each of `properties`.
    pub fn conceal_all(&self, properties: &Map) {
        properties.values().for_each(|value| self.conceal(value));
    }

    /// Masks known secrets in a problem that leaves by another way than an event.
    pub fn mask(&self, problem: &mut Problem) {
        let Problem { message, details, hints } = problem;
        std::iter::once(message).chain(details).chain(hints).for_each(|text| self.mask_text(text));
    }

    /// Masks known secrets in `text`.
    pub fn mask_text(&self, text: &mut String) {
        self.mask.read().unwrap_or_else(PoisonError::into_inner).apply(text);
    }

    /// The known secrets that `text` holds.
    pub fn secrets_in(&self, text: &str) -> Vec<String> {
        self.mask.read().unwrap_or_else(PoisonError::into_inner).find(text)
    }

    /// Whether the new value holds a known secret that the old one does not.
    fn adds_secret(&self, Change { old, new, .. }: &Change) -> bool {
        let [old, new] = [old, new].map(|side| {
            side.as_ref().map(|it| it.to_masked_json().to_string()).unwrap_or_default()
        });
        self.mask.read().unwrap_or_else(PoisonError::into_inner).is_added(&old, &new)
    }

    /// Sends one event.
    pub fn emit(&self, mut event: Event) {
        match &mut event {
            Event::Waiting { reason: text, .. }
            | Event::Diagnostic(Diagnostic { message: text, .. })
            | Event::Output(text) => self.mask_text(text),
            Event::Ended { outcome: Outcome::Failed(problem), .. } => self.mask(problem),
            Event::Started(step) => {
                let Step { reasons, drift, changes, .. } = Arc::make_mut(step);
                reasons.iter_mut().for_each(|reason| self.mask_text(reason));
                for Drift { change, .. } in
                    drift.iter_mut().filter(|it| self.adds_secret(&it.change))
                {
                    // A refresh has the drift among its changes too.
                    let twins: Vec<_> = changes.iter_mut().filter(|it| *it == change).collect();
                    for Change { new, .. } in twins.into_iter().chain([change]) {
                        *new = new.take().map(Value::into_secret);
                    }
                }
            }
            Event::Ended { .. } | Event::Activity { .. } => {}
        }
        (self.sink)(event);
    }

    /// Sends a message that is about no resource in particular.
    pub fn say(&self, severity: Severity, message: impl Into<String>) {
        self.emit(Event::Diagnostic(Diagnostic { severity, urn: None, message: message.into() }));
    }

    /// Announces an activity, which ends when the guard is dropped.
    pub fn activity(&self, name: impl Into<String>) -> Activity {
        let activity = Activity { events: self.clone(), name: name.into() };
        activity.report(Progress::Running);
        activity
    }
}

/// An [`Event::Activity`] under way.
#[must_use = "the activity ends when this is dropped"]
pub struct Activity {
    events: Events,
    name: String,
}

impl Activity {
    /// Says how far it has come.
    pub fn report(&self, progress: Progress) {
        self.events.emit(Event::Activity { name: self.name.clone(), progress });
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.report(Progress::Ended);
    }
}
