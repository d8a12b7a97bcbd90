//! Which versions a stack can go back to. A history is newest first, and `kept` lists the copies.

use plumb_core::Problem;
use plumb_state::Update;

type History = [(u64, Update)];

/// The copy of what an update deployed, if that is still kept.
pub(crate) fn deployment(update: &Update, kept: &[u64]) -> Option<u64> {
    update.deployment.filter(|copy| kept.contains(copy))
}

fn available(history: &History, kept: &[u64]) -> Vec<u64> {
    history.iter().filter(|(_, it)| deployment(it, kept).is_some()).map(|it| it.0).collect()
}

fn update(history: &History, version: u64) -> Option<&Update> {
    history.iter().find(|it| it.0 == version).map(|it| &it.1)
}

/// The copy of what `version` deployed.
pub(super) fn find(history: &History, kept: &[u64], version: u64) -> Result<u64, Problem> {
    let why = match update(history, version) {
        Some(it) if let Some(copy) = deployment(it, kept) => return Ok(copy),
        Some(it) if it.kind != "update" => format!("it is a `{}`, and no update", it.kind),
        Some(it) if !it.succeeded => "it failed".into(),
        None if version == 0 || history.first().is_none_or(|it| it.0 < version) => {
            "there is none".into()
        }
        _ => "it is too old".into(),
    };
    Err(refusal(format!("cannot go back to version {version}: {why}"), history, kept))
}

/// If the last update failed: the last that succeeded or, for a rollback, its version again.
pub(super) fn after_failure(history: &History) -> Option<u64> {
    let mut updates = history.iter().filter(|(_, it)| it.kind == "update");
    let (_, last) = updates.next().filter(|(_, it)| !it.succeeded)?;
    last.restored().or_else(|| updates.find(|(_, it)| it.succeeded).map(|it| it.0))
}

/// The latest deployment, and those before it. What a rollback has undone is passed over.
pub(super) fn lineage(history: &History, kept: &[u64]) -> Result<(u64, Vec<u64>), Problem> {
    let (mut line, mut before) = (Vec::new(), u64::MAX);
    for version in available(history, kept) {
        if version >= before {
            continue;
        }
        line.push(version);
        before = version;
        while let Some(earlier) =
            update(history, before).and_then(Update::restored).filter(|it| *it < before)
        {
            before = earlier;
        }
    }
    let none = || refusal("the stack has no deployment to go back to", history, kept);
    line.split_first().map(|(latest, earlier)| (*latest, earlier.to_vec())).ok_or_else(none)
}

pub(super) fn refusal(message: impl Into<String>, history: &History, kept: &[u64]) -> Problem {
    let versions: Vec<_> = available(history, kept).iter().map(u64::to_string).collect();
    let offer = match versions.is_empty() {
        true => "No version can be had: only a successful `up` or rollback leaves one.".into(),
        false => format!("These versions can be had: {}.", versions.join(", ")),
    };
    Problem::new(message).detail(offer).hint("`plumb stack history` lists the updates")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Oldest first: `up`, `refresh` or the version of a rollback, with `!` if it failed.
    fn history(story: &str) -> Vec<(u64, Update)> {
        let update = |(word, version): (&str, u64)| {
            let (succeeded, word) = (!word.ends_with('!'), word.trim_end_matches('!'));
            let update = Update {
                kind: if word == "refresh" { word } else { "update" }.into(),
                started: Default::default(),
                ended: Default::default(),
                message: String::new(),
                environment: [(Update::ROLLBACK.into(), word.into())].into(),
                config: Default::default(),
                succeeded,
                changes: Default::default(),
                deployment: (succeeded && word != "refresh").then_some(version),
                deeds: Default::default(),
                declarations: Default::default(),
            };
            (version, update)
        };
        let updates: Vec<_> = story.split(' ').zip(1..).map(update).collect();
        updates.into_iter().rev().collect()
    }

    #[test]
    fn a_second_rollback_goes_further_back_and_a_failed_one_is_tried_again() {
        for (story, expected) in [
            ("up up up", Some(2)),
            ("up up up! up! refresh", Some(2)),
            ("up up up 2", Some(1)),
            ("up up up 2 1", None),
            ("up up up 2!", Some(2)),
            ("up up 1 up", Some(3)),
        ] {
            let history = history(story);
            let earlier = lineage(&history, &[1, 2, 3, 4, 5]).unwrap().1;
            assert_eq!(after_failure(&history).or(earlier.first().copied()), expected, "{story}");
        }
    }

    #[test]
    fn a_version_that_cannot_be_had_is_refused_with_those_that_can() {
        let history = history("up up! refresh up up");
        for (version, why) in
            [(1, "too old"), (2, "it failed"), (3, "no update"), (6, "there is none")]
        {
            let problem = find(&history, &[4, 5], version).unwrap_err();
            assert!(problem.message.ends_with(why), "{problem}");
            assert_eq!(problem.details, ["These versions can be had: 5, 4."]);
        }
    }
}
