//! What goes with an object, in words and within bounds.

use std::collections::BTreeMap;

use super::{Member, origin::Origin};
use crate::object::address::Address;

/// The kinds that one list has a line for, and the objects that one line names.
const KINDS: usize = 8;
const NAMES: usize = 5;

/// The contents of one object, by what a user needs to know of them.
pub(crate) struct Account<'a> {
    outer: &'a Address,
    own: usize,
    /// How many there are of each kind.
    derived: BTreeMap<String, usize>,
    data: Vec<&'a Member>,
    written: Vec<&'a Member>,
    foreign: Vec<&'a Member>,
}

impl<'a> Account<'a> {
    pub(crate) fn new(
        outer: &'a Address,
        contents: impl Iterator<Item = (&'a Member, Origin)>,
    ) -> Self {
        let (own, derived, data, written, foreign) = Default::default();
        let mut account = Self { outer, own, derived, data, written, foreign };
        for (member, origin) in contents {
            match origin {
                Origin::Foreign => account.foreign.push(member),
                // Even the stack's own volume may be meant to stay.
                Origin::Own if !member.is("", "PersistentVolume") => account.own += 1,
                _ if member.holds_data() => account.data.push(member),
                Origin::Written => account.written.push(member),
                Origin::Derived => {
                    *account.derived.entry(member.address.kind.to_string()).or_default() += 1
                }
                Origin::Own | Origin::Standard | Origin::Leaving => {}
            }
        }
        account
    }

    /// A line for each kind of which somebody else has objects there.
    pub(crate) fn foreign(&self) -> Vec<String> {
        self.list(&self.foreign)
    }

    /// What a plan says.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        for (heading, members) in [
            ("it takes with it what is not this stack's:", &self.foreign),
            ("it takes with it the data in:", &self.data),
            ("it takes with it what this stack's workloads wrote:", &self.written),
        ] {
            if !members.is_empty() {
                reasons.push(format!("{heading}\n  {}", self.list(members).join("\n  ")));
            }
        }
        if !self.derived.is_empty() {
            let kinds = self.derived.iter().map(|(kind, count)| format!("{kind} ({count})"));
            let kinds = first(KINDS, kinds.collect()).join(", ");
            reasons.push(format!("it takes with it what controllers made: {kinds}"));
        }
        if self.own > 0 {
            reasons.push(format!("it holds {} of this stack's own objects", self.own));
        }
        reasons
    }

    /// What has no owner comes first: a Deployment says more than its pods.
    fn list(&self, members: &[&Member]) -> Vec<String> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for member in members {
            kinds.entry(member.address.kind.to_string()).or_default().push(*member);
        }
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort_by_key(|(_, members)| members.iter().all(|it| it.owners().next().is_some()));
        let line = |(kind, members): (String, Vec<&Member>)| {
            let mut names: Vec<_> = members.iter().map(|it| self.name(&it.address)).collect();
            names.sort();
            format!("{kind} {}", first(NAMES, names).join(", "))
        };
        let rest: usize = kinds.iter().skip(KINDS).map(|(_, members)| members.len()).sum();
        let rest = (rest > 0).then(|| format!("and {rest} of other kinds"));
        kinds.into_iter().take(KINDS).map(line).chain(rest).collect()
    }

    fn name(&self, address: &Address) -> String {
        if self.outer.kind.is_definition() { address.id() } else { address.name.clone() }
    }
}

/// The first `limit` of `items`, and a count of the rest.
fn first(limit: usize, mut items: Vec<String>) -> Vec<String> {
    if let Some(more @ 1..) = items.len().checked_sub(limit) {
        items.truncate(limit);
        items.push(format!("and {more} more"));
    }
    items
}
