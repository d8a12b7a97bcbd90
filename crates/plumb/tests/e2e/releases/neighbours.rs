//! A release among what people and other resources do.

use plumb_tools::Tool;
use serde_json::json;

use super::{SETTINGS, WORKLOAD, by_hand, declare, equip, history, release};
use crate::support::{Project, cluster};

/// The CRD of the kind `Note` in `group`.
pub(super) fn definition(group: &str) -> String {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": "Note", "plural": "notes"}, "versions": [version]});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("notes.{group}")}, "spec": spec}).to_string()
}

#[test]
fn what_is_done_by_hand_is_drift_and_an_uninstalled_release_comes_back() {
    let project = release("handled", Tool::Helm3, &[WORKLOAD]);
    let replicas = || project.live("deployments", "web").unwrap()["spec"]["replicas"].clone();
    project.up().ok();
    by_hand(&project, "upgrade handled chart --set replicas=2,password=sesame").ok();
    let shown = project
        .plumb("up --sandbox -y --diff --expect-no-changes")
        .says(&["status.revision: 1 => 2", "helm"]);
    assert!(!shown.contains("sesame"), "{shown}");
    let shown = project.plumb("up --sandbox -y --diff --refresh").says(&["spec.replicas: 2 => 1"]);
    assert!(!(shown + &project.stored()).contains("sesame"));
    assert_eq!(replicas(), 1);

    // A rollback to what the program declares is only recorded.
    by_hand(&project, "rollback handled 1").ok();
    project.up().ok();
    project.plumb("up --sandbox -f --refresh").ok();
    assert_eq!((history(&project).len(), &project.outputs()["status"]["revision"]), (4, &json!(4)));

    by_hand(&project, "uninstall handled --keep-history").ok();
    project.plumb("up --sandbox -y").says(&["deleted outside this stack"]);
    assert_eq!(replicas(), 1);

    by_hand(&project, "uninstall handled").ok();
    by_hand(&project, "install handled chart").ok();
    project.destroy().ok();
    assert_eq!(history(&project), ["deployed"]);
}

#[test]
fn somebody_else_s_release_is_refused_unless_it_is_read_or_imported() {
    let project = release("theirs", Tool::Helm, &[WORKLOAD]);
    by_hand(&project, "install theirs chart --set replicas=2").ok();
    project.up().fails(&["the Helm release default/theirs exists, and is not this stack's"]);

    let reader =
        r#"pulumi.export("status", k8s.helm.v3.Release.get("it", "default/theirs").status)"#;
    let reader = Project::python("theirs-read", reader);
    reader.up().ok();
    assert_eq!(reader.outputs()["status"]["chart"], "shop");

    declare(&project, json!({"import": "default/theirs", "values": {"replicas": 2}}));
    project.up().ok();
    assert_eq!(project.writes(), [""; 0]);
    declare(&project, json!({"values": {"replicas": 1}}));
    project.up().ok();
    assert_eq!(history(&project), ["superseded", "deployed"]);
    project.destroy().ok();
    assert_eq!(project.live("deployments", "web"), None);
}

#[test]
fn uninstalling_comes_after_custom_resources_and_spares_what_is_not_the_stack_s() {
    let program = r#"
        home = Namespace("home", metadata={"name": NAME})
        k8s.helm.v3.Release("app", name=NAME, chart="chart", namespace=home.metadata.name)
        CustomResource("own", api_version="spared.test/v1", kind="Note", metadata=named("own"))"#;
    let shared =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: spared-shared, namespace: default}}";
    let templates = [WORKLOAD, SETTINGS, shared, &definition("spared.test")];
    let project = equip(Project::python("spared", program), Tool::Helm3, &templates);
    project.up().ok();

    let notes = "/apis/spared.test/v1/namespaces/default/notes";
    cluster::create(
        notes,
        &json!({"apiVersion": "spared.test/v1", "kind": "Note", "metadata": {"name": "foreign"}}),
    );
    project.audit();
    project.destroy().fails(&["would destroy objects that are not this stack's", "foreign"]);
    assert_eq!(project.writes(), [""; 0]);

    cluster::delete(&format!("{notes}/foreign"));
    let taken = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "another"}}});
    cluster::edit(&project.path("configmaps", "shared"), &taken);
    project.destroy().says(&["spared-shared stays"]);
    assert_eq!(project.writes()[0], "delete notes");
    assert!(project.live("configmaps", "shared").is_some());
    assert_eq!(cluster::get("/api/v1/namespaces/spared"), None);
}

#[test]
fn a_renamed_release_makes_way_if_its_successor_needs_its_objects() {
    let fixed = "{apiVersion: v1, kind: ConfigMap, metadata: {name: renamed-fixed}}";
    let project = release("renamed", Tool::Helm, &[fixed]);
    project.up().ok();
    declare(&project, json!({"name": "renamed-anew"}));
    project.plumb("up --sandbox -y").says(&["it becomes the Helm release default/renamed-anew"]);
    let annotations = &project.live("configmaps", "fixed").unwrap()["metadata"]["annotations"];
    assert_eq!(
        (&annotations["meta.helm.sh/release-name"], history(&project)),
        (&json!("renamed-anew"), vec![])
    );
}
