//! Gives a recorded object what Pulumi's provider looks for.

use plumb_core::{Map, Problem, Urn, Value, provider::Object};

use super::{FIELD_MANAGER, INITIAL_VERSION, INPUTS};
use crate::{
    hooks,
    object::{address::Kind, exposed_json, patch},
    ownership::{
        claim, entries,
        tenure::{Origin, Tenure},
    },
    release,
};

const REPOSITORY_OPTIONS: [&str; 6] =
    ["caFile", "certFile", "keyFile", "password", "repo", "username"];

/// How far an object is the stack's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Custody {
    /// It may be deleted.
    Full,
    /// Others have entries in it.
    Shared,
    /// It is adopted, or EKS's own.
    Borrowed,
    /// It is no object, and exists only under plumb.
    Internal,
}

/// The outputs under which Pulumi finds an object of the stack `owner` unchanged.
pub fn depart(urn: &Urn, object: &Object, owner: &str) -> Result<(Map, Custody), Problem> {
    let (inputs, mut outputs) = (&*object.inputs, Map::clone(&object.outputs));
    match urn.type_token().as_str() {
        hooks::TYPE => return Ok((outputs, Custody::Internal)),
        release::TYPE => return Ok((release(inputs, outputs), Custody::Full)),
        _ => {}
    }
    let (kind, tenure) = (Kind::of(inputs)?, Tenure::of(object)?);
    let [live, declared] = [&outputs, inputs].map(|it| exposed_json(it).unwrap_or_default());
    let is_eks_own = tenure.former.iter().any(|it| claim::is_eks(it))
        || claim::is_eks_own(&live, Some(&declared).filter(|_| tenure.origin == Origin::Created));
    let custody = match patch::is_patch(urn, &kind) {
        false if tenure.origin == Origin::Adopted || is_eks_own => Custody::Borrowed,
        _ if !entries::keys(&kind, inputs)?.is_empty() => Custody::Shared,
        _ => Custody::Full,
    };
    // Under any other manager, Pulumi's next apply would conflict with the last one.
    let manager = tenure.manager.unwrap_or_else(|| crate::ownership::managers::of_stack(owner));
    outputs.insert(FIELD_MANAGER.into(), manager.into());
    outputs.insert(INITIAL_VERSION.into(), kind.api_version().into());
    outputs.insert(INPUTS.into(), Value::Object(inputs.clone()));
    Ok((outputs, custody))
}

/// Pulumi compares the program's inputs, with its defaults filled in, to the outputs.
fn release(inputs: &Map, mut outputs: Map) -> Map {
    let is = |key, value| outputs.get(key).map(Value::exposed) == Some(&value);
    if is("timeout", Value::Number(0.0)) && !is("skipAwait", Value::Bool(true)) {
        outputs.insert("timeout".into(), Value::Number(300.0));
    }
    if let Some(options) = outputs.get_mut("repositoryOpts").and_then(Value::as_object_mut) {
        for key in REPOSITORY_OPTIONS {
            options.entry(key.into()).or_insert("".into());
        }
    }
    let mut given = inputs.clone();
    given.retain(|_, it| it.as_object().is_none_or(|map| !map.is_empty()));
    outputs.insert(INPUTS.into(), Value::Object(given).into_secret());
    outputs
}
