//! Reads and mends the revisions that helm keeps in a release's namespace.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::{
    Problem, digest,
    provider::{Failure, Object},
};
use plumb_helm::Revision;
use serde_json::{Value as Json, json};

use crate::{
    cluster::patience,
    cluster::{Class, Collection},
    object::{address::Address, annotations::OWNER},
    provider::{Session, failure},
    release::{Name, record::Note},
};

/// A release's revisions, of which there is at least one.
pub(super) struct History {
    /// The metadata of the objects that hold them, oldest first.
    pub(super) entries: Vec<Json>,
    pub(super) last: Stored,
    /// Whether the last one has this stack's label.
    pub(super) is_labelled: bool,
}

/// A revision, and where it was read.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) revision: Revision,
    address: Address,
    resource_version: Json,
}

impl History {
    /// The newest revision that was deployed, by its position.
    pub(super) fn last_good(&self) -> Option<usize> {
        let is_good =
            |it: &Json| matches!(it["labels"]["status"].as_str(), Some("deployed" | "superseded"));
        self.entries.iter().rposition(is_good)
    }

    /// Whether it was uninstalled, and only its history kept.
    pub(super) fn is_over(&self) -> bool {
        self.last.revision.status() == "uninstalled"
    }
}

impl Session<'_> {
    /// helm's name for the kind that holds revisions.
    pub(super) fn driver(&self) -> Result<&'static str, Problem> {
        match self.settings.helm.driver.as_deref() {
            None | Some("secret" | "secrets") => Ok("secret"),
            Some("configmap" | "configmaps") => Ok("configmap"),
            Some(other) => {
                Err(Problem::unsupported(format!("a Release with the Helm driver `{other}`")))
            }
        }
    }

    /// The value of the label [`OWNER`] on this stack's revisions. Its name may be too long for one.
    pub(super) fn release_mark(&self) -> String {
        format!("{:.32}", digest(self.owner))
    }

    fn storage(&self, namespace: &str) -> Result<Collection, Problem> {
        let plural = format!("{}s", self.driver()?);
        Ok(Collection::new(self.settings.helm.storage(), &plural, Some(namespace.into())))
    }

    pub(super) async fn history(&self, name: &Name) -> Result<Option<History>, Failure> {
        let (storage, selector) =
            (self.storage(&name.namespace)?, format!("owner=helm,name={}", name.name));
        let listed =
            self.cluster.api.list_metadata(&storage, &selector).await.map_err(|error| {
                patience::of_read(
                    Problem::new(format!("cannot read the {name}")),
                    "the API server is busy",
                    &error,
                )
            })?;
        let mut entries: Vec<_> = listed.into_iter().map(|mut it| it["metadata"].take()).collect();
        entries.sort_by_key(|it| {
            it["labels"]["version"].as_str().and_then(|it| it.parse::<u32>().ok())
        });
        let Some(entry) = entries.last() else { return Ok(None) };
        let (last, is_labelled) =
            (self.revision(entry).await?, entry["labels"][OWNER] == self.release_mark());
        Ok(Some(History { entries, last, is_labelled }))
    }

    /// `None` if the recorded release is gone, or another has taken its name.
    pub(super) async fn own_history(&self, object: &Object) -> Result<Option<History>, Failure> {
        let (note, history) =
            (Note::of(object)?, self.history(&Name::known(&object.inputs)?).await?);
        Ok(history.filter(|it| note.owns(&it.last.revision, it.is_labelled)))
    }

    /// The revision behind one of a history's entries.
    pub(super) async fn revision(&self, entry: &Json) -> Result<Stored, Failure> {
        let text = |key: &str| entry[key].as_str().unwrap_or_default();
        let storage = self.storage(text("namespace"))?;
        let address = Address {
            kind: storage.kind.clone(),
            namespace: storage.namespace.clone(),
            name: text("name").into(),
        };
        let live = self.cluster.api.get(&storage, &address.name).await;
        let Some(live) = live.map_err(|error| self.read_failure(&address, &error))? else {
            return Err(failure::keeps_changing(Problem::new(format!(
                "{address} has just been deleted"
            ))));
        };
        let data = live["data"]["release"].as_str().unwrap_or_default();
        let bytes = if address.kind.is("", "Secret") {
            STANDARD.decode(data).ok()
        } else {
            Some(data.into())
        };
        let revision = bytes.and_then(|it| Revision::decode(&it)).ok_or_else(|| {
            Problem::new(format!("{address} holds no revision that can be read")).hint(format!(
                "if helm can't read it either, run `kubectl delete {}`",
                address.for_kubectl()
            ))
        })?;
        Ok(Stored {
            revision,
            address,
            resource_version: live["metadata"]["resourceVersion"].clone(),
        })
    }

    /// Writes an edited revision back, unless it has changed since it was read.
    pub(super) async fn store(&self, stored: &Stored) -> Result<(), Failure> {
        let Stored { revision, address, resource_version } = stored;
        let storage = self.storage(address.namespace.as_deref().unwrap_or_default())?;
        let text = revision
            .encode()
            .map_err(|error| Problem::caused("cannot store a revision", &error))?;
        let patch = json!({
            "metadata": {"resourceVersion": resource_version, "labels": {"status": revision.status()}},
            "data": {"release": if address.kind.is("", "Secret") { STANDARD.encode(text) } else { text }},
        });
        self.cluster.api.merge(&storage, &address.name, &patch).await.map(drop).map_err(|error| {
            match (error.class(), self.failure("update", address, &error)) {
                (Class::Stale, failure) => failure::keeps_changing(failure.into_problem()),
                (_, failure) => failure,
            }
        })
    }
}
