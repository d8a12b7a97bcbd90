//! What a provider resource's settings mean. Nothing here does I/O.

use plumb_core::{Map, Problem, Value, package::INTERNAL};
use serde_json::json;

use crate::{Package, convert, datum::Datum, schema::Schema};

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

/// Adds the way out to the `problem` that a provider has with its configuration.
pub(crate) fn advise(problem: Problem, package: Package, config: &Datum) -> Problem {
    let is_about = |word| problem.details.iter().any(|it| it.to_lowercase().contains(word));
    if package != Package::Aws {
        problem
    } else if is_about("region") && config.get("region").is_null() {
        problem.hint("name a region with `plumb config set aws:region <region>`, or AWS_REGION")
    } else if is_about("credential") {
        problem
            .hint("log in to AWS, or choose a profile with `plumb config set aws:profile <name>`")
    } else {
        problem
    }
}

/// The major version of the program's SDK, if it has said.
pub(crate) fn sdk(settings: &Map) -> Option<u32> {
    settings.get("version")?.as_str()?.trim_start_matches('v').split('.').next()?.parse().ok()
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
    format!("{:.32}", plumb_core::digest(all.to_string()))
}

/// Whether the provider is told not to ask whose its credentials are.
pub(crate) fn hides_account(settings: &Map) -> bool {
    let is_on = |it: &Value| *it.exposed() == Value::Bool(true) || it.as_str() == Some("true");
    settings.get("skipRequestingAccountId").is_some_and(is_on)
}

/// Whether the tags that every resource gets are secret.
pub(crate) fn has_secret_tags(settings: &Map) -> bool {
    settings.get("defaultTags").is_some_and(Value::contains_secret)
}

#[cfg(test)]
mod tests {
    use serde_json::Value as Json;

    use super::*;
    use crate::testing::{aws, brief, map};

    fn configured(settings: Json) -> Result<Datum, Problem> {
        config(&aws().settings().unwrap(), &map(settings))
    }

    #[test]
    fn every_sdk_s_form_of_the_same_settings_makes_one_configuration() {
        let expected = json!({
            "assume_role": [{"role_arn": "r", "duration": "900s"}], "max_retries": 3,
            "default_tags": [{"tags": {"a": "b"}}], "s3_use_path_style": true,
            "shared_credentials_files": ["f"], "skip_metadata_api_check": "true",
            "skip_region_validation": true, "skip_credentials_validation": false,
        });
        for settings in [
            json!({
                "version": "5.43.0", "assumeRole": r#"{"roleArn": "r", "durationSeconds": 900}"#,
                "maxRetries": "3", "defaultTags": r#"{"tags": {"a": "b"}}"#,
                "s3ForcePathStyle": "true", "sharedCredentialsFile": "f",
                "skipMetadataApiCheck": "true", "skipGetEc2Platforms": "true",
            }),
            json!({
                "version": "6.83.4", "assumeRole": r#"!{"role_arn": "r", "duration": "900s"}"#,
                "maxRetries": "3", "defaultTags": r#"{"tags": {"a": "b"}}"#,
                "s3UsePathStyle": "true", "sharedCredentialsFiles": r#"["f"]"#,
                "skipMetadataApiCheck": "true", "skipRegionValidation": "true",
            }),
            json!({
                "__internal": {}, "assumeRoles": [{"roleArn": "r", "duration": "900s"}],
                "maxRetries": 3, "defaultTags": {"tags": {"a": "b"}}, "s3UsePathStyle": true,
                "sharedCredentialsFiles": ["f"], "skipMetadataApiCheck": true,
            }),
        ] {
            assert_eq!(brief(&configured(settings).unwrap()), expected);
        }
    }

    #[test]
    fn a_setting_that_makes_no_sense_is_refused_by_name() {
        for (settings, message) in [
            (
                json!({"regoin": "a"}),
                "the setting `regoin` is not in Terraform's aws provider 6.46.0",
            ),
            (
                json!({"no_proxy": "*"}),
                "the setting `no_proxy` is not in Terraform's aws provider 6.46.0",
            ),
            (json!({"maxRetries": "many"}), "the aws setting `maxRetries` must be a number"),
            (json!({"assumeRoles": "[{"}), "the aws setting `assumeRoles` must be a list"),
        ] {
            assert_eq!(configured(settings).unwrap_err().message, message);
        }
    }

    #[test]
    fn new_keys_keep_the_fingerprint_and_new_tags_or_regions_do_not() {
        let of = |settings: Json, variable: &str| {
            let (config, environment) =
                (configured(settings.clone()).unwrap(), (variable.into(), "a".into()));
            fingerprint(
                &aws().settings().unwrap(),
                &map(settings),
                &config,
                [environment].into_iter(),
            )
        };
        let plain = of(json!({}), "HOME");
        assert_eq!(of(json!({"accessKey": "a"}), "AWS_PROFILE"), plain);
        assert_ne!(of(json!({"defaultTags": {"tags": {"a": "b"}}}), "HOME"), plain);
        assert_ne!(of(json!({}), "TF_AWS_DEFAULT_TAGS_a"), plain);
        assert_ne!(of(json!({}), "AWS_REGION"), plain);
    }
}
