//! `customTimeouts`, as Terraform's providers take them.

use std::time::Duration;

use serde_json::Value as Json;

use crate::{datum::Datum, record::State, schema::Schema};

/// The block that holds a resource's time limits.
pub(crate) const BLOCK: &str = "timeouts";
/// The key under which providers of the older kind keep those in their private data.
pub(crate) const NOTE: &str = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0";

/// Sets the limit of `step` in a configuration or a state. False if the type has none.
pub(crate) fn set(schema: &Schema, value: &mut Datum, step: &str, limit: Duration) -> bool {
    let Some(block) = schema.field(BLOCK).filter(|it| it.ty.field(step).is_some()) else {
        return false;
    };
    let old = value.get(BLOCK);
    let limits = block.ty.fields().iter().map(|it| (it.name.clone(), old.get(&it.name).clone()));
    let mut limits = Datum::Map(limits.collect());
    limits.set(step, Datum::String(format!("{}ms", limit.as_millis())));
    value.set(BLOCK, limits);
    true
}

/// As [`set`], for a deletion, which has no configuration and no plan.
pub(crate) fn set_for_deletion(schema: &Schema, state: &mut State, limit: Duration) -> bool {
    if let Ok(mut notes) = serde_json::from_slice::<Json>(&state.private)
        && notes[NOTE].is_object()
    {
        notes[NOTE]["delete"] = i64::try_from(limit.as_nanos()).unwrap_or(i64::MAX).into();
        state.private = notes.to_string().into_bytes();
    }
    set(schema, &mut state.value, "delete", limit)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{brief, datum, schema};

    #[test]
    fn a_deletion_s_limit_goes_where_either_kind_of_provider_looks() {
        let (cluster, limit) = (schema("eks:Cluster"), Duration::from_secs(2));
        let private = json!({ NOTE: {"create": 1} }).to_string().into_bytes();
        let mut state = State { value: datum(&cluster, json!({})), private };
        assert!(set_for_deletion(&cluster, &mut state, limit));
        assert_eq!(brief(&state.value), json!({"timeouts": {"delete": "2000ms"}}));
        let notes: Json = serde_json::from_slice(&state.private).unwrap();
        assert_eq!(notes[NOTE], json!({"create": 1, "delete": 2_000_000_000}));
        assert!(!set(&schema("iam:Role"), &mut Datum::Null, "create", limit));
    }
}
