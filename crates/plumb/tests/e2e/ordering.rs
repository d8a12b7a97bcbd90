//! What waits for what, on the way up and on the way down.

use serde_json::{Value as Json, json};

use crate::support::{Gate, Kubeconfig, Project, cluster, objects::object, plane, until};

#[test]
fn finalizers_finish_while_their_controller_and_its_rights_are_there() {
    let program = r#"
        def inside(name, **more):
            return {"name": name, "namespace": NAME, "annotations": {"pulumi.com/skipAwait": "true"}, **more}
        held = inside("held", finalizers=["order.test/cleanup"])
        CustomResource("held", "order.test/v1", "Lease", metadata=held)
        Service("held", metadata=held, spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
        k8s.networking.v1.Ingress("held", metadata=held,
            spec={"default_backend": {"service": {"name": "held", "port": {"number": 80}}}})
        schema = {"open_apiv3_schema": {"type": "object"}}
        k8s.apiextensions.v1.CustomResourceDefinition("kind", metadata={"name": "leases.order.test"}, spec={
            "group": "order.test", "scope": "Namespaced", "names": {"kind": "Lease", "plural": "leases"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]})
        k8s.admissionregistration.v1.ValidatingWebhookConfiguration("hook", metadata=named("hook"))
        Deployment("controller", metadata=inside("controller"), spec=pods(replicas=0))
        k8s.core.v1.ServiceAccount("account", metadata=inside("account"))
        Namespace("home", metadata={"name": NAME})"#;
    let project = Project::python("finalized", program);
    project.plumb("up --sandbox -y").ok();
    project.audit();

    let destroy = project.start("destroy --sandbox -f");
    let path = |api: &str, rest: &str| format!("/{api}/namespaces/finalized/{rest}");
    let is_going = |object: &Json| object["metadata"]["deletionTimestamp"].is_string();
    for held in [
        path("apis/order.test/v1", "leases/held"),
        path("apis/networking.k8s.io/v1", "ingresses/held"),
        path("api/v1", "services/held"),
    ] {
        until("its deletion is asked for", || cluster::get(&held).filter(is_going));
        assert!(!is_going(&cluster::get(&path("apis/apps/v1", "deployments/controller")).unwrap()));
        cluster::edit(&held, &json!({"metadata": {"finalizers": null}}));
    }
    destroy.wait().ok();
    project.assert_written_in_order(&["/held", "-hook", "/controller", "/account", "/finalized"]);
}

#[test]
fn on_request_a_destroy_passes_a_stuck_object_by_and_leaves_it_its_controller() {
    let program = r#"
        from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding
        def inside(home, name, **more):
            return {"name": name, "namespace": f"{NAME}-{home}", **more}
        for home in ["ops", "shop", "other"]:
            Namespace(home, metadata=named(home))
        Service("balancer", ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(delete="3s")),
            metadata=inside("shop", "balancer", finalizers=["order.test/cleanup"]),
            spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
        Deployment("web", metadata=inside("shop", "web"), spec=pods(replicas=0))
        spec = pods(replicas=0)
        spec["template"]["spec"]["service_account_name"] = "balancing"
        Deployment("controller", metadata=inside("ops", "controller"), spec=spec)
        k8s.core.v1.ServiceAccount("account", metadata=inside("ops", "balancing"))
        ClusterRole("role", metadata=named("role"), rules=[{"api_groups": [""], "resources": ["services"], "verbs": ["patch"]}])
        ClusterRoleBinding("binding", metadata=named("binding"),
            role_ref={"api_group": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": f"{NAME}-role"},
            subjects=[{"kind": "ServiceAccount", **inside("ops", "balancing")}])"#;
    let project = Project::python("stranded", program);
    project.up().ok();
    project.audit();
    project
        .plumb("destroy --sandbox -f --continue-on-error")
        .fails(&["order.test/cleanup", "may need them"]);
    let asked: Vec<_> = project.audit().into_iter().map(|write| write.path).collect();
    let names: Vec<_> = asked.iter().filter_map(|path| path.rsplit('/').next()).collect();
    assert_eq!(names, ["balancer", "web", "stranded-other"]);
}

#[test]
fn a_definition_that_may_not_be_deleted_keeps_its_controller_although_that_would_go_first() {
    let program = r#"
        schema = {"open_apiv3_schema": {"type": "object"}}
        k8s.apiextensions.v1.CustomResourceDefinition("kind", metadata={"name": "loans.lent.test"}, spec={
            "group": "lent.test", "scope": "Cluster", "names": {"kind": "Loan", "plural": "loans"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]})
        spec = pods(replicas=0)
        spec["template"]["spec"]["service_account_name"] = "lender"
        Deployment("controller", metadata={"namespace": Namespace("home").metadata.name}, spec=spec)
        ConfigMap("unrelated")"#;
    let project = Project::python("lent", program);
    project.up().ok();
    let theirs = object("lent.test/v1", "Loan", "theirs", json!({}));
    cluster::create("/apis/lent.test/v1/loans", &theirs);
    project.audit();
    project.plumb("destroy --sandbox -f --continue-on-error").fails(&["would destroy", "1 failed"]);
    assert_eq!(project.writes(), ["delete configmaps"]);
}

#[test]
fn annotations_leave_a_workload_s_pods_and_skip_the_wait_for_a_deletion() {
    let program = r#"
        orphan = {"pulumi.com/deletionPropagationPolicy": "orphan"}
        for name, annotations in [("left", orphan), ("taken", None)]:
            k8s.apps.v1.ReplicaSet(name, metadata=named(name, annotations=annotations), spec=pods(NAME + name))
        held = named("held", finalizers=["order.test/never"], annotations={"pulumi.com/skipAwait": "true"})
        k8s.core.v1.Pod("held", metadata=held, spec=pods()["template"]["spec"])"#;
    let project = Project::python("orphaning", program);
    project.up().ok();
    project.plumb("destroy --sandbox -f").ok();
    let pods = ["left", "taken"].map(|name| {
        let path = format!("/api/v1/namespaces/default/pods?labelSelector=app=orphaning{name}");
        cluster::get(&path).unwrap()["items"].as_array().unwrap().len()
    });
    assert_eq!(pods, [1, 0]);
    assert!(project.live("pods", "held").unwrap()["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn a_namespace_that_is_still_being_deleted_is_waited_for_and_made_anew() {
    let program = r#"
        ConfigMap("new", metadata={"name": "new", "namespace": NAME})
        Namespace("home", metadata={"name": NAME})"#;
    let (home, maps) = ("/api/v1/namespaces/reborn", "/api/v1/namespaces/reborn/configmaps");
    cluster::create("/api/v1/namespaces", &json!({"metadata": {"name": "reborn"}}));
    cluster::create(maps, &json!({"metadata": {"name": "old", "finalizers": ["order.test/keep"]}}));
    cluster::delete(home);

    let project = Project::python("reborn", program);
    let mut up = project.start("up --sandbox -f");
    up.says("is still being deleted");
    up.says("because it is being terminated");
    cluster::edit(&format!("{maps}/old"), &json!({"metadata": {"finalizers": null}}));
    up.wait().ok();
    assert!(cluster::get(&format!("{maps}/new")).is_some());
}

/// A Service ahead of its Deployment, and an object that is there only once the test allows it.
fn write_group(project: &Project) {
    let name = &project.name;
    let labels = json!({"app": name});
    let pod = json!({"containers": [{"name": "app", "image": "nginx"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let objects = [
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
            "spec": {"selector": labels, "ports": [{"port": 80}]}}),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
            "spec": {"selector": {"matchLabels": labels}, "template": template}}),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "late", "namespace": name}}),
    ];
    project.write("group.yaml", &objects.map(|it| it.to_string()).join("\n---\n"));
    let knot = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{name}-knot")}});
    project.write("knot.yaml", &knot.to_string());
}

/// The program has the `dependents` depend on the group, and `tied` wait for itself.
fn waits_for_its_group(project: &Project, dependents: &[&str]) {
    write_group(project);
    let mut up = project.start("up --sandbox -f --parallel 1");
    up.says("does not exist yet");
    cluster::create("/api/v1/namespaces", &json!({"metadata": {"name": project.name}}));
    let said = up.wait().says(&["`tied` goes ahead without"]);
    assert_eq!(said.matches("goes ahead").count(), 1, "{said}");
    let mut writes = project.audit();
    writes.retain(|it| it.what.starts_with("create "));
    let place = |name: &str| writes.iter().position(|it| it.path.ends_with(name)).unwrap();
    assert!(dependents.iter().all(|it| place("/late") < place(it)), "{writes:#?}");
    assert_eq!(project.live("configmaps", "direct").unwrap()["data"]["of"], project.name);
}

#[test]
fn python_depends_on_a_whole_group_and_survives_a_circle() {
    let program = r#"
        outer = pulumi.ComponentResource("test:index:Outer", "outer")
        group = k8s.yaml.ConfigGroup("group", files=["group.yaml"], opts=ResourceOptions(parent=outer))
        of = group.get_resource("v1/Service", NAME).metadata.name
        ConfigMap("direct", ResourceOptions(depends_on=[group]), metadata=named("direct"), data={"of": of})
        ConfigMap("wrapped", ResourceOptions(depends_on=[outer]), metadata=named("wrapped"))

        loop = pulumi.ComponentResource("test:index:Outer", "loop")
        knot = k8s.yaml.ConfigFile("knot", file="knot.yaml", opts=ResourceOptions(parent=loop))
        tied = ConfigMap("tied", ResourceOptions(depends_on=[loop]), metadata=named("tied"))
        knot.resources = pulumi.Output.all(knot.resources, tied.id).apply(lambda it: it[0])"#;
    waits_for_its_group(&Project::python("python-group", program), &["-direct", "-wrapped"]);
}

#[test]
fn node_depends_on_a_whole_group_and_survives_a_circle() {
    let program = r#"
        const pulumi = require("@pulumi/pulumi"), k8s = require("@pulumi/kubernetes");
        const map = (name, opts, data) =>
            new k8s.core.v1.ConfigMap(name, { metadata: { name: `node-group-${name}` }, data }, opts);
        const outer = new pulumi.ComponentResource("test:index:Outer", "outer");
        const group = new k8s.yaml.ConfigGroup("group", { files: ["group.yaml"] }, { parent: outer });
        map("direct", { dependsOn: [group] }, { of: group.getResource("v1/Service", "node-group").metadata.name });
        map("wrapped", { dependsOn: [outer] });
        map("inner", { parent: group, dependsOn: [group] });

        const loop = new pulumi.ComponentResource("test:index:Outer", "loop");
        const tied = map("tied", { dependsOn: [loop] });
        new k8s.yaml.ConfigFile("knot", { file: "knot.yaml" }, { parent: loop, dependsOn: [tied] });"#;
    let project = Project::node("node-group");
    project.write("index.js", program);
    waits_for_its_group(&project, &["-direct", "-wrapped", "-inner"]);
}

#[test]
fn a_new_cluster_is_waited_for_and_a_known_one_is_not() {
    let program = |limit: &str| {
        format!(
            r#"
            made = ConfigMap("cluster", metadata=named("cluster"), data={{"config": open("config").read()}})
            provider = k8s.Provider("new", kubeconfig=made.data["config"])
            limit = pulumi.CustomTimeouts(create="{limit}")
            ConfigMap("a", ResourceOptions(provider=provider, custom_timeouts=limit), metadata=named("a"))"#
        )
    };
    let (gate, mut project) = (Gate::new(), Project::python("newborn", &program("1s")));
    project.use_kubeconfig(&Kubeconfig::of(plane(), "ambient"));
    project.write("config", &gate.kubeconfig);
    gate.set_dropping(true);
    project.plumb("up -f").fails(&["cannot reach the cluster", "Gave up after 1s"]);

    project.edit(&program("10m"));
    let mut up = project.start("up -f");
    up.says("the new cluster does not answer yet");
    gate.set_dropping(false);
    up.wait().ok();
    assert!(project.live("configmaps", "a").is_some());

    gate.set_closed(true);
    let said = project.plumb("up -f").fails(&["cannot reach the cluster"]);
    assert!(!said.contains("does not answer yet"), "{said}");
}

#[test]
fn a_read_waits_for_what_its_dependency_is_to_make() {
    let program = r#"
        order = ConfigMap("order", metadata=named("order"))
        made = Secret.get("made", f"default/{NAME}-made", ResourceOptions(depends_on=[order]))
        ConfigMap("user", metadata=named("user"), data={"type": made.type})"#;
    let project = Project::python("patient", program);
    let mut up = project.start("up --sandbox -y");
    up.says("`default/patient-made` does not exist yet");
    let secret = json!({"metadata": {"name": "patient-made"}});
    cluster::create("/api/v1/namespaces/default/secrets", &secret);
    up.wait().ok();
    assert_eq!(project.live("configmaps", "user").unwrap()["data"]["type"], "Opaque");

    project.edit(r#"Secret.get("typo", "default/patient-typo")"#);
    let said = project.up().fails(&["does not exist"]);
    assert!(!said.contains("Gave up"), "{said}");
}
