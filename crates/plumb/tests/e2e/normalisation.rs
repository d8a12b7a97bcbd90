//! What the server defaults, normalises or lets a webhook change is no diff and no drift.

use serde_json::{Value as Json, json};

use crate::support::{
    Project,
    objects::{idle, object},
    plane, second_plane,
    webhook::{LABEL, Verdict, Webhook},
};

/// Asserts that neither an `up` nor a refresh finds anything to change or to report.
#[track_caller]
fn assert_steady(project: &Project) {
    project.audit();
    for command in ["up", "refresh", "up --refresh"] {
        let text = project.plumb(&format!("{command} --sandbox -f --expect-no-changes")).ok();
        assert!(!text.to_lowercase().contains("drift"), "`{command}` says:\n{text}");
    }
    assert_eq!(project.writes(), [""; 0]);
}

/// Gives each object a label, and asserts that nothing else is planned, changed or left over.
#[track_caller]
fn assert_takes_an_unrelated_edit(project: &Project, objects: &mut [Json]) {
    let contents = |object: &Json| {
        let mut live = project.served(object);
        live["metadata"] = live["metadata"]["uid"].take();
        live["status"].take();
        live
    };
    let before: Vec<_> = objects.iter().map(contents).collect();
    objects.iter_mut().for_each(|object| object["metadata"]["labels"]["edited"] = json!("yes"));
    project.declare(objects);

    let plan = project.plumb("preview --sandbox --json").json();
    let steps = plan["steps"].as_array().unwrap().iter().filter(|step| step["op"] != "same");
    for step in steps {
        let paths: Vec<_> = step["detailedDiff"].as_object().unwrap().keys().collect();
        assert!(matches!(paths[..], [path] if path.starts_with("metadata.labels")), "{step:#}");
    }
    project.up().says(&[&format!("{} updated", objects.len())]);
    assert_eq!(objects.iter().map(contents).collect::<Vec<_>>(), before);
    assert_steady(project);
}

fn workloads() -> [Json; 2] {
    let mut web = idle(
        "web",
        json!({
            "name": "app", "image": "nginx", "args": [], "stdin": false, "workingDir": "", "command": null,
            "env": [{"name": "EMPTY", "value": ""}, {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            "ports": [{"containerPort": 80.0}, {"containerPort": 80, "protocol": "UDP", "hostPort": 0}],
            "resources": {
                "limits": {"cpu": 2, "memory": "1024Mi", "ephemeral-storage": "1e6"},
                "requests": {"cpu": "0.5", "memory": 1e6, "ephemeral-storage": 0.5},
            },
            "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0, "periodSeconds": 0},
            "securityContext": {}, "imagePullPolicy": "",
        }),
    );
    (web["minReadySeconds"], web["paused"], web["strategy"]) = (json!(0), json!(false), json!({}));
    web["template"]["metadata"]["creationTimestamp"] = Json::Null;
    let pod = &mut web["template"]["spec"];
    (pod["hostNetwork"], pod["nodeSelector"], pod["tolerations"]) =
        (json!(false), json!({}), json!([]));
    pod["volumes"] = json!([{"name": "bare"}, {"name": "keys", "secret": {"secretName": "keys"}}]);

    let mut store = idle("store", json!({"name": "app", "image": "redis", "resources": {}}));
    store["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}},
    }]);
    [
        object("apps/v1", "Deployment", "web", json!({"spec": web, "status": {}})),
        object("apps/v1", "StatefulSet", "store", json!({"spec": store})),
    ]
}

#[test]
fn what_the_server_makes_of_built_in_kinds_is_no_change() {
    let ports = json!([{"name": "a", "port": 80}, {"name": "b", "port": 81, "targetPort": 0, "nodePort": 0}]);
    let service = json!({"type": "NodePort", "clusterIP": "", "selector": {}, "ports": ports});
    let policy = json!({"podSelector": {}, "ingress": [{"ports": [{"port": 80}], "from": []}], "egress": []});
    let binding = json!({
        "roleRef": {"kind": "Role", "name": "reader"},
        "subjects": [{"kind": "User", "name": "ada"}, {"kind": "ServiceAccount", "name": "app", "apiGroup": ""}],
    });
    let secret =
        json!({"data": {"a": "YQ==", "b": "YQ==", "none": ""}, "stringData": {"b": "b", "c": ""}});
    let empty =
        json!({"metadata": {"labels": {}, "finalizers": []}, "data": {}, "binaryData": null});
    let quota = json!({"hard": {"services": 1e3, "requests.storage": "2048Gi"}});
    let mut objects = vec![
        object("v1", "Service", "web", json!({"spec": service})),
        object("networking.k8s.io/v1", "NetworkPolicy", "web", json!({"spec": policy})),
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "readers", binding),
        object("rbac.authorization.k8s.io/v1", "Role", "reader", json!({"rules": []})),
        object("v1", "Secret", "keys", secret),
        object("v1", "ConfigMap", "empty", empty),
        object("v1", "ResourceQuota", "quota", json!({"spec": quota})),
    ];
    objects.extend(workloads());
    let project = Project::of_objects("defaulted", plane());
    project.declare(&objects);
    project.up().ok();
    assert_steady(&project);
    assert_takes_an_unrelated_edit(&project, &mut objects);
}

