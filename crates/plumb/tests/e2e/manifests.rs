//! YAML manifests through `yaml.ConfigFile` and `yaml.ConfigGroup`.

use std::io::Write as _;

use serde_json::json;

use crate::support::{Project, cluster, repository};

/// A real project's manifest, from a folder beside the repository that CI has.
fn real_manifest(name: &str) -> Option<String> {
    let path = repository("../shared/manifests").join(name);
    let text = fs_err::read_to_string(&path).ok();
    if text.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", path.display());
        // Past the test harness, which hides what passing tests print.
        let _ = writeln!(std::io::stderr(), "skipped: {} is missing", path.display());
    }
    text
}

/// The program must deploy `manifest.yaml`, and its Namespace with no `dependsOn`.
fn whole_life(project: &Project, manifest: &str) {
    project.write("manifest.yaml", manifest);
    let objects = 1 + manifest.lines().filter(|line| line.starts_with("kind:")).count();
    project.preview().says(&[&format!("{} to create", objects + 2)]);
    assert_eq!(project.writes(), [""; 0], "a preview wrote");

    project.up().ok();
    let mut made = project.audit();
    made.retain(|write| write.what.starts_with("create "));
    assert_eq!(made.len(), objects);
    for write in made.iter().filter(|write| write.what == "create deployments") {
        let deployment = cluster::get(&write.path).unwrap();
        assert_eq!(deployment["status"]["availableReplicas"], deployment["spec"]["replicas"]);
    }

    project.assert_settled();

    project.write("manifest.yaml", &manifest.replacen("\n  replicas: 1", "\n  replicas: 2", 1));
    project.plumb("up --sandbox --yes --diff").says(&["spec.replicas: 1 => 2"]);
    assert_eq!(project.writes(), ["update deployments"]);

    project.destroy().ok();
    for write in made {
        assert_eq!(cluster::get(&write.path), None, "{} is left", write.path);
    }
}

#[test]
fn cert_manager_deploys_from_python() {
    let Some(manifest) = real_manifest("cert-manager.yaml") else { return };
    let program = r#"
        Namespace("home", metadata={"name": "cert-manager"})
        k8s.yaml.ConfigFile("cert-manager", file="manifest.yaml")"#;
    whole_life(&Project::python("cert-manager", program), &manifest);
}

#[test]
fn argo_cd_deploys_from_javascript() {
    let Some(manifest) = real_manifest("argo-cd.yaml") else { return };
    let project = Project::node("argo-cd");
    let program = r#"
        const k8s = require("@pulumi/kubernetes");
        new k8s.core.v1.Namespace("home", { metadata: { name: "argocd" } });
        new k8s.yaml.ConfigFile("argo-cd", { file: "manifest.yaml" });"#;
    project.write("index.js", program);
    whole_life(&project, &manifest);
}

#[test]
fn a_group_takes_files_and_text_of_any_size() {
    let program = r##"
        text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: group-b}, data: {mode: '0644'}}"
        group = k8s.yaml.ConfigGroup("all", files=["a.yaml"], yaml=[text + "\n#" + "x" * 9_000_000])
        pulumi.export("data", group.get_resource("v1/ConfigMap", "group-a").data)"##;
    let project = Project::python("group", program);
    project.write(
        "a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: group-a}\ndata: {k: v}\n",
    );
    project.up().ok();
    assert_eq!(project.outputs()["data"], json!({"k": "v"}));
    assert_eq!(project.live("configmaps", "b").unwrap()["data"]["mode"], "0644");
}

#[test]
fn a_manifest_that_no_longer_parses_deletes_nothing() {
    let project = Project::python("torn", r#"k8s.yaml.ConfigFile("all", file="a.yaml")"#);
    project.write("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: torn-a}\n");
    project.up().ok();
    project.write("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: torn-a\n");
    project.up().fails(&["cannot read the YAML", "line 3"]);
    assert_eq!(project.writes(), ["create configmaps"]);
}
