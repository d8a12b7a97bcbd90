//! `plumb new`, and each template from an empty folder to an empty cluster.

use serde_json::json;

use crate::support::{Project, setting, skip};

/// `mark` is on the line that declares the resource which `query` names.
fn whole_life(template: &str, file: &str, query: &str, mark: &str) {
    let project = Project::empty(&format!("new-{template}"));
    project.plumb(&format!("new {template}")).says(&["plumb up --sandbox"]);
    project.plumb("up --sandbox --yes").says(&["created", "Outputs:"]);
    project.assert_settled();

    let line = project.read(file).lines().position(|line| line.contains(mark)).unwrap() + 1;
    let told = project.plumb(&format!("why {query} --sandbox --json")).json();
    assert_eq!(told["declared"]["at"][0], format!("{file}:{line}"), "{told}");
    project.destroy().ok();
    assert_eq!(project.outputs(), json!({}));
}

#[test]
fn kubernetes_in_python() {
    whole_life("kubernetes-python", "__main__.py", "svc/web", "= Service(");
}

#[test]
fn kubernetes_in_typescript() {
    whole_life("kubernetes-typescript", "index.ts", "svc/web", "v1.Service(");
}

#[test]
fn kubernetes_in_go() {
    whole_life("kubernetes-go", "main.go", "svc/web", "NewService(");
}

fn eks(language: &str, file: &str) {
    if setting("SLOW", 0) == 0 {
        return skip("set PLUMB_TEST_SLOW=1");
    }
    whole_life(&format!("eks-{language}"), file, "cluster/main", "Cluster(");
}

#[test]
fn eks_in_python() {
    eks("python", "__main__.py");
}

#[test]
fn eks_in_typescript() {
    eks("typescript", "index.ts");
}

#[test]
fn eks_in_go() {
    eks("go", "main.go");
}

#[test]
fn nothing_is_overwritten_unasked_and_any_name_is_written_as_text() {
    let project = Project::empty("new-twice");
    project.write("1.10/.gitignore", "mine\n");
    project.write("1.10/__main__.py", "mine\n");
    let command = "new kubernetes-python --dir 1.10 --description #a:b --stack prod";
    project.plumb(command).fails(&["already has __main__.py", "--force"]);
    assert_eq!(crate::support::files(&project.folder).len(), 2);

    let said = project.plumb(&format!("{command} --force")).says(&["cd 1.10", ".gitignore stays"]);
    assert!(!said.contains("has stacks"), "{said}");
    project.plumb("new kubernetes-go --dir namesake/1.10").says(&["has stacks already"]);
    assert_eq!(project.read("1.10/.gitignore"), "mine\n");
    let written: serde_json::Value =
        plumb_core::yaml::document(&project.read("1.10/Pulumi.yaml")).unwrap();
    assert_eq!([&written["name"], &written["description"]], ["1.10", "#a:b"]);
    assert_eq!(project.plumb("stack -C 1.10 --show-name").stdout, "prod\n");

    project.plumb("new").fails(&["no template", "eks-go"]);
    project.plumb("new azure-csharp").fails(&["kubernetes-python"]);
    project.plumb("new kubernetes-go --dir é").fails(&["not a valid project name", "--name"]);
}
