//! The properties of AWS SDK 5 and 6 that the pinned provider has in another form.
//!
//! Those that merely have another name or shape are in the tables of `names`. Those with no exact
//! counterpart are in neither, and so are refused.

use std::borrow::Cow;

use plumb_core::{Map, Problem, Value};
use serde_json::Value as Json;

use crate::names::SETTINGS;

/// What becomes of a property.
#[derive(Clone, Copy)]
enum Fate {
    /// It is now at this path.
    Moved(&'static [&'static str]),
    /// It is now these properties, if any.
    Turned(fn(&Value) -> Vec<(&'static str, Value)>),
    /// It is gone, which only matters if it asks for something.
    Gone,
}

fn fates(type_name: &str) -> &'static [(&'static str, Fate)] {
    use Fate::{Gone, Moved, Turned};
    match type_name {
        SETTINGS => &[
            ("assumeRole", Turned(assumed_role)),
            ("s3ForcePathStyle", Moved(&["s3UsePathStyle"])),
            ("sharedCredentialsFile", Turned(credentials_file)),
            // The call that it skipped is no longer made.
            ("skipGetEc2Platforms", Turned(|_| Vec::new())),
        ],
        "aws_autoscaling_attachment" => &[("albTargetGroupArn", Moved(&["lbTargetGroupArn"]))],
        "aws_autoscaling_group" => &[("tagsCollection", Turned(group_tags))],
        "aws_db_instance" => &[("name", Moved(&["dbName"])), ("securityGroupNames", Gone)],
        "aws_eip" => &[("vpc", Turned(address_domain))],
        "aws_eks_addon" => &[("resolveConflicts", Turned(conflict_rules))],
        "aws_eks_cluster" => &[("defaultAddonsToRemoves", Gone)],
        "aws_elasticache_replication_group" => &[
            ("availabilityZones", Moved(&["preferredCacheClusterAzs"])),
            ("numberCacheClusters", Moved(&["numCacheClusters"])),
            ("replicationGroupDescription", Moved(&["description"])),
        ],
        "aws_instance" | "aws_spot_instance_request" => &[
            ("cpuCoreCount", Moved(&["cpuOptions", "coreCount"])),
            ("cpuThreadsPerCore", Moved(&["cpuOptions", "threadsPerCore"])),
        ],
        "aws_launch_template" => &[("elasticGpuSpecifications", Gone)],
        "aws_s3_bucket" => &[("website", Turned(website))],
        "aws_vpc" | "aws_default_vpc" => {
            &[("enableClassiclink", Gone), ("enableClassiclinkDnsSupport", Gone)]
        }
        _ => &[],
    }
}

/// `properties` as the pinned provider has them. Outputs may hold both forms, and inputs may not.
pub(crate) fn modernise<'a>(
    type_name: &str,
    properties: &'a Map,
    are_outputs: bool,
) -> Result<Cow<'a, Map>, Problem> {
    let mut modern = Cow::Borrowed(properties);
    for (old, fate) in fates(type_name) {
        let Some(given) = properties.get(*old) else { continue };
        let (value, is_secret) = (given.exposed(), matches!(given, Value::Secret(_)));
        let moved = match fate {
            _ if is_blank(value) => Vec::new(),
            Fate::Gone if *value == Value::Bool(false) => Vec::new(),
            Fate::Gone => continue,
            Fate::Moved(path) => vec![(path.to_vec(), value.clone())],
            Fate::Turned(turn) => {
                turn(value).into_iter().map(|(key, it)| (vec![key], it)).collect()
            }
        };
        modern.to_mut().remove(*old);
        for (path, value) in moved {
            let value = if is_secret { value.into_secret() } else { value };
            if !put(modern.to_mut(), &path, value) && !are_outputs {
                return Err(Problem::new(format!("`{old}` and `{}` are both set", path.join(".")))
                    .hint(format!("remove `{old}`, which is the older form")));
            }
        }
    }
    Ok(modern)
}

