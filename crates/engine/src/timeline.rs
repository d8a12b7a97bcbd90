//! Where the time of a run went, and which steps it could not have been faster than.

use std::{
    collections::HashMap,
    ops::{AddAssign, Index},
    sync::Mutex,
    time::Duration,
};

use plumb_core::{Urn, event::Op, lock};
use tokio::time::Instant;

/// What a step spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Waiting for one of the work slots.
    Queue,
    /// Provider calls that change nothing: reads, dry runs, the rendering of a chart.
    Plan,
    /// Making an intent durable.
    State,
    /// The write itself.
    Write,
    /// Waiting for the write's effect, or for something that it needs.
    Wait,
}

impl Activity {
    /// In the order in which a step meets them.
    pub const ALL: [Self; 5] = [Self::Queue, Self::Plan, Self::State, Self::Write, Self::Wait];
}

/// The time for each [`Activity`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent([Duration; Activity::ALL.len()]);

impl Index<Activity> for Spent {
    type Output = Duration;

    fn index(&self, activity: Activity) -> &Duration {
        &self.0[activity as usize]
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}

#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<Spent>);

/// Counts the time until it is dropped.
pub(crate) struct Lap<'a>(&'a Stopwatch, Activity, Instant);

impl Stopwatch {
    pub(crate) fn time(&self, activity: Activity) -> Lap<'_> {
        Lap(self, activity, Instant::now())
    }

    pub(crate) fn spent(&self) -> Spent {
        *lock(&self.0)
    }
}

impl Drop for Lap<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).0[self.1 as usize] += self.2.elapsed();
    }
}

/// One piece of work on one resource. Its times count from the start of the run.
#[derive(Clone, Debug)]
pub struct Span {
    /// The resource.
    pub urn: Urn,
    /// Its parent.
    pub parent: Option<Urn>,
    /// `None` for work that is no step of its own, such as the look before a deletion,
    /// or a step that was skipped.
    pub op: Option<Op>,
    /// When it began.
    pub began: Duration,
    /// When it ended.
    pub ended: Duration,
    /// What it did in between. Hooks are not counted.
    pub spent: Spent,
    /// What the program made it wait for, besides its parent. `None` if the engine began it by
    /// itself, which it does as soon as other work ends.
    pub needs: Option<Vec<Urn>>,
}

impl Span {
    /// The engine's own steps in a preview follow each other without waiting for anything.
    fn can_hold_up(&self) -> bool {
        let is_work = |it: &Activity| *it != Activity::Queue && !self.spent[*it].is_zero();
        self.needs.is_some() || Activity::ALL.iter().any(is_work)
    }
}

/// All the work of a run, in the order in which it ended.
#[derive(Clone, Debug, Default)]
pub struct Timeline(pub Vec<Span>);

impl Timeline {
    /// The work that ended last, preceded by what it had to wait for longest, and so on.
    pub fn critical_path(&self) -> Vec<&Span> {
        let (own, within) = self.by_resource();
        let (mut path, mut next) = (Vec::new(), self.0.len().checked_sub(1));
        while let Some(at) = next {
            let span = path.push_mut(&self.0[at]);
            let earlier = self.0[..at].partition_point(|it| it.ended <= span.began);
            let last_of = |spans: Option<&Vec<usize>>| {
                let spans = spans?;
                spans[..spans.partition_point(|it| *it < earlier)].last().copied()
            };
            next = match &span.needs {
                None => self.0[..earlier].iter().rposition(Span::can_hold_up),
                Some(needs) => {
                    let parent = span.parent.iter().map(|urn| own.get(urn));
                    needs.iter().map(|urn| within.get(urn)).chain(parent).filter_map(last_of).max()
                }
            };
        }
        path.reverse();
        path
    }

    /// The places of each resource's own spans, and of those with its descendants' too.
    fn by_resource(&self) -> (Places<'_>, Places<'_>) {
        let parents: HashMap<_, _> =
            self.0.iter().filter_map(|it| Some((&it.urn, it.parent.as_ref()?))).collect();
        let (mut own, mut within) = (Places::new(), Places::new());
        for (at, span) in self.0.iter().enumerate() {
            own.entry(&span.urn).or_default().push(at);
            let line = std::iter::successors(Some(&span.urn), |urn| parents.get(urn).copied());
            // An imported state may have a circle of parents.
            line.take(parents.len() + 1).for_each(|urn| within.entry(urn).or_default().push(at));
        }
        (own, within)
    }
}

type Places<'a> = HashMap<&'a Urn, Vec<usize>>;

#[cfg(test)]
mod tests {
    use super::*;

    fn urn(name: &str) -> Urn {
        format!("urn:pulumi:dev::shop::test:index:Thing::{name}").parse().unwrap()
    }

    fn span(name: &str, parent: &str, needs: Option<&[&str]>, [began, ended]: [u64; 2]) -> Span {
        Span {
            urn: urn(name),
            parent: (!parent.is_empty()).then(|| urn(parent)),
            op: None,
            began: Duration::from_secs(began),
            ended: Duration::from_secs(ended),
            spent: Spent::default(),
            needs: needs.map(|needs| needs.iter().map(|it| urn(it)).collect()),
        }
    }

    #[test]
    fn the_path_leads_through_what_was_waited_for_longest() {
        let timeline = Timeline(vec![
            span("stack", "", Some(&[]), [0, 1]),
            span("chart", "stack", Some(&[]), [1, 2]),
            span("quick", "stack", Some(&[]), [1, 3]),
            span("child", "chart", Some(&[]), [2, 6]),
            span("unrelated", "stack", Some(&[]), [1, 7]),
            span("app", "stack", Some(&["quick", "chart"]), [8, 9]),
            span("instant", "stack", None, [9, 9]),
            span("removed", "stack", None, [9, 12]),
        ]);
        let names: Vec<_> = timeline.critical_path().iter().map(|it| it.urn.name()).collect();
        assert_eq!(names, ["stack", "chart", "child", "app", "removed"]);
        assert!(Timeline::default().critical_path().is_empty());
    }
}
