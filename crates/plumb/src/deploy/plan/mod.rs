//! `preview --save-plan` and `up --plan`.

mod file;

use std::{collections::BTreeSet, sync::Arc};

use plumb_core::{Events, Problem, diff};
use plumb_engine::{Approval, Blueprint, Mode, Planning, Selection};
use plumb_state::{Record, Snapshot, Stored};
use serde_json::Value as Json;

use self::file::{Contents, Cover, File, RELEASE, REMEDY};
use super::{Deployment, PlanFile, Request, target::Target};
use crate::{context::Context, stacks::Stacks};

fn refusal(message: impl Into<String>, details: impl IntoIterator<Item = String>) -> Problem {
    details.into_iter().fold(Problem::new(message), Problem::detail).detail("Nothing was changed.")
}

/// Reads the plan to follow, before the stack is locked or anything is installed.
pub(super) async fn read(stacks: &Stacks, request: &Request) -> Result<Option<File>, Problem> {
    let file = match &request.plan {
        None => return Ok(None),
        Some(PlanFile::Save(_)) => None,
        Some(PlanFile::Follow(path)) => Some(File::read(path)?),
    };
    let sealed =
        "A plan is sealed with its stack's key, so the stack must exist before it is saved.";
    stacks.existing(&stacks.current(None).await?).await.map_err(|why| why.detail(sealed))?;
    Ok(file)
}

/// Has the target draft a plan or follow the `saved` one. Refuses one that is not for this state.
pub(super) async fn bind(
    stacks: &Stacks,
    request: &Request,
    saved: Option<File>,
    target: &mut Target,
) -> Result<(), Problem> {
    if let Some(PlanFile::Save(_)) = request.plan {
        target.planning = Planning::Draft;
    }
    let Some((file, (header, cipher))) = saved.zip(target.keyed.as_ref()) else { return Ok(()) };
    check_cover(&file.plan, &cover(request, target, &header.owner, Json::Null))?;
    let Contents { seed, state, blueprint } = file.open(cipher)?;

    let id = format!("{seed:016x}");
    let history = stacks.state(&target.stack).history(0, usize::MAX).await?;
    let tried = history
        .iter()
        .find(|(_, update)| update.environment.get(plumb_state::Update::PLAN) == Some(&id));
    let changes = changed_records(&state.open(cipher)?, &target.prior);
    let complaint = match tried {
        Some((version, it)) if it.succeeded => {
            format!("the plan has already been applied, by update {version}")
        }
        _ if changes.is_empty() => {
            (target.seed, target.planning) = (seed, Planning::Bound(Arc::new(blueprint)));
            target.provenance.fact = Some((plumb_state::Update::PLAN.into(), id));
            return Ok(());
        }
        Some((version, _)) => {
            format!("the plan was applied in part, by update {version}, which failed")
        }
        None => "the stack's state has changed since the plan was saved".into(),
    };
    Err(refusal(complaint, changes).hint(REMEDY))
}

/// After a preview that has succeeded: saves its plan, or refuses if it is not the saved one.
pub(super) fn conclude(
    cx: &Context,
    request: &Request,
    target: &Target,
    found: &Blueprint,
) -> Result<(), Problem> {
    match (&request.plan, &target.planning, &target.keyed) {
        (Some(PlanFile::Save(path)), _, Some((header, cipher))) => {
            let mut steps = found.steps();
            mask(&mut steps, cx.ui.events());
            let state = Stored::seal(header.clone(), &target.prior, cipher)?;
            let contents = Contents { seed: target.seed, state, blueprint: found.clone() };
            File::seal(cover(request, target, &header.owner, steps), &contents, cipher)?
                .write(path)?;
            cx.ui.note(format!(
                "The plan is saved. Apply it with `plumb up --plan {}`.",
                path.display()
            ));
        }
        (_, Planning::Bound(saved), _) => {
            let departures = saved.departures(found);
            if !departures.is_empty() {
                return Err(refusal("the saved plan is out of date", departures).hint(REMEDY));
            }
        }
        _ => {}
    }
    Ok(())
}

