//! `*Patch` resources.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster};

fn their_deployment(project: &Project) -> Json {
    let container = json!({"name": "app", "image": "nginx:1", "ports": [{"containerPort": 80}],
        "env": [{"name": "B", "value": "2"}], "readinessProbe": {"httpGet": {"port": 80, "path": "/ok"}}});
    let (labels, name) = (json!({"app": project.name}), format!("{}-web", project.name));
    let spec = json!({
        "selector": {"matchLabels": labels},
        "strategy": {"rollingUpdate": {"maxSurge": 3}},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
    });
    cluster::create(
        "/apis/apps/v1/namespaces/default/deployments",
        &json!({"metadata": {"name": name}, "spec": spec}),
    )
}

#[test]
fn a_patch_that_leaves_puts_back_what_it_changed_and_deletes_nothing() {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({"metadata": {"name": "dials.patch.test"}, "spec": {
        "group": "patch.test", "scope": "Cluster", "names": {"kind": "Dial", "plural": "dials"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]}});
    cluster::create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);
    crate::support::until("the kind is served", || cluster::get("/apis/patch.test/v1/dials"));
    let dial = json!({"apiVersion": "patch.test/v1", "kind": "Dial", "metadata": {"name": "d"}, "spec": {"a": 1}});
    cluster::create("/apis/patch.test/v1/dials", &dial);

    let project = Project::node("patched");
    let found = their_deployment(&project);
    let program = r#"
        const k8s = require("@pulumi/kubernetes");
        const web = new k8s.apps.v1.DeploymentPatch("web", { metadata: { name: "patched-web" }, spec: {
            strategy: { type: "Recreate" },
            template: { spec: { securityContext: { runAsUser: 5 }, containers: [{ name: "app", image: "nginx:2", resources: { limits: { memory: "64Mi" } }, readinessProbe: { tcpSocket: { port: 80 } },
                env: [{ name: "A", value: "1" }, { name: "B", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }] }] } } } });
        new k8s.apiextensions.CustomResourcePatch("dial", {
            apiVersion: "patch.test/v1", kind: "Dial", metadata: { name: "d", annotations: { seen: "yes" } } });
        exports.port = web.spec.template.spec.containers[0].ports[0].containerPort;"#;
    project.write("index.js", program);
    project.plumb("up --sandbox -y").says(&["containers[0].image`", "from `bystander`"]);
    let patched = project.live("deployments", "web").unwrap();
    assert_eq!(patched["spec"]["template"]["spec"]["containers"][0]["image"], "nginx:2");
    assert_eq!(
        (&patched["spec"]["strategy"], &project.outputs()["port"]),
        (&json!({"type": "Recreate"}), &json!(80))
    );
    assert_eq!(
        cluster::get("/apis/patch.test/v1/dials/d").unwrap()["metadata"]["annotations"]["seen"],
        "yes"
    );
    project.assert_settled();

    project.write("index.js", r#"require("@pulumi/kubernetes");"#);
    project.plumb("up --sandbox -y").says(&["2 handed back"]);
    let (web, dial) = (
        project.live("deployments", "web").unwrap(),
        cluster::get("/apis/patch.test/v1/dials/d").unwrap(),
    );
    assert_eq!(
        (&web["spec"], &web["metadata"]["uid"]),
        (&found["spec"], &found["metadata"]["uid"])
    );
    assert_eq!((&dial["spec"], &dial["metadata"]["annotations"]), (&json!({"a": 1}), &Json::Null));
    assert!(!cluster::managers(&web).concat().contains("plumb"), "{web}");
}

#[test]
fn a_patch_and_the_stack_s_own_secret_never_fight() {
    let program = |own, patch: Option<&str>| {
        let patch = patch.map(|name| format!("k8s.core.v1.SecretPatch('{name}', metadata=named('s'), string_data={{'k': 'patched'}})"));
        format!(
            "{}\nSecret('s', metadata=named('s'), string_data={{'k': '{own}', 'other': '{own}'}})",
            patch.as_deref().unwrap_or("pass")
        )
    };
    let project = Project::python("two-writers", &program("one", Some("p")));
    let data = || project.live("secrets", "s").unwrap()["data"].clone();
    project.plumb("up --sandbox -y").ok();
    assert_eq!(data(), json!({"k": "cGF0Y2hlZA==", "other": "b25l"}));
    project.plumb("up --sandbox -y --refresh --expect-no-changes").ok();

    // The Patch gets another name, with no alias, while the Secret gets new values.
    project.edit(&program("two", Some("renamed")));
    project.up().ok();
    assert_eq!(data(), json!({"k": "cGF0Y2hlZA==", "other": "dHdv"}));
    project.assert_settled();

    project.edit(&program("two", None));
    project.up().ok();
    assert_eq!(data(), json!({"k": "dHdv", "other": "dHdv"}));
    project.assert_settled();

    project.edit(&program("two", Some("p")));
    project.up().ok();
    project.edit(program("two", Some("p")).lines().next().unwrap());
    project.up().fails(&["deleting Secret default/two-writers-s would destroy", "(patch "]);
    project.destroy().ok();
    assert_eq!(project.live("secrets", "s"), None);
}

#[test]
fn patches_of_one_object_keep_their_own_fields_through_a_change_of_manager() {
    let program = |names, manager| {
        format!(
            "for name in {names}: k8s.core.v1.ConfigMapPatch(name, data={{name: 'ours'}}, \
                 metadata=named('m', annotations={{'pulumi.com/patchFieldManager': name + '{manager}'}}))"
        )
    };
    let project = Project::python("many-patches", &program("'ab'", "-old"));
    let theirs = json!({"metadata": {"name": "many-patches-m"}, "data": {"a": "theirs"}});
    cluster::create("/api/v1/namespaces/default/configmaps", &theirs);
    project.up().ok();
    project.edit(&program("'a'", "-new"));
    project.up().ok();
    let map = project.live("configmaps", "m").unwrap();
    assert_eq!(
        (&map["data"], cluster::managers(&map)),
        (&json!({"a": "ours"}), vec!["a-new", "bystander"])
    );
    project.destroy().ok();
    assert_eq!(project.live("configmaps", "m").unwrap()["data"], theirs["data"]);
}

#[test]
fn a_patch_creates_nothing() {
    let hurry = "opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create='1s'))";
    let program =
        format!("k8s.core.v1.ConfigMapPatch('a', metadata=named('a'), data={{'k': 'v'}}, {hurry})");
    let project = Project::python("aimless", &program);
    let said = [
        "does not exist yet; `up` waits",
        "cannot patch ConfigMap default/aimless-a: it does not exist",
    ];
    project.plumb("up --sandbox -y").fails(&said);
    project.edit("k8s.core.v1.ConfigMapPatch('a', data={'k': 'v'})");
    project.up().fails(&["a Patch has no `metadata.name`"]);
    assert_eq!(project.writes(), [""; 0]);
}
