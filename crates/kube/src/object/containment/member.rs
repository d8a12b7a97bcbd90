//! A live object, as far as it tells who made it.

use serde_json::Value as Json;

use crate::object::{
    address::{Address, Kind},
    live::{is_terminating, items, text},
};

/// An object that goes with another, or that owns one which does.
#[derive(Debug)]
pub(crate) struct Member {
    pub(crate) address: Address,
    pub(crate) uid: String,
    /// Its metadata, and the rest if [`Self::needs_spec`].
    pub(crate) object: Json,
}

/// One of an object's `ownerReferences`.
#[derive(Debug)]
pub(crate) struct Owner<'a> {
    pub(crate) kind: Kind,
    pub(crate) name: &'a str,
    pub(crate) uid: &'a str,
}

impl Member {
    pub(crate) fn new(kind: &Kind, object: Json) -> Self {
        let field = |key: &str| object["metadata"][key].as_str().map(str::to_owned);
        let (namespace, name) = (field("namespace"), field("name").unwrap_or_default());
        let uid = field("uid").unwrap_or_default();
        Self { address: Address { kind: kind.clone(), namespace, name }, uid, object }
    }

    /// Whether metadata alone says too little of this kind.
    pub(crate) fn needs_spec(kind: &Kind) -> bool {
        kind.is("apps", "StatefulSet") || kind.is("", "PersistentVolumeClaim")
    }

    pub(crate) fn owners(&self) -> impl Iterator<Item = Owner<'_>> {
        items(&self.object["metadata"]["ownerReferences"]).map(|owner| Owner {
            kind: Kind::new(text(&owner["apiVersion"]), text(&owner["kind"])),
            name: text(&owner["name"]),
            uid: text(&owner["uid"]),
        })
    }

    /// The name of the volume that this claim is bound to.
    pub(crate) fn volume(&self) -> Option<&str> {
        let name = self.object["spec"]["volumeName"].as_str();
        name.filter(|name| self.is("", "PersistentVolumeClaim") && !name.is_empty())
    }

    /// Whether this volume is deleted once `claim` is.
    pub(crate) fn is_reclaimed_with(&self, claim: &Self) -> bool {
        self.object["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            && self.object["spec"]["claimRef"]["uid"] == claim.uid
    }

    pub(super) fn is(&self, group: &str, kind: &str) -> bool {
        self.address.kind.is(group, kind)
    }

    pub(super) fn holds_data(&self) -> bool {
        self.address.kind.is_storage()
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.object["metadata"]["annotations"][key].as_str()
    }

    pub(super) fn is_terminating(&self) -> bool {
        is_terminating(&self.object)
    }

    /// Whether it is being deleted so that what it owns stays.
    pub(super) fn orphans(&self) -> bool {
        items(&self.object["metadata"]["finalizers"]).any(|finalizer| finalizer == "orphan")
    }

    /// The managers of its fields, other than those of its status.
    pub(super) fn writers(&self) -> impl Iterator<Item = &str> {
        self.entries().filter(|it| it["subresource"] != "status").map(|it| text(&it["manager"]))
    }

    /// Who made this claim or volume: every one has access modes from the start.
    pub(super) fn provisioners(&self) -> impl Iterator<Item = &str> {
        let made = |entry: &&Json| entry["fieldsV1"]["f:spec"]["f:accessModes"].is_object();
        self.entries().filter(made).map(|entry| text(&entry["manager"]))
    }

    /// What this StatefulSet's claims are called, up to their ordinals.
    pub(super) fn claim_stems(&self) -> impl Iterator<Item = String> {
        let templates = items(&self.object["spec"]["volumeClaimTemplates"]);
        templates.map(|it| format!("{}-{}", text(&it["metadata"]["name"]), self.address.name))
    }

    fn entries(&self) -> impl Iterator<Item = &Json> {
        items(&self.object["metadata"]["managedFields"])
    }
}
