//! Deletes an object by its UID, or hands it back if it is not ours to delete.

use plumb_core::{
    Map, Problem,
    provider::{Failure, Object, Occasion, Parting, Removal},
};
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;

use super::{
    Session,
    basis::{Goal, Write},
    cascade, failure, is_terminating, uid,
};
use crate::{
    cluster::{Class, Fact},
    object::{
        address::{Address, Kind},
        annotations,
    },
    ownership::{
        claim::{self, Keeper},
        draft::Aim,
        entries,
        tenure::{Origin, Tenure},
    },
};

/// Objects are handed back one at a time: a Patch may pass a field to another that is leaving too.
static HANDING_BACK: Mutex<()> = Mutex::const_new(());

impl Session<'_> {
    pub(super) async fn plan_removal(
        &self,
        object: &Object,
        occasion: Occasion,
    ) -> Result<Parting, Failure> {
        let address = Address::of(&object.inputs)?;
        let found = match occasion {
            Occasion::Removal => self.look_at_leaving(&address).await?,
            Occasion::Replacement => self.read(&address).await?,
        };
        let Some(live) = found.filter(|it| !is_terminating(it)) else {
            return Ok(Parting::default());
        };
        if live["metadata"]["uid"] != uid(object)? {
            let reason =
                "it is gone already; the object that has its name now is another, and stays";
            return Ok(Parting { reasons: vec![reason.into()], ..Parting::default() });
        }
        if self.cluster.knows(&Fact::Hook(uid(object)?.into())) {
            let reasons = vec!["it stays, as one of its chart's hooks".into()];
            return Ok(Parting { keeps: true, reasons, changes: Vec::new() });
        }
        if occasion == Occasion::Replacement {
            self.cluster.remember(Fact::Replaced(address.to_string()));
        }
        let Some(keeper) = self.keeper(object, &live)? else {
            if occasion == Occasion::Removal {
                self.warn_of_lockout(object, &live, &Json::Null).await;
            }
            let reasons = match occasion {
                _ if cascade::holds_others(&address.kind) => self.cascade(&address, &live).await?,
                Occasion::Replacement => check_keeps_claims(&address, object, &live)?,
                Occasion::Removal => Vec::new(),
            };
            return Ok(Parting { reasons, ..Parting::default() });
        };

        let mut parting = Parting {
            keeps: true,
            reasons: vec![keeper.reason(self.is_patch(&address))],
            changes: Vec::new(),
        };
        if let Some((goal, mut write)) =
            self.farewell(object, &keeper, live)?.filter(|_| occasion == Occasion::Removal)
        {
            match self.dry_run(object, goal, &mut write).await.map_err(stuck)? {
                Ok(answer) => {
                    self.warn_of_lockout(object, &write.live, &answer.body).await;
                    parting.changes = write.changes(answer.body);
                }
                Err(error) if self.is_inconclusive(&write, &error) => {}
                Err(error) => {
                    return Err(stuck(self.read_failure_as("hand back", &address, &error)));
                }
            }
            parting.reasons.extend(write.reasons());
        }
        Ok(parting)
    }

    pub(super) async fn hand_back(&self, object: &Object) -> Result<(), Failure> {
        if self.cluster.knows(&Fact::Hook(uid(object)?.into())) {
            return Ok(());
        }
        let _turn = HANDING_BACK.lock().await;
        let Some(live) = self.read_own(object).await?.filter(|it| !is_terminating(it)) else {
            return Ok(());
        };
        // If the last foreign entry has gone since the plan, the map stays all the same.
        let keeper = self.keeper(object, &live)?.unwrap_or(Keeper::Sharers);
        let Some((goal, write)) = self.farewell(object, &keeper, live)? else { return Ok(()) };
        let Err(failure) = self.update(object, goal, write).await else { return Ok(()) };
        // Its owner may have deleted it between two of our writes.
        match self.read_own(object).await {
            Ok(None) => Ok(()),
            _ => Err(stuck(failure)),
        }
    }

    pub(super) async fn remove(&self, object: &Object) -> Result<Removal, Failure> {
        let (address, tenure) = (Address::of(&object.inputs)?, Tenure::of(object)?);
        let mut preconditions = json!({"uid": uid(object)?});
        // Somebody may add an entry at any moment, so the look must hold until the deletion.
        let is_shared = !entries::keys(&address.kind, &object.inputs)?.is_empty();
        if is_shared || tenure.origin == Origin::Adopted {
            let Some(live) = self.read_own(object).await? else { return Ok(Removal::Gone) };
            if self.keeper(object, &live)?.is_some() {
                return self.hand_back(object).await.map(|()| Removal::Gone);
            }
            preconditions["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        }

        let collection = self.cluster.discovery.any_collection(&address).await;
        // A kind goes only after all its objects.
        let Some(collection) = collection.map_err(|error| self.read_failure(&address, &error))?
        else {
            return Ok(Removal::Gone);
        };
        let propagation = propagation(&address.kind, &object.inputs);
        match self.cluster.api.delete(&collection, &address.name, &preconditions, propagation).await
        {
            Ok(None) => Ok(Removal::Gone),
            Ok(Some(_)) => Ok(Removal::Pending),
            Err(error) if error.class() == Class::Stale && is_shared => Err(
                failure::keeps_changing(self.failure("delete", &address, &error).into_problem()),
            ),
            // Another object has its name, or it is already being deleted. The wait tells which.
            Err(error) if error.class() == Class::Stale => Ok(Removal::Pending),
            Err(error) => {
                Err(self.failure("delete", &Address { kind: collection.kind, ..address }, &error))
            }
        }
    }

    fn keeper(&self, object: &Object, live: &Json) -> Result<Option<Keeper>, Problem> {
        let (tenure, kind) = (Tenure::of(object)?, Kind::of(&object.inputs)?);
        let declared = self.declared(&object.inputs, tenure.origin)?;
        let mut has_foreign_entries = None;
        if !entries::keys(&kind, &object.inputs)?.is_empty() {
            let write = self.draft(object, Goal::Parted(Aim::HandBack), live.clone())?;
            let mut keys = live["data"].as_object().into_iter().flat_map(|it| it.keys());
            has_foreign_entries = Some(
                write.draft.leaves_entries || keys.any(|key| declared["data"].get(key).is_none()),
            );
        }
        Ok(claim::keeper(live, &declared, &tenure, self.owner, has_foreign_entries))
    }

    /// The last write to an object that stays, if there is one to make.
    fn farewell(
        &self,
        object: &Object,
        keeper: &Keeper,
        live: Json,
    ) -> Result<Option<(Goal<'static>, Write)>, Problem> {
        let goal = Goal::Parted(match (keeper, Tenure::of(object)?.origin) {
            (Keeper::Stack(_), _) => return Ok(None),
            // What these fields were before the stack is not known.
            (Keeper::Eks, _) | (_, Origin::Imported) => Aim::Leave,
            (Keeper::Host | Keeper::Sharers, _) => Aim::HandBack,
        });
        let write = self.draft(object, goal, live)?;
        Ok(write.draft.is_due.then_some((goal, write)))
    }
}

/// Adds the way out of a handing back that can't be done.
fn stuck(failure: Failure) -> Failure {
    match failure {
        Failure::Refused(mut problem) => {
            problem.hints = vec![
                "to leave the object as it is, drop its record with `plumb state delete`".into(),
            ];
            problem.into()
        }
        // Its owner may be deleting the object in this very run. The next look will tell.
        Failure::Outdated(problem) => failure::keeps_changing(problem),
        other => other,
    }
}

/// A StatefulSet's successor has its name, and so its volume claims, unless those go with it.
fn check_keeps_claims(
    address: &Address,
    object: &Object,
    live: &Json,
) -> Result<Vec<String>, Problem> {
    if !address.kind.is("apps", "StatefulSet") {
        return Ok(Vec::new());
    }
    let deletes_claims =
        live["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete";
    if deletes_claims && propagation(&address.kind, &object.inputs) != "Orphan" {
        return Err(Problem::new(format!("replacing {address} would delete its volume claims"))
            .detail("It was left as it is.")
            .hint("first set `persistentVolumeClaimRetentionPolicy.whenDeleted` to `Retain`, in an `up` of its own"));
    }
    Ok(vec!["it keeps its name and its volume claims".into()])
}

/// A workload goes after its pods, so that they stop before what they use is removed.
///
/// Anything else goes at once. In the foreground, each would wait its turn at the garbage
/// collector, which learns of a new kind only after half a minute.
fn propagation(kind: &Kind, inputs: &Map) -> &'static str {
    let runs_pods =
        matches!(kind.group.as_str(), "apps" | "batch") || kind.is("", "ReplicationController");
    annotations::propagation(inputs).unwrap_or(if runs_pods { "Foreground" } else { "Background" })
}
