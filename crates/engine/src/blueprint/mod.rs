//! Saved plans: a preview notes all that it foresees, and an update is held to that.

mod compare;
mod image;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use plumb_core::{
    Map, Problem, Secret, Urn, Value,
    event::{Op, Role, Step},
    monitor::Goal,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use self::image::Image;
use crate::{hidden, memos::Texts, shared::Shared, task::Task};

/// What a run has to do with a saved plan.
#[derive(Clone, Debug, Default)]
pub enum Planning {
    /// Nothing.
    #[default]
    Free,
    /// A preview makes one.
    Draft,
    /// A preview makes one with this one's memos, to be compared. An update stops where it departs.
    Bound(Arc<Blueprint>),
}

impl Planning {
    pub(crate) fn memos(&self) -> Option<Texts> {
        let Self::Bound(plan) = self else { return None };
        let memo =
            |(key, text): (&String, &String)| (key.clone(), Secret::new(text.as_str().into()));
        Some(plan.memos.iter().map(memo).collect())
    }
}

/// All that a preview foresees. It holds secrets in clear, so it must be sealed to be stored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Blueprint {
    resources: BTreeMap<Urn, Planned>,
    removals: BTreeSet<(Urn, Action)>,
    /// The components whose children were not known.
    veiled: BTreeSet<Urn>,
    memos: BTreeMap<String, String>,
    /// The steps that change something, for people to read. Secrets are masked.
    #[serde(skip)]
    shown: BTreeMap<(Urn, bool), Json>,
}

impl fmt::Debug for Blueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Blueprint").finish_non_exhaustive()
    }
}

/// What becomes of one declared resource.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Planned {
    action: Action,
    /// The program's inputs.
    declared: Image,
    options: Image,
    /// The inputs as its provider has completed them.
    checked: Image,
    /// What each field that changes has now, by path.
    live: BTreeMap<String, Image>,
    /// Whether something unknown may yet call for another action.
    open: bool,
    /// Whether a run may well do without it, as with a default provider.
    incidental: bool,
}

/// An [`Op`], as far as a plan tells them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    #[default]
    Keep,
    Create,
    Adopt,
    Import,
    Update,
    Replace,
    Delete,
    HandBack,
    Undecided,
}

impl Action {
    fn of(op: Op) -> Self {
        match op {
            Op::Same | Op::Await | Op::Read | Op::Discard => Self::Keep,
            Op::Create => Self::Create,
            Op::Adopt => Self::Adopt,
            Op::Import => Self::Import,
            Op::Update => Self::Update,
            Op::Replace => Self::Replace,
            Op::Delete | Op::DeleteReplaced => Self::Delete,
            Op::HandBack => Self::HandBack,
            Op::Pending => Self::Undecided,
        }
    }

    fn is_removal(self) -> bool {
        matches!(self, Self::Delete | Self::HandBack | Self::Undecided)
    }

    fn participle(self) -> &'static str {
        match self {
            Self::Keep => "left as it is",
            Self::Create => "created",
            Self::Adopt => "adopted",
            Self::Import => "imported",
            Self::Update => "updated",
            Self::Replace => "replaced",
            Self::Delete => "deleted",
            Self::HandBack => "handed back",
            Self::Undecided => "decided on later",
        }
    }
}

impl Blueprint {
    /// The steps that change something, with their secrets masked.
    pub fn steps(&self) -> Json {
        self.shown.values().cloned().collect()
    }

    fn note(&mut self, step: &Step, open: bool) {
        let (urn, action) = (&step.subject.urn, Action::of(step.op));
        if action != Action::Keep {
            self.shown.insert((urn.clone(), action.is_removal()), shown(step, action));
        }
        if action.is_removal() {
            self.removals.insert((urn.clone(), action));
        } else if step.op != Op::Discard {
            let planned = self.resources.entry(urn.clone()).or_default();
            let role = step.subject.role;
            (planned.action, planned.open, planned.live) = (action, open, image::live(step));
            planned.incidental = matches!(role, Role::DefaultProvider | Role::External);
            if matches!(role, Role::Provider | Role::DefaultProvider) && action == Action::Keep {
                // New credentials for the same place are no change.
                planned.declared = Image::unknown();
            } else if let Some(inputs) = &step.new_inputs {
                planned.checked = Image::of_map(inputs);
            }
        }
    }
}

