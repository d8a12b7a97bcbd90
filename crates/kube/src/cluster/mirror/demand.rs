//! Decides when the objects of a kind are listed, and not read one by one.

use std::collections::{HashMap, HashSet};

use super::Key;

/// A list takes three requests, with its count and its watch. It is not worth them for fewer reads.
const FEW: usize = 8;
/// How many objects a list may hold for each that is wanted.
const CROWD: usize = 5;

/// How many objects of one kind are wanted, and where.
#[derive(Default)]
pub(super) struct Demand {
    asked: Tally,
    /// Known once more than a few have been asked for.
    expected: Option<(HashSet<Key>, Tally)>,
}

#[derive(Default)]
struct Tally {
    all: usize,
    by_namespace: HashMap<String, usize>,
}

impl Tally {
    fn add(&mut self, namespace: Option<&String>) {
        self.all += 1;
        namespace.into_iter().for_each(|it| *self.by_namespace.entry(it.clone()).or_default() += 1);
    }

    fn within(&self, scope: &Option<String>) -> usize {
        scope.as_ref().map_or(self.all, |it| self.by_namespace.get(it).copied().unwrap_or(0))
    }
}

impl Demand {
    /// Counts a read. Returns the scopes whose list may be worth having for it, the widest first.
    pub(super) fn note(
        &mut self,
        namespace: &Option<String>,
        expected: impl FnOnce() -> HashSet<Key>,
    ) -> Vec<Option<String>> {
        self.asked.add(namespace.as_ref());
        if self.asked.all < FEW {
            return Vec::new();
        }
        self.expected.get_or_insert_with(|| {
            let (keys, mut tally) = (expected(), Tally::default());
            keys.iter().for_each(|(namespace, _)| tally.add(namespace.as_ref()));
            (keys, tally)
        });
        let here = self.wanted(namespace);
        let is_spread = self.wanted(&None) - here >= FEW;
        let scopes = [is_spread.then_some(None), (here >= FEW).then(|| namespace.clone())];
        scopes.into_iter().flatten().collect()
    }

    /// Whether enough is wanted of a `scope` that holds this many `objects`.
    pub(super) fn justifies(&self, scope: &Option<String>, objects: usize) -> bool {
        objects <= CROWD * self.wanted(scope)
    }

    /// The objects of `scope` that are worth a copy.
    pub(super) fn expected(&self, scope: &Option<String>) -> HashSet<&Key> {
        let keys = self.expected.iter().flat_map(|(keys, _)| keys);
        keys.filter(|(namespace, _)| scope.is_none() || namespace == scope).collect()
    }

    fn wanted(&self, scope: &Option<String>) -> usize {
        let expected = self.expected.as_ref().map_or(0, |(_, tally)| tally.within(scope));
        self.asked.within(scope).max(expected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The scopes for the last of `reads` in the namespace `a`, with so many recorded in each.
    fn after(reads: usize, recorded: &[(&str, usize)]) -> (Demand, Vec<Option<String>>) {
        let keys = || {
            let all = recorded.iter().flat_map(|(ns, count)| (0..*count).map(move |n| (ns, n)));
            all.map(|(namespace, n)| (Some((*namespace).into()), n.to_string())).collect()
        };
        let mut demand = Demand::default();
        let scopes = (0..reads).map(|_| demand.note(&Some("a".into()), keys)).collect::<Vec<_>>();
        (demand, scopes.last().unwrap().clone())
    }

    #[test]
    fn only_many_reads_lead_to_a_list_and_only_many_elsewhere_to_a_wide_one() {
        let (own, all) = (Some("a".to_owned()), None);
        assert_eq!(after(FEW - 1, &[("a", 1000)]).1, []);
        assert_eq!(after(FEW, &[]).1, std::slice::from_ref(&own));
        assert_eq!(after(FEW, &[("a", 1000), ("b", 2)]).1, std::slice::from_ref(&own));
        assert_eq!(after(FEW, &[("a", 1000), ("b", 1000)]).1, [all, own]);
    }

    #[test]
    fn a_crowd_is_listed_only_once_enough_of_it_is_wanted() {
        let scope = Some("a".to_owned());
        assert!(!after(20, &[("a", 20)]).0.justifies(&scope, 50_000));
        assert!(after(20, &[("a", 10_000)]).0.justifies(&scope, 50_000));
        assert!(!after(20, &[]).0.justifies(&scope, 1000));
        assert!(after(200, &[]).0.justifies(&scope, 1000));
    }
}
