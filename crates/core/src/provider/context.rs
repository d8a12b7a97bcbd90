//! What a provider knows of the resource that a call is about, and of its stack.

use std::{
    any::Any,
    sync::{Arc, Mutex},
};

use super::{Desired, Memos, Object, ProviderRef};
use crate::{
    Event, Events, PathPattern, Urn,
    event::{Diagnostic, Severity, Subject},
    lock,
    monitor::Timeouts,
};

/// The stack's records, as they are at the moment of asking.
pub trait Inventory: Send + Sync {
    /// The objects that the stack manages, as far as they are `wanted`.
    fn objects(&self, wanted: &dyn Fn(&Object) -> bool) -> Vec<Recorded>;

    /// Shows each of those objects to `visit`, with whether it is [leaving](Recorded::leaving).
    fn each_object(&self, visit: &mut dyn FnMut(&Object, bool)) {
        self.objects(&|_| true).iter().for_each(|it| visit(&it.object, it.leaving));
    }

    /// Whether a provider's `setting` is an output of something that the stack manages.
    fn supplies(&self, provider: &ProviderRef, setting: &str) -> bool;
}

/// An object that the stack manages.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// Its resource.
    pub urn: Urn,
    /// The provider that it is recorded under.
    pub provider: ProviderRef,
    /// The object as last seen.
    pub object: Object,
    /// Whether an update or a removal has been begun, and has not ended.
    pub in_flux: bool,
    /// Whether this run is to remove its record. That is known once the program has ended.
    pub leaving: bool,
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
    /// The checked inputs of the objects that the resource depends on directly.
    pub needs: Vec<Desired>,
    inventory: Arc<dyn Inventory>,
    memos: Arc<dyn Memos>,
    waiting_for: Mutex<Option<String>>,
    left: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Context {
    /// A context for the calls about one resource.
    pub fn new(
        subject: Arc<Subject>,
        events: Events,
        inventory: Arc<dyn Inventory>,
        memos: Arc<dyn Memos>,
        seed: u64,
        preview: bool,
    ) -> Self {
        let (ignored, timeouts, needs, waiting_for, left) = Default::default();
        Self {
            subject,
            events,
            seed,
            preview,
            ignored,
            timeouts,
            needs,
            inventory,
            memos,
            waiting_for,
            left,
        }
    }

    /// The stack's objects that are `wanted`, of every provider. It looks at each record.
    pub fn recorded(&self, wanted: impl Fn(&Object) -> bool) -> Vec<Recorded> {
        self.inventory.objects(&wanted)
    }

    /// As [`Self::recorded`], with no copies: `visit` gets each object, and whether it is leaving.
    pub fn each_recorded(&self, mut visit: impl FnMut(&Object, bool)) {
        self.inventory.each_object(&mut visit);
    }

    /// Whether a provider's `setting` is an output of something that the stack manages.
    pub fn stack_supplies(&self, provider: &ProviderRef, setting: &str) -> bool {
        self.inventory.supplies(provider, setting)
    }

    /// What the stack remembers beside its records.
    pub fn memos(&self) -> &dyn Memos {
        &*self.memos
    }

    /// Keeps what one call has worked out for the next about this resource.
    pub fn leave<T: Any + Send>(&self, work: T) {
        *lock(&self.left) = Some(Box::new(work));
    }

    /// Takes what [`Self::leave`] kept, if it is a `T`.
    pub fn take<T: Any>(&self) -> Option<T> {
        lock(&self.left).take()?.downcast().ok().map(|work| *work)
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
        let mut last = lock(&self.waiting_for);
        if last.as_ref() != Some(&reason) {
            *last = Some(reason.clone());
            self.events.emit(Event::Waiting { subject: self.subject.clone(), reason });
        }
    }

    /// The last reason given to [`Self::waiting`].
    pub fn waiting_for(&self) -> Option<String> {
        lock(&self.waiting_for).clone()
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
