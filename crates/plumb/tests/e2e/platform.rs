//! One stack of six real projects' manifests, with no `dependsOn` anywhere.
//!
//! For a long run, set `PLUMB_TEST_ROUNDS`. `PLUMB_TEST_PARALLEL` is given to `--parallel`.

use std::{io::Write as _, path::PathBuf};

use serde_json::json;

use crate::support::{Project, cluster, files, repository, setting, skip};

const NAMESPACES: [&str; 3] = ["argocd", "cert-manager", "istio-system"];

/// The load balancer controller's Issuers come before their CRDs, and the Namespaces last.
const PROGRAM: &str = r#"
    const k8s = require("@pulumi/kubernetes");
    for (const file of require("node:fs").readdirSync("charts").sort())
        new k8s.yaml.ConfigFile(file, { file: `charts/${file}` });
    new k8s.yaml.ConfigGroup("snapshots", { files: "snapshotter-crds/*.yaml" });
    for (const name of ["argocd", "cert-manager", "istio-system"])
        new k8s.core.v1.Namespace(name, { metadata: { name } });"#;

/// A folder beside the repository, which CI has.
fn real_manifests() -> Option<PathBuf> {
    let folder = repository("../shared/manifests");
    if !folder.exists() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", folder.display());
        skip(&format!("{} is missing", folder.display()));
        return None;
    }
    Some(folder)
}

/// The project, and how many objects it declares.
fn platform() -> Option<(Project, usize)> {
    let (source, project) = (real_manifests()?, Project::node("platform"));
    project.write("index.js", PROGRAM);
    let mut objects = NAMESPACES.len();
    for file in files(&source) {
        let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
        if name.ends_with(".yaml") && !name.ends_with("kustomization.yaml") {
            let text = fs_err::read_to_string(&file).unwrap();
            project.write(
                &format!("{}{name}", if name.contains('/') { "" } else { "charts/" }),
                &text,
            );
            // A List stands for its items.
            let begins =
                |line: &&str| line.starts_with("kind:") || line.starts_with("- apiVersion:");
            objects += text.lines().filter(begins).filter(|line| *line != "kind: List").count();
        }
    }
    Some((project, objects))
}

/// No other test puts any of this in the shared cluster. That it starts empty of it is checked: each
/// object must be created, none adopted, and the destroy must leave nothing for the next round.
#[test]
fn six_projects_deploy_as_one_stack_at_the_first_try_and_leave_nothing() {
    let Some((project, objects)) = platform() else { return };
    let (rounds, parallel) = (setting("ROUNDS", 1), setting("PARALLEL", 32));
    project.preview().says(&[" to create"]);
    assert_eq!(project.writes(), [""; 0], "a preview wrote");

    for round in 1..=rounds {
        project.plumb(&format!("up --sandbox -f --parallel {parallel}")).ok();
        let mut made = project.audit();
        made.retain(|write| !write.what.starts_with("refused "));
        assert!(made.iter().all(|write| write.what.starts_with("create ")), "{made:#?}");
        assert_eq!(made.len(), objects);
        for write in made.iter().filter(|write| write.what == "create deployments") {
            let deployment = cluster::get(&write.path).unwrap();
            assert_eq!(deployment["status"]["availableReplicas"], deployment["spec"]["replicas"]);
        }
        if round == 1 {
            only_a_change_is_written(&project);
        }

        project.plumb(&format!("destroy --sandbox -f --parallel {parallel}")).ok();
        project.audit();
        for write in made {
            assert_eq!(cluster::get(&write.path), None, "{} is left", write.path);
        }
        let pods = cluster::get("/api/v1/namespaces/kube-system/pods").unwrap();
        assert_eq!(pods["items"], json!([]));
        if rounds > 1 {
            let _ = writeln!(std::io::stderr(), "round {round} of {rounds} passed");
        }
    }
}

fn only_a_change_is_written(project: &Project) {
    project.plumb("up --sandbox -f --expect-no-changes").ok();
    assert_eq!(project.writes(), [""; 0]);

    let file = "charts/cert-manager.yaml";
    project.write(file, &project.read(file).replacen("\n  replicas: 1", "\n  replicas: 2", 1));
    project.plumb("up --sandbox -f --diff").says(&["spec.replicas: 1 => 2"]);
    assert_eq!(project.writes(), ["update deployments"]);
}
