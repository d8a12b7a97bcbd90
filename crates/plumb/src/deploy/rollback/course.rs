//! From the records then and now to what goes back, what goes, and what stays.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use plumb_core::{Map, Urn, diff, event::Role};
use plumb_engine::Standstill;
use plumb_kube::rollback::{self, Present, Verdict};
use plumb_state::{Life, Record, RecordId, Snapshot};

use super::goals::Errand;

/// What a rollback does.
#[derive(Default)]
pub(in crate::deploy) struct Course {
    /// By the earlier records' ids, as is `held`.
    pub(super) errands: BTreeMap<RecordId, Errand>,
    /// The present names of the earlier resources that have no goal, and exist.
    pub(super) held: BTreeMap<RecordId, Urn>,
    pub(super) standstill: Standstill,
    /// `None` if they stay as they are.
    pub(super) outputs: Option<Map>,
}

type Side<'a> = Option<(RecordId, &'a Arc<Record>)>;

/// One resource, then and now.
#[derive(Clone, Copy)]
struct Pair<'a> {
    record: &'a Arc<Record>,
    then: Side<'a>,
    now: Side<'a>,
}

impl<'a> Pair<'a> {
    fn inputs(&self) -> (Option<&'a Map>, Option<&'a Map>) {
        let inputs = |side: Side<'a>| side.and_then(|(_, it)| it.inputs()).map(|it| &**it);
        (inputs(self.then), inputs(self.now))
    }

    fn differs(&self) -> bool {
        !matches!(self.inputs(), (Some(then), Some(now)) if diff::between(then, now).is_empty())
    }

    fn is_imported(&self) -> bool {
        let life = self.now.and_then(|(_, it)| it.life());
        matches!(life, Some(Life::Created(object, _)) if rollback::is_imported(object))
    }

    /// Whether it belongs to another package, and is no longer what it was.
    fn has_moved_on(&self) -> bool {
        let id = |side: Side<'_>| side.and_then(|(_, it)| it.state()?.id);
        self.record.urn.type_token().package() != plumb_kube::PACKAGE
            && (self.differs() || id(self.then) != id(self.now))
    }

    /// Whether deleting its present object takes the program, or a deliberate step.
    fn is_guarded(&self) -> bool {
        self.now.is_some_and(|(_, it)| {
            it.terms.protect
                || !it.terms.hooks.before_delete.is_empty()
                || !it.terms.hooks.after_delete.is_empty()
        })
    }
}

impl Course {
    pub(super) fn new(then: &Snapshot, now: &Snapshot) -> Self {
        let pairs = pairs(then, now);
        let providers = providers(then, now, &pairs);
        let provider = |pair: &Pair<'_>| match pair.now {
            Some((_, it)) => now.records.get(&it.provider()?).map(|it| it.urn.clone()),
            None => providers.get(&pair.record.provider()?).cloned(),
        };
        let (objects, others): (Vec<_>, Vec<_>) =
            pairs.iter().copied().partition(|it| it.record.role() == Role::Managed);
        let verdicts = verdicts(&objects, |pair| provider(pair).is_some());
        let going = objects.iter().zip(&verdicts).filter(|(_, it)| **it == Verdict::Remove);
        let going: BTreeSet<_> = going.filter_map(|(pair, _)| Some(pair.now?.0)).collect();

        let moved_on = objects.iter().filter(|it| it.has_moved_on()).filter_map(|it| it.then);
        let moved_on: BTreeMap<_, _> = moved_on.collect();

