//! The objects of a rendered chart, and the fields in them.

use std::{collections::BTreeMap, fmt};

use plumb_core::{Problem, yaml};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// One object that a chart has rendered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    /// The file that it comes from, starting with the chart's name.
    pub source: String,
    /// Whether that file is in a `crds/` folder, and so no template.
    pub from_crds: bool,
    /// The object.
    pub object: Json,
}

/// Names an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectId {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace; the release's for one that names none, even if it is cluster-wide.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl ObjectId {
    pub(crate) fn of(object: &Json, default_namespace: &str) -> Self {
        let text = |it: &Json| it.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        Self {
            api_version: text(&object["apiVersion"]).unwrap_or_default(),
            kind: text(&object["kind"]).unwrap_or_default(),
            namespace: text(&object["metadata"]["namespace"]).unwrap_or(default_namespace.into()),
            name: text(&object["metadata"]["name"]).unwrap_or_default(),
        }
    }

    /// Whether both name one object, at whichever version. An empty namespace matches any.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let namespaces = [&self.namespace, &other.namespace];
        (&self.kind, &self.name) == (&other.kind, &other.name)
            && (namespaces[0] == namespaces[1] || namespaces.iter().any(|it| it.is_empty()))
    }

    pub(crate) fn is_secret(&self) -> bool {
        (&*self.api_version, &*self.kind) == ("v1", "Secret")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, self.name)
    }
}

impl Document {
    /// The events at which it is a hook, in lower case. Empty if it is none.
    pub fn hooks(&self) -> Vec<String> {
        let events = self.object["metadata"]["annotations"]["helm.sh/hook"].as_str();
        let events = events.filter(|_| !self.from_crds).into_iter().flat_map(|it| it.split(','));
        events.map(|event| event.trim().to_lowercase()).collect()
    }

    /// Whether it is meant for `helm test`.
    pub fn is_test(&self) -> bool {
        self.hooks().iter().any(|event| event.starts_with("test"))
    }

    /// For a CRD: each `group/version` and `group/version/Kind` that it serves.
    pub(crate) fn defined_apis(&self) -> Vec<String> {
        let spec = &self.object["spec"];
        let (Some(group), Some(kind)) = (spec["group"].as_str(), spec["names"]["kind"].as_str())
        else {
            return Vec::new();
        };
        let served =
            spec["versions"].as_array().into_iter().flatten().filter(|it| it["served"] != false);
        let versions = served.filter_map(|version| version["name"].as_str());
        versions.flat_map(|it| [format!("{group}/{it}"), format!("{group}/{it}/{kind}")]).collect()
    }
}

/// The objects in what `source` has rendered to, with lists flattened.
pub(crate) fn parse(source: &str, from_crds: bool, text: &str) -> Result<Vec<Document>, Problem> {
    let unreadable = |error| {
        Problem::caused(format!("`{source}` does not render to valid YAML"), &error)
            .hint("`helm template --debug` shows what it renders to")
    };
    let (mut left, _repeated_key) =
        yaml::documents::<Json>(&separated(text)).map_err(unreadable)?;
    left.reverse();
    let mut documents = Vec::new();
    while let Some(mut object) = left.pop() {
        let is_list = object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match object.get_mut("items").filter(|_| is_list).map(Json::take) {
            Some(Json::Array(items)) => left.extend(items.into_iter().rev()),
            Some(_) => {}
            None if object.is_null() || object.as_object().is_some_and(|it| it.is_empty()) => {}
            None => documents.push(Document { source: source.into(), from_crds, object }),
        }
    }
    Ok(documents)
}

/// Charts rely on helm to split at any line that starts with `---`, and to trim each part's start.
fn separated(text: &str) -> String {
    let (mut result, mut at_start) = (String::new(), true);
    for mut line in text.trim_start_matches('\u{feff}').lines() {
        if let Some(rest) = line.strip_prefix("---") {
            (line, at_start) = (rest, true);
            result += if rest.trim().is_empty() { "---" } else { "---\n" };
        }
        result += if at_start { line.trim_start() } else { line };
        result.push('\n');
        at_start &= line.trim().is_empty();
    }
    result
}

