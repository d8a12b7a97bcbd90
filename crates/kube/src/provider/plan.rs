//! Decides how a recorded object reaches its goal, from the live object and the server's dry run.

use plumb_core::{
    Map, Problem, Segment,
    diff::{self, Change},
    provider::{Desired, Failure, Known, Object, Plan, Prior, Target},
};
use serde_json::Value as Json;

use super::{Session, failure, is_terminating, uid};
use crate::{
    cluster::{ApiError, Class, Fact},
    object::{
        address::{Address, Kind},
        inputs, object_at, outputs, replacement,
        takeover::{Import, Takeover},
    },
};

impl Session<'_> {
    pub(super) async fn plan(&self, desired: &Desired, prior: Prior<'_>) -> Result<Plan, Failure> {
        let (old, new) = (&*prior.object.inputs, &*desired.inputs);
        let (address, kind) = (Address::of(old)?, Kind::of(new)?);
        let edits = diff::between(old, new);
        if !inputs::is_addressed(new) {
            return Ok(replace(edits, "its name or namespace is not known yet"));
        }
        if Address::of(new)?.to_string() != address.to_string() {
            return Ok(replace(edits, "its name or namespace changes"));
        }

        // It is read at the version that is wanted, to be compared with the dry run.
        let address = Address { kind, ..address };
        let uid = uid(prior.object)?;
        let live = match self.read(&address).await?.filter(|it| it["metadata"]["uid"] == uid) {
            Some(live) if !is_terminating(&live) => live,
            Some(_) if !self.cx.is_preview() => return Err(failure::being_deleted(&address)),
            _ => return Ok(Plan::Recreate),
        };
        let takeover = Takeover::noted(&prior.object.private);
        if old == new && !prior.interrupted && !takeover.drifted {
            return Ok(Plan::Same);
        }
        if replacement::renames(&address.kind, new, &edits, self.settings) {
            return Ok(replace(edits, "new data gets a new name, so that its users restart"));
        }
        if let Some(defined) = Kind::defined_by(new).filter(|_| address.kind.is_definition()) {
            self.cluster.remember(Fact::ChangesKind(defined.to_string()));
        }
        let unserved = self.cx.is_preview() && !self.is_served(&address).await?;
        if Known::new(desired).is_none() || unserved {
            return Ok(Plan::Update(edits));
        }
        // Until an imported object's fields have changed hands, a dry run would remove none.
        if takeover.import == Import::Declared && edits.iter().any(may_remove) {
            return Ok(Plan::Update(edits));
        }
        match self.send(&address, new, Target::Existing(prior.object), true).await? {
            Ok(dry_run) => Ok(self.compare(&address, desired, prior.object, live, dry_run.body)),
            Err(error) => self.plan_refused(&address, new, edits, &error).await,
        }
    }

    fn compare(
        &self,
        address: &Address,
        desired: &Desired,
        prior: &Object,
        live: Json,
        dry_run: Json,
    ) -> Plan {
        let changes = outputs::changes(
            &address.kind,
            live.clone(),
            dry_run,
            [&prior.inputs, &desired.inputs],
        );
        if changes.is_empty() {
            let mut object = self.object(address, &desired.inputs, live);
            Takeover::noted(&prior.private).matched(false).note(&mut object.private);
            Plan::Equivalent(object)
        } else {
            Plan::Update(changes)
        }
    }

    async fn plan_refused(
        &self,
        address: &Address,
        inputs: &Map,
        edits: Vec<Change>,
        error: &ApiError,
    ) -> Result<Plan, Failure> {
        match error.class() {
            Class::Immutable => {
                self.check_replaceable(address, inputs, error).await?;
                Ok(replace(edits, &error.to_string()))
            }
            Class::Forbidden | Class::Unsettled if self.cx.is_preview() => Ok(Plan::Update(edits)),
            Class::Invalid if self.cx.is_preview() && self.schema_changes(&address.kind) => {
                Ok(Plan::Update(edits))
            }
            Class::Uncertain => Err(self.read_failure(address, error)),
            _ => Err(self.failure("update", address, error)),
        }
    }

    /// Nothing is deleted for a successor that the server would refuse too.
    async fn check_replaceable(
        &self,
        address: &Address,
        inputs: &Map,
        refusal: &ApiError,
    ) -> Result<(), Failure> {
        let problem = Problem::new(format!("cannot update {address}")).detail(refusal.to_string());
        if !replacement::is_disposable(&address.kind) {
            return Err(problem
                .detail("Replacing it could destroy data, so it was left as it is.")
                .hint("undo the change, or give the resource a new `metadata.name` to replace it")
                .into());
        }
        let name = replacement::trial_name(&address.name, self.cx.seed());
        let mut trial = inputs.clone();
        object_at(&mut trial, &["metadata"])
            .map(|it| it.insert("name".into(), name.as_str().into()));
        match self.send(&Address { name, ..address.clone() }, &trial, Target::New, true).await? {
            Ok(_) => Ok(()),
            Err(error) => Err(problem
                .detail(format!(
                    "It was left as it is, since a new one would be refused too:\n{error}"
                ))
                .hint("correct the resource in the program")
                .into()),
        }
    }
}

/// Whether a field goes, or perhaps an element of a list, which a changed key would rename.
fn may_remove(edit: &Change) -> bool {
    edit.new.is_none() || edit.path.0.iter().any(|segment| matches!(segment, Segment::Index(_)))
}

fn replace(changes: Vec<Change>, reason: &str) -> Plan {
    Plan::Replace { changes, reason: reason.to_owned(), delete_first: false }
}
