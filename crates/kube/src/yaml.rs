//! Reads manifests for `yaml.ConfigFile` and `yaml.ConfigGroup`, which the SDK then registers.

use plumb_core::{Problem, Value, yaml};
use serde_json::Value as Json;

/// The function that SDKs call for each file.
pub(crate) const DECODE: &str = "kubernetes:yaml:decode";

/// The objects of a YAML text, and a warning for each document that is not one.
pub(crate) fn decode(text: &str) -> Result<(Vec<Value>, Vec<String>), Problem> {
    let (documents, repeated_key) = yaml::documents::<Json>(text).map_err(|error| {
        Problem::caused("cannot read the YAML of a ConfigFile or ConfigGroup", &error)
            .hint("correct the manifest at that line")
    })?;
    let (mut objects, mut warnings) = (Vec::new(), Vec::new());
    warnings.extend(
        repeated_key.map(|it| format!("in a YAML manifest, the last value counts for a {it}")),
    );
    for (number, mut document) in (1..).zip(documents) {
        let has = |key: &str| document[key].as_str().is_some_and(|text| !text.is_empty());
        if has("apiVersion") && has("kind") {
            drop_status(&mut document);
            objects.push(document.into());
        } else if document.as_object().is_none_or(|fields| !fields.is_empty()) {
            warnings.push(format!(
                "document {number} of a YAML manifest has no `apiVersion` or no `kind`, and is left out"
            ));
        }
    }
    Ok((objects, warnings))
}

/// The SDKs' typed classes refuse a `status`, which generated CRDs often carry.
fn drop_status(object: &mut Json) {
    let Some(fields) = object.as_object_mut() else { return };
    fields.remove("status");
    let items = fields.get_mut("items").and_then(Json::as_array_mut);
    items.into_iter().flatten().filter(|item| item["kind"].is_string()).for_each(drop_status);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_lose_their_status_and_other_documents_are_reported() {
        let text = "# empty\n---\n{apiVersion: v1, kind: Pod, status: {}}\n---\nkind: Stray\n---\n{}\n---\n\
                    {apiVersion: v1, kind: List, items: [{kind: Pod, status: {}}]}";
        let (objects, warnings) = decode(text).unwrap();
        assert_eq!(
            Value::Array(objects).to_masked_json(),
            json!([
                {"apiVersion": "v1", "kind": "Pod"},
                {"apiVersion": "v1", "kind": "List", "items": [{"kind": "Pod"}]},
            ])
        );
        assert!(matches!(&warnings[..], [only] if only.starts_with("document 2 ")));
    }

    #[test]
    fn a_syntax_error_gives_its_line() {
        let problem = decode("kind: Pod\nmetadata: [\n").unwrap_err();
        assert!(problem.to_string().contains("line 2"), "{problem}");
    }
}