/// Adds the outputs that the program's SDK has and the pinned provider has not.
pub(crate) fn add_outputs(type_name: &str, sdk: Option<u32>, outputs: &mut Map) {
    let from = |key: &str, make: fn(&Value) -> Value| match outputs.get(key) {
        Some(Value::Null) | None => Value::Null,
        Some(Value::Unknown) => Value::Unknown,
        Some(value) => make(value),
    };
    let (key, value) = match type_name {
        _ if sdk.is_none_or(|major| major >= 7) => return,
        "aws_db_instance" => ("name", from("dbName", Value::clone)),
        "aws_eip" => ("vpc", from("domain", |it| Value::Bool(it.as_str() == Some("vpc")))),
        "aws_eks_cluster" => {
            ("certificateAuthorities", from("certificateAuthority", |it| list(it.clone())))
        }
        _ => return,
    };
    outputs.insert(key.into(), value);
}

/// Sets the value at `path`. False if another is there.
fn put(properties: &mut Map, path: &[&str], value: Value) -> bool {
    let Some((key, rest)) = path.split_first() else { return false };
    let slot = properties.entry((*key).to_owned()).or_default();
    if rest.is_empty() {
        if is_blank(slot.exposed()) {
            *slot = value.clone();
        }
        return slot.exposed() == value.exposed();
    }
    if *slot == Value::Null {
        *slot = Value::Object(Map::new());
    }
    slot.contains_unknown() || slot.as_object_mut().is_some_and(|it| put(it, rest, value))
}

fn is_blank(value: &Value) -> bool {
    *value == Value::Null || *value == "".into() || *value == Value::Array(Vec::new())
}

fn list(item: Value) -> Value {
    Value::Array(vec![item])
}

fn assumed_role(given: &Value) -> Vec<(&'static str, Value)> {
    let parsed = given.as_str().and_then(|it| serde_json::from_str::<Json>(it).ok());
    let mut role = parsed.map_or_else(|| given.clone(), Value::from);
    if let Some(role) = role.as_object_mut()
        && let Some(seconds) = role.remove("durationSeconds").and_then(|it| it.to_exposed_json())
        && !seconds.is_null()
    {
        let seconds = seconds.as_str().map_or_else(|| seconds.to_string(), str::to_owned);
        role.insert("duration".into(), format!("{seconds}s").into());
    }
    vec![("assumeRole", role)]
}

fn credentials_file(path: &Value) -> Vec<(&'static str, Value)> {
    vec![("sharedCredentialsFiles", list(path.clone()))]
}

/// They were plain maps, whose keys are Terraform's.
fn group_tags(tags: &Value) -> Vec<(&'static str, Value)> {
    let mut tags = tags.clone();
    tags.walk_mut(&mut |part| {
        if let Value::Object(tag) = part
            && let Some(flag) = tag.remove("propagate_at_launch")
        {
            tag.insert("propagateAtLaunch".into(), flag);
        }
    });
    vec![("tags", tags)]
}

/// An address outside a VPC no longer exists, so false has long meant the default.
fn address_domain(vpc: &Value) -> Vec<(&'static str, Value)> {
    match vpc {
        Value::Bool(false) => Vec::new(),
        Value::Bool(true) => vec![("domain", "vpc".into())],
        other => vec![("domain", other.clone())],
    }
}

/// For a creation EKS takes `PRESERVE` as `NONE`, and the provider only knows the latter.
fn conflict_rules(rule: &Value) -> Vec<(&'static str, Value)> {
    let on_create = if rule.as_str() == Some("PRESERVE") { "NONE".into() } else { rule.clone() };
    vec![("resolveConflictsOnCreate", on_create), ("resolveConflictsOnUpdate", rule.clone())]
}

/// The routing rules of the old `s3.Bucket` may be a list, where the provider wants its JSON.
fn website(given: &Value) -> Vec<(&'static str, Value)> {
    let mut website = given.clone();
    let rules = website.as_object_mut().and_then(|it| it.get_mut("routingRules"));
    if let Some(rules) = rules.filter(|it| matches!(it.exposed(), Value::Array(_))) {
        *rules = rules.to_exposed_json().map_or(Value::Unknown, |it| it.to_string().into());
    }
    vec![("website", website)]
}
