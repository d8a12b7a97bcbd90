//! What the events of one run add up to. Times are given, never read from a clock.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use plumb_core::{
    Event, Map, Problem, Urn,
    diff::Change,
    event::{Diagnostic, Op, Outcome, Role, Severity, Step, Subject},
};

/// One preview, update or destroy.
#[derive(Debug, Default)]
pub(crate) struct Model {
    /// Whether steps are only planned.
    pub(crate) preview: bool,
    /// Whether the run only looks for drift, so that its steps are no plan.
    pub(crate) surveys: bool,
    /// Whether the state could not be written to the end.
    pub(crate) unrecorded: bool,
    /// The engine's count, which includes deletions that never began and so sent no event.
    pub(crate) skipped: usize,
    /// How the stack's outputs change, as far as that is known and to be shown.
    pub(crate) outputs: Vec<Change>,
    /// In order of first mention.
    pub(super) rows: Vec<Row>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The time since the run began.
    pub(super) elapsed: Duration,
    keeps_prints: bool,
    /// The reasons that the run's plan has given already.
    told: HashSet<(Urn, String)>,
    by_serial: HashMap<u64, usize>,
    by_urn: HashMap<Urn, usize>,
}

/// One piece of work, or a parent that only its children have named so far.
#[derive(Debug)]
pub(super) struct Row {
    pub(super) urn: Urn,
    pub(super) parent: Option<usize>,
    pub(super) subject: Option<Arc<Subject>>,
    pub(super) step: Option<Arc<Step>>,
    /// Those of the step's reasons that the user has yet to see.
    pub(super) reasons: Vec<String>,
    /// Whether the step deletes an object, or did before it was planned anew.
    pub(super) deletes: bool,
    pub(super) waiting: Option<String>,
    pub(super) outcome: Option<Outcome>,
    pub(super) began: Duration,
    pub(super) ended: Duration,
}

/// How many resources came to what.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub(super) done: BTreeMap<Op, usize>,
    pub(super) active: usize,
    pub(super) failed: usize,
    pub(super) skipped: usize,
    pub(super) unfinished: usize,
}

impl Row {
    pub(super) fn op(&self) -> Option<Op> {
        self.step.as_ref().map(|step| step.op)
    }

    pub(super) fn is_default_provider(&self) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.role == Role::DefaultProvider)
    }

    pub(super) fn problem(&self) -> Option<&Problem> {
        match &self.outcome {
            Some(Outcome::Failed(problem)) => Some(problem),
            _ => None,
        }
    }

    /// Whether it earns a line of its own. The others are only counted.
    pub(super) fn is_notable(&self) -> bool {
        let changes = self.op().is_some_and(|op| !matches!(op, Op::Same | Op::Read));
        !self.is_default_provider()
            && match &self.outcome {
                None => changes || self.waiting.is_some(),
                Some(Outcome::Done) => changes || !self.reasons.is_empty(),
                Some(Outcome::Failed(_) | Outcome::Unfinished) => true,
                Some(Outcome::Skipped) => false,
            }
    }
}

impl Counts {
    /// The steps that were done or planned.
    pub(super) fn finished(&self) -> usize {
        self.done.values().sum()
    }

    /// The steps that change something, and were done or planned.
    pub(crate) fn changes(&self) -> usize {
        self.done.iter().filter(|(op, _)| **op != Op::Same).map(|(_, count)| count).sum()
    }
}

impl Model {
    /// With `keeps_prints`, the program's prints are kept among the diagnostics.
    pub(crate) fn new(preview: bool, keeps_prints: bool) -> Self {
        Self { preview, keeps_prints, ..Self::default() }
    }

    /// Leaves out the reasons that `plan` has given.
    pub(crate) fn after(self, plan: &Self) -> Self {
        let told = plan
            .rows
            .iter()
            .flat_map(|row| row.reasons.iter().map(|reason| (row.urn.clone(), reason.clone())));
        Self { told: told.collect(), ..self }
    }

