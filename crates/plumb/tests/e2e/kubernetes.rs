//! What the provider does to a real cluster.

use serde_json::{Value as Json, json};

use crate::support::{Home, Project, cluster, plane, until};

fn uid(object: Option<Json>) -> Json {
    object.unwrap()["metadata"]["uid"].clone()
}

#[test]
fn a_crd_its_resources_and_their_namespace_arrive_in_any_order() {
    let program = r#"
        widget = CustomResource("widget", api_version="order.test/v1", kind="Widget",
            metadata={"name": "w", "namespace": NAME}, spec={"size": 3, "note": None, "free": {"k": None}})
        pulumi.export("size", widget.spec["size"])
        Namespace("home", metadata={"name": NAME})
        free = {"type": "object", "x_kubernetes_preserve_unknown_fields": True}
        spec = {"type": "object", "properties": {"size": {"type": "integer"}, "note": {"type": "string"}, "free": free}}
        schema = {"open_apiv3_schema": {"type": "object", "properties": {"spec": spec}}}
        k8s.apiextensions.v1.CustomResourceDefinition("widgets", metadata={"name": "widgets.order.test"}, spec={
            "group": "order.test", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]})"#;
    let project = Project::python("any-order", program);
    project.plumb("up --sandbox --yes --parallel 1").ok();
    assert_eq!(project.outputs()["size"], 3);
    project.assert_settled();
    project.destroy().ok();
    assert_eq!(cluster::get("/apis/order.test/v1/namespaces/any-order/widgets/w"), None);
}

#[test]
fn a_broken_api_group_holds_up_nothing_else() {
    // Its own cluster, because a broken group keeps Namespaces from being deleted.
    let home = Home::new();
    let program = r#"
        broken = k8s.apiregistration.v1.APIService("broken", metadata={"name": "v1.broken.test"}, spec={
            "group": "broken.test", "version": "v1", "group_priority_minimum": 1, "version_priority": 1,
            "insecure_skip_tls_verify": True, "service": {"name": "absent", "namespace": "default"}})
        ConfigMap("fine", opts=ResourceOptions(depends_on=[broken]))"#;
    let mut project = Project::python("broken-group", program);
    project.set_env("PLUMB_HOME", &home.path);
    project.up().ok();

    let hurry = "opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create='1s'))";
    project.edit(&format!("CustomResource('a', api_version='broken.test/v1', kind='A', {hurry})"));
    project.up().fails(&["cannot discover the API `broken.test/v1`"]);

    project.edit(&format!("{program}\n        Deployment('web', spec=pods())"));
    project.plumb("up --sandbox -y").says(&["1 created"]);
    project.destroy().ok();
}