impl Deployment<'_> {
    /// With `--skip-preview`, a saved plan is still checked before any write, and is not shown.
    pub(super) async fn check_plan(
        &mut self,
        stacks: &Stacks,
        target: &Target,
    ) -> Result<Option<Approval>, Problem> {
        if !matches!(target.planning, Planning::Bound(_)) {
            return Ok(None);
        }
        // A script that follows the log expects one pass.
        self.log.inspect(|log| log.mute(true));
        self.pass(stacks, target, "Checking the saved plan for", Mode::Preview).await;
        self.log.inspect(|log| log.mute(false));
        self.cx.ui.errors(&self.last.model);
        self.verdict()?;
        conclude(self.cx, self.request, target, &self.last.summary.blueprint)?;
        Ok(Some(std::mem::take(&mut self.last).summary.approval))
    }
}

fn cover(request: &Request, target: &Target, owner: &str, steps: Json) -> Cover {
    let Selection { targets, target_dependents, excludes, exclude_dependents, replace, .. } =
        &request.selection;
    let lists = [("--target", targets), ("--exclude", excludes), ("--replace", replace)];
    let lists = lists
        .into_iter()
        .flat_map(|(flag, urns)| urns.iter().map(move |urn| format!("{flag} {urn}")));
    let switches = [
        ("--target-dependents", *target_dependents),
        ("--exclude-dependents", *exclude_dependents),
        ("--refresh", target.refresh_first),
    ];
    let switches = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned());
    Cover {
        plumb: RELEASE.into(),
        stack: format!("{}/{}", target.project, target.stack),
        owner: owner.into(),
        flags: lists.chain(switches).chain(request.renewal.spelt()).collect(),
        steps,
    }
}

fn check_cover(saved: &Cover, now: &Cover) -> Result<(), Problem> {
    let complaint = if saved.stack != now.stack {
        format!("the plan is for the stack {}, and not for {}", saved.stack, now.stack)
    } else if saved.owner != now.owner {
        format!("the plan is for another stack that is also called {}", saved.stack)
    } else if saved.plumb != now.plumb {
        format!("the plan was saved by plumb {}, and this is {}", saved.plumb, now.plumb)
    } else if saved.flags != now.flags {
        let missing =
            saved.flags.difference(&now.flags).map(|it| format!("Only the plan has `{it}`."));
        let extra =
            now.flags.difference(&saved.flags).map(|it| format!("Only this command has `{it}`."));
        return Err(refusal("the plan was saved with other flags", missing.chain(extra))
            .hint("give `up` the flags that the preview had"));
    } else {
        return Ok(());
    };
    Err(refusal(complaint, None).hint(REMEDY))
}

/// A line for each resource whose record differs.
fn changed_records(then: &Snapshot, now: &Snapshot) -> Vec<String> {
    let ids: BTreeSet<_> = then.records.keys().chain(now.records.keys()).collect();
    let line = |id| match (then.records.get(id), now.records.get(id)) {
        (Some(then), Some(now)) if then == now => None,
        (Some(then), Some(now)) => {
            Some(format!("{}: its record has changed{}", now.urn, places(then, now)))
        }
        (Some(gone), None) => Some(format!("{}: its record is gone", gone.urn)),
        (None, new) => new.map(|new| format!("{}: its record is new", new.urn)),
    };
    ids.into_iter().filter_map(line).collect()
}

fn places(then: &Record, now: &Record) -> String {
    let changes = then.inputs().zip(now.inputs()).map(|(then, now)| diff::between(then, now));
    let paths: Vec<_> = changes.iter().flatten().map(|it| format!("`{}`", it.path)).collect();
    if paths.is_empty() { String::new() } else { format!(" at {}", paths.join(", ")) }
}

/// Masks known secrets also where the program has not marked them.
fn mask(json: &mut Json, events: &Events) {
    match json {
        Json::String(text) => events.mask_text(text),
        Json::Array(items) => items.iter_mut().for_each(|item| mask(item, events)),
        Json::Object(map) => map.values_mut().for_each(|item| mask(item, events)),
        _ => {}
    }
}
