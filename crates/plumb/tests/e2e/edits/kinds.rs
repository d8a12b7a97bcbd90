//! Random valid objects of the common kinds.

use serde_json::{Value as Json, json};

use super::{
    dice::{Dice, prune},
    pods::{port_number, protocol, template},
};
use crate::support::objects::object;

const PORTS: [&str; 2] = ["http", "dns"];
pub(super) const MAX_PORTS: usize = PORTS.len();

type Fields = fn(&Dice, &str) -> Json;

/// With how many of each there are in one copy.
const KINDS: [(&str, &str, u64, Fields); 13] = [
    ("apps/v1", "Deployment", 2, deployment),
    ("apps/v1", "StatefulSet", 1, stateful_set),
    ("apps/v1", "DaemonSet", 1, daemon_set),
    ("batch/v1", "CronJob", 1, cron_job),
    ("v1", "Service", 4, service),
    ("v1", "ConfigMap", 1, config_map),
    ("v1", "Secret", 1, secret),
    ("v1", "ServiceAccount", 1, service_account),
    ("rbac.authorization.k8s.io/v1", "Role", 1, role),
    ("networking.k8s.io/v1", "Ingress", 1, ingress),
    ("networking.k8s.io/v1", "NetworkPolicy", 1, network_policy),
    ("autoscaling/v2", "HorizontalPodAutoscaler", 1, autoscaler),
    ("policy/v1", "PodDisruptionBudget", 1, disruption_budget),
];

pub(super) fn all(dice: &Dice, copy: u64) -> Vec<Json> {
    let mut objects = Vec::new();
    for (api_version, kind, count, fields) in KINDS {
        for number in copy * count..(copy + 1) * count {
            let name = format!("{}-{number}", kind.to_lowercase());
            let dice = dice.of(&name);
            let mut object = object(api_version, kind, &name, fields(&dice, &name));
            for part in ["labels", "annotations"] {
                object["metadata"][part] =
                    dice.map(part, &["a", "edits.test/b"], json!(["", "1", "2"]));
            }
            prune(&mut object);
            objects.push(object);
        }
    }
    objects
}

fn workload(dice: &Dice, name: &str, mut spec: Json) -> Json {
    spec["selector"] = json!({"matchLabels": {"app": name}});
    spec["template"] = template(dice, name);
    spec["minReadySeconds"] = dice.pick("min ready", json!([null, 0, 5]));
    spec["revisionHistoryLimit"] = dice.pick("history", json!([null, 0, 2]));
    json!({"spec": spec})
}

/// A workload's update strategy: rolling, with or without `tuning`, or the `other` type.
fn strategy(dice: &Dice, other: &str, tuning: Json) -> Json {
    let tuned =
        json!({"type": dice.maybe("typed", json!("RollingUpdate")), "rollingUpdate": tuning});
    dice.pick("strategy", json!([null, {"type": other}, {"type": "RollingUpdate"}, tuned]))
}

fn replicas(dice: &Dice) -> Json {
    dice.pick("replicas", json!([null, 0, 2]))
}

fn deployment(dice: &Dice, name: &str) -> Json {
    let tuning = dice.pick("tuning", json!([{"maxSurge": 2}, {"maxUnavailable": "50%"}]));
    let strategy = strategy(dice, "Recreate", tuning);
    workload(dice, name, json!({"paused": true, "replicas": replicas(dice), "strategy": strategy}))
}

fn stateful_set(dice: &Dice, name: &str) -> Json {
    let spec = json!({
        "replicas": replicas(dice),
        "updateStrategy": strategy(dice, "OnDelete", json!({"partition": 1})),
        "persistentVolumeClaimRetentionPolicy": dice.maybe("retention", json!({"whenScaled": "Delete"})),
    });
    workload(dice, name, spec)
}

fn daemon_set(dice: &Dice, name: &str) -> Json {
    let tuning =
        dice.pick("tuning", json!([{"maxUnavailable": 2}, {"maxUnavailable": 0, "maxSurge": 1}]));
    workload(dice, name, json!({"updateStrategy": strategy(dice, "OnDelete", tuning)}))
}

fn cron_job(dice: &Dice, name: &str) -> Json {
    let mut pod = template(dice, name);
    pod["spec"]["restartPolicy"] = dice.pick("restart", json!(["Never", "OnFailure"]));
    json!({"spec": {
        "schedule": dice.pick("schedule", json!(["0 0 1 1 *", "@yearly"])),
        "suspend": dice.pick("suspend", json!([null, true, false])),
        "concurrencyPolicy": dice.maybe("concurrency", json!("Forbid")),
        "jobTemplate": {"spec": {"backoffLimit": dice.maybe("backoff", json!(0)), "template": pod}},
    }})
}

