//! Says what a deletion takes with it, and refuses one that would take other people's objects.

use std::time::Duration;

use plumb_core::{
    Problem,
    provider::{Failure, Object},
};
use serde_json::Value as Json;

use super::{Session, census::Census, is_terminating, uid};
use crate::{
    cluster::{ApiError, Class},
    object::{
        address::{Address, Kind},
        containment::{Account, Member, Stack, Workload, origins},
    },
    ownership::tenure::{Origin, Tenure},
    release::is_release,
};

/// How long a busy server is given to list a kind.
const BUSY: Duration = Duration::from_secs(30);
/// The kinds that could not be listed, as far as they are named.
const NAMED: usize = 8;

/// Whether deleting an object of this kind can destroy objects that it does not own.
pub(super) fn holds_others(kind: &Kind) -> bool {
    kind.is("", "Namespace") || kind.is_definition() || kind.is("", "PersistentVolumeClaim")
}

/// Whether a recorded object is the stack's to delete.
fn is_ours_to_delete(object: &Object) -> bool {
    Tenure::of(object).is_ok_and(|tenure| tenure.origin != Origin::Adopted)
}

impl Session<'_> {
    /// What the plan is to say of deleting `live`, unless that is refused.
    pub(super) async fn cascade(
        &self,
        address: &Address,
        live: &Json,
    ) -> Result<Vec<String>, Failure> {
        // A deletion that has begun can't be taken back.
        if !holds_others(&address.kind) || is_terminating(live) {
            return Ok(Vec::new());
        }
        let Census { contents: mut members, mut unlisted, notes } = match address.kind.name.as_str()
        {
            "Namespace" => self.census_of_namespace(address).await?,
            "PersistentVolumeClaim" => {
                self.census_of_claim(Member::new(&address.kind, live.clone())).await?
            }
            _ => self.census_of_definition(live).await,
        };
        // The core group's kinds come first, as they hold most of what matters.
        unlisted.sort_by_cached_key(|(what, _)| (what.contains('.'), what.clone()));

        let contents = members.len();
        let (mut stack, releases) = if contents > 0 { self.stack() } else { Default::default() };
        stack.own.extend(self.hooks_among(&members));
        let gone = self.add_owners(&mut members, &stack.own).await;
        for release in &releases {
            self.add_release(release, &members, &mut stack).await?;
        }
        let origins = origins(&members, &gone, &stack);
        let account = Account::new(address, members.iter().zip(origins).take(contents));
        if !(self.policy.allow_cascade || self.policy.after_others && self.cx.is_preview()) {
            refuse_foreign(address, &account.foreign())?;
            refuse_unlisted(address, &unlisted)?;
        }
        let unknown = (!unlisted.is_empty())
            .then(|| format!("it may take with it what could not be listed: {}", names(&unlisted)));
        Ok(unknown.into_iter().chain(account.reasons()).chain(notes).collect())
    }

    /// With it come its Helm releases, whose objects it does not record.
    fn stack(&self) -> (Stack, Vec<Object>) {
        let is_here =
            |object: &Object| object.identity.as_ref().is_some_and(|it| self.seat.is_at(&it.place));
        let recorded = self.cx.recorded(|object| is_here(object) && is_ours_to_delete(object));
        let objects = || recorded.iter().map(|recorded| &recorded.object);
        let stack = Stack {
            own: objects().filter_map(|object| uid(object).ok()).map(str::to_owned).collect(),
            workloads: objects().filter_map(|object| Workload::of(&object.inputs)).collect(),
        };
        (stack, objects().filter(|object| is_release(&object.inputs)).cloned().collect())
    }
}

fn refuse_foreign(address: &Address, foreign: &[String]) -> Result<(), Problem> {
    if foreign.is_empty() {
        return Ok(());
    }
    let problem =
        Problem::new(format!("deleting {address} would destroy objects that are not this stack's"));
    Err(with_ways_out(problem.detail(foreign.join("\n")).hint("move or delete them first")))
}

fn refuse_unlisted(address: &Address, unlisted: &[(String, ApiError)]) -> Result<(), Failure> {
    let lasting = unlisted.iter().find(|(_, error)| error.class() != Class::Busy);
    let Some((what, error)) = lasting.or(unlisted.first()) else { return Ok(()) };
    let mut problem = Problem::new(format!("cannot tell what deleting {address} would destroy"))
        .detail(format!("Could not list {}.", names(unlisted)))
        .detail(error.to_string());
    if error.class() == Class::Forbidden {
        problem = problem.hint("run it as a user who may list them");
    }
    let problem = with_ways_out(problem);
    Err(match lasting {
        Some(_) => problem.into(),
        None => Failure::NotYet {
            reason: format!("the server can't list {what} yet"),
            patience: Some(BUSY),
            problem,
        },
    })
}

fn with_ways_out(problem: Problem) -> Problem {
    problem
        .hint("to delete it with all that it holds, pass `--allow-cascade`")
        .hint("to let go of it without deleting it, use `retainOnDelete` or `plumb state delete`")
}

fn names(unlisted: &[(String, ApiError)]) -> String {
    let named: Vec<_> = unlisted.iter().take(NAMED).map(|(what, _)| what.as_str()).collect();
    match unlisted.len() - named.len() {
        0 => named.join(", "),
        more => format!("{}, and {more} more", named.join(", ")),
    }
}
