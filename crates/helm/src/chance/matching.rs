//! Which of the stored values belongs to which of today's calls.
//!
//! Counting calls would not do: one more user in a loop, or a chart's next version, moves them all.
//! So a value goes first to the call that lands where it had landed.

use std::cmp::Reverse;

use super::Draw;

/// The draws that the calls of `new` should have. A call that is left out must draw afresh.
pub(crate) fn rematch(stored: &[Draw], new: &[Draw]) -> Vec<Draw> {
    let pairs = stored.iter().enumerate().flat_map(|(from, old)| {
        let like = new.iter().enumerate().filter(|(_, draw)| draw.call.is_like(&old.call));
        like.filter_map(move |(to, draw)| Some((fit(old, draw, [stored, new])?, from, to)))
    });
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_by_key(|(fit, from, to)| (Reverse(*fit), *from, *to));

    let (mut taken, mut chosen) = (vec![false; stored.len()], vec![None; new.len()]);
    for (_, from, to) in pairs {
        if !taken[from] && chosen[to].is_none() {
            (taken[from], chosen[to]) = (true, Some(&stored[from]));
        }
    }
    let is_fresh = |draw: &Draw| {
        !stored.iter().any(|old| old.call.is_like(&draw.call) && old.value == draw.value)
    };
    let assign = |(draw, old): (&Draw, Option<&Draw>)| match old {
        Some(old) => Some(Draw { call: draw.call.clone(), ..old.clone() }),
        None => is_fresh(draw).then(|| draw.clone()),
    };
    new.iter().zip(chosen).filter_map(assign).collect()
}

/// How well `old` fits, the greater the better. `None` if it belongs elsewhere.
fn fit(old: &Draw, new: &Draw, all: [&[Draw]; 2]) -> Option<([usize; 3], bool)> {
    let (mut fields, mut nearest, mut shared) = (0, 0, 0);
    for (a, b) in old.landings.iter().flat_map(|a| new.landings.iter().map(move |b| (a, b))) {
        if a.field.object.is_like(&b.field.object) && a.field.path == b.field.path {
            fields += 1;
            nearest += a.label.iter().zip(&b.label).take_while(|(a, b)| a == b).count();
            shared += a.label.iter().filter(|word| b.label.contains(word)).count();
        }
    }
    let same_call = old.call == new.call;
    let is_unseen = old.landings.is_empty() && new.landings.is_empty();
    // A key may be renamed, but one user in a loop must not inherit another's password.
    let is_only =
        |draws: &[Draw]| draws.iter().filter(|it| it.call.repeats(&new.call)).count() == 1;
    let fits = fields > 0
        || (same_call && all.into_iter().all(is_only))
        || (is_unseen && old.call.file == new.call.file);
    fits.then_some(([fields, nearest, shared], same_call))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        chance::{Call, trace},
        document::tests::documents,
    };

    /// The draws of one call that is made once for each value, and lands as `data` says.
    fn draws(values: &[&str], data: &str) -> Vec<Draw> {
        let draw = |(turn, value): (usize, &&str)| {
            let (function, arguments, file, place) = Default::default();
            let call = Call { function, arguments, file, place, turn };
            Draw { call, value: (*value).into(), due: None, landings: Vec::new() }
        };
        let mut draws: Vec<_> = values.iter().enumerate().map(draw).collect();
        trace(&mut draws, &documents(&format!("{{kind: Secret, data: {data}}}")), "n");
        draws
    }

    fn assigned(stored: &[Draw], new: &[Draw]) -> Vec<String> {
        rematch(stored, new).iter().map(|it| format!("{} {}", it.call.turn, it.value)).collect()
    }

    #[test]
    fn a_value_follows_its_field_when_a_call_comes_before_it() {
        let stored = draws(&["1111", "2222"], "{a: x1111, c: MjIyMg==}");
        let new = draws(&["1111", "2222", "3333"], "{a: x1111, b: MjIyMg==, c: MzMzMw==}");
        assert_eq!(assigned(&stored, &new), ["0 1111", "2 2222"]);
    }

    #[test]
    fn values_in_one_file_go_by_the_words_before_them() {
        let stored = draws(&["1111", "2222"], r#"{f: "[ann]\npw=1111\n[cy]\npw=2222"}"#);
        let new = draws(
            &["1111", "2222", "3333"],
            r#"{f: "[ann]\npw=1111\n[bo]\npw=2222\n[cy]\npw=3333"}"#,
        );
        assert_eq!(assigned(&stored, &new), ["0 1111", "2 2222"]);
    }

    #[test]
    fn a_value_in_a_list_stays_with_its_user_when_another_comes_first() {
        let stored = draws(&["1111", "2222"], "{f: 'all users: bob=1111,cy=2222'}");
        let new = draws(&["1111", "2222", "3333"], "{f: 'all users: al=1111,bob=2222,cy=3333'}");
        assert_eq!(assigned(&stored, &new), ["1 1111", "2 2222"]);
    }

    #[test]
    fn a_renamed_key_keeps_its_value_but_a_new_user_inherits_none() {
        assert_eq!(
            assigned(&draws(&["1111"], "{a: x1111}"), &draws(&["1111"], "{b: x1111}")),
            ["0 1111"]
        );
        let stored = draws(&["1111", "2222"], "{a: x1111, b: x2222}");
        let new = draws(&["1111", "2222"], "{a: x1111, c: x2222}");
        assert_eq!(assigned(&stored, &new), ["0 1111"]);
    }

    #[test]
    fn a_value_that_cannot_be_seen_stays_with_its_call() {
        let (stored, new) =
            (draws(&["1111", "2222"], "{}"), draws(&["1111", "2222", "3333"], "{}"));
        assert_eq!(assigned(&stored, &new), ["0 1111", "1 2222", "2 3333"]);
    }
}
