//! A provider that writes files in place of objects.

use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};

use crate::support::{Project, files, plane};

/// The files under `folder` by name, each with its inode, which every write changes.
fn rendered(project: &Project, folder: &str) -> Vec<(String, u64)> {
    let folder = project.folder.join(folder);
    let mut found = Vec::new();
    for file in files(&folder) {
        let metadata = file.metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
        found.push((file.strip_prefix(&folder).unwrap().display().to_string(), metadata.ino()));
    }
    found.sort();
    found
}

fn names(project: &Project, folder: &str) -> Vec<String> {
    rendered(project, folder).into_iter().map(|(name, _)| name).collect()
}

#[test]
fn files_follow_the_program_and_need_no_cluster() {
    let program = |settings: &str, secret: &str| {
        format!(
            r#"
            import * as k8s from "@pulumi/kubernetes";
            const provider = new k8s.Provider("files", {{ namespace: "shop", {settings} }});
            new k8s.core.v1.Secret("{secret}", {{ metadata: {{ name: "key" }}, stringData: {{ k: "hunter2" }} }}, {{ provider }});
            new k8s.yaml.ConfigFile("manifest", {{ file: "manifest.yaml" }}, {{ provider }});"#
        )
    };
    let mut project = Project::node("rendered");
    project.write("index.ts", &program("renderYamlToDirectory: 'out'", "old"));
    project.write(
        "manifest.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n\
         {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b}, spec: {}}",
    );
    let all = [
        "0-crd/apiextensions.k8s.io_v1-customresourcedefinition-default-a.b.yaml",
        "1-manifest/v1-namespace-default-shop.yaml",
        "1-manifest/v1-secret-shop-key.yaml",
    ];
    let text = project.plumb("up -y --diff").ok();
    assert!(!text.contains("hunter2") && !text.contains("aHVudGVyMg"), "{text}");
    assert_eq!(names(&project, "out"), all);
    assert_eq!(
        project.read(&format!("out/{}", all[2])),
        "apiVersion: v1\ndata:\n  k: aHVudGVyMg==\nkind: Secret\nmetadata:\n  name: key\n  namespace: shop\n"
    );

    let before = rendered(&project, "out");
    project.write("index.ts", &program("renderYamlToDirectory: './out/'", "renamed"));
    fs_err::remove_file(project.folder.join("out").join(all[0])).unwrap();
    project.plumb("up -f").ok();
    let after = rendered(&project, "out");
    assert_eq!(after[1..], before[1..]);
    project.plumb("up -f --refresh --expect-no-changes").ok();
    assert_eq!(rendered(&project, "out"), after);

    project
        .write("index.ts", &program("renderYamlToDirectory: 'new', alwaysRender: true", "renamed"));
    project.plumb("up -y").says(&["its provider is replaced"]);
    assert_eq!(names(&project, "out"), [""; 0]);
    let before = rendered(&project, "new");
    project.plumb("up -f").says(&["3 updated"]);
    assert_ne!(rendered(&project, "new"), before);

    project.write("new/1-manifest/kustomization.yaml", "");
    project.set_env("KUBECONFIG", project.folder.join("not-the-recorded-one"));
    project.plumb("destroy -f").ok();
    assert_eq!(files(&project.folder.join("new")).len(), 1);
}

#[test]
fn objects_move_between_files_and_a_cluster_and_a_rehearsal_leaves_the_files_alone() {
    let mut project = Project::python("to-files", "ConfigMap('a', metadata=named('a'))");
    project.set_env("KUBECONFIG", plane().sandbox_file("kubeconfig"));
    let render = "config set kubernetes:renderYamlToDirectory out";
    project.plumb(render).ok();
    project.up().ok();
    project.destroy().ok();
    assert_eq!(project.writes(), ["create configmaps", "delete configmaps"]);
    assert!(!project.folder.join("out").exists());

    project.plumb("up -f").ok();
    assert_eq!(project.writes(), [""; 0]);

    project.plumb("config rm kubernetes:renderYamlToDirectory").ok();
    project.plumb("up -f").ok();
    assert_eq!(project.writes(), ["create configmaps"]);
    assert_eq!(names(&project, "out"), [""; 0]);

    project.plumb(render).ok();
    project.plumb("up -f").ok();
    assert_eq!(project.writes(), ["delete configmaps"]);
    assert_eq!(names(&project, "out"), ["1-manifest/v1-configmap-default-to-files-a.yaml"]);
}
