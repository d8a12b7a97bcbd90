//! The body of a server-side apply.

use plumb_core::{Map, Problem};
use serde_json::Value as Json;

use super::{address::Kind, annotations, derived, exposed_json};
use crate::ownership::{claim, path::FieldPath};

/// What checked inputs declare, with the `mark` of the stack that has the object.
///
/// A Patch's directives stay off its target, where they would clash with those of other Patches.
pub(crate) fn declared(inputs: &Map, mark: Option<&str>, is_patch: bool) -> Result<Json, Problem> {
    let mut object = exposed_json(inputs).ok_or_else(|| Problem::new("an input is not known"))?;
    match object.pointer_mut("/metadata/annotations") {
        Some(Json::Object(map)) if is_patch => {
            map.retain(|key, _| !annotations::is_directive(key));
            if map.is_empty() {
                claim::mark().parent().remove(&mut object);
            }
        }
        None | Some(Json::Null | Json::Object(_)) => {}
        Some(_) => return Err(Problem::new("`metadata.annotations` is not an object")),
    }
    mark.into_iter().for_each(|owner| claim::mark().set(&mut object, owner.into()));
    derived::add_twins(&Kind::of(inputs)?, &mut object);
    Ok(object)
}

/// What must be true of the live object for an apply to go through.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Precondition<'a> {
    /// There is none.
    Absent,
    /// It is this object.
    Same(&'a Json),
    /// It is this object, and has not changed.
    Unchanged(&'a Json),
}

impl Precondition<'_> {
    pub(crate) fn add_to(self, body: &mut Json) {
        let mut set = |key, value: Json| FieldPath::of(&["metadata", key]).set(body, value);
        if let Self::Same(live) | Self::Unchanged(live) = self {
            set("uid", live["metadata"]["uid"].clone());
        }
        match self {
            // The server ignores a version when it creates, and this one is stale for any that exists.
            Self::Absent => set("resourceVersion", "1".into()),
            Self::Unchanged(live) => {
                set("resourceVersion", live["metadata"]["resourceVersion"].clone())
            }
            Self::Same(_) => {}
        }
    }
}

/// Removes the nulls at `fields`, spelt as in the server's errors. Says whether there were any.
///
/// A plain create drops a null that a custom resource's schema doesn't allow; an apply refuses it.
pub(crate) fn drop_refused_nulls(body: &mut Json, fields: &[&str]) -> bool {
    fn walk(json: &mut Json, path: &str, fields: &[&str], dropped: &mut bool) {
        match json {
            Json::Object(map) => map.retain(|key, value| {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                walk(value, &path, fields, dropped);
                let refused = value.is_null() && fields.contains(&path.as_str());
                *dropped |= refused;
                !refused
            }),
            Json::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    walk(item, &format!("{path}[{index}]"), fields, dropped);
                }
            }
            _ => {}
        }
    }
    let mut dropped = false;
    walk(body, "", fields, &mut dropped);
    dropped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn a_patch_leaves_its_directives_off_its_target() {
        let inputs = |annotations| json!({"apiVersion": "v1", "kind": "K", "metadata": {"annotations": annotations}});
        let forced = map(inputs(json!({"pulumi.com/patchForce": "true", "a": "b"})));
        assert_eq!(declared(&forced, None, true), Ok(inputs(json!({"a": "b"}))));
    }

    #[test]
    fn only_the_refused_nulls_are_dropped() {
        let mut body = json!({"spec": {"list": [{"a": null, "b": 1}], "values": {"a": null}}});
        assert!(drop_refused_nulls(&mut body, &["spec.list[0].a", "spec.list[0].b"]));
        assert_eq!(body, json!({"spec": {"list": [{"b": 1}], "values": {"a": null}}}));
        assert!(!drop_refused_nulls(&mut body, &["spec.list[0].b"]));
    }
}
