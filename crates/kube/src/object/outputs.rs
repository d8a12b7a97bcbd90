//! From the server's object to what programs and plans see.

use plumb_core::{
    Map, Segment, Value, carry_secrecy,
    diff::{self, Change},
};
use serde_json::Value as Json;

use super::{address::Kind, annotations::is_mark, at, inputs, object_at, properties};

/// A copy of the whole object, secrets included, that client-side `kubectl apply` leaves.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The outputs of a live object: secret wherever `inputs` are, and without `managedFields`.
pub(crate) fn of_live(kind: &Kind, live: Json, inputs: &Map) -> Map {
    let mut outputs = concealed(kind, live, &[inputs]);
    if kind.is_definition() {
        inputs::rename_extensions(&mut outputs, '-', '_');
    }
    outputs
}

/// What an apply would change, given the server's dry run of it. `inputs` are the old and new.
pub(crate) fn changes(kind: &Kind, live: Json, dry_run: Json, inputs: [&Map; 2]) -> Vec<Change> {
    let [live, dry_run] = [live, dry_run].map(|object| {
        let mut object = concealed(kind, object, &inputs);
        object.remove("status");
        if let Some(metadata) = object_at(&mut object, &["metadata"]) {
            metadata.remove("generation");
            metadata.remove("resourceVersion");
        }
        if let Some(annotations) = object_at(&mut object, &["metadata", "annotations"]) {
            annotations.retain(|key, _| !is_mark(key) && key != LAST_APPLIED);
        }
        object
    });
    diff::between(&live, &dry_run)
}

/// How the fields that `inputs` declare have changed from the `old` outputs to the `new`.
pub(crate) fn news(inputs: &Map, old: &Map, new: &Map) -> Vec<Change> {
    let is_declared = |change: &Change| {
        let mut path = change.path.0.iter();
        let Some(Segment::Key(first)) = path.next() else { return false };
        let declared = inputs.get(first).and_then(|top| {
            path.try_fold(top, |value, segment| match (value.exposed(), segment) {
                (Value::Array(items), Segment::Index(index)) => items.get(*index),
                (value, Segment::Key(key)) => value.get(key),
                _ => None,
            })
        });
        declared.is_some()
    };
    diff::between(old, new).into_iter().filter(is_declared).collect()
}

/// Marks as unknown what only the real write will decide. A missing key would read as null.
///
/// `outputs` are from a dry run or, failing that, the inputs. `prior` is the object being updated.
pub(crate) fn foresee(kind: &Kind, mut outputs: Map, inputs: &Map, prior: Option<&Map>) -> Map {
    outputs.insert("status".into(), Value::Unknown);
    let mut settle = |parent: &str, key: &str, lasting: bool| {
        if at(inputs, &[parent, key]).is_none_or(|given| given.as_str() == Some("")) {
            let kept = prior.filter(|_| lasting).and_then(|prior| at(prior, &[parent, key]));
            let value = kept.cloned().unwrap_or(Value::Unknown);
            object_at(&mut outputs, &[parent]).map(|map| map.insert(key.into(), value));
        }
    };
    settle("metadata", "uid", true);
    settle("metadata", "creationTimestamp", true);
    settle("metadata", "resourceVersion", false);
    settle("metadata", "generation", false);
    if kind.is("", "Service") {
        settle("spec", "clusterIP", true);
        settle("spec", "clusterIPs", true);
        forget_node_ports(&mut outputs, inputs, prior);
    }
    outputs
}

/// A dry run makes up the node ports that it would have to allocate.
fn forget_node_ports(outputs: &mut Map, inputs: &Map, prior: Option<&Map>) {
    let is_real = |node_port: &Value| {
        [Some(inputs), prior].into_iter().flatten().any(|object| {
            matches!(at(object, &["spec", "ports"]).map(Value::exposed), Some(Value::Array(ports))
                if ports.iter().any(|port| port.get("nodePort") == Some(node_port)))
        })
    };
    let Some(spec) = object_at(outputs, &["spec"]) else { return };
    let allocates =
        matches!(spec.get("type").and_then(Value::as_str), Some("NodePort" | "LoadBalancer"));
    if allocates && let Some(Value::Array(ports)) = spec.get_mut("ports").map(Value::exposed_mut) {
        for port in ports.iter_mut().filter_map(Value::as_object_mut) {
            if !port.get("nodePort").is_some_and(is_real) {
                port.insert("nodePort".into(), Value::Unknown);
            }
        }
    }
}

