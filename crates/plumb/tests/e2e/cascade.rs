//! Deleting a Namespace, a CRD or a volume claim that holds other people's objects.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster, until};

fn called(name: &str) -> Json {
    json!({"metadata": {"name": name}})
}

#[test]
fn a_namespace_goes_with_what_its_controllers_made_but_not_with_a_stranger_s_objects() {
    let program = r#"
        home = {"namespace": Namespace("home", metadata={"name": NAME}).metadata.name}
        Deployment("web", metadata=home, spec=pods())
        Service("web", metadata=home, spec={"selector": {"app": NAME}, "ports": [{"port": 80}]})
        claim = {"access_modes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        k8s.apps.v1.StatefulSet("db", metadata={"name": "db", **home}, spec=pods("db",
            service_name="db", volume_claim_templates=[{"metadata": {"name": "data"}, "spec": claim}]))"#;
    let project = Project::python("crowded", program);
    project.up().ok();
    let inside = |rest: &str| format!("/api/v1/namespaces/crowded/{rest}");
    until("the claim is made", || cluster::get(&inside("persistentvolumeclaims/data-db-0")));
    let secret = json!({"metadata": {"name": "made"}, "stringData": {"key": "hunter2"}});
    cluster::create(&inside("secrets?fieldManager=nginx"), &secret);
    let plan = project.plumb("destroy --sandbox --preview-only");
    plan.says(&[
        "PersistentVolumeClaim data-db-0",
        "Secret made",
        "ReplicaSet.apps (1)",
        "3 of this stack's own",
    ]);

    // More than one page of them, so that the last can't be missed.
    for number in 0..500 {
        let map = json!({"metadata": {"name": format!("a{number}")}, "data": {"k": "v"}});
        cluster::create(&inside("configmaps?fieldManager=nginx"), &map);
    }
    cluster::create(&inside("configmaps"), &called("theirs"));
    project.audit();
    let refusal =
        ["deleting Namespace crowded would destroy", "ConfigMap theirs\n", "--allow-cascade"];
    project
        .plumb("destroy --sandbox -f")
        .fails(&[&refusal[..], &["Nothing was deleted."]].concat());
    project.edit("");
    project.preview().fails(&refusal);
    assert_eq!(project.writes(), [""; 0]);

    project
        .plumb("up --sandbox -f --allow-cascade")
        .says(&["not this stack's", "ConfigMap theirs"]);
    assert_eq!(cluster::get("/api/v1/namespaces/crowded"), None);
}

#[test]
fn a_definition_is_neither_replaced_nor_deleted_under_a_stranger_s_objects() {
    let program = r#"
        schema = {"open_apiv3_schema": {"type": "object"}}
        k8s.apiextensions.v1.CustomResourceDefinition("kind", metadata={"name": "crates.held.test"}, spec={
            "group": "held.test", "scope": "Namespaced", "names": {"kind": "Crate", "plural": "crates"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]})
        ConfigMap("source", metadata=named("source"))"#;
    let project = Project::python("held", program);
    project.up().ok();
    let crates = "/apis/held.test/v1/namespaces/default/crates";
    let make = |name: &str, owner: &Json| {
        let (owner, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": uid});
        let metadata = json!({"name": name, "ownerReferences": [owner]});
        cluster::create(
            crates,
            &json!({"apiVersion": "held.test/v1", "kind": "Crate", "metadata": metadata}),
        );
    };
    let maps = "/api/v1/namespaces/default/configmaps";
    let source = &project.live("configmaps", "source").unwrap()["metadata"];
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": source["name"], "uid": source["uid"]});
    let between = json!({"metadata": {"name": "held-between", "ownerReferences": [owner]}});
    make("derived", &cluster::create(maps, &between));
    make("theirs", &cluster::create(maps, &called("held-theirs")));
    project.audit();

    let refusal = ["would destroy", "Crate.held.test default/theirs\n"];
    project.plumb("up --sandbox -f --replace **::kind").fails(&refusal);
    project.destroy().fails(&refusal);
    assert_eq!(project.writes(), [""; 0]);
    cluster::delete(&format!("{crates}/theirs"));
    project.destroy().says(&["what controllers made: Crate.held.test (1)"]);
}

#[test]
fn a_claim_does_not_take_a_volume_that_somebody_provisioned_by_hand() {
    let volume = json!({"metadata": {"name": "claiming-disk"}, "spec": {
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "storageClassName": "claiming",
        "csi": {"driver": "disks.test", "volumeHandle": "1"}, "persistentVolumeReclaimPolicy": "Delete",
    }});
    cluster::create("/api/v1/persistentvolumes", &volume);
    let program = r#"
        k8s.core.v1.PersistentVolumeClaim("data", metadata=named("data"), spec={
            "access_modes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}},
            "storage_class_name": NAME})"#;
    let project = Project::python("claiming", program);
    project.up().ok();
    until("the claim is bound", || {
        (project.live("persistentvolumeclaims", "data")?["status"]["phase"] == "Bound")
            .then_some(())
    });
    project.destroy().fails(&["would destroy", "PersistentVolume claiming-disk"]);

    let retain = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}});
    cluster::edit("/api/v1/persistentvolumes/claiming-disk", &retain);
    project.destroy().ok();
}

#[test]
fn a_kind_that_the_user_may_not_list_could_hold_anything() {
    let mut project = Project::python("unseen", r#"Namespace("home", metadata={"name": NAME})"#);
    project.act_as_admin();
    project.plumb("up -f").ok();
    project.act_with_only(&["get", "list", "watch", "delete"], &["namespaces"]);
    project.plumb("destroy -f").fails(&["cannot tell what deleting Namespace unseen", "ConfigMap"]);
    project.plumb("destroy -f --allow-cascade").says(&["could not be listed: ConfigMap"]);
}