fn service(dice: &Dice, name: &str) -> Json {
    let traffic = dice.pick("traffic", json!([null, "Local", "Cluster"]));
    let mut spec = dice.pick(
        "type",
        json!([
            {},
            {"type": "ClusterIP"},
            {"clusterIP": "None"},
            {"type": "NodePort", "externalTrafficPolicy": traffic},
            {"type": "LoadBalancer", "externalTrafficPolicy": traffic},
            {"type": "ExternalName", "externalName": "localhost"},
        ]),
    );
    spec["selector"] =
        dice.pick("selector", json!([null, {"app": name}, {"app": name, "tier": "a"}]));
    spec["sessionAffinity"] = dice.pick("affinity", json!([null, "None", "ClientIP"]));
    spec["ports"] = dice.list("ports", 1, &PORTS, |dice, name| {
        json!({
            "name": dice.pick("name", json!([name, format!("{name}-alt")])),
            "port": port_number(&dice, name),
            "protocol": protocol(&dice),
            "targetPort": dice.pick("target", json!([null, 9000, name])),
        })
    });
    json!({"spec": spec})
}

fn config_map(dice: &Dice, _name: &str) -> Json {
    json!({
        "data": dice.map("data", &["a", "b.conf"], json!(["", "1", "two\nlines\n"])),
        "binaryData": dice.map("binary", &["c"], json!(["AA==", "/w=="])),
    })
}

fn secret(dice: &Dice, _name: &str) -> Json {
    json!({
        "type": dice.maybe("type", json!("Opaque")),
        "data": dice.map("data", &["a", "b"], json!(["", "Zmlyc3Q=", "c2Vjb25k"])),
        "stringData": dice.map("text", &["b", "c"], json!(["", "first", "third"])),
    })
}

fn service_account(dice: &Dice, _name: &str) -> Json {
    let references = |what| dice.list(what, 0, &["a", "b"], |_, name| json!({"name": name}));
    json!({
        "automountServiceAccountToken": dice.pick("mount", json!([null, true, false])),
        "imagePullSecrets": references("pull"),
        "secrets": references("secrets"),
    })
}

fn role(dice: &Dice, _name: &str) -> Json {
    json!({"rules": dice.list("rules", 0, &["pods", "services"], |dice, resource| json!({
        "apiGroups": [""],
        "resources": [resource],
        "verbs": dice.list("verbs", 1, &["get", "list"], |_, verb| json!(verb)),
    }))})
}

fn ingress(dice: &Dice, _name: &str) -> Json {
    let backend = |dice: &Dice| {
        let port = dice.pick("port", json!([{"number": 80}, {"name": "http"}]));
        let bucket = json!({"apiGroup": "edits.test", "kind": "Bucket", "name": "files"});
        dice.pick(
            "backend",
            json!([{"service": {"name": "web", "port": port}}, {"resource": bucket}]),
        )
    };
    let rules = dice.list("rules", 0, &["a.test", "b.test"], |dice, host| {
        let kind = dice.pick("match", json!(["Prefix", "Exact"]));
        json!({"host": host, "http": {"paths": [{"path": "/", "pathType": kind, "backend": backend(&dice)}]}})
    });
    let fallback =
        if rules.is_null() { backend(dice) } else { dice.maybe("fallback", backend(dice)) };
    json!({"spec": {
        "ingressClassName": dice.pick("class", json!([null, "inner", "outer"])),
        "tls": dice.maybe("tls", json!([{"hosts": ["a.test"], "secretName": "keys"}])),
        "defaultBackend": fallback,
        "rules": rules,
    }})
}

fn selector(dice: &Dice) -> Json {
    let expression = json!({"key": "role", "operator": "Exists"});
    dice.pick(
        "selector",
        json!([{}, {"matchLabels": {"role": "a"}}, {"matchExpressions": [expression]}]),
    )
}

fn network_policy(dice: &Dice, _name: &str) -> Json {
    let rules = |direction, peers: &str| {
        dice.list(direction, 0, &PORTS, |dice, name| {
            json!({
                "ports": [{"port": port_number(&dice, name), "protocol": protocol(&dice)}],
                peers: dice.maybe("peers", json!([{"podSelector": selector(&dice)}])),
            })
        })
    };
    json!({"spec": {
        "podSelector": selector(dice),
        "policyTypes": dice.pick("types", json!([null, null, null, ["Egress"], ["Ingress", "Egress"]])),
        "ingress": rules("ingress", "from"),
        "egress": rules("egress", "to"),
    }})
}

fn autoscaler(dice: &Dice, _name: &str) -> Json {
    let metric = |dice: Dice, name: &str| {
        let targets = json!([
            {"type": "Utilization", "averageUtilization": 50},
            {"type": "AverageValue", "averageValue": "0.5"},
        ]);
        json!({"type": "Resource", "resource": {"name": name, "target": dice.pick("target", targets)}})
    };
    let behaviours = json!([
        null,
        {"scaleDown": {"stabilizationWindowSeconds": 60}},
        {"scaleUp": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 30}]}},
    ]);
    json!({"spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "absent"},
        "minReplicas": dice.maybe("min", json!(2)),
        "maxReplicas": dice.pick("max", json!([3, 9])),
        "metrics": dice.list("metrics", 0, &["cpu", "memory"], metric),
        "behavior": dice.pick("behaviour", behaviours),
    }})
}

fn disruption_budget(dice: &Dice, _name: &str) -> Json {
    let mut spec = dice.pick(
        "limit",
        json!([{"minAvailable": 1}, {"minAvailable": "50%"}, {"maxUnavailable": 0}]),
    );
    spec["selector"] = selector(dice);
    spec["unhealthyPodEvictionPolicy"] = dice.maybe("eviction", json!("AlwaysAllow"));
    json!({"spec": spec})
}
