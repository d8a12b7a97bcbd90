//! What a rollback does to each kind: workloads and their configuration go back, and no data is
//! deleted, nothing runs again and no old secret returns.

mod secrets;
#[cfg(test)]
mod tests;

use plumb_core::{Map, Urn, Value, provider::Object};

pub use self::secrets::Present;
use crate::{
    PACKAGE, hooks,
    object::{address::Kind, at, text_at},
    ownership::{
        entries,
        tenure::{Origin, Tenure},
    },
    release,
};

/// The parts of a StatefulSet's `spec` that only a replacement can change.
const FIXED: [&str; 4] = ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"];
const REPLACES: &str = "going back would replace it, and it may hold data";

/// What becomes of one resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It gets these inputs.
    Restore {
        /// The earlier inputs, with the present secrets.
        inputs: Map,
        /// The paths that keep their present values.
        kept: Vec<String>,
        /// Whether it may be replaced to get there.
        replaceable: bool,
    },
    /// It was added since, and goes.
    Remove,
    /// It stays as it is, or stays away, for this reason.
    Leave(String),
}

/// What matters about a kind.
#[derive(Clone, Copy, PartialEq)]
enum Nature {
    Foreign,
    Release,
    Hooks,
    Run,
    Secret,
    /// It says who may reach the cluster.
    Access,
    Storage,
    Definition,
    /// It may stand for data, which deleting it would destroy.
    Holder,
    StatefulSet,
    Plain,
}

fn nature(urn: &Urn, inputs: &Map) -> Nature {
    let token = urn.type_token();
    let kind = match token.as_str() {
        release::TYPE => return Nature::Release,
        hooks::TYPE => return Nature::Hooks,
        _ => Kind::of(inputs).ok().filter(|_| token.package() == PACKAGE),
    };
    let Some(kind) = kind else { return Nature::Foreign };
    let ends = text_at(inputs, &["spec", "restartPolicy"]).is_some_and(|it| it != "Always");
    match (kind.group.as_str(), kind.name.as_str()) {
        _ if kind.is_definition() => Nature::Definition,
        _ if entries::is_aws_auth(&kind, inputs) => Nature::Access,
        ("batch", "Job") => Nature::Run,
        ("", "Pod") if ends => Nature::Run,
        ("", "Secret") => Nature::Secret,
        ("", "PersistentVolumeClaim" | "PersistentVolume") => Nature::Storage,
        ("", "Namespace") => Nature::Holder,
        ("apps", "StatefulSet") => Nature::StatefulSet,
        (group, _) if !kind.is_official() || group.ends_with("snapshot.storage.k8s.io") => {
            Nature::Holder
        }
        _ => Nature::Plain,
    }
}

/// Decides from a resource's inputs `then` and `now`. Either is `None` where it did not exist.
pub fn judge(urn: &Urn, then: Option<&Map>, now: Option<&Map>, present: &Present) -> Verdict {
    let Some(inputs) = now.or(then) else { return Verdict::Remove };
    let nature = nature(urn, inputs);
    let drops_claims = |inputs: &Map, when| {
        text_at(inputs, &["spec", "persistentVolumeClaimRetentionPolicy", when]) == Some("Delete")
    };
    let replicas = |inputs| match at(inputs, &["spec", "replicas"]).map(Value::exposed) {
        Some(Value::Number(count)) => *count,
        _ => 1.0,
    };
    let reason = match (nature, then, now) {
        (Nature::Foreign, ..) => "only Kubernetes objects are rolled back",
        (Nature::Release, ..) => "a Release would run its hooks, and get its old secrets back",
        (Nature::Hooks, ..) => "a chart's hooks are not run again",
        (Nature::Access, ..) => "its old entries could lock nodes out, and let revoked roles in",
        (Nature::Run, None, _) => "it has run, and would run again if it came back",
        (Nature::Run, ..) => "it would run again",
        (Nature::Secret, Some(_), _) => "no old secret returns",
        (Nature::Secret | Nature::Storage | Nature::Definition | Nature::Holder, None, _) => {
            "it was added since, and deleting it may destroy data"
        }
        (Nature::Storage, _, Some(_)) => "it holds data",
        (Nature::Definition, _, Some(_)) => "an older schema may drop what its objects hold",
        (Nature::StatefulSet, None, _) if drops_claims(inputs, "whenDeleted") => {
            "it was added since, and its claims would be deleted with it"
        }
        (Nature::StatefulSet, Some(then), Some(now))
            if [then, now].iter().any(|it| drops_claims(it, "whenScaled"))
                && replicas(then) < replicas(now) =>
        {
            "with fewer replicas, it would delete claims"
        }
        (Nature::StatefulSet, Some(then), Some(now))
            if renames(then, now)
                || FIXED.iter().any(|key| at(then, &["spec", key]) != at(now, &["spec", key])) =>
        {
            REPLACES
        }
        (Nature::Holder, Some(then), Some(now)) if renames(then, now) => REPLACES,
        (_, None, _) => return Verdict::Remove,
        (_, Some(then), _) => match present.carry_into(then, now) {
            Ok((inputs, kept)) => {
                return Verdict::Restore { inputs, kept, replaceable: nature == Nature::Plain };
            }
            Err(reason) => return Verdict::Leave(reason),
        },
    };
    Verdict::Leave(reason.into())
}

/// Whether an object was there before the stack, and has been handed to it for good.
pub fn is_imported(object: &Object) -> bool {
    Tenure::of(object).is_ok_and(|tenure| tenure.origin == Origin::Imported)
}

/// Whether a resource that is left as it is goes on using what it depends on.
pub fn uses_dependencies(urn: &Urn, inputs: &Map) -> bool {
    !matches!(nature(urn, inputs), Nature::Hooks | Nature::Run)
}

/// Whether these inputs name two different objects.
pub fn renames(then: &Map, now: &Map) -> bool {
    ["name", "namespace"]
        .iter()
        .any(|key| text_at(then, &["metadata", key]) != text_at(now, &["metadata", key]))
}
