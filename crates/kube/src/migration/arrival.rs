//! Gives an object from Pulumi's state what plumb's records have.

use std::sync::Arc;

use jiff::Timestamp;
use plumb_core::{
    Map, Problem, Urn, Value, carry_secrecy, digest,
    provider::{Identity, Object, ProviderRef},
};
use serde_json::Value as Json;

use super::{FIELD_MANAGER, INITIAL_VERSION, INPUTS, PLACE};
use crate::{
    hooks,
    object::{
        address::Address, exposed_json, inputs, naming, notes, outputs, patch, properties, text_at,
    },
    ownership::{
        claim,
        entries::{self, Share},
        managers::Managers,
        tenure::{Origin, Tenure},
    },
    release::{
        self, Name,
        footprint::Footprint,
        manifest::Manifest,
        options::INERT,
        record::{self, Note, Standing},
    },
    render,
};

/// What a state says of an object, besides its inputs and outputs.
pub struct Provenance<'a> {
    /// Its resource.
    pub urn: &'a Urn,
    /// Its provider.
    pub provider: ProviderRef,
    /// That provider's settings.
    pub settings: &'a Map,
    /// Whether the program only reads it.
    pub is_external: bool,
    /// A time at which it existed already.
    pub seen: Timestamp,
}

/// The object to record. `None` if nothing could prove that a live object is this one.
pub fn arrive(mut object: Object, from: &Provenance<'_>) -> Result<Option<Object>, Problem> {
    let kept = Arc::make_mut(&mut object.outputs);
    let [manager, ..] = [FIELD_MANAGER, INITIAL_VERSION, INPUTS].map(|key| kept.remove(key));
    match from.urn.type_token().as_str() {
        hooks::TYPE => return Ok(Some(object)),
        release::TYPE => return release(object, from).map(Some),
        _ => {}
    }
    if object.identity.is_some() {
        let uid = text_at(&object.outputs, &["metadata", "uid"]);
        if uid.is_none() || uid == notes::uid(&object) {
            return Ok(Some(object));
        }
        // It has been edited into another object, which was never handed over.
        if Tenure::of(&object)?.origin == Origin::Adopted {
            return Ok(None);
        }
    }
    if render::is_requested(from.settings) {
        let inputs = Arc::new(inputs::normalise_object(&object.inputs)?.1);
        return Ok(Some(Object {
            identity: render::identity(from.settings, &inputs)?,
            inputs,
            ..object
        }));
    }
    let Some(uid) = text_at(&object.outputs, &["metadata", "uid"]) else { return Ok(None) };
    let address = Address::of(&object.outputs)?;
    let mut inputs = address.as_inputs();
    if !from.is_external {
        inputs = inputs::normalise_object(&object.inputs)?.1;
        // The server may have drawn the name, and has ignored a stray namespace.
        naming::autoname(&mut inputs, "", 0, Some(&as_drawn(&address)))?;
        naming::place(
            &mut inputs,
            address.namespace.is_some(),
            address.namespace.clone().unwrap_or_default().into(),
        );
    }
    let live = exposed_json(&object.outputs).unwrap_or_default();
    let (mut private, mut identity) =
        (Map::from([(notes::UID.into(), uid.into())]), identity(from, address.to_string()));
    if !from.is_external {
        let is_patch = patch::is_patch(from.urn, &address.kind);
        let manager = manager.as_ref().and_then(Value::as_str);
        tenure(&address, &inputs, &live, manager, is_patch)?.note(&mut private);
        if is_patch {
            let seed = u64::from_str_radix(&digest(from.urn.as_str())[..8], 16).unwrap_or_default();
            identity = patch::identity(identity, None, seed);
        }
    }
    let mut outputs = outputs::of_live(&address.kind, live, &inputs);
    carry_secrecy(&object.outputs, &mut outputs);
    let (inputs, outputs) = (inputs.into(), outputs.into());
    Ok(Some(Object { id: address.id(), identity: Some(identity), inputs, outputs, private }))
}

fn as_drawn(address: &Address) -> Map {
    let annotations = serde_json::json!({crate::object::annotations::AUTONAMED: "true"});
    properties(serde_json::json!({"metadata": {"name": address.name, "annotations": annotations}}))
}

/// Default providers are made from one configuration, and so share a cluster.
fn identity(Provenance { provider, .. }: &Provenance<'_>, name: String) -> Identity {
    let tag =
        if provider.default { "default".into() } else { format!("{:.8}", digest(&provider.id)) };
    Identity { place: format!("{PLACE}{tag}"), name }
}

fn tenure(
    address: &Address,
    inputs: &Map,
    live: &Json,
    manager: Option<&str>,
    is_patch: bool,
) -> Result<Tenure, Problem> {
    let manager = manager.filter(|it| !it.is_empty()).unwrap_or("pulumi-kubernetes");
    let origin = if is_patch { Origin::Adopted } else { Origin::Imported };
    let managers = Managers::of(live);
    let eks = managers.all().filter(|it| claim::is_eks(&it.manager) && !it.is_on_duty());
    // A state that has come from plumb names the manager that holds the old stack's mark.
    let former = eks.map(|it| &*it.manager).chain(manager.starts_with("plumb-").then_some(manager));
    let tenure = Tenure {
        origin,
        former: former.filter(|_| !is_patch).map(Into::into).collect(),
        ..Tenure::default()
    };

    let lists = entries::keys(&address.kind, inputs)?;
    if lists.is_empty() {
        return Ok(Tenure { manager: Some(manager.into()), inherited: true, ..tenure });
    }
    // After a refresh, Pulumi's inputs hold everybody's entries. So none of them counts as ours.
    let declared = lists
        .into_iter()
        .filter(|(key, _)| inputs.get("data").is_some_and(|it| it.get(key).is_some()));
    let shares =
        declared.map(|(key, field)| (key, Share { field, was_there: true, ..Share::default() }));
    Ok(Tenure { as_found: true, shares: shares.collect(), ..tenure })
}

fn release(mut object: Object, from: &Provenance<'_>) -> Result<Object, Problem> {
    if object.identity.is_none() {
        let name = Name::from_id(&object.id, "default")?;
        let status = |key| object.outputs.get("status")?.get(key)?.to_exposed_json();
        let revision = status("revision").and_then(|it| it.as_u64()?.try_into().ok()).unwrap_or(1);
        let footprint = Footprint::of_release(&Manifest::new(), &[], &name.namespace);
        let note =
            Note { since: None, revision, standing: Standing::Inherited(from.seen), footprint };
        note.write(&mut object.private);
        object.identity = Some(identity(from, name.to_string()));

        let inputs = Arc::make_mut(&mut object.inputs);
        inputs.retain(|key, it| {
            !INERT.contains(&key.as_str()) && key != "checksum" && it.as_str() != Some("")
        });
        inputs.extend([
            ("name".into(), name.name.into()),
            ("namespace".into(), name.namespace.into()),
        ]);
        inputs
            .entry("chart".into())
            .or_insert_with(|| object.outputs.get("chart").cloned().unwrap_or_default());
    }
    let outputs = Arc::new(record::outputs(&object.inputs, record::findings_in(&object.outputs)));
    Ok(Object { outputs, ..object })
}
