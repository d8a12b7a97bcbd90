//! Random valid pod templates.

use serde_json::{Value as Json, json};

use super::dice::Dice;

pub(super) fn template(dice: &Dice, app: &str) -> Json {
    let mut labels = dice.map("pod labels", &["tier", "track"], json!(["a", "b"]));
    labels["app"] = json!(app);
    json!({
        "metadata": {"labels": labels, "annotations": dice.map("pod notes", &["sum"], json!(["1", "2"]))},
        "spec": {
            // No pod is ever bound, and a DaemonSet makes none.
            "schedulingGates": [{"name": "edits.test/never"}],
            "nodeSelector": {"edits.test/node": "none"},
            "serviceAccountName": dice.pick("account", json!([null, "default", "other"])),
            "terminationGracePeriodSeconds": dice.pick("grace", json!([null, 0, 60])),
            "securityContext": dice.pick("security", json!([null, {"runAsUser": 1}, {"fsGroup": 2}])),
            "tolerations": dice.list("tolerations", 0, &["a", "b"], |_, key| json!({"key": key, "operator": "Exists"})),
            "initContainers": dice.list("init", 0, &["setup"], |dice, name| json!({"name": name, "image": image(&dice)})),
            "containers": dice.list("containers", 1, &["app", "proxy"], container),
            "volumes": dice.list("volumes", 0, &["one", "two"], volume),
        },
    })
}

fn image(dice: &Dice) -> Json {
    dice.pick("image", json!(["nginx", "nginx:latest", "nginx:1.28", "nginx:1.29"]))
}

fn container(dice: Dice, name: &str) -> Json {
    let amounts = |what, values| dice.map(what, &["cpu", "memory"], values);
    let resources = json!({
        "requests": amounts("requests", json!(["0.5", "100m", 1])),
        "limits": amounts("limits", json!([2, "1e3", "1024Mi"])),
    });
    json!({
        "name": name,
        "image": image(&dice),
        "imagePullPolicy": dice.pick("pull", json!([null, null, null, "Always", "Never"])),
        "args": dice.pick("args", json!([null, ["a"], ["b", "a"]])),
        "env": dice.list("env", 0, &["A", "B", "C"], variable),
        "ports": dice.list("ports", 0, &["http", "dns"], port),
        "readinessProbe": dice.maybe("ready", probe(dice.of("ready"))),
        "livenessProbe": dice.maybe("alive", probe(dice.of("alive"))),
        "resources": dice.maybe("resources", resources),
    })
}

fn variable(dice: Dice, name: &str) -> Json {
    let mut variable = dice.pick(
        "source",
        json!([
            {"value": ""},
            {"value": "text"},
            {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            {"valueFrom": {"secretKeyRef": {"name": "keys", "key": "k"}}},
        ]),
    );
    variable["name"] = json!(name);
    variable
}

/// Ports of different names have different numbers.
pub(super) fn port_number(dice: &Dice, name: &str) -> Json {
    dice.pick("number", if name == "http" { json!([80, 8080]) } else { json!([53, 5353]) })
}

pub(super) fn protocol(dice: &Dice) -> Json {
    dice.pick("protocol", json!([null, null, "TCP", "UDP"]))
}

fn port(dice: Dice, name: &str) -> Json {
    json!({
        "containerPort": port_number(&dice, name),
        "name": dice.pick("name", json!([null, name, format!("{name}-alt")])),
        "protocol": protocol(&dice),
    })
}

fn probe(dice: Dice) -> Json {
    let mut probe = dice.pick(
        "handler",
        json!([
            {"httpGet": {"port": 80}},
            {"httpGet": {"port": "http", "path": "/up", "scheme": "HTTPS"}},
            {"tcpSocket": {"port": 80}},
            {"grpc": {"port": 90}},
            {"exec": {"command": ["true"]}},
        ]),
    );
    probe["periodSeconds"] = dice.pick("period", json!([null, 5, 10]));
    probe
}

fn volume(dice: Dice, name: &str) -> Json {
    let mut volume = dice.pick(
        "source",
        json!([
            {},
            {"emptyDir": {}},
            {"emptyDir": {"medium": "Memory"}},
            {"configMap": {"name": "settings"}},
            {"secret": {"secretName": "keys"}},
            {"secret": {"secretName": "keys", "defaultMode": 256}},
            {"hostPath": {"path": "/data"}},
            {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        ]),
    );
    volume["name"] = json!(name);
    volume
}
