//! Reads manifests for `yaml.ConfigFile` and `yaml.ConfigGroup`, which the SDK then registers.

use plumb_core::{
    Map, Problem, Value,
    event::Severity,
    provider::{Context, Failure},
    yaml,
};
use serde_json::Value as Json;

use super::{Destination, Venue};
use crate::object::{address::Kind, naming, text_at};

/// The function that SDKs call for each file.
pub(super) const DECODE: &str = "kubernetes:yaml:decode";

pub(super) async fn invoke(
    to: &dyn Destination,
    cx: &Context,
    args: &Map,
) -> Result<Vec<Value>, Failure> {
    let (mut objects, warnings) = decode(text_at(args, &["text"]).unwrap_or_default())?;
    warnings.into_iter().for_each(|text| to.sources().events.say(Severity::Warning, text));
    if let Some(namespace) = text_at(args, &["defaultNamespace"]) {
        place(to.venue(cx).await?.as_ref(), &mut objects, namespace).await?;
    }
    Ok(objects)
}

/// Gives a namespace to the objects that lack one. As in Pulumi, a kind that is not served needs one.
pub(super) async fn place(
    venue: Option<&Venue<'_>>,
    objects: &mut [Value],
    namespace: &str,
) -> Result<(), Failure> {
    for object in objects.iter_mut().filter_map(Value::as_object_mut) {
        let scope = match venue {
            Some(venue) => venue.is_namespaced(&Kind::of(object)?).await?,
            None => None,
        };
        if scope != Some(false) {
            naming::place(object, true, namespace.into());
        }
    }
    Ok(())
}

/// The objects of a YAML text, and a warning for each document that is not one.
fn decode(text: &str) -> Result<(Vec<Value>, Vec<String>), Problem> {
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
pub(super) fn drop_status(object: &mut Json) {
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
