//! The annotations that steer plumb, and the ones that it writes.

use std::time::Duration;

use plumb_core::{Map, Problem, Value};

use super::{address::Kind, at, text_at};
use crate::readiness::expectation::Expectation;

/// Names the stack that manages an object. It gets copied, so alone it proves nothing.
pub(crate) const OWNER: &str = "plumb/owner";
/// On the object of a chart's hook: the release.
pub(crate) const HOOK: &str = "plumb/hook";
/// On a pod template: a new value restarts the pods.
pub(crate) const RESTARTED: &str = "plumb/restarted";
/// Starts the names of those that say who declares which entries.
pub(crate) const ENTRIES: &str = "plumb/entries-";
pub(crate) const MERGE_ENTRIES: &str = "plumb/merge-entries";
pub(crate) const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
pub(crate) const AUTONAMED: &str = "pulumi.com/autonamed";
pub(crate) const PATCH_FORCE: &str = "pulumi.com/patchForce";
pub(crate) const REPLACE_UNREADY: &str = "pulumi.com/replaceUnready";
pub(crate) const SKIP_AWAIT: &str = "pulumi.com/skipAwait";
const PROPAGATION: &str = "pulumi.com/deletionPropagationPolicy";
const TIMEOUT: &str = "pulumi.com/timeoutSeconds";
const FIELD_MANAGER: &str = "pulumi.com/patchFieldManager";
const WAIT_FOR: &str = "pulumi.com/waitFor";

/// The longest name that the server takes for a field manager.
const MAX_MANAGER: usize = 128;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

fn get<'a>(object: &'a Map, key: &str) -> Option<&'a str> {
    text_at(object, &["metadata", "annotations", key])
}

pub(crate) fn is_on(object: &Map, flag: &str) -> bool {
    get(object, flag) == Some("true")
}

pub(crate) fn is_hook(object: &Map) -> bool {
    get(object, HOOK).is_some()
}

/// Whether the value of [`RESOURCE_POLICY`] asks that an object is never deleted.
pub(crate) fn asks_to_be_kept(policy: Option<&str>) -> bool {
    policy.is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
}

pub(crate) fn field_manager(object: &Map) -> Option<&str> {
    get(object, FIELD_MANAGER)
}

/// Whether an annotation is one of plumb's own marks, which no plan shows and no program declares.
pub(crate) fn is_mark(key: &str) -> bool {
    key == OWNER || key.starts_with(ENTRIES)
}

/// Whether an annotation tells plumb what to do, and means nothing to the cluster.
pub(crate) fn is_directive(key: &str) -> bool {
    key.starts_with("pulumi.com/") || key == MERGE_ENTRIES
}

pub(crate) fn timeout(object: &Map) -> Duration {
    let seconds = get(object, TIMEOUT).and_then(|text| text.parse().ok());
    seconds.filter(|seconds| *seconds > 0).map_or(DEFAULT_TIMEOUT, Duration::from_secs)
}

/// The `propagationPolicy` that the program asks for.
pub(crate) fn propagation(object: &Map) -> Option<&'static str> {
    let asked = get(object, PROPAGATION)?;
    ["Foreground", "Background", "Orphan"].into_iter().find(|it| it.eq_ignore_ascii_case(asked))
}

pub(crate) fn wait_for(object: &Map) -> Result<Option<Vec<Expectation>>, Problem> {
    get(object, WAIT_FOR).map(Expectation::parse_all).transpose().map_err(|mistake| {
        let forms =
            "`condition=Type[=Status]`, `jsonpath={.path}[=value]` or a JSON array of those";
        malformed(WAIT_FOR, forms).detail(mistake)
    })
}

/// Whether `skipAwait` covers the deletion too, as it does in Pulumi for these kinds alone.
pub(crate) fn skips_removal_wait(kind: &Kind, object: &Map) -> bool {
    is_on(object, SKIP_AWAIT)
        && matches!(
            (kind.group.as_str(), kind.name.as_str()),
            ("", "Namespace" | "Pod" | "ReplicationController")
                | ("apps", "DaemonSet" | "Deployment" | "StatefulSet")
                | ("batch", "Job")
        )
}

fn malformed(key: &str, expected: &str) -> Problem {
    Problem::new(format!("the annotation `{key}` is malformed"))
        .hint(format!("set it to {expected}"))
}

/// What looks like a directive and, as in Pulumi, is none.
pub(crate) fn near_misses(object: &Map) -> Vec<String> {
    let all = at(object, &["metadata", "annotations"]).and_then(Value::as_object);
    let flags = [PATCH_FORCE, REPLACE_UNREADY, SKIP_AWAIT];
    let known = || flags.into_iter().chain([FIELD_MANAGER, PROPAGATION, TIMEOUT, WAIT_FOR]);
    let doubt = |(key, value): (&String, &Value)| {
        let meant = known().find(|it| it.eq_ignore_ascii_case(key))?;
        let is_odd = flags.contains(&meant) && !matches!(value.as_str()?, "true" | "false");
        match (meant == key, is_odd) {
            (false, _) => {
                Some(format!("the annotation `{key}` has no effect; it is spelt `{meant}`"))
            }
            (true, true) => {
                Some(format!("the annotation `{key}` has no effect unless it is exactly `true`"))
            }
            (true, false) => None,
        }
    };
    all.into_iter().flatten().filter_map(doubt).collect()
}

/// Refuses an annotation that would otherwise be ignored.
pub(crate) fn check(object: &Map) -> Result<(), Problem> {
    wait_for(object)?;
    if get(object, TIMEOUT).is_some_and(|text| text.parse::<u64>().is_err()) {
        return Err(malformed(TIMEOUT, "a whole number of seconds"));
    }
    if get(object, PROPAGATION).is_some() && propagation(object).is_none() {
        return Err(malformed(PROPAGATION, "`foreground`, `background` or `orphan`"));
    }
    if field_manager(object)
        .is_some_and(|it| it.len() > MAX_MANAGER || it.contains(char::is_control))
    {
        return Err(malformed(
            FIELD_MANAGER,
            &format!("a name of up to {MAX_MANAGER} printable characters"),
        ));
    }
    Ok(())
}
