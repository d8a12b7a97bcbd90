//! Which objects go when another is deleted, and whose they are.

mod account;
mod member;
mod origin;
#[cfg(test)]
mod tests;
mod workload;

use plumb_core::provider::Object;

pub(crate) use self::{
    account::Account,
    member::{Member, Owner},
    origin::{Stack, origins},
    workload::Workload,
};
use super::{address::Kind, text_at};

/// Those of `others` that are in the Namespace `outer`, or of the kind that the CRD `outer` defines.
pub(crate) fn contents<'a>(outer: &Object, others: &[&'a Object]) -> Vec<&'a Object> {
    let Ok(kind) = Kind::of(&outer.inputs) else { return Vec::new() };
    let defined = Kind::defined_by(&outer.inputs).filter(|_| kind.is_definition());
    if defined.is_none() && !kind.is("", "Namespace") {
        return Vec::new();
    }
    let place = |object: &Object| object.identity.as_ref().map(|identity| identity.place.clone());
    let is_inside = |inner: &&Object| match &defined {
        Some(defined) => {
            Kind::of(&inner.inputs).is_ok_and(|it| it.is(&defined.group, &defined.name))
        }
        None => text_at(&inner.inputs, &["metadata", "namespace"]) == Some(&outer.id),
    };
    others.iter().copied().filter(is_inside).filter(|inner| place(inner) == place(outer)).collect()
}