fn concealed(kind: &Kind, mut live: Json, inputs: &[&Map]) -> Map {
    live.get_mut("metadata").and_then(Json::as_object_mut).map(|it| it.remove("managedFields"));
    let mut object = properties(live);
    inputs.iter().for_each(|inputs| carry_secrecy(inputs, &mut object));
    if kind.is("", "Secret")
        && let Some(data) = object.get_mut("data")
    {
        *data = std::mem::take(data).into_secret();
    }
    if object.values().any(Value::contains_secret)
        && let Some(copy) = at(&object, &["metadata", "annotations", LAST_APPLIED]).cloned()
        && let Some(annotations) = object_at(&mut object, &["metadata", "annotations"])
    {
        annotations.insert(LAST_APPLIED.into(), copy.into_secret());
    }
    object
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    fn shown(outputs: Map) -> Json {
        Value::Object(outputs).to_masked_json()
    }

    #[test]
    fn outputs_are_secret_wherever_inputs_are() {
        let inputs = map(json!({"spec": {"a": {"secret": "x"}, "env": [{"v": {"secret": "y"}}]}}));
        let live = json!({
            "metadata": {"managedFields": [], "annotations": {LAST_APPLIED: "x y"}},
            "spec": {"a": "x", "b": 1, "env": [{"v": "injected"}, {"v": "y"}]},
        });
        assert_eq!(
            shown(of_live(&Kind::new("v1", "Pod"), live, &inputs)),
            json!({
                "metadata": {"annotations": {LAST_APPLIED: "[secret]"}},
                "spec": {"a": "[secret]", "b": 1, "env": "[secret]"},
            })
        );
    }

    #[test]
    fn data_that_a_controller_put_in_a_secret_is_secret() {
        let outputs =
            of_live(&Kind::new("v1", "Secret"), json!({"data": {"t": "eA=="}}), &Map::new());
        assert_eq!(shown(outputs)["data"], "[secret]");
    }

    #[test]
    fn bookkeeping_is_no_change_and_a_value_that_was_secret_stays_hidden() {
        let object = |n, data| json!({"metadata": {"generation": n}, "status": n, "data": data});
        let (old, new) = (map(json!({"data": {"a": {"secret": "x"}}})), map(json!({"data": {}})));
        let (live, dry_run) = (object(1, json!({"a": "x"})), object(2, json!({})));
        let changes = changes(&Kind::new("v1", "ConfigMap"), live, dry_run, [&old, &new]);
        assert!(matches!(&changes[..], [Change { old: Some(Value::Secret(_)), new: None, .. }]));
    }

    #[test]
    fn only_declared_fields_are_news() {
        let inputs = map(json!({"spec": {"replicas": 1, "ports": [{"port": 1}]}}));
        let live = |n| {
            map(json!({"spec": {"replicas": n, "theirs": n, "ports": [{"port": n}]}, "status": n}))
        };
        let paths: Vec<_> =
            news(&inputs, &live(1), &live(2)).iter().map(|it| it.path.to_string()).collect();
        assert_eq!(paths, ["spec.ports[0].port", "spec.replicas"]);
    }

    #[test]
    fn what_a_dry_run_makes_up_is_unknown() {
        let inputs = map(json!({"spec": {"type": "NodePort", "ports": [{}, {"nodePort": 2}]}}));
        let dry_run = map(json!({"metadata": {"uid": "made-up"}, "spec": {"type": "NodePort",
            "clusterIP": "made-up", "ports": [{"nodePort": 1}, {"nodePort": 2}]}}));
        let outputs = shown(foresee(&Kind::new("v1", "Service"), dry_run, &inputs, None));
        assert!(!outputs.to_string().contains("made-up"), "{outputs}");
        assert_eq!(outputs["spec"]["ports"], json!([{"nodePort": "[unknown]"}, {"nodePort": 2}]));
    }
}