#[test]
fn a_named_object_is_updated_in_place_and_keeps_what_others_added() {
    let program = |data| format!("ConfigMap('a', metadata=named('a'), data={data})");
    let project = Project::python("in-place", &program("{'one': '1', 'two': '2'}"));
    project.up().ok();
    let before = uid(project.live("configmaps", "a"));
    cluster::edit(&project.path("configmaps", "a"), &json!({"data": {"theirs": "3"}}));

    project.edit(&program("{'one': 'I'}"));
    let plan = project.preview().says(&[r#"data.one: "1" => "I""#, "data.two"]);
    assert!(!plan.contains("theirs"), "{plan}");
    project.up().ok();
    let after = project.live("configmaps", "a");
    assert_eq!(after.as_ref().unwrap()["data"], json!({"one": "I", "theirs": "3"}));
    assert_eq!(uid(after), before);
}

#[test]
fn a_new_logical_name_parent_or_provider_leaves_the_object_alone() {
    let project = Project::python("moved", "ConfigMap('old', metadata=named('a'))");
    project.up().ok();
    project.edit(
        r#"
        parent = pulumi.ComponentResource("test:index:Group", "group",
            opts=ResourceOptions(providers=[k8s.Provider("cluster")]))
        ConfigMap("new", metadata=named("a"), opts=ResourceOptions(parent=parent))"#,
    );
    project.plumb("up --sandbox -y").ok();
    assert_eq!(project.writes(), ["create configmaps"]);
}

#[test]
fn a_vanished_object_is_created_again() {
    let project = Project::python("vanished", "ConfigMap('a', metadata=named('a'))");
    project.up().ok();
    cluster::delete(&project.path("configmaps", "a"));
    project.plumb("up --sandbox -y").says(&["deleted outside this stack"]);
    assert_eq!(project.writes(), ["create configmaps", "create configmaps"]);
}

#[test]
fn an_explicit_provider_brings_its_kubeconfig_and_namespace_even_if_unknown_at_first() {
    let program = r#"
        here = k8s.Provider("here", kubeconfig=os.environ["CLUSTER"])
        home = Namespace("home", opts=ResourceOptions(provider=here))
        contents = home.metadata.uid.apply(lambda _: open(os.environ["CLUSTER"]).read())
        there = k8s.Provider("there", kubeconfig=pulumi.Output.secret(contents), namespace=home.metadata.name)
        inside = ConfigMap("inside", opts=ResourceOptions(provider=there))
        pulumi.export("same", pulumi.Output.all(inside.metadata.namespace, home.metadata.name)
            .apply(lambda names: names[0] == names[1]))"#;
    let mut project = Project::python("explicit", program);
    project.set_env("CLUSTER", plane().sandbox_file("kubeconfig"));
    project.plumb("up -y").says(&["5 to create", "same: true"]);
    project.plumb("up -y --expect-no-changes").ok();
    project.plumb("destroy -y").ok();
    let made = ["create namespaces", "create configmaps", "delete configmaps", "delete namespaces"];
    assert_eq!(project.writes(), made);
}

#[test]
fn what_only_the_server_decides_is_unknown_in_a_preview() {
    let program = r#"
        service = Service("web", spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
        address = service.status.load_balancer.ingress[0].ip
        ConfigMap("a", metadata=named("a"), data={"inside": service.spec.cluster_ip, "outside": address})
        pulumi.export("uid", service.metadata.uid)"#;
    let project = Project::python("unknowns", program);
    project.preview().says(&["inside: [unknown]", "outside: [unknown]", "uid: [unknown]"]);
    project.up().ok();
    let data = project.live("configmaps", "a").unwrap()["data"].to_string();
    assert!(data.contains("127.77.") && data.contains("203.0.113."), "{data}");
    project.assert_settled();
}

#[test]
fn a_deployment_that_never_gets_ready_is_recorded_and_awaited_again() {
    let program = |annotations, limit| {
        format!(
            "timeouts = pulumi.CustomTimeouts(create='{limit}', update='{limit}')\n\
             web = Deployment('web', metadata=named('web'), spec=pods(annotations={annotations}), \
                 opts=ResourceOptions(custom_timeouts=timeouts))\n\
             ConfigMap('after', opts=ResourceOptions(depends_on=[web]))"
        )
    };
    let project = Project::python("unready", &program("{'sandbox.plumb/fail': 'pull'}", "2s"));
    for _ in 0..2 {
        project.up().fails(&["default/unready-web was not ready within 2s", "Last seen"]);
    }
    assert_eq!(project.writes(), ["create deployments"]);

    project.edit(&program("None", "10m"));
    project.up().ok();
    assert_eq!(project.writes(), ["update deployments", "create configmaps"]);
}

#[test]
fn a_service_waits_for_a_ready_endpoint() {
    let program = r#"
        skip = {"annotations": {"pulumi.com/skipAwait": "true"}}
        web = Deployment("web", metadata=named("web", **skip), spec=pods(annotations={"sandbox.plumb/fail": "crash"}))
        spec = {"selector": {"app": NAME}, "ports": [{"port": 80}]}
        Service("witness", metadata=named("witness", **skip), spec=spec)
        if os.path.exists("expose"):
            # One that overtakes its workload is not held up by it.
            Service("web", spec=spec, opts=pulumi.ResourceOptions(depends_on=[web]))"#;
    let project = Project::python("endpoints", program);
    project.up().ok();
    let slices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices\
                  ?labelSelector=kubernetes.io%2Fservice-name%3Dendpoints-witness";
    until("the controller of endpoints has seen the pod", || {
        cluster::get(slices)?["items"][0]["endpoints"][0].as_object().map(drop)
    });

    project.write("expose", "");
    let mut up = project.start("up --sandbox -f");
    up.says("0 of 1 endpoints are ready");
    let cure = json!({"spec": {"template": {"metadata": {"annotations": null}}}});
    cluster::edit(&project.path("deployments", "web"), &cure);
    up.wait().ok();
}

#[test]
fn a_deletion_names_the_finalizer_that_it_waits_for() {
    let project = Project::python(
        "guarded",
        "ConfigMap('a', metadata=named('a', finalizers=['held.test/guard']))",
    );
    project.up().ok();
    let mut destroy = project.start("destroy --sandbox -f");
    destroy.says("held by the finalizers `held.test/guard`");
    cluster::edit(&project.path("configmaps", "a"), &json!({"metadata": {"finalizers": null}}));
    destroy.wait().ok();
}

#[test]
fn a_namespace_is_not_deleted_from_under_objects_that_stay() {
    let inside = "ConfigMap('a', metadata={'name': 'a', 'namespace': NAME})";
    let project = Project::python(
        "evicted",
        &format!("Namespace('home', metadata={{'name': NAME}})\n{inside}"),
    );
    project.up().ok();
    project.audit();
    project.edit(inside);
    project.up().fails(&["deleting Namespace evicted would destroy", "ConfigMap evicted/a"]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn a_service_does_not_hold_up_the_fix_for_its_own_pods() {
    let program = |port, annotations, skip| {
        format!(
            "service = Service('web', spec={{'selector': {{'app': NAME}}, 'ports': [{{'port': {port}}}]}})\n\
             Deployment('web', metadata={{'annotations': {{'pulumi.com/skipAwait': '{skip}'}}}}, \
                 spec=pods(annotations={annotations}), opts=ResourceOptions(depends_on=[service]))"
        )
    };
    let project = Project::python("mended", &program(80, "{'sandbox.plumb/fail': 'crash'}", true));
    project.up().ok();
    let slices =
        "/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name";
    let is_listed =
        || cluster::get(slices).unwrap().to_string().contains("\"ready\":false").then_some(());
    until("a crashing pod is an endpoint", is_listed);
    project.edit(&program(81, "None", false));
    project.up().says(&["2 updated"]);
}

#[test]
fn a_crd_and_its_resource_change_in_one_run() {
    let program = |versions, used, field| {
        format!(
            r#"
            spec = {{"type": "object", "properties": {{"{field}": {{"type": "integer"}}}}}}
            schema = {{"open_apiv3_schema": {{"type": "object", "properties": {{"spec": spec}}}}}}
            crd = k8s.apiextensions.v1.CustomResourceDefinition("crd", metadata={{"name": "gadgets.upgrade.test"}}, spec={{
                "group": "upgrade.test", "scope": "Cluster", "names": {{"kind": "Gadget", "plural": "gadgets"}},
                "versions": [{{"name": v, "served": True, "storage": v == "v1", "schema": schema}} for v in {versions}]}})
            CustomResource("g", api_version="upgrade.test/{used}", kind="Gadget", metadata={{"name": "g"}},
                spec={{"{field}": 1}}, opts=ResourceOptions(depends_on=[crd]))"#
        )
    };
    let project = Project::python("upgraded", &program("['v1']", "v1", "a"));
    project.up().ok();
    let before = uid(cluster::get("/apis/upgrade.test/v1/gadgets/g"));
    for edit in [program("['v1']", "v1", "b"), program("['v1', 'v2']", "v2", "b")] {
        project.edit(&edit);
        let text = project.plumb("up --sandbox -y").ok();
        assert!(!text.contains("to delete"), "{text}");
    }
    assert_eq!(uid(cluster::get("/apis/upgrade.test/v2/gadgets/g")), before);
}
