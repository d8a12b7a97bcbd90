//! Each example, from a fresh copy to an empty cluster.

use crate::support::{Project, cluster};

fn whole_life(project: &Project, objects: usize) {
    project.preview().says(&["kubernetes:apps/v1:Deployment", "to create"]);
    assert_eq!(project.writes(), [""; 0], "a preview wrote");

    project.plumb("up --sandbox --yes").ok();
    let mut made = project.audit();
    assert_eq!(made.len(), objects, "{made:#?}");
    assert!(made.iter().all(|write| write.what.starts_with("create ")), "{made:#?}");
    let outputs = project.outputs();
    let [namespace, name] = ["namespace", "deployment"].map(|it| outputs[it].as_str().unwrap());
    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}");
    let available = || cluster::get(&path).unwrap()["status"]["availableReplicas"].clone();
    assert_eq!(available(), 2);

    project.assert_settled();

    project.plumb("config set replicas 3").ok();
    project.plumb("up --sandbox --yes --diff").says(&["spec.replicas: 2 => 3"]);
    assert_eq!(project.writes(), ["update deployments"]);
    assert_eq!(available(), 3);

    project.plumb("config set message Goodbye").ok();
    project.up().ok();
    made.extend(project.audit());
    let rolled: Vec<_> = made[objects..].iter().map(|write| &write.what).collect();
    assert_eq!(rolled, ["create configmaps", "update deployments", "delete configmaps"]);

    project.destroy().ok();
    for write in made {
        assert_eq!(cluster::get(&write.path), None, "{} is left", write.path);
    }
    assert_eq!(project.outputs(), serde_json::json!({}));
}

#[test]
fn the_python_example_deploys_settles_changes_and_goes() {
    whole_life(&Project::example("python", "website"), 4);
}

#[test]
fn the_typescript_example_deploys_settles_changes_and_goes() {
    whole_life(&Project::example("typescript", "gateway"), 5);
}

#[test]
fn the_go_example_deploys_settles_changes_and_goes() {
    whole_life(&Project::example("go", "podinfo"), 4);
}

#[test]
fn the_java_example_deploys_settles_changes_and_goes() {
    whole_life(&Project::example("java", "greeter"), 4);
}
