//! Puts each resource after all that it refers to, as Pulumi demands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use plumb_core::Urn;

use super::resource::{Origin, Resource};

/// What a resource waits for, by position, and whether that link may be cut.
type Waiting = BTreeMap<usize, bool>;

/// Moves as little as it can. Returns the links that it has cut to break cycles.
pub(super) fn sort(resources: &mut Vec<Resource>) -> Vec<(Urn, Urn)> {
    let mut waiting = needs(resources);
    let mut dependents = vec![Vec::new(); resources.len()];
    for (at, needs) in waiting.iter().enumerate() {
        needs.keys().for_each(|need| dependents[*need].push(at));
    }
    let mut ready: BTreeSet<_> = (0..waiting.len()).filter(|at| waiting[*at].is_empty()).collect();
    let (mut ranks, mut placed, mut cuts) = (vec![usize::MAX; resources.len()], 0, Vec::new());
    loop {
        let released = if let Some(next) = ready.pop_first() {
            (ranks[next], placed) = (placed, placed + 1);
            dependents[next].iter().map(|at| (*at, next)).collect()
        } else if let Some((at, need)) = weak_link(&waiting) {
            let urn = resources[need].urn.clone();
            resources[at].links.cut(&urn);
            cuts.push((resources[at].urn.clone(), urn));
            vec![(at, need)]
        } else {
            break;
        };
        for (at, need) in released {
            if waiting[at].remove(&need).is_some() && waiting[at].is_empty() {
                ready.insert(at);
            }
        }
    }
    let mut ranked: Vec<_> = ranks.into_iter().zip(resources.drain(..)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    resources.extend(ranked.into_iter().map(|(_, resource)| resource));
    cuts
}

fn needs(resources: &[Resource]) -> Vec<Waiting> {
    let (mut named, mut providers) = (HashMap::new(), HashMap::new());
    for (at, it) in resources.iter().enumerate().filter(|(_, it)| it.origin != Origin::Creating) {
        if it.is_current() || !named.contains_key(&it.urn) {
            named.insert(&it.urn, at);
        }
        if it.is_provider() {
            providers.insert(it.reference(), at);
        }
    }
    let of = |(at, it): (usize, &Resource)| {
        let links = it.links.urns().filter_map(|urn| named.get(urn)).map(|need| (*need, true));
        // A replaced object comes after its successor.
        let successor = named.get(&it.urn).filter(|other| it.delete && **other != at);
        let provider = providers.get(&it.links.provider).filter(|_| it.is_object());
        links.chain(successor.into_iter().chain(provider).map(|need| (*need, false))).collect()
    };
    resources.iter().enumerate().map(of).collect()
}

/// A link that is part of a cycle and may be cut, if anything still waits.
fn weak_link(waiting: &[Waiting]) -> Option<(usize, usize)> {
    let next = |at: usize| waiting[at].first_key_value().map(|(need, weak)| (*need, *weak));
    let (mut at, mut seen) = (waiting.iter().position(|it| !it.is_empty())?, BTreeSet::new());
    while seen.insert(at) {
        at = next(at)?.0;
    }
    // The other links lead to providers and successors, and so form no cycle by themselves.
    loop {
        match next(at)? {
            (need, true) => return Some((at, need)),
            (need, false) => at = need,
        }
    }
}