        let (mut course, mut is_mixed) = (Self::default(), false);
        for (pair, verdict) in objects.iter().zip(verdicts) {
            match verdict {
                Verdict::Remove => {}
                Verdict::Leave(reason) => {
                    course.hold(pair, &going);
                    if pair.differs() {
                        let fate =
                            if pair.now.is_some() { "left as it is" } else { "not brought back" };
                        course.remark(pair, format!("{fate}: {reason}"));
                        is_mixed |= pair.record.urn.type_token().package() != plumb_kube::PACKAGE;
                    }
                }
                Verdict::Restore { inputs, kept, replaceable } => {
                    if !kept.is_empty() {
                        let paths = kept.join("`, `");
                        course.remark(
                            pair,
                            format!("`{paths}` left as it is: no old secret or claim returns"),
                        );
                    }
                    let sources = pair.record.dependencies.iter().filter_map(|id| moved_on.get(id));
                    for source in sources.filter(|_| pair.differs()) {
                        let source = source.urn.name();
                        course.remark(pair, format!("it may get values that `{source}` had then, and that is not rolled back"));
                    }
                    if !replaceable || pair.is_guarded() {
                        course.standstill.irreplaceable.extend(pair.now.map(|(id, _)| id));
                    }
                    course.declare(pair, inputs, provider(pair));
                }
            }
        }
        for pair in &others {
            match (pair.record.role(), pair.then) {
                (Role::Component, Some(_)) => course.declare(pair, Map::new(), None),
                (Role::Component, None) if !pair.is_guarded() => {}
                _ => course.hold(pair, &going),
            }
        }
        if !is_mixed {
            course.outputs = Some(outputs(&then.outputs(), &now.outputs()));
        } else if let Some(root) =
            others.iter().find(|it| it.record.urn.is_root() && then.outputs() != now.outputs())
        {
            course.remark(
                root,
                "its outputs are left as they are: they may describe what is not rolled back"
                    .into(),
            );
        }
        course
    }

    fn declare(&mut self, pair: &Pair<'_>, inputs: Map, provider: Option<Urn>) {
        let Some((id, then)) = pair.then else { return };
        let errand =
            Errand { then: then.clone(), now: pair.now.map(|it| it.1.clone()), inputs, provider };
        self.standstill.declared.insert(then.urn.clone());
        self.errands.insert(id, errand);
    }

    fn hold(&mut self, pair: &Pair<'_>, going: &BTreeSet<RecordId>) {
        let Some((id, now)) = pair.now else { return };
        let mut record = Record::clone(now);
        record.dependencies.retain(|need| !going.contains(need));
        self.standstill.held.push((id, record.into()));
        self.held.extend(pair.then.map(|(id, _)| (id, now.urn.clone())));
    }

    fn remark(&mut self, pair: &Pair<'_>, remark: String) {
        self.standstill.remarks.push((pair.now.map_or(pair.record, |it| it.1).clone(), remark));
    }
}

/// Joins records by their objects and, failing that, by their names.
fn pairs<'a>(then: &'a Snapshot, now: &'a Snapshot) -> Vec<Pair<'a>> {
    // The stack may have been renamed since.
    let name = |it: &'a Record| {
        it.urn.as_str().split_once("::").filter(|_| !it.urn.is_root()).map(|it| it.1)
    };
    let identity = |it: &'a Record| it.life().and_then(Life::identity);
    let by_identity: HashMap<_, _> =
        now.records.iter().filter_map(|(id, it)| Some((identity(it)?, *id))).collect();
    let by_name: HashMap<_, _> = now.records.iter().map(|(id, it)| (name(it), *id)).collect();
    let newest: BTreeMap<_, _> = then.records.iter().map(|(id, it)| (&it.urn, (*id, it))).collect();

    let mut left: BTreeMap<_, _> = now.records.iter().map(|(id, it)| (*id, (*id, it))).collect();
    let mut pairs: Vec<_> =
        newest.into_values().map(|it| Pair { record: it.1, then: Some(it), now: None }).collect();
    for pair in &mut pairs {
        pair.now = identity(pair.record).and_then(|it| left.remove(by_identity.get(it)?));
    }
    for pair in pairs.iter_mut().filter(|it| it.now.is_none()) {
        let namesake = by_name.get(&name(pair.record));
        let namesake = namesake.filter(|id| now.records[*id].role() == pair.record.role());
        pair.now = namesake.and_then(|id| left.remove(id));
    }
    pairs.extend(left.into_values().map(|it| Pair { record: it.1, then: None, now: Some(it) }));
    // Of two records with one name, the newer is the one that goals refer to.
    pairs.sort_by_key(|it| it.now.map(|it| it.0));
    pairs
}

