//! A change that the server refuses as immutable is a replacement, and no other refusal is.

use serde_json::{Value as Json, json};

use crate::support::{
    Project,
    objects::{idle, object},
    plane, second_plane,
    webhook::{LABEL, Verdict, Webhook},
};

/// Objects whose immutable parts all hold `value`.
fn fixed(value: &str) -> [Json; 4] {
    let container = json!({"name": "app", "image": value});
    let pod = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": value});
    [
        object("apps/v1", "Deployment", "web", json!({"spec": idle(value, container)})),
        object("batch/v1", "Job", "migrate", json!({"spec": {"suspend": true, "template": pod}})),
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "rights", json!({"roleRef": role})),
        object("v1", "ConfigMap", "frozen", json!({"immutable": true, "data": {"k": value}})),
    ]
}

#[test]
fn immutable_changes_are_planned_with_the_server_s_reason_and_carried_out() {
    let project = Project::of_objects("fixed", plane());
    project.declare(&fixed("one"));
    project.up().ok();
    project.audit();

    let objects = fixed("two");
    project.declare(&objects);
    let plan = project.preview().says(&["4 to replace"]);
    for (field, reason) in [
        ("spec.selector", "field is immutable"),
        ("spec.template", "field is immutable"),
        ("roleRef", "cannot change roleRef"),
        ("data", "field is immutable when `immutable` is set"),
    ] {
        let gives_it = |line: &str| line.contains(field) && line.contains(reason);
        assert!(plan.lines().any(gives_it), "no reason for `{field}` in:\n{plan}");
    }
    assert_eq!(project.writes(), [""; 0]);

    project.up().says(&["4 replaced"]);
    let writes = project.writes();
    let parts = [
        ("deployments", "/spec/selector/matchLabels/app"),
        ("jobs", "/spec/template/spec/containers/0/image"),
        ("rolebindings", "/roleRef/name"),
        ("configmaps", "/data/k"),
    ];
    for (object, (plural, part)) in objects.iter().zip(parts) {
        let verbs: Vec<_> = writes.iter().filter_map(|write| write.strip_suffix(plural)).collect();
        assert_eq!(verbs, ["delete ", "create "], "{plural}");
        assert_eq!(project.served(object).pointer(part).unwrap(), "two");
    }
    project.assert_settled();
}

#[test]
fn a_plain_refusal_is_never_a_replacement_whatever_it_quotes() {
    const QUOTE: &str = "field is immutable";
    let _webhook = Webhook::start("invalid", |object| match object["data"].is_object() {
        true => Verdict::Deny("data: field is immutable"),
        false => Verdict::Allow,
    });
    let spec = idle("web", json!({"name": "app", "image": "nginx"}));
    let deployment = |name| object("apps/v1", "Deployment", name, json!({"spec": spec}));
    let guarded =
        object("v1", "ConfigMap", "guarded", json!({"metadata": {"labels": {LABEL: "invalid"}}}));
    let mut objects = [deployment("negative"), deployment("label"), deployment("policy"), guarded];
    let project = Project::of_objects("invalid", second_plane());
    project.declare(&objects);
    project.up().ok();
    project.audit();

    objects[0]["spec"]["replicas"] = json!(-1);
    objects[1]["metadata"]["labels"]["note"] = json!(QUOTE);
    objects[2]["spec"]["template"]["spec"]["dnsPolicy"] = json!(format!("x\": {QUOTE}"));
    objects[3]["data"]["k"] = json!("v");
    project.declare(&objects);
    let refused = ["spec.replicas", "metadata.labels", "dnsPolicy", "invalid.webhook.test"];
    let text = project.plumb("up --sandbox -f --continue-on-error").fails(&refused);
    assert!(!text.contains("replace") && !text.contains("a new one"), "{text}");
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn an_immutable_change_replaces_unless_the_successor_is_invalid() {
    let program = |spec| format!("Deployment('web', metadata=named('web'), spec=pods({spec}))");
    let project = Project::python("immutable", &program("'one'"));
    project.up().ok();
    project.audit();

    project.edit(&program("'two', replicas=-1"));
    project.up().fails(&["a new one would be refused too", "spec.replicas"]);
    assert_eq!(project.writes(), [""; 0]);

    project.edit(&program("'two'"));
    project.plumb("up --sandbox -y").says(&["1 to replace", "spec.selector", "field is immutable"]);
    assert_eq!(project.writes(), ["delete deployments", "create deployments"]);
}

#[test]
fn a_volume_claim_is_never_replaced_unasked() {
    let program = |mode| {
        format!(
            "k8s.core.v1.PersistentVolumeClaim('data', metadata=named('data'),
                spec={{'access_modes': ['{mode}'], 'resources': {{'requests': {{'storage': '1Gi'}}}}}})"
        )
        .replace('\n', " ")
    };
    let project = Project::python("claim", &program("ReadWriteOnce"));
    project.up().ok();
    project.edit(&program("ReadWriteMany"));
    project.up().fails(&["could destroy data"]);
    assert_eq!(project.writes(), ["create persistentvolumeclaims"]);
}