/// A scalar in a render. In its path, an item of a list goes by its `name` if it has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) object: ObjectId,
    pub(crate) path: String,
}

impl Field {
    /// Whether it is among the data of a ConfigMap or a Secret.
    pub(crate) fn is_data(&self) -> bool {
        self.path.starts_with("data.") || self.path.starts_with("stringData.")
    }
}

/// Every scalar that templates have rendered.
pub(crate) fn fields<'a>(documents: &'a [Document], namespace: &str) -> BTreeMap<Field, &'a Json> {
    let mut fields = BTreeMap::new();
    for Document { object, .. } in documents.iter().filter(|it| !it.from_crds) {
        let id = ObjectId::of(object, namespace);
        let mut left = vec![(String::new(), object)];
        while let Some((path, value)) = left.pop() {
            match value {
                Json::Object(map) => {
                    left.extend(map.iter().map(|(key, it)| (below(&path, key), it)))
                }
                Json::Array(items) => left.extend(item_paths(&path, items).into_iter().zip(items)),
                scalar => drop(fields.insert(Field { object: id.clone(), path }, scalar)),
            }
        }
    }
    fields
}

/// Puts `value` in the place of the scalar at `wanted`. `object` is itself at `path`.
pub(crate) fn overwrite(object: &mut Json, path: &str, wanted: &str, value: &Json) {
    let parts: Vec<_> = match object {
        _ if !wanted.starts_with(path) => return,
        Json::Object(map) => map.iter_mut().map(|(key, it)| (below(path, key), it)).collect(),
        Json::Array(items) => item_paths(path, items).into_iter().zip(items).collect(),
        scalar if path == wanted => return scalar.clone_from(value),
        _ => return,
    };
    parts.into_iter().for_each(|(path, part)| overwrite(part, &path, wanted, value));
}

fn below(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

fn item_paths(path: &str, items: &[Json]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let path = |(index, item): (usize, &Json)| {
        let name = item["name"].as_str().filter(|name| seen.insert(name.to_string()));
        format!("{path}[{}]", name.map_or(index.to_string(), str::to_owned))
    };
    items.iter().enumerate().map(path).collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;

    pub(crate) fn documents(text: &str) -> Vec<Document> {
        parse("c/templates/a.yaml", false, text).unwrap()
    }

    #[test]
    fn documents_are_split_as_helm_splits_them() {
        let text = "\n  kind: A\nx: 1\n---kind: B\n--- # none\n---\nkind: List\nitems: [{kind: C}, {kind: D}]";
        let kinds: Vec<_> =
            documents(text).into_iter().map(|it| it.object["kind"].clone()).collect();
        assert_eq!(kinds, ["A", "B", "C", "D"]);
    }

    #[test]
    fn an_error_names_the_template() {
        let problem = parse("c/templates/a.yaml", false, "a: 1\nb: [\n").unwrap_err().to_string();
        assert!(problem.contains("c/templates/a.yaml") && problem.contains("line 2"), "{problem}");
    }

    #[test]
    fn a_field_is_found_again_by_its_path() {
        let mut all = documents("{kind: A, env: [{name: X, value: a}, {name: X, value: b}]}");
        let paths: Vec<_> = fields(&all, "n").into_keys().map(|field| field.path).collect();
        assert_eq!(paths, ["env[1].name", "env[1].value", "env[X].name", "env[X].value", "kind"]);
        overwrite(&mut all[0].object, "", "env[1].value", &json!("c"));
        assert_eq!(
            all[0].object["env"],
            json!([{"name": "X", "value": "a"}, {"name": "X", "value": "c"}])
        );
    }
}
