//! One resource of a deployment. The fields that plumb has no use for are left out.

use std::collections::BTreeMap;

use jiff::Timestamp;
use plumb_core::{Urn, hook::Bindings, provider::Identity};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

use super::value::{JsonMap, has_ciphertext};
use crate::{RecordId, record::is_default};

/// The `initErrors` that stand for conditions of plumb's.
pub(super) const UNREADY: &str = "it was not seen ready";
pub(super) const INTERRUPTED: &str = "its last write was cut short";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Resource {
    pub(super) urn: Urn,
    #[serde(default)]
    pub(super) custom: bool,
    /// It has been replaced, and awaits its deletion.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) delete: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) id: String,
    #[serde(default, rename = "type")]
    pub(super) token: String,
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) inputs: JsonMap,
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) outputs: JsonMap,
    #[serde(flatten)]
    pub(super) links: Links,
    #[serde(flatten)]
    pub(super) options: Options,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) plumb: Option<Annex>,
    #[serde(skip)]
    pub(super) origin: Origin,
}

/// How a resource refers to others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Links {
    #[serde(deserialize_with = "unless_empty", skip_serializing_if = "is_default")]
    pub(super) parent: Option<Urn>,
    /// `<urn>::<id>`.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) provider: String,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) dependencies: Vec<Urn>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) property_dependencies: BTreeMap<String, Option<Vec<Urn>>>,
    #[serde(deserialize_with = "unless_empty", skip_serializing_if = "is_default")]
    pub(super) deleted_with: Option<Urn>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) replace_with: Vec<Urn>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Options {
    #[serde(skip_serializing_if = "is_default")]
    pub(super) protect: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) external: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) retain_on_delete: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) pending_replacement: bool,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) init_errors: Vec<String>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) additional_secret_outputs: Vec<String>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) ignore_changes: Vec<String>,
    /// In seconds, by `create`, `update` and `delete`.
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) custom_timeouts: BTreeMap<String, f64>,
    #[serde(rename = "importID", skip_serializing_if = "is_default")]
    pub(super) import_id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) replacement_trigger: Json,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "is_default")]
    pub(super) resource_hooks: BTreeMap<String, Option<Vec<String>>>,
    #[serde(skip_serializing)]
    pub(super) modified: Option<Timestamp>,
    #[serde(skip_serializing)]
    pub(super) taint: bool,
    #[serde(skip_serializing)]
    pub(super) refresh_before_update: bool,
    #[serde(skip_serializing)]
    pub(super) view_of: String,
}

/// Which list of the deployment a resource is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Listed,
    /// plumb's own.
    Annexed,
    /// The pending operations.
    Creating,
}

/// A write that had not ended when the state was stored.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Operation {
    pub(super) resource: Resource,
    #[serde(rename = "type")]
    pub(super) kind: String,
}

/// What plumb keeps of one resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Annex {
    pub(super) record: RecordId,
    /// Its dependencies. A URN can't tell an old object from its successor.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) needs: Vec<RecordId>,
    /// The id of the object that the rest is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) identity: Option<Identity>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) private: JsonMap,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) guise: Guise,
}

/// How an object is shown to Pulumi, where its record alone would mislead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Guise {
    /// As it is.
    #[default]
    Plain,
    /// With `retainOnDelete`.
    Retained,
    /// As one that the program only reads.
    External,
    /// Not at all.
    Hidden,
}

impl Resource {
    /// One with nothing but its name.
    pub(super) fn new(urn: Urn) -> Self {
        let (custom, delete, id, inputs, outputs, links, options, plumb, origin) =
            Default::default();
        let token = urn.type_token().to_string();
        Self { urn, custom, delete, id, token, inputs, outputs, links, options, plumb, origin }
    }

    pub(super) fn is_provider(&self) -> bool {
        self.urn.type_token().provided_package().is_some()
    }

    pub(super) fn is_default_provider(&self) -> bool {
        let name = self.urn.name();
        self.is_provider() && (name == "default" || name.starts_with("default_"))
    }

    /// Whether it needs a provider.
    pub(super) fn is_object(&self) -> bool {
        self.custom && !self.is_provider()
    }

    /// Whether it is what its URN stands for.
    pub(super) fn is_current(&self) -> bool {
        !self.delete && self.origin != Origin::Creating
    }

    /// What others call it in their `provider`.
    pub(super) fn reference(&self) -> String {
        format!("{}::{}", self.urn, self.id)
    }

    pub(super) fn has_ciphertext(&self) -> bool {
        let private = self.plumb.iter().map(|it| &it.private);
        let values =
            [&self.inputs, &self.outputs].into_iter().chain(private).flat_map(|it| it.values());
        values.chain([&self.options.replacement_trigger]).any(has_ciphertext)
    }
}

impl Links {
    /// All but the provider.
    pub(super) fn urns(&self) -> impl Iterator<Item = &Urn> {
        let by_property = self.property_dependencies.values().flatten().flatten();
        let single = self.parent.iter().chain(&self.deleted_with);
        single.chain(&self.dependencies).chain(by_property).chain(&self.replace_with)
    }

    pub(super) fn cut(&mut self, urn: &Urn) {
        for single in [&mut self.parent, &mut self.deleted_with] {
            single.take_if(|it| it == urn);
        }
        let lists = self.property_dependencies.values_mut().flatten();
        for list in lists.chain([&mut self.dependencies, &mut self.replace_with]) {
            list.retain(|it| it != urn);
        }
    }
}

/// The lists of `hooks`, by Pulumi's names for their moments.
pub(super) fn moments(hooks: &mut Bindings) -> [(&'static str, &mut Vec<String>); 7] {
    [
        ("BeforeCreate", &mut hooks.before_create),
        ("AfterCreate", &mut hooks.after_create),
        ("BeforeUpdate", &mut hooks.before_update),
        ("AfterUpdate", &mut hooks.after_update),
        ("BeforeDelete", &mut hooks.before_delete),
        ("AfterDelete", &mut hooks.after_delete),
        ("OnError", &mut hooks.on_error),
    ]
}

/// Go writes an empty list or map as null.
pub(super) fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    reader: D,
) -> Result<T, D::Error> {
    Option::deserialize(reader).map(Option::unwrap_or_default)
}

fn unless_empty<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Urn>, D::Error> {
    let text: String = nullable(reader)?;
    (!text.is_empty()).then(|| text.parse()).transpose().map_err(serde::de::Error::custom)
}
