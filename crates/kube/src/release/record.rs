//! What the stack records of a release, and what programs see of it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use plumb_core::{Map, Problem, Value, provider::Object};
use plumb_helm::Revision;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Name,
    footprint::Footprint,
    manifest::{Manifest, kind_of},
};
use crate::object::{notes, properties};

/// The key of the [`Note`] in a record's private part.
const NOTE: &str = "release";

/// The inputs that programs read back as false, where they gave none.
const FLAGS: [&str; 19] = [
    "allowNullValues",
    "atomic",
    "cleanupOnFail",
    "createNamespace",
    "dependencyUpdate",
    "devel",
    "disableCRDHooks",
    "disableOpenapiValidation",
    "disableWebhooks",
    "forceUpdate",
    "lint",
    "recreatePods",
    "renderSubchartNotes",
    "replace",
    "resetValues",
    "reuseValues",
    "skipAwait",
    "skipCrds",
    "verify",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Note {
    /// When it was installed, which is to a release what a UID is to an object. `None` until
    /// plumb has seen its installation end.
    pub(crate) since: Option<Timestamp>,
    /// The last revision that was as the program declared it.
    pub(crate) revision: u32,
    pub(crate) standing: Standing,
    pub(crate) footprint: Footprint,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Standing {
    /// plumb has set out to make a revision, and has not seen it deployed.
    #[default]
    Unfinished,
    /// An import or a refresh has found a revision that somebody else made.
    Found,
    /// Pulumi has made it, and had installed it by this time.
    Inherited(Timestamp),
    /// The digest of what the revision was made of.
    Made(String),
}

/// What a plan knows of a release that is still the recorded one.
pub(crate) struct Facts<'a> {
    /// That of its last revision.
    pub(crate) status: &'a str,
    /// Whether a step's intent is still open.
    pub(crate) interrupted: bool,
    /// Of what the program now declares.
    pub(crate) digest: &'a str,
    /// Whether that differs from the last revision.
    pub(crate) differs: bool,
}

impl Note {
    pub(crate) fn of(object: &Object) -> Result<Self, Problem> {
        notes::read(object, NOTE)
    }

    /// It is secret, since a digest of weak passwords can be reversed by guessing.
    pub(crate) fn write(&self, private: &mut Map) {
        notes::write(private, NOTE, self, true);
    }

    /// Whether `last` is of the recorded release. A label counts only during an installation.
    pub(crate) fn owns(&self, last: &Revision, is_labelled: bool) -> bool {
        match (self.since, &self.standing) {
            (Some(since), _) => last.first_deployed() == Some(since),
            (None, Standing::Inherited(by)) => last.first_deployed().is_some_and(|it| it <= *by),
            (None, _) => is_labelled,
        }
    }

    /// Whether it takes another revision. What was changed by hand alone is drift, and does not.
    pub(crate) fn calls_for_upgrade(&self, facts: &Facts<'_>) -> bool {
        facts.status != "deployed"
            || facts.interrupted
            || match &self.standing {
                Standing::Made(digest) => digest != facts.digest,
                Standing::Unfinished | Standing::Found | Standing::Inherited(_) => facts.differs,
            }
    }
}

/// The inputs, with zeros for those that are missing, and then what has been `found` out.
pub(crate) fn outputs(inputs: &Map, found: Map) -> Map {
    let zeros = json!({"description": "", "keyring": "", "postrender": "", "maxHistory": 0, "timeout": 0, "waitForJobs": false});
    let mut outputs = properties(zeros);
    outputs.extend(FLAGS.map(|key| (key.into(), Value::Bool(false))));
    outputs.extend(inputs.clone().into_iter().chain(found));
    outputs
}

/// The outputs that are not simply inputs. Each is unknown unless it is given.
pub(crate) fn findings(known: impl IntoIterator<Item = (&'static str, Value)>) -> Map {
    let unknown = ["resourceNames", "status", "values", "version"].map(|key| (key, Value::Unknown));
    unknown.into_iter().chain(known).map(|(key, value)| (key.into(), value)).collect()
}

/// The [`findings`] among recorded `outputs`.
pub(crate) fn findings_in(outputs: &Map) -> Map {
    findings([])
        .into_keys()
        .filter_map(|key| Some((key.clone(), outputs.get(&key)?.clone())))
        .collect()
}

pub(crate) fn status(Name { namespace, name }: &Name, revision: &Revision) -> Value {
    Value::from(json!({
        "name": name,
        "namespace": namespace,
        "revision": revision.number(),
        "status": revision.status(),
        "chart": revision.chart("name"),
        "version": revision.chart("version"),
        "appVersion": revision.chart("appVersion"),
    }))
}

/// From `Deployment.apps/apps/v1` to names, each with the namespace that the chart has given it.
pub(crate) fn resource_names(manifest: &Manifest) -> Value {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for (key, object) in manifest {
        let namespace = object["metadata"]["namespace"].as_str().filter(|it| !it.is_empty());
        let name = namespace.map_or(key.name.clone(), |it| format!("{it}/{}", key.name));
        names
            .entry(format!("{}/{}", key.kind, kind_of(object).api_version()))
            .or_default()
            .insert(name);
    }
    json!(names).into()
}

#[cfg(test)]
mod tests {
    use super::{Standing::*, *};

    #[test]
    fn only_a_change_of_the_program_or_a_broken_release_takes_a_revision() {
        for (standing, status, interrupted, differs, expected) in [
            (Made("same".into()), "deployed", false, false, false),
            (Made("same".into()), "deployed", false, true, false),
            (Made("other".into()), "deployed", false, false, true),
            (Made("same".into()), "deployed", true, false, true),
            (Made("same".into()), "uninstalling", false, false, true),
            (Unfinished, "failed", false, false, true),
            (Unfinished, "pending-upgrade", false, false, true),
            // It was rolled back, or it ended just before plumb did.
            (Unfinished, "deployed", false, true, true),
            (Unfinished, "deployed", false, false, false),
            (Found, "deployed", false, true, true),
            (Found, "deployed", false, false, false),
        ] {
            let (note, facts) = (
                Note { standing, ..Note::default() },
                Facts { status, interrupted, digest: "same", differs },
            );
            assert_eq!(note.calls_for_upgrade(&facts), expected, "{note:?} {status} {differs}");
        }
    }
}
