//! All that a stack's records and history tell of one resource. It is the JSON of `plumb why`.

pub(crate) mod query;

use std::collections::BTreeSet;

use jiff::Timestamp;
use plumb_core::{Secret, Urn, event::Role};
use plumb_kube::inspection::Holding;
use plumb_state::{Condition, Deed, Life, Record, RecordId, Setting, Snapshot, Update};
use serde::Serialize;

/// With their versions, newest first.
type History = [(u64, Update)];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dossier {
    pub(crate) urn: Urn,
    /// What its real object is called, if it has one.
    pub(crate) object: Option<String>,
    pub(crate) condition: Option<Standing>,
    pub(crate) protected: bool,
    pub(crate) declared: Option<Declared>,
    pub(crate) last_change: Option<LastChange>,
    pub(crate) parent: Option<Urn>,
    /// Unless it is the default one.
    pub(crate) provider: Option<Urn>,
    pub(crate) dependencies: Vec<Link>,
    pub(crate) dependents: Vec<Link>,
    /// Of a Kubernetes object that could be read.
    pub(crate) holders: Option<Vec<Holding>>,
}

/// How far the last write to a resource's object has come.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Standing {
    Creating,
    Ready,
    Unready,
    Interrupted,
    Deleted,
}

#[derive(Debug, Serialize)]
pub(crate) struct Declared {
    pub(crate) at: Vec<String>,
    /// The component that the program declares there, if it is that which makes the resource.
    pub(crate) through: Option<Urn>,
    /// Of the update whose program that was.
    pub(crate) version: u64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LastChange {
    pub(crate) version: u64,
    pub(crate) time: Timestamp,
    pub(crate) user: Option<String>,
    pub(crate) message: String,
    pub(crate) rollback_to: Option<u64>,
    pub(crate) step: String,
    pub(crate) done: bool,
    pub(crate) paths: Vec<String>,
    pub(crate) reasons: Vec<String>,
    /// How that update's configuration differs from that of the last one to reach the resource.
    /// Secrets can't be compared.
    pub(crate) config: Vec<Reconfigured>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Reconfigured {
    pub(crate) key: String,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Link {
    pub(crate) urn: Urn,
    /// The dependent's inputs that come from the other. With none, it is only to come after it.
    pub(crate) inputs: Vec<String>,
}

impl Dossier {
    pub(crate) fn of(stack: &Snapshot, id: RecordId, history: &History) -> Option<Self> {
        let get = |id: RecordId| stack.records.get(&id).map(|it| &**it);
        let record = get(id)?;
        let link = |urn: &Urn, dependent: &Record, needed: RecordId| {
            let inputs = dependent.terms.sources.iter().filter(|(_, ids)| ids.contains(&needed));
            Link { urn: urn.clone(), inputs: inputs.map(|(key, _)| key.clone()).collect() }
        };
        let needs = |needed: &RecordId| Some(link(&get(*needed)?.urn, record, *needed));
        let uses = |it: &Record| it.dependencies.contains(&id) || it.provider() == Some(id);
        let dependents = stack.records.values().filter(|other| uses(other));
        // An imported state may have a circle of parents.
        let lineage = std::iter::successors(Some(record), |it| get(it.parent?));
        let mut lineage = lineage.take(stack.records.len()).map(|it| &it.urn);
        let identity = record.life().and_then(Life::identity).map(|it| it.name.clone());
        let provider = record.provider().and_then(get).filter(|it| it.role() == Role::Provider);
        Some(Self {
            urn: record.urn.clone(),
            object: identity.or_else(|| record.provider().and(record.state()?.id)),
            condition: record.life().map(standing),
            protected: record.terms.protect,
            declared: lineage.find_map(|urn| declared(history, urn, &record.urn)),
            last_change: last_change(history, |deed| deed.resources.has(&record.urn)),
            parent: record.parent.and_then(get).map(|it| it.urn.clone()).filter(|it| !it.is_root()),
            provider: provider.map(|it| it.urn.clone()),
            dependencies: record.dependencies.iter().filter_map(needs).collect(),
            dependents: dependents.map(|other| link(&other.urn, other, id)).collect(),
            holders: None,
        })
    }
}

fn standing(life: &Life) -> Standing {
    match life {
        Life::Creating(_) => Standing::Creating,
        Life::Created(_, Condition::Ready) => Standing::Ready,
        Life::Created(_, Condition::Unready) => Standing::Unready,
        Life::Created(_, Condition::Interrupted) => Standing::Interrupted,
        Life::Created(_, Condition::Deleted) => Standing::Deleted,
    }
}

/// Where the last program that declared `urn` did so. That is `subject`, or an ancestor of it.
fn declared(history: &History, urn: &Urn, subject: &Urn) -> Option<Declared> {
    history.iter().find_map(|(version, update)| {
        let found = update.declarations.iter().find(|it| it.resources.has(urn))?;
        let through = (urn != subject).then(|| urn.clone());
        Some(Declared { at: found.at.clone(), through, version: *version })
    })
}

/// The latest deed that `is_meant`.
pub(crate) fn last_change(
    history: &History,
    is_meant: impl Fn(&Deed) -> bool,
) -> Option<LastChange> {
    history.iter().enumerate().find_map(|(at, (version, update))| {
        let deed = update.deeds.iter().find(|deed| is_meant(deed))?;
        let mut earlier = history[at + 1..].iter().map(|(_, update)| update);
        let has_reached = |it: &Update| it.succeeded || it.deeds.iter().any(&is_meant);
        let before = earlier.find(|it| it.kind == update.kind && has_reached(it));
        Some(LastChange {
            version: *version,
            time: update.started,
            user: update.environment.get(Update::USER).cloned(),
            message: update.message.clone(),
            rollback_to: update.restored(),
            step: deed.op.clone(),
            done: deed.done,
            paths: deed.paths.clone(),
            reasons: deed.reasons.clone(),
            config: before.map(|before| reconfigured(before, update)).unwrap_or_default(),
        })
    })
}

fn reconfigured(old: &Update, new: &Update) -> Vec<Reconfigured> {
    let shown = |update: &Update, key: &String| {
        update.config.get(key).map(|setting| match setting {
            Setting::Plain(text) => text.clone(),
            Setting::Sealed(_) => Secret::MASK.into(),
        })
    };
    let keys: BTreeSet<_> = old.config.keys().chain(new.config.keys()).collect();
    let compare = |key: &String| Reconfigured {
        key: key.clone(),
        old: shown(old, key),
        new: shown(new, key),
    };
    keys.into_iter().map(compare).filter(|it| it.old != it.new).collect()
}