/// The present provider for each earlier one. A default provider's name changes with its version.
fn providers(then: &Snapshot, now: &Snapshot, pairs: &[Pair<'_>]) -> BTreeMap<RecordId, Urn> {
    let is_default = |it: &Record| it.role() == Role::DefaultProvider;
    let successor = |(id, old): (&RecordId, &Arc<Record>)| {
        let own = pairs.iter().find(|it| it.then.is_some_and(|it| it.0 == *id))?.now.map(|it| it.1);
        let mut defaults =
            now.records.values().rev().filter(|it| is_default(old) && is_default(it));
        let found =
            own.or_else(|| defaults.find(|it| it.urn.type_token() == old.urn.type_token()))?;
        Some((*id, found.urn.clone()))
    };
    let providers = then
        .records
        .iter()
        .filter(|(_, it)| matches!(it.role(), Role::Provider | Role::DefaultProvider));
    providers.filter_map(successor).collect()
}

fn verdicts(objects: &[Pair<'_>], has_provider: impl Fn(&Pair<'_>) -> bool) -> Vec<Verdict> {
    let mut present = Present::default();
    objects.iter().for_each(|it| present.note(&it.record.urn, it.inputs().0, it.inputs().1));
    let judge = |pair: &Pair<'_>| match rollback::judge(
        &pair.record.urn,
        pair.inputs().0,
        pair.inputs().1,
        &present,
    ) {
        Verdict::Remove if pair.is_guarded() => {
            Verdict::Leave("it is protected, or has delete hooks".into())
        }
        Verdict::Remove if pair.is_imported() => {
            Verdict::Leave("it was imported since, and is older than that".into())
        }
        Verdict::Restore { .. } if !has_provider(pair) => {
            Verdict::Leave("its provider is gone, and no old credentials return".into())
        }
        verdict => verdict,
    };
    let mut verdicts: Vec<_> = objects.iter().map(judge).collect();

    // What stays as it is keeps the objects that it uses.
    let places: BTreeMap<_, _> =
        objects.iter().enumerate().filter_map(|(at, it)| Some((it.now?.0, at))).collect();
    let mut staying: Vec<_> =
        (0..objects.len()).filter(|at| matches!(verdicts[*at], Verdict::Leave(_))).collect();
    while let Some(at) = staying.pop() {
        let Some((_, user)) = objects[at].now else { continue };
        if !user.inputs().is_some_and(|inputs| rollback::uses_dependencies(&user.urn, inputs)) {
            continue;
        }
        for &need in user.needs().filter_map(|id| places.get(&id)) {
            let would_go = match (&verdicts[need], objects[need].inputs().1) {
                (Verdict::Restore { inputs, .. }, Some(now)) => rollback::renames(inputs, now),
                (verdict, _) => *verdict == Verdict::Remove,
            };
            if would_go {
                verdicts[need] =
                    Verdict::Leave(format!("`{}` stays, and needs it", user.urn.name()));
                staying.push(need);
            }
        }
    }
    verdicts
}

/// The earlier outputs, with the present ones wherever either holds a secret.
fn outputs(then: &Map, now: &Map) -> Map {
    let mut outputs = then.clone();
    outputs.retain(|_, value| !value.contains_secret());
    let is_secret = |key: &String| {
        [then, now].iter().any(|it| it.get(key).is_some_and(|it| it.contains_secret()))
    };
    outputs.extend(now.clone().into_iter().filter(|(key, _)| is_secret(key)));
    outputs
}
