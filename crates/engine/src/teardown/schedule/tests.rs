use super::*;

/// The waves in which records go. Each is a letter, a place (`-` for none), a rank and the
/// letters that it needs. `v` lingers until `p` is gone.
///
/// `x` fails to go. Each of `upheld` is a letter and one that must stay if it does. The number of
/// records that were never let go comes last, if there are any.
fn waves(records: &str, upheld: &[&str]) -> String {
    let id = |letter: u8| RecordId(letter.into());
    let records = || records.split(' ').map(|it| (id(it.as_bytes()[0]), it));
    let needs = records().map(|(own, it)| (own, it.bytes().skip(3).map(id).collect()));
    let turns = records().map(|(own, it)| {
        let phase = Phase { rank: it[2..3].parse().unwrap(), lingers: own == id(b'v') };
        (own, Turn::new(Some((&it[1..2], phase)).filter(|it| it.0 != "-")))
    });
    let mut schedule = Schedule::new(DeletionOrder::new(needs), turns.collect());
    let (mut going, mut waves) = (BTreeSet::from_iter(schedule.first()), Vec::new());
    loop {
        let is_mounted = schedule.turns.contains_key(&id(b'p'));
        let wave: Vec<_> = going.extract_if(.., |it| *it != id(b'v') || !is_mounted).collect();
        if wave.is_empty() {
            assert_eq!(going.len(), 0);
            waves.extend(Some(schedule.blocked()).filter(|it| *it > 0).map(|it| it.to_string()));
            return waves.join(" ");
        }
        for ended in &wave {
            match *ended == id(b'x') {
                true => schedule.failed(*ended),
                false => going.extend(schedule.gone(*ended)),
            }
            going.extend(schedule.pass_failures(|staying, others| {
                let pairs = upheld.iter().map(|it| (id(it.as_bytes()[0]), id(it.as_bytes()[1])));
                let pairs = pairs.filter(|it| staying.contains(&it.0) && others.contains(&it.1));
                pairs.map(|it| it.1).collect()
            }));
        }
        waves.push(wave.iter().map(|it| char::from(it.0 as u8)).collect::<String>());
    }
}

#[test]
fn phases_order_what_the_program_leaves_open() {
    for (case, records, expected) in [
        ("by rank", "aA4 bA2 cA0 dA0", "cd b a"),
        ("each place by itself", "aA0 bA2 cB2", "ac b"),
        ("what is in no place goes last", "aA0 bA2 n-0", "a b n"),
        ("or just before what it needs", "vA2 pA2 dA3 aA4 n-0a", "p v d n a"),
        ("unless it needs that", "aA0 bA2 n-0a", "n a b"),
        ("only what is in the way goes early, and late", "aA0 bA0 cA2b dA2", "a c b d"),
        ("also through another place", "aA0 bB2a cA4b dA2", "c b a d"),
        ("a claim outlasts its pod, and not its driver", "vA2 pA2 dA3 aA0", "a p v d"),
        ("a claim does not block its pod's dependents", "vA2 pA2 cA4p dA3", "c p v d"),
        ("nor its pod, if it needs an earlier rank", "aA0 vA2a pA2 dA3", "p v a d"),
    ] {
        assert_eq!(waves(records, &[]), expected, "{case}");
    }
}

#[test]
fn a_failure_keeps_what_it_may_need_and_no_more() {
    for (case, records, upheld, expected) in [
        ("later phases go on", "xA0 aA0 bA2 cA4", &[][..], "ax b c"),
        ("a controller stays with its rights", "xA0 cA2 dA2 rA4 sA4", &["xc", "cr"], "x d s 2"),
        ("so does what it depends on", "xA0 cA2e eA2 rA4 sA4", &["xc", "er"], "x s 3"),
        ("and what the failure depends on", "xA2a aA2 rA4 sA4", &["ar"], "x s 2"),
        ("a controller's dependents go", "xA0 cA2 dA4c", &["xc"], "x d 1"),
        ("what is in no place may carry a controller", "xA0 bA2 n-0", &[], "x b 1"),
        ("or be the way in", "aA0 xA2 bA4 n-0", &[], "a x b 1"),
        ("a claim goes when its pod can", "xA0 vA2 pA2 dA3", &[], "x p v d"),
    ] {
        assert_eq!(waves(records, upheld), expected, "{case}");
    }
}
