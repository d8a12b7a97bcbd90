//! Has the Kubernetes provider translate its records. All others are the same on both sides.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use plumb_core::{Problem, provider::ProviderRef};
use plumb_kube::migration::{self, Custody, Provenance};
use plumb_state::{
    Body, Cipher, Condition, Header, Life, Record, Snapshot, edit,
    pulumi::{Arrival, Document, Guise, Portrayal},
};

fn is_kubernetes(record: &Record) -> bool {
    record.urn.type_token().package() == plumb_kube::PACKAGE
}

pub(super) fn arrive(mut arrival: Arrival) -> Result<Arrival, Problem> {
    let (records, mut unproven) = (arrival.snapshot.records.clone(), BTreeSet::new());
    // The record of each object. A later one has replaced an earlier one.
    let mut holders = HashMap::new();
    for (id, record) in arrival.snapshot.records.iter_mut().filter(|(_, it)| is_kubernetes(it)) {
        let Some(provider) = record.provider().and_then(|id| records.get(&id)) else { continue };
        let Body::Provider { id: provider_id, inputs: settings, default } = &provider.body else {
            continue;
        };
        let Record { urn, body, .. } = Arc::make_mut(record);
        let (object, is_external) = match body {
            Body::Managed { life: Life::Created(object, condition), .. } => {
                if arrival.failed.contains(id) && *condition == Condition::Interrupted {
                    *condition = Condition::Unready;
                }
                (object, false)
            }
            Body::External { object, .. } => (object, true),
            _ => continue,
        };
        let provider =
            ProviderRef { urn: provider.urn.clone(), id: provider_id.clone(), default: *default };
        let seen = arrival.seen.get(id).copied().unwrap_or_default();
        let arrived = migration::arrive(
            object.clone(),
            &Provenance { urn, provider, settings, is_external, seen },
        );
        let arrived = arrived.map_err(|why| Problem {
            message: format!("cannot take in {urn}: {}", why.message),
            ..why
        })?;
        let Some(arrived) = arrived else {
            unproven.insert(*id);
            arrival.repairs.push(format!(
                "{urn}: no UID proves which object it is, so it is forgotten and not deleted"
            ));
            continue;
        };
        *object = arrived;
        if let Some(identity) = object.identity.as_ref().filter(|_| !is_external)
            && let Some(uid) = migration::uid(object)
            && let Some(earlier) = holders.insert((uid.to_owned(), identity.name.clone()), *id)
        {
            unproven.insert(earlier);
            arrival.repairs.push(format!("{urn}: an earlier record of its object is forgotten"));
        }
    }
    for entry in edit::forget(&arrival.snapshot, &unproven) {
        arrival.snapshot.apply(entry);
    }
    Ok(arrival)
}

/// The state for Pulumi, and a warning for each resource that needs care there.
pub(crate) fn export(
    header: &Header,
    snapshot: &Snapshot,
    cipher: Option<&Cipher>,
) -> Result<(Document, Vec<String>), Problem> {
    let (mut portrayals, mut warnings) = (HashMap::new(), Vec::new());
    for (id, record) in snapshot.records.iter().filter(|(_, it)| is_kubernetes(it)) {
        let Some(Life::Created(object, _)) = record.life() else { continue };
        let (outputs, custody) = migration::depart(&record.urn, object, &header.owner)?;
        let (guise, warning) = match custody {
            Custody::Full => (Guise::Plain, None),
            Custody::Internal => (Guise::Hidden, None),
            Custody::Shared => (
                Guise::Retained,
                Some(
                    "holds entries of others, which Pulumi's updates overwrite; under Pulumi, give it `retainOnDelete`",
                ),
            ),
            Custody::Borrowed => (
                Guise::External,
                Some(
                    "is not the stack's to delete, so Pulumi sees it as only read; there, declare it as a Patch, or with `import` and `retainOnDelete`",
                ),
            ),
        };
        warnings.extend(warning.map(|text| format!("{} {text}", record.urn)));
        portrayals.insert(*id, Portrayal { outputs, guise });
    }
    Ok((
        Document::of(header, snapshot, &portrayals, cipher, plumb_host::COMPATIBLE_VERSION)?,
        warnings,
    ))
}
