use super::*;
use crate::object::properties;

/// An operator in `ops`, a watcher with the right to read alone, and a shop with a database.
const STACK: &str = r#"
v1 Namespace ops {}
v1 Namespace shop {}
v1 Namespace watch {}
apps/v1 Deployment ops/operator {spec: {template: {spec: {serviceAccountName: operator}}}}
v1 ConfigMap ops/settings {}
rbac ClusterRole manage {rules: [{apiGroups: [db.test], resources: [databases], verbs: [patch]}]}
rbac ClusterRoleBinding manages {roleRef: {name: manage}, subjects: [{namespace: ops, name: operator}]}
apps/v1 Deployment watch/watcher {spec: {template: {spec: {serviceAccountName: watcher}}}}
rbac Role shop/read {rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get]}]}
rbac RoleBinding shop/reads {roleRef: {kind: Role, name: read}, subjects: [{namespace: watch, name: watcher}]}
apiextensions.k8s.io/v1 CustomResourceDefinition databases {spec: {group: db.test, names: {kind: Database}}}
apiextensions.k8s.io/v1 CustomResourceDefinition queues {spec: {group: mq.test, names: {kind: Queue}}}
db.test/v1 Database shop/db {}
apps/v1 Deployment shop/web {spec: {template: {spec: {}}}}
v1 ConfigMap shop/page {}
v1 PersistentVolumeClaim shop/data {}
admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration hook {webhooks: [{clientConfig: {service: {namespace: ops}}}]}
"#;

fn object(line: &str) -> Map {
    let [api, kind, id, rest] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        panic!("{line}")
    };
    let mut object: serde_json::Value = plumb_core::yaml::document(rest).unwrap();
    object["apiVersion"] = api.replace("rbac", &format!("{RBAC}/v1")).into();
    object["kind"] = kind.into();
    let (namespace, name) = id.split_once('/').unwrap_or(("", id));
    object["metadata"] = serde_json::json!({"name": name, "namespace": namespace});
    properties(object)
}

/// The names of all that stays for `stuck`, however indirectly.
fn kept_for(stuck: &str, more: &str) -> String {
    let all: Vec<_> = STACK.trim().lines().chain(more.lines()).map(object).collect();
    let (mut newly, mut others): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| name(it) == Some(stuck));
    let mut kept = Vec::new();
    while !newly.is_empty() {
        newly = of(&newly, &others).into_iter().rev().map(|index| others.remove(index)).collect();
        kept.extend(newly.iter().filter_map(|it| name(it)));
    }
    kept.sort();
    kept.join(" ")
}

#[test]
fn a_stuck_object_keeps_what_may_serve_it() {
    let operator = "databases manage manages operator ops settings";
    let unbound = "apps/v1 Deployment x/other {spec: {template: {spec: {serviceAccountName: x}}}}";
    let admin = "rbac ClusterRoleBinding admin {roleRef: {name: cluster-admin}, subjects: [{namespace: watch, name: watcher}]}";
    let driver = "apps/v1 DaemonSet x/driver {spec: {template: {spec: {containers: [{image: csi-attacher}]}}}}";
    for (stuck, more, expected) in [
        ("db", "", &*format!("{operator} shop")),
        ("db", unbound, "databases manage manages operator ops other settings shop"),
        (
            "db",
            admin,
            "admin databases manage manages operator ops queues read reads settings shop watch watcher",
        ),
        ("hook", "", operator),
        ("web", "", "data page read reads shop"),
        ("data", driver, "driver shop"),
        ("page", "", "shop"),
        ("databases", "", "manage manages operator ops settings"),
        ("queues", "", ""),
        ("shop", "", ""),
    ] {
        assert_eq!(kept_for(stuck, more), expected, "{stuck} {more}");
    }
}
