//! Resource options, on Kubernetes objects.

use serde_json::json;

use crate::support::{Project, cluster};

#[test]
fn an_ignored_field_keeps_its_live_value_through_other_updates() {
    let program = |version| {
        format!(
            r#"
            ignoring = lambda path: ResourceOptions(ignore_changes=[path])
            Deployment("web", metadata=named("web", labels={{"v": "{version}"}}), spec=pods(replicas={version}),
                opts=ignoring("spec.replicas"))
            Secret("a", metadata=named("a"), string_data={{"kept": "v{version}", "new": "v{version}"}},
                opts=ignoring("stringData.kept"))"#
        )
    };
    let project = Project::python("ignoring", &program(1));
    project.up().ok();
    cluster::edit(&project.path("deployments", "web"), &json!({"spec": {"replicas": 5}}));

    project.edit(&program(2));
    project.plumb("up --sandbox -y").ok();
    let web = project.live("deployments", "web").unwrap();
    assert_eq!(
        (&web["spec"]["replicas"], &web["metadata"]["labels"]["v"]),
        (&json!(5), &json!("2"))
    );
    assert_eq!(
        project.live("secrets", "a").unwrap()["data"],
        json!({"kept": "djE=", "new": "djI="})
    );
    project.assert_settled();
}

#[test]
fn an_imported_object_is_written_only_when_the_program_differs() {
    let theirs = json!({"metadata": {"name": "importing-a"}, "data": {"k": "old", "theirs": "1"}});
    let theirs = cluster::create("/api/v1/namespaces/default/configmaps", &theirs);
    let program = |value| {
        format!(
            "ConfigMap('a', metadata=named('a'), data={{'k': '{value}'}}, opts=ResourceOptions(import_='default/importing-a'))"
        )
    };
    let project = Project::python("importing", &program("old"));
    project.plumb("up --sandbox -y").says(&["1 imported"]);
    assert_eq!(project.writes(), [""; 0]);

    project.edit(&program("new"));
    project.up().ok();
    let ours = project.live("configmaps", "a").unwrap();
    assert_eq!(ours["data"], json!({"k": "new", "theirs": "1"}));
    assert_eq!(ours["metadata"]["uid"], theirs["metadata"]["uid"]);
}

#[test]
fn options_are_inherited_from_a_component() {
    let program = |option| {
        format!(
            "parent = pulumi.ComponentResource('test:index:Group', 'group', opts=ResourceOptions({option}=True))\n\
             ConfigMap('a', metadata=named('a'), opts=ResourceOptions(parent=parent))"
        )
    };
    let project = Project::python("inherited", &program("protect"));
    project.up().ok();
    project.destroy().fails(&["protected", "ConfigMap::a"]);

    project.edit(&program("retain_on_delete"));
    project.up().ok();
    project.destroy().says(&["retained"]);
    assert_eq!(project.writes(), ["create configmaps"]);
}

#[test]
fn a_renamed_service_can_give_up_its_node_port_first() {
    let program = |name| {
        format!(
            "Service('web', metadata=named('{name}'), spec={{'type': 'NodePort', 'ports': [{{'port': 80, 'node_port': 30080}}]}}, \
             opts=ResourceOptions(delete_before_replace=True))"
        )
    };
    let project = Project::python("node-port", &program("old"));
    project.up().ok();
    project.edit(&program("new"));
    project.plumb("up --sandbox -y").ok();
    assert_eq!(project.writes(), ["create services", "delete services", "create services"]);
    project.assert_settled();
}

#[test]
fn what_an_imported_object_was_declared_with_can_be_removed_and_set_back() {
    let pod = json!({"containers": [{"name": "old", "image": "nginx", "env": [{"name": "A", "value": "1"}]}]});
    let labels = json!({"app": "taken"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let theirs = json!({"metadata": {"name": "taken-web", "labels": {"theirs": "1", "ours": "1"}}, "spec": spec});
    cluster::create("/apis/apps/v1/namespaces/default/deployments", &theirs);
    let program = |labels, container| {
        format!(
            r#"
            spec = pods(replicas=1)
            spec["template"]["spec"]["containers"][0].update({container})
            Deployment("web", metadata=named("web", labels={labels}), spec=spec,
                opts=ResourceOptions(import_="default/taken-web"))"#
        )
    };
    let project = Project::python(
        "taken",
        &program("{'ours': '1'}", "name='old', env=[{'name': 'A', 'value': '1'}]"),
    );
    project.up().ok();
    cluster::edit(&project.path("deployments", "web"), &json!({"spec": {"replicas": 4}}));
    project.plumb("preview --sandbox --refresh --diff").says(&["spec.replicas: 4 => 1"]);

    project.edit(&program("None", "name='new'"));
    project.plumb("up --sandbox -y").says(&["metadata.labels"]);
    let web = project.live("deployments", "web").unwrap();
    let containers = web["spec"]["template"]["spec"]["containers"].as_array().unwrap();
    assert!(
        matches!(&containers[..], [only] if only["name"] == "new" && only["env"].is_null()),
        "{web}"
    );
    assert_eq!(web["metadata"]["labels"], json!({"theirs": "1"}));
    project.assert_settled();
}

#[test]
fn a_retained_object_is_neither_replaced_by_name_nor_deleted_with_its_namespace() {
    let program = |value| {
        format!(
            "home = Namespace('home', metadata={{'name': NAME}})\n\
             ConfigMap('a', metadata={{'name': 'a', 'namespace': home.metadata.name}}, immutable=True, \
                 data={{'k': '{value}'}}, opts=ResourceOptions(retain_on_delete=True))"
        )
    };
    let project = Project::python("retaining", &program(1));
    project.up().ok();
    project.edit(&program(2));
    project.up().fails(&["is to be retained"]);
    project.destroy().fails(&["would destroy", "ConfigMap retaining/a"]);
    project.edit(&program(1));
    assert_eq!(project.writes(), ["create namespaces", "create configmaps"]);
    project.assert_settled();
}

#[test]
fn a_secrets_string_data_can_ask_for_a_replacement() {
    let program = |value| {
        format!(
            "Secret('a', metadata=named('a'), string_data={{'k': '{value}'}}, \
                 opts=ResourceOptions(replace_on_changes=['stringData']))"
        )
    };
    let project = Project::python("rewatched", &program("first"));
    project.up().ok();
    project.edit(&program("second"));
    project.up().ok();
    assert_eq!(project.writes(), ["create secrets", "delete secrets", "create secrets"]);
}
