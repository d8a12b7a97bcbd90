//! Which objects lose their `status` on the way to an SDK that registers them itself.
//!
//! Python's typed classes refuse a `status`, which generated CRDs often carry. Programs have long
//! deleted a CRD's in a transformation, and fail if it is gone. So it stays for an SDK that copes.

use plumb_core::{Value, package::Package};
use semver::Version;

/// The first SDK that drops a CRD's `status` after the program's transformations.
const COPES: Version = Version::new(3, 21, 3);

pub(super) fn trim(objects: &mut [Value], sdk: &Package) {
    let version = sdk.version.as_deref().and_then(|it| it.trim_start_matches('v').parse().ok());
    let copes = version.is_some_and(|version: Version| version >= COPES);
    for object in objects.iter_mut().filter_map(Value::as_object_mut) {
        let Some(kind) = object.get("kind").and_then(Value::as_str) else { continue };
        if !(copes && kind == "CustomResourceDefinition") {
            object.remove("status");
        }
        if let Some(Value::Array(items)) = object.get_mut("items") {
            trim(items, sdk);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_definition_keeps_its_status_and_only_for_an_sdk_that_copes() {
        let with = |kind| json!({"kind": kind, "status": {}});
        for (version, definition) in [
            (Some("4.34.2"), with("CustomResourceDefinition")),
            (Some("3.21.2"), json!({"kind": "CustomResourceDefinition"})),
            (None, json!({"kind": "CustomResourceDefinition"})),
        ] {
            let items = json!([with("Pod"), with("CustomResourceDefinition"), {"status": 1}]);
            let mut objects = [json!({"kind": "List", "items": items, "status": {}}).into()];
            trim(&mut objects, &Package { version: version.map(Into::into), ..Package::default() });
            assert_eq!(
                objects[0].to_masked_json(),
                json!({"kind": "List", "items": [{"kind": "Pod"}, definition, {"status": 1}]})
            );
        }
    }
}