    /// Takes in an event. Returns the row that it told something new about.
    pub(super) fn apply(&mut self, event: &Event, now: Duration) -> Option<usize> {
        self.elapsed = now;
        match event {
            Event::Waiting { subject, reason } => {
                let at = self.row(subject);
                let before = self.rows[at].waiting.replace(reason.clone());
                return (before.as_ref() != Some(reason)).then_some(at);
            }
            Event::Started(step) => {
                let at = self.row(&step.subject);
                let row = &mut self.rows[at];
                row.reasons.clone_from(&step.reasons);
                row.reasons.retain(|it| !self.told.contains(&(row.urn.clone(), it.clone())));
                row.deletes |= matches!(step.op, Op::Delete | Op::DeleteReplaced | Op::Replace);
                (row.step, row.waiting) = (Some(step.clone()), None);
                return Some(at);
            }
            Event::Ended { subject, outcome, .. } => {
                let at = self.row(subject);
                self.rows[at].outcome = Some(outcome.clone());
                self.rows[at].ended = now;
                return Some(at);
            }
            Event::Diagnostic(diagnostic) => self.diagnostics.push(diagnostic.clone()),
            Event::Output(line) if self.keeps_prints => self.diagnostics.push(Diagnostic {
                severity: Severity::Info,
                urn: None,
                message: line.clone(),
            }),
            Event::Output(_) | Event::Activity { .. } => {}
        }
        None
    }

    fn row(&mut self, subject: &Arc<Subject>) -> usize {
        if let Some(&at) = self.by_serial.get(&subject.serial) {
            return at;
        }
        let parent = subject.parent.as_ref().map(|parent| self.named(parent));
        let mut at = self.named(&subject.urn);
        // A look before the step may have had to wait, and has no end of its own to tell of.
        let Row { subject: earlier, step, outcome, waiting, .. } = &self.rows[at];
        let has_only_waited = step.is_none() && outcome.is_none() && waiting.is_some();
        if earlier.is_some() && !has_only_waited {
            at = self.add(&subject.urn);
        }
        let parent = parent.filter(|&parent| self.lineage(parent).all(|ancestor| ancestor != at));
        let row = &mut self.rows[at];
        (row.subject, row.parent, row.began) = (Some(subject.clone()), parent, self.elapsed);
        self.by_serial.insert(subject.serial, at);
        at
    }

    /// The first row of `urn`. Deletions go children first, so it may have to be made ahead.
    fn named(&mut self, urn: &Urn) -> usize {
        self.by_urn.get(urn).copied().unwrap_or_else(|| {
            let at = self.add(urn);
            self.by_urn.insert(urn.clone(), at);
            at
        })
    }

    fn add(&mut self, urn: &Urn) -> usize {
        self.rows.push(Row {
            urn: urn.clone(),
            parent: None,
            subject: None,
            step: None,
            reasons: Vec::new(),
            deletes: false,
            waiting: None,
            outcome: None,
            began: self.elapsed,
            ended: self.elapsed,
        });
        self.rows.len() - 1
    }

    /// A row, its parent, and so on to the top.
    pub(super) fn lineage(&self, row: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(row), |&at| self.rows[at].parent)
    }

    pub(super) fn notable(&self) -> impl Iterator<Item = (usize, &Row)> {
        self.rows.iter().enumerate().filter(|(_, row)| row.is_notable())
    }

    /// The inputs that the steps record, by resource.
    pub(crate) fn new_inputs(&self) -> HashMap<&Urn, &Map> {
        let steps = self.rows.iter().filter_map(|row| row.step.as_deref());
        steps.filter_map(|step| Some((&step.subject.urn, step.new_inputs.as_deref()?))).collect()
    }

    pub(crate) fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for row in
            self.rows.iter().filter(|row| row.subject.is_some() && !row.is_default_provider())
        {
            match (&row.outcome, row.op()) {
                (None, _) => counts.active += 1,
                (Some(Outcome::Done), op) => {
                    *counts.done.entry(op.unwrap_or(Op::Same)).or_default() += 1;
                }
                (Some(Outcome::Failed(_)), _) => counts.failed += 1,
                (Some(Outcome::Skipped), _) => counts.skipped += 1,
                (Some(Outcome::Unfinished), _) => counts.unfinished += 1,
            }
        }
        counts.done.retain(|op, _| op.is_counted());
        counts.skipped = counts.skipped.max(self.skipped);
        counts
    }
}
