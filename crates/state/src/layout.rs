//! The names of a stack's files, and what a listing of them says.

use std::collections::{BTreeMap, BTreeSet};

/// The request to the holder to stop.
pub(crate) const CANCEL: &str = "cancel.json";

/// A sort of numbered file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// One group of the log, by its position.
    Log,
    /// The stack as of a position.
    Snapshot,
    /// Says that there is no stack as of a position.
    Removed,
    /// Keeps the group at a position for good, since a former holder may still try to write there.
    Fence,
    /// An entry of the history, by its version.
    Update,
    /// A copy of the stack as an update left it, by the update's version.
    Deployed,
    /// The objects that a holder could not record, by the position at which it failed.
    Unrecorded,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Log,
        Self::Snapshot,
        Self::Removed,
        Self::Fence,
        Self::Update,
        Self::Deployed,
        Self::Unrecorded,
    ];

    fn word(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Snapshot => "snapshot",
            Self::Removed => "removed",
            Self::Fence => "fence",
            Self::Update => "update",
            Self::Deployed => "deployed",
            Self::Unrecorded => "unrecorded",
        }
    }

    pub(crate) fn file(self, number: u64) -> String {
        format!("{}-{number:010}.json", self.word())
    }

    fn parse(name: &str) -> Option<(Self, u64)> {
        let (word, digits) = name.strip_suffix(".json")?.split_once('-')?;
        let kind = Self::ALL.into_iter().find(|kind| kind.word() == word)?;
        // The width leaves room to count on.
        let number = digits.parse().ok().filter(|_| digits.len() == 10)?;
        (kind.file(number) == name).then_some((kind, number))
    }
}

/// The numbered files of one stack. Others are not plumb's, and are left alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing(BTreeMap<Kind, BTreeSet<u64>>);

impl Listing {
    pub(crate) fn of<T: AsRef<str>>(names: &[T]) -> Self {
        let mut listing = Self::default();
        for (kind, number) in names.iter().filter_map(|name| Kind::parse(name.as_ref())) {
            listing.0.entry(kind).or_default().insert(number);
        }
        listing
    }

    /// In ascending order.
    pub(crate) fn numbers(&self, kind: Kind) -> impl DoubleEndedIterator<Item = u64> + '_ {
        self.0.get(&kind).into_iter().flatten().copied()
    }

    pub(crate) fn has(&self, kind: Kind, number: u64) -> bool {
        self.0.get(&kind).is_some_and(|numbers| numbers.contains(&number))
    }

    /// The highest number, or 0.
    pub(crate) fn last(&self, kind: Kind) -> u64 {
        self.numbers(kind).next_back().unwrap_or(0)
    }

    /// The position after which the log counts.
    pub(crate) fn base(&self) -> u64 {
        self.last(Kind::Snapshot).max(self.last(Kind::Removed))
    }

    /// The last position that is taken.
    pub(crate) fn end(&self) -> u64 {
        self.base().max(self.last(Kind::Log))
    }

    pub(crate) fn has_stack(&self) -> bool {
        self.last(Kind::Snapshot) > self.last(Kind::Removed)
    }

    /// The first position after the base that has no file, although a later one or the history has.
    pub(crate) fn gap(&self) -> Option<u64> {
        if self.end() == 0 {
            return (self.last(Kind::Update) + self.last(Kind::Deployed) > 0).then_some(1);
        }
        (self.base() + 1..self.end()).find(|position| !self.has(Kind::Log, *position))
    }

    /// The files that a snapshot at `position` has made needless.
    pub(crate) fn superseded_by(&self, position: u64) -> Vec<String> {
        let of = |kind| {
            let is_fence = move |at| kind == Kind::Log && self.has(Kind::Fence, at);
            let older = self.numbers(kind).filter(move |at| *at < position && !is_fence(*at));
            older.map(move |at| kind.file(at))
        };
        [Kind::Snapshot, Kind::Removed, Kind::Log].into_iter().flat_map(of).collect()
    }

    /// The files of a kind, but for the last `kept`.
    pub(crate) fn beyond(&self, kind: Kind, kept: usize) -> Vec<String> {
        self.numbers(kind).rev().skip(kept).map(|number| kind.file(number)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Kind::*, *};

    fn listing(files: &[(Kind, u64)]) -> Listing {
        Listing::of(&files.iter().map(|(kind, at)| kind.file(*at)).collect::<Vec<_>>())
    }

    #[test]
    fn the_newest_of_snapshot_and_removal_says_whether_there_is_a_stack() {
        assert!(listing(&[(Removed, 2), (Snapshot, 5)]).has_stack());
        assert!(!listing(&[(Snapshot, 2), (Removed, 5)]).has_stack());
        assert!(!listing(&[(Log, 1), (Update, 1)]).has_stack());
    }

    #[test]
    fn a_gap_counts_only_after_the_base() {
        assert_eq!(listing(&[(Log, 2), (Snapshot, 5), (Log, 6), (Log, 7)]).gap(), None);
        assert_eq!(listing(&[(Snapshot, 5), (Log, 7)]).gap(), Some(6));
        assert_eq!(listing(&[(Log, 5), (Log, 6)]).gap(), Some(1));
        assert_eq!(listing(&[(Update, 3)]).gap(), Some(1));
        assert_eq!(listing(&[]).gap(), None);
    }

    #[test]
    fn a_fenced_group_and_everything_later_outlast_a_snapshot() {
        let files = [(Snapshot, 1), (Log, 2), (Log, 3), (Fence, 3), (Log, 4), (Snapshot, 9)];
        assert_eq!(listing(&files).superseded_by(4), [Snapshot.file(1), Log.file(2)]);
    }

    #[test]
    fn other_files_are_passed_over() {
        let names = ["log-1.json", "log-+000000001.json", "log-0000000001.json.bak", CANCEL];
        assert_eq!(Listing::of(&names), Listing::default());
    }
}