fn shown(step: &Step, action: Action) -> Json {
    let masked = |side: &Option<Value>| side.as_ref().map(Value::to_masked_json);
    let mut json = json!({"urn": step.subject.urn, "op": action});
    if !step.changes.is_empty() {
        let changes = step.changes.iter().map(|it| {
            json!({"path": it.path.to_string(), "old": masked(&it.old), "new": masked(&it.new)})
        });
        json["changes"] = changes.collect();
    } else if let Some(inputs) =
        step.new_inputs.as_ref().filter(|_| step.subject.role == Role::Managed)
    {
        json["inputs"] = Value::Object(Map::clone(inputs)).to_masked_json();
    }
    json
}

/// The plan that an update is held to.
fn binding(run: &Shared) -> Option<&Blueprint> {
    match &run.settings.planning {
        Planning::Bound(plan) if !run.is_preview() => Some(plan),
        _ => None,
    }
}

fn is_drafting(run: &Shared) -> bool {
    run.is_preview() && !matches!(run.settings.planning, Planning::Free)
}

fn departure(what: &str) -> Problem {
    Problem::new(format!("the update departs from the saved plan: {what}"))
        .hint("save a new plan with `plumb preview --save-plan`, and review it")
}

/// Notes what the program declares, or refuses it if the plan has something else.
pub(crate) fn declare(task: &Task<'_>, goal: &Goal) -> Result<(), Problem> {
    let (run, subject) = (task.run, task.cx.subject());
    let images = || (Image::of_map(&goal.inputs), image::options(goal));
    if is_drafting(run) {
        let images = images();
        let mut summary = run.summary();
        let planned = summary.blueprint.resources.entry(subject.urn.clone()).or_default();
        (planned.declared, planned.options) = images;
    }
    let Some(plan) = binding(run) else { return Ok(()) };
    let Some(planned) = plan.resources.get(&subject.urn) else {
        // What a veiled component turns out to hold is unforeseen to any depth.
        let unforeseen = &mut run.summary().blueprint.veiled;
        let is_veiled = |urn: &Urn| plan.veiled.contains(urn) || unforeseen.contains(urn);
        if subject.role != Role::External && !subject.parent.as_ref().is_some_and(is_veiled) {
            return Err(departure("this resource is not in it"));
        }
        unforeseen.insert(subject.urn.clone());
        return Ok(());
    };
    let (declared, options) = images();
    planned.redeclared(&declared, &options).map_or(Ok(()), |what| Err(departure(&what)))
}

/// Notes a step, or refuses it if it does more than the plan says.
pub(crate) fn step(task: &Task<'_>, step: &Step) -> Result<(), Problem> {
    if is_drafting(task.run) {
        let needs = task.cx.needs.iter().map(|need| &need.inputs);
        let open = needs.chain(&step.new_inputs).any(|it| it.values().any(Value::contains_unknown));
        task.run.summary().blueprint.note(step, open);
    }
    let excess = binding(task.run).and_then(|it| it.excess(&step.subject.urn, Action::of(step.op)));
    excess.map_or(Ok(()), |what| Err(departure(&what)))
}

/// Once the program has ended: completes the draft, or refuses an update that has left something out.
pub(crate) fn close(run: &Shared) -> Result<(), Problem> {
    if is_drafting(run) {
        let records = run.ledger().snapshot().records.clone();
        let veiled = hidden::veiled_components(run, records.keys().copied().collect());
        let memos = run.memos.settled().into_iter();
        let draft = &mut run.summary().blueprint;
        draft.veiled = veiled.iter().map(|id| records[id].urn.clone()).collect();
        draft.memos = memos.map(|(key, text)| (key, text.expose().to_string())).collect();
    }
    let planned = binding(run).into_iter().flat_map(|plan| &plan.resources);
    let missing = planned.filter(|(urn, it)| !it.incidental && !run.ledger().is_declared(urn));
    let missing: Vec<_> = missing.map(|(urn, _)| urn.as_str()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(departure("the program no longer declares these").detail(missing.join("\n")))
}
