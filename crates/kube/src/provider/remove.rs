//! Deletes an object by its UID.

use plumb_core::{
    Map,
    provider::{Failure, Object, Occasion, Parting, Removal},
};

use super::{Session, cascade, uid};
use crate::{
    cluster::Class,
    object::{
        address::{Address, Kind},
        annotations,
    },
};

impl Session<'_> {
    pub(super) async fn plan_removal(
        &self,
        object: &Object,
        _: Occasion,
    ) -> Result<Parting, Failure> {
        let address = Address::of(&object.inputs)?;
        if cascade::holds_others(&address.kind)
            && let Some(live) = self.read_own(object).await?
        {
            return Ok(Parting {
                reasons: self.cascade(&address, &live).await?,
                ..Parting::default()
            });
        }
        Ok(Parting::default())
    }

    pub(super) async fn remove(&self, object: &Object) -> Result<Removal, Failure> {
        let (address, uid) = (Address::of(&object.inputs)?, uid(object)?);
        let collection = self.cluster.discovery.any_collection(&address).await;
        // A kind goes only after all its objects.
        let Some(collection) = collection.map_err(|error| self.read_failure(&address, &error))?
        else {
            return Ok(Removal::Gone);
        };
        let propagation = propagation(&address.kind, &object.inputs);
        match self.cluster.api.delete(&collection, &address.name, uid, propagation).await {
            Ok(None) => Ok(Removal::Gone),
            Ok(Some(_)) => Ok(Removal::Pending),
            // Another object has its name, or it is already being deleted. The wait tells which.
            Err(error) if error.class() == Class::Stale => Ok(Removal::Pending),
            Err(error) => {
                Err(self.failure("delete", &Address { kind: collection.kind, ..address }, &error))
            }
        }
    }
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
