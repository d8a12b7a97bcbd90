//! `kustomize.Directory` and `kustomize.v2.Directory`, with the real kustomize and git.

use std::process::Command;

use serde_json::json;

use crate::support::{
    Project,
    objects::{definition, manifest, object, service_and_workload},
    serve,
};

#[test]
fn a_folder_s_users_wait_for_all_its_objects_one_call_at_a_time() {
    let program = r#"
        old = k8s.kustomize.Directory("old", directory="-old $(x)")
        new = k8s.kustomize.v2.Directory("new", directory="new", opts=ResourceOptions(depends_on=[old]))
        ConfigMap("last", ResourceOptions(depends_on=[new]), metadata=named("last"))
        pulumi.export("ready", old.get_resource("apps/v1/Deployment", "built-web").status.ready_replicas)
        pulumi.export("chart", new.resources[0].metadata.name)"#;
    let project = Project::python("built", program);
    project.write(
        "-old $(x)/kustomization.yaml",
        "namePrefix: built-\nresources: [web.yaml, kind.yaml]",
    );
    project.write("-old $(x)/web.yaml", &manifest(&service_and_workload("web")));
    project.write("-old $(x)/kind.yaml", &manifest(&[definition("built.test", "Toy", "Cluster")]));
    project.write("outside.yaml", &manifest(&[object("built.test/v1", "Toy", "toy", json!({}))]));
    project.write(
        "new/kustomization.yaml",
        "resources: [../outside.yaml]\nhelmCharts: [{name: own, releaseName: built}]",
    );
    project.write("new/charts/own/Chart.yaml", "{apiVersion: v2, name: own, version: 1.0.0}");
    project.write("new/charts/own/values.yaml", "");
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-chart";
    project.write("new/charts/own/templates/a.yaml", template);

    project.plumb("up --sandbox -y --parallel 1").says(&["Toy new:toy"]);
    project.assert_written_in_order(&["deployments/built-web", "/built-chart", "/built-last"]);
    assert_eq!(project.outputs(), json!({"ready": 1, "chart": "built-chart"}));
    project.assert_settled();

    project.write("-old $(x)/kustomization.yaml", "resources: [../outside.yaml]");
    project.up().fails(&["kustomize cannot build `-old $(x)`", "is not in or below"]);
    assert_eq!(project.writes(), [""; 0]);
}

fn git(project: &Project, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.current_dir(project.folder.join("site/team/repo")).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.args(["-c", "user.name=Ann", "-c", "user.email=ann@example.test"]);
    let output = git.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Commits a version of each folder, and returns the commit.
fn publish(project: &Project, version: &str) -> String {
    for name in ["a", "b", "c"] {
        let generator = format!("{{name: floating-{name}, literals: [version={version}]}}");
        project.write(
            &format!("site/team/repo/deploy/{name}/kustomization.yaml"),
            &format!("configMapGenerator: [{generator}]\ngeneratorOptions: {{disableNameSuffixHash: true}}"),
        );
    }
    for arguments in ["init -q -b master", "add .", "commit -q -m next", "update-server-info"] {
        git(project, arguments);
    }
    git(project, "rev-parse HEAD")
}

#[test]
fn a_branch_keeps_its_first_commit_until_an_upgrade_and_needs_no_server_meanwhile() {
    let program = r#"
        import * as k8s from "@pulumi/kubernetes";
        const { SITE, COMMIT } = process.env, local = `file://${process.cwd()}/site/team/repo`;
        new k8s.kustomize.Directory("a", { directory: `${SITE}/team/repo/.git//deploy/a?ref=master` });
        new k8s.kustomize.v2.Directory("b", { directory: `${local}/deploy//b?ref=master` });
        new k8s.kustomize.v2.Directory("c", { directory: `${local}//deploy/c?ref=${COMMIT}` });"#;
    let mut project = Project::node("floating");
    project.write("index.ts", program);
    let first = publish(&project, "one");
    project.set_env("SITE", serve(&project.folder.join("site")));
    project.set_env("COMMIT", &first);
    let versions = || {
        ["a", "b", "c"].map(|it| project.live("configmaps", it).unwrap()["data"]["version"].clone())
    };

    let said = project.up().says(&[&format!("is at commit {first:.12}")]);
    assert!(!said.contains("hunter2"), "{said}");
    let second = publish(&project, "two");
    let (site, away) = (project.folder.join("site"), project.folder.join("away"));
    fs_err::rename(&site, &away).unwrap();
    project.assert_settled();
    project.plumb("up --sandbox -f --upgrade").fails(&["cannot fetch"]);
    fs_err::rename(&away, &site).unwrap();
    assert_eq!(versions(), ["one"; 3]);

    // Upstream publishes again between the preview and its update.
    let wait = r#"import * as fs from "fs";
        if (!require("@pulumi/pulumi").runtime.isDryRun()) { console.log("previewed"); fs.readFileSync("gate"); }"#;
    project.write("index.ts", &format!("{wait}{program}"));
    assert!(Command::new("mkfifo").arg(project.folder.join("gate")).status().unwrap().success());
    let mut up = project.start("up --sandbox -y --upgrade");
    up.says("previewed");
    publish(&project, "three");
    project.write("gate", "");
    up.wait().says(&[&format!("moves from commit {first:.12} to {second:.12}")]);
    assert_eq!(versions(), ["two", "two", "one"]);
}
