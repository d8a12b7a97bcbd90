//! `ConfigFile` and `ConfigGroup`: the function behind those of `yaml`, and those of `yaml.v2`.

use plumb_core::{
    Events, Map, Problem, Value,
    event::Severity,
    monitor::Goal,
    provider::{Child, Context, Failure},
    yaml,
};

use super::{
    Destination, Sources, Venue,
    group::Group,
    inputs::Inputs,
    manifest::{self, Manifest},
    read,
};
use crate::object::{naming, text_at};

/// The function that SDKs call for each file.
pub(super) const DECODE: &str = "kubernetes:yaml:decode";
pub(super) const FILE: &str = "kubernetes:yaml/v2:ConfigFile";
pub(super) const GROUP: &str = "kubernetes:yaml/v2:ConfigGroup";

/// How far into a text its first object's name is looked for.
const HEAD_BYTES: usize = 8192;

pub(super) async fn children(venue: &Venue<'_>, goal: &Goal) -> Result<Vec<Child>, Failure> {
    let (mut inputs, sources) = (Inputs::new(&goal.inputs), venue.sources);
    let group = Group::take(&mut inputs, goal)?;
    let manifests = match goal.token.as_str() {
        FILE => sources.manifests_at(&inputs.required("file")?).await?,
        _ => sources.take_manifests(&mut inputs).await?,
    };
    inputs.finish()?;
    group.children(venue, manifests, &venue.namespace).await
}

impl Sources {
    async fn take_manifests(&self, inputs: &mut Inputs) -> Result<Vec<Manifest>, Problem> {
        let mut manifests = Vec::new();
        for pattern in inputs.texts("files")? {
            for location in self.matches(&pattern)? {
                manifests.extend(self.manifests_at(&location).await?);
            }
        }
        if let Some(input) = inputs.value("yaml") {
            let text = input.as_str().ok_or_else(|| inputs.must_be("yaml", "a text"))?;
            for Manifest { value, origin } in manifest::parse("`yaml`", text, &self.events)? {
                let value = if input.contains_secret() { value.into_secret() } else { value };
                manifests.push(Manifest { value, origin });
            }
        }
        let objects = inputs.list("objs")?.into_iter().enumerate();
        manifests
            .extend(objects.map(|(at, value)| Manifest { value, origin: format!("`objs[{at}]`") }));
        Ok(manifests)
    }

    async fn manifests_at(&self, location: &str) -> Result<Vec<Manifest>, Problem> {
        let (name, bytes) = (format!("`{}`", read::shown(location)), self.read(location).await?);
        let text = yaml::text(&bytes).map_err(|error| manifest::unreadable(&name, &error))?;
        manifest::parse(&name, &text, &self.events)
    }
}

pub(super) async fn invoke(
    to: &dyn Destination,
    cx: &Context,
    args: &Map,
) -> Result<Vec<Value>, Failure> {
    let text = text_at(args, &["text"]).unwrap_or_default();
    if text.contains('\0') {
        return Err(Problem::new("a file of a ConfigFile or ConfigGroup is not in UTF-8")
            .hint("convert it, or use the classes of `yaml.v2`, which read UTF-16 too")
            .into());
    }
    let mut objects = decode(&name_of(text), text, &to.sources().events)?;
    if let Some(namespace) = text_at(args, &["defaultNamespace"]) {
        place(to.venue(cx).await?.as_ref(), &mut objects, namespace).await?;
    }
    Ok(objects)
}

/// The SDKs don't say which file a text is from, so it goes by its first object.
fn name_of(text: &str) -> String {
    let mut head = &text[..text.floor_char_boundary(HEAD_BYTES)];
    loop {
        // The lines before a fault may be enough.
        let line = match yaml::stream(head).next() {
            Some(Ok(yaml::Document { value, .. })) => {
                match (value["kind"].as_str(), value["metadata"]["name"].as_str()) {
                    (Some(kind), Some(name)) => {
                        return format!("the manifest that starts with {kind} `{name}`");
                    }
                    _ => break,
                }
            }
            Some(Err(yaml::Error::Malformed { line, .. })) => line.min(head.lines().count()),
            _ => break,
        };
        let before = head.split_inclusive('\n').take(line.saturating_sub(1));
        head = &head[..before.map(str::len).sum()];
    }
    format!("a manifest of {} lines", text.lines().count())
}

/// Gives a namespace to the objects that lack one. With no cluster to ask, each needs one.
pub(super) async fn place(
    venue: Option<&Venue<'_>>,
    objects: &mut [Value],
    namespace: &str,
) -> Result<(), Failure> {
    let objects = objects.iter_mut().filter_map(Value::as_object_mut);
    let objects = objects.filter(|it| !matches!(it.get("items"), Some(Value::Array(_))));
    match venue {
        Some(venue) => venue.place(objects.collect(), namespace).await?,
        None => objects.for_each(|object| naming::place(object, true, namespace.into())),
    }
    Ok(())
}

/// The objects of a text, for an SDK to register. Other documents are left out, with a warning.
pub(super) fn decode(name: &str, text: &str, events: &Events) -> Result<Vec<Value>, Problem> {
    let mut objects = Vec::new();
    for Manifest { value, origin } in manifest::parse(name, text, events)? {
        let object = value.to_masked_json();
        let has = |key: &str| object[key].as_str().is_some_and(|text| !text.is_empty());
        if has("apiVersion") && has("kind") {
            objects.push(object.into());
        } else {
            let text = format!("{origin} has no `apiVersion` or no `kind`, and is left out");
            events.say(Severity::Warning, text);
        }
    }
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use plumb_core::Event;
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_lost_of_a_text_is_reported() {
        let text = "# empty\n---\n{apiVersion: v1, kind: Pod, status: {}}\n---\nkind: Stray\n---\n{}\n---\n\
                    {apiVersion: v1, kind: List, items: [{kind: Pod, status: 9007199254740993, status: {}}]}\n\
                    ---\nsize: 9007199254740993";
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let sink = warnings.clone();
        let events = Events::new(move |event| {
            if let Event::Diagnostic(it) = event {
                sink.lock().unwrap().push(it.message);
            }
        });
        assert_eq!(
            Value::Array(decode("it", text, &events).unwrap()).to_masked_json(),
            json!([
                {"apiVersion": "v1", "kind": "Pod", "status": {}},
                {"apiVersion": "v1", "kind": "List", "items": [{"kind": "Pod", "status": {}}]},
            ])
        );
        assert_eq!(
            warnings.lock().unwrap()[..3],
            [
                "it, document 4, line 9: a key stands twice, and its last value counts",
                "document 5 of it (line 11) has a whole number beyond 2^53, which is rounded",
                "document 2 of it (line 5) has no `apiVersion` or no `kind`, and is left out",
            ]
        );
    }

    #[test]
    fn a_text_goes_by_its_first_object_even_if_that_is_broken() {
        for (text, expected) in [
            (
                "# a name\n---\nkind: Pod\nmetadata:\n  name: web\nspec: [\n",
                "the manifest that starts with Pod `web`",
            ),
            (
                "{\n\"kind\": \"Pod\",\n\"metadata\": {\"name\": \"web\"}\n}",
                "the manifest that starts with Pod `web`",
            ),
            ("kind: Pod\nmetadata: [\n", "a manifest of 2 lines"),
        ] {
            assert_eq!(name_of(text), expected);
        }
    }
}
