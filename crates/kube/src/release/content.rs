//! What a revision holds, in the form in which two are compared and their difference is shown.

use plumb_core::{
    Map, Problem, Segment, Value,
    diff::{self, Change},
    digest,
};
use plumb_helm::{Document, Revision, Secrets};
use serde_json::{Value as Json, json};

use super::manifest::{Key, kind_of};
use crate::object::properties;

const SECTIONS: [&str; 2] = ["objects", "hooks"];

pub(crate) struct Content {
    /// The chart's.
    pub(crate) version: String,
    pub(crate) values: Json,
    pub(crate) documents: Vec<Document>,
}

impl Content {
    pub(crate) fn of(revision: &Revision) -> Result<Self, Problem> {
        let (version, values) = (revision.chart("version").into(), revision.values());
        Ok(Self { version, values, documents: revision.documents()? })
    }

    /// helm installs `crds/` folders once, and they are no part of a revision.
    fn templated(&self) -> impl Iterator<Item = &Document> {
        self.documents.iter().filter(|it| !it.from_crds)
    }

    /// It changes whenever this does, or `more`.
    pub(crate) fn digest(&self, more: Json) -> String {
        let objects: Vec<_> = self.templated().map(|it| &it.object).collect();
        let mut all = json!([self.version, self.values, objects, more]);
        all.sort_all_objects();
        digest(all.to_string())
    }

    /// What makes `new` of this: object by object, and then in the version and the values.
    pub(crate) fn changes(&self, new: &Self, home: &str, secrets: &Secrets) -> Vec<Change> {
        let mut changes = diff::between(&self.marked(home, secrets), &new.marked(home, secrets));
        changes.sort_by_key(|it| it.path.0.first() != Some(&Segment::Key(SECTIONS[0].into())));
        changes
    }

    fn marked(&self, home: &str, secrets: &Secrets) -> Map {
        let mut sections = [Map::new(), Map::new()];
        for document in self.templated() {
            let mut object = properties(document.object.clone());
            secrets.mark(&mut object);
            if kind_of(&document.object).is("", "Secret") {
                let data = object
                    .iter_mut()
                    .filter(|(key, _)| matches!(key.as_str(), "data" | "stringData"));
                data.for_each(|(_, value)| *value = std::mem::take(value).into_secret());
            }
            let section = &mut sections[usize::from(!document.hooks().is_empty())];
            // Hooks of different events may share a name.
            let mut key = Key::of(&document.object, home).to_string();
            while section.contains_key(&key) {
                key.push('+');
            }
            section.insert(key, Value::Object(object));
        }
        let rest = [
            ("version", self.version.as_str().into()),
            ("values", marked(self.values.clone(), secrets)),
        ];
        let sections = SECTIONS.into_iter().zip(sections.map(Value::Object));
        sections.chain(rest).map(|(key, value)| (key.into(), value)).collect()
    }
}

/// `values`, secret wherever they hold one of `secrets`.
pub(crate) fn marked(values: Json, secrets: &Secrets) -> Value {
    let mut holder = Map::from([(String::new(), values.into())]);
    secrets.mark(&mut holder);
    holder.into_values().next().unwrap_or_default()
}

/// The secrets that a stored revision's `values` may hold: those among the `recorded` inputs, and
/// whatever those don't have, since nobody has said that it is none.
pub(crate) fn secrets_in(values: &Json, recorded: &Map) -> Secrets {
    let (mut secrets, own) = (Secrets::default(), recorded.get("values"));
    own.iter().for_each(|values| secrets.learn_marked(values));
    let own = own.and_then(Value::as_object).cloned().unwrap_or_default();
    for value in
        diff::between(&own, &properties(values.clone())).into_iter().filter_map(|it| it.new)
    {
        secrets.learn_marked(&value.into_secret());
    }
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::tests::map;

    fn content(values: Json, objects: &[Json]) -> Content {
        let document =
            |it: &Json| Document { source: String::new(), from_crds: false, object: it.clone() };
        Content { version: "1".into(), values, documents: objects.iter().map(document).collect() }
    }

    #[test]
    fn changes_go_by_object_and_show_no_secret_old_or_new() {
        let object = |kind, data| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}, "data": data});
        let old = content(
            json!({"byHand": "sesame", "given": "hunter2", "size": "small"}),
            &[
                object("Secret", json!({"k": "x"})),
                object("ConfigMap", json!({"a": "u:sesame", "b": "u:hunter2", "c": "small"})),
            ],
        );
        let new = content(json!({"size": "large"}), &[object("ConfigMap", json!({"c": "large"}))]);
        let recorded = map(json!({"values": {"given": {"secret": "hunter2"}, "size": "small"}}));
        let changes = old.changes(&new, "home", &secrets_in(&old.values, &recorded));
        let line = |it: Change| format!("{} {}", it.path, it.old.unwrap().to_masked_json());
        assert_eq!(
            Vec::from_iter(changes.into_iter().map(line)),
            [
                r#"objects["ConfigMap a"].data.a "[secret]""#,
                r#"objects["ConfigMap a"].data.b "[secret]""#,
                r#"objects["ConfigMap a"].data.c "small""#,
                r#"objects["Secret a"] {"apiVersion":"v1","data":"[secret]","kind":"Secret","metadata":{"name":"a"}}"#,
                r#"values.byHand "[secret]""#,
                r#"values.given "[secret]""#,
                r#"values.size "small""#,
            ]
        );
    }
}
