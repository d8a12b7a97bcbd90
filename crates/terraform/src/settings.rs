//! What a provider resource's settings mean. Nothing here does I/O.

use aws_lc_rs::digest;
use plumb_core::{Map, Problem, Value, package::INTERNAL};
use serde_json::json;

use crate::{convert, datum::Datum, schema::Schema};

/// The settings that choose a plugin, and mean nothing to a provider.
const FOR_THE_ENGINE: [&str; 3] = ["version", "pluginDownloadURL", INTERNAL];

/// The provider's configuration. Settings that mean the same make the same one.
pub(crate) fn config(schema: &Schema, settings: &Map) -> Result<Datum, Problem> {
    let mut settings = settings.clone();
    settings.retain(|key, _| !FOR_THE_ENGINE.contains(&key.as_str()));
    let mut config = convert::settings(schema, &settings)?;
    // The SDKs fill these in for an explicit provider, and Pulumi's plugin for a default one.
    for (name, default) in
        [("skip_region_validation", true), ("skip_credentials_validation", false)]
    {
        if config.get(name).is_null() {
            config.set(name, Datum::Bool(default));
        }
    }
    Ok(config)
}

/// The major version of the program's SDK, if it has said.
pub(crate) fn sdk(settings: &Map) -> Option<u32> {
    settings.get("version")?.as_str()?.trim_start_matches('v').split('.').next()?.parse().ok()
}

/// Whether what was made under `old` must be made again under `new`: if they name two regions.
pub(crate) fn supersedes(old: &Map, new: &Map) -> bool {
    region(old).zip(region(new)).is_some_and(|(old, new)| old != new)
}

pub(crate) fn region(settings: &Map) -> Option<&str> {
    settings.get("region").and_then(Value::as_str).filter(|it| !it.is_empty())
}

/// Stands for all besides a resource's inputs and state that its plan and its outputs depend on.
pub(crate) fn fingerprint(
    schema: &Schema,
    settings: &Map,
    config: &Datum,
    environment: impl Iterator<Item = (String, String)>,
) -> String {
    let matters = |name: &str| {
        name.starts_with("TF_AWS_")
            || (region(settings).is_none() && matches!(name, "AWS_REGION" | "AWS_DEFAULT_REGION"))
    };
    let mut environment: Vec<_> = environment.filter(|(name, _)| matters(name)).collect();
    environment.sort();
    let chosen = ["region", "default_tags", "ignore_tags", "tag_policy_compliance"];
    let all = json!([
        schema.package.tool().pinned_version(),
        sdk(settings),
        chosen.map(|it| config.get(it).to_json()),
        has_secret_tags(settings),
        environment,
    ]);
    hex::encode(&digest::digest(&digest::SHA256, all.to_string().as_bytes()).as_ref()[..16])
}

/// Whether the tags that every resource gets are secret.
pub(crate) fn has_secret_tags(settings: &Map) -> bool {
    settings.get("defaultTags").is_some_and(Value::contains_secret)
}
