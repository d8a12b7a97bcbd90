//! `rollback`: an earlier update's records stand in for the program.

mod course;
mod goals;
pub(crate) mod versions;

use std::collections::BTreeMap;

use plumb_core::{Problem, provider::Desired};
use plumb_state::{Life, Record, Snapshot};

pub(super) use self::course::Course;
use super::{
    Request, Verb,
    target::{Source, Target},
    writer::Provenance,
};
use crate::{context::Context, stacks::Stacks};

/// For a rollback: finds the version to go back to, and makes it the target's source.
pub(super) async fn prepare(
    cx: &Context,
    stacks: &Stacks,
    request: &Request,
    target: &mut Target,
) -> Result<(), Problem> {
    let (Verb::Rollback(asked), Some((_, cipher))) = (&request.verb, &target.keyed) else {
        return Ok(());
    };
    let state = stacks.state(&target.stack);
    let (history, kept) = futures::try_join!(state.history(0, usize::MAX), state.deployments())?;
    let load = async |version| -> Result<Snapshot, Problem> {
        let copy = versions::find(&history, &kept, version)?;
        let gone = || Problem::new(format!("version {version} is no longer kept"));
        state.deployment(copy).await?.ok_or_else(gone)?.open(cipher)
    };

    let version = match asked.or_else(|| versions::after_failure(&history)) {
        Some(version) => version,
        None => {
            let (latest, earlier) = versions::lineage(&history, &kept)?;
            // A run that was killed is in no history, and shows only in the records.
            let mut found = (!is_alike(&load(latest).await?, &target.prior)).then_some(latest);
            for version in earlier {
                if found.is_none() && !is_alike(&load(version).await?, &target.prior) {
                    found = Some(version);
                }
            }
            found.ok_or_else(|| {
                versions::refusal("there is no earlier deployment to go back to", &history, &kept)
            })?
        }
    };
    let course = Course::new(&load(version).await?, &target.prior);
    cx.ui.note(format!("Going back to version {version}."));

    // Secrets stay as they are, so the configuration that is recorded does too.
    let last = history.iter().find(|(_, update)| update.kind == "update");
    let config = last.map(|(_, update)| update.config.clone());
    target.provenance = Provenance {
        fact: Some((plumb_state::Update::ROLLBACK.into(), version.to_string())),
        config,
    };
    target.source = Source::Rollback(course.into());
    Ok(())
}

/// Whether two states have objects with the same inputs, and as far along, in whichever cluster.
fn is_alike(one: &Snapshot, other: &Snapshot) -> bool {
    let objects = |snapshot: &Snapshot| {
        let object = |record: &Record| {
            let condition = match record.life()? {
                Life::Created(_, condition) => Some(*condition),
                Life::Creating(_) => None,
            };
            let Desired { inputs, identity } = record.life()?.as_desired();
            Some(((record.urn.clone(), identity.map(|it| it.name)), (inputs, condition)))
        };
        snapshot.records.values().filter_map(|it| object(it)).collect::<BTreeMap<_, _>>()
    };
    objects(one) == objects(other)
}