#[test]
fn the_defaults_of_a_custom_resource_s_schema_are_no_change() {
    let text = |default: &str| json!({"type": "string", "default": default});
    let record = |fields: Json| json!({"type": "object", "properties": fields});
    let spec = record(json!({
        "mode": text("fast"),
        "nulled": text("filled"),
        "pruned": {"type": "string"},
        "kept": {"type": "string", "nullable": true},
        "count": {"type": "integer"},
        "ratio": {"type": "number"},
        "limits": record(json!({"unit": text("ms")})),
        "routes": {"type": "array", "items": record(json!({"to": {"type": "string"}, "via": text("tcp")}))},
    }));
    let schema = json!({"openAPIV3Schema": record(json!({"spec": spec}))});
    let definition = json!({"metadata": {"name": "dials.defaults.test"}, "spec": {
        "group": "defaults.test", "scope": "Namespaced", "names": {"kind": "Dial", "plural": "dials"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }});
    plane()
        .cluster()
        .create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &definition);

    let spec = json!({
        "nulled": null, "pruned": null, "kept": null, "count": 3.0, "ratio": 2.0,
        "limits": {}, "routes": [{"to": "a"}],
    });
    let mut objects = [object("defaults.test/v1", "Dial", "dial", json!({"spec": spec}))];
    let project = Project::of_objects("schema-defaults", plane());
    project.declare(&objects);
    project.up().ok();
    assert_eq!(project.served(&objects[0])["spec"]["routes"][0]["via"], "tcp");
    assert_steady(&project);
    assert_takes_an_unrelated_edit(&project, &mut objects);
}

/// Sends images through a mirror, puts a sidecar first and adds a label, as meshes and policies do.
fn inject(workload: &Json) -> Verdict {
    let path = "/spec/template/spec/containers";
    let mut containers = workload.pointer(path).unwrap().as_array().unwrap().clone();
    if containers.iter().all(|container| container["name"] != "proxy") {
        containers.insert(0, json!({"name": "proxy", "image": "proxy"}));
    }
    for container in &mut containers {
        let image = container["image"].as_str().unwrap().trim_start_matches("mirror.test/");
        container["image"] = json!(format!("mirror.test/{image}"));
    }
    Verdict::Patch(json!([
        {"op": "replace", "path": path, "value": containers},
        {"op": "add", "path": "/metadata/labels/injected", "value": "yes"},
    ]))
}

#[test]
fn what_a_mutating_webhook_changes_is_no_change() {
    let _webhook = Webhook::start("mutated", inject);
    let spec = idle("web", json!({"name": "app", "image": "nginx:1"}));
    let fields = json!({"metadata": {"labels": {LABEL: "mutated"}}, "spec": spec});
    let mut objects = [object("apps/v1", "Deployment", "web", fields)];
    let project = Project::of_objects("mutated", second_plane());
    let images = |object: &Json| {
        let live = project.served(object);
        assert_eq!(live["metadata"]["labels"]["injected"], "yes");
        [0, 1].map(|index| live["spec"]["template"]["spec"]["containers"][index]["image"].clone())
    };
    project.declare(&objects);
    project.up().ok();
    assert_eq!(images(&objects[0]), ["mirror.test/proxy", "mirror.test/nginx:1"]);
    assert_steady(&project);
    assert_takes_an_unrelated_edit(&project, &mut objects);

    objects[0]["spec"]["template"]["spec"]["containers"][0]["image"] = json!("nginx:2");
    project.declare(&objects);
    project.up().ok();
    assert_eq!(images(&objects[0]), ["mirror.test/proxy", "mirror.test/nginx:2"]);
    assert_steady(&project);
}

#[test]
fn another_spelling_of_a_value_is_no_change() {
    let program = |cpu: &str| {
        format!(
            r#"
            spec = pods(replicas=1.0)
            spec["template"]["spec"]["containers"][0].update(
                resources={{"limits": {{"cpu": "{cpu}"}}}}, ports=[{{"container_port": 80}}], env=[])
            Deployment("web", spec=spec)
            ConfigMap("odd", metadata=named("odd"), data={{"text": "a\u0085b \u2028 \U0001F600 \x7f /"}})"#
        )
    };
    let project = Project::python("normalised", &program("0.5"));
    project.up().ok();
    let odd = project.live("configmaps", "odd").unwrap();
    assert_eq!(odd["data"]["text"], "a\u{85}b \u{2028} \u{1F600} \x7f /");
    project.assert_settled();
    project.edit(&program("500m"));
    project.assert_settled();
}
