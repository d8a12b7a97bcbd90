//! `helm.v3.Release`, under both versions of helm, and as helm itself then sees it.

mod neighbours;
mod recovery;

use std::{os::unix::fs::PermissionsExt as _, process::Command};

use plumb_tools::Tool;
use serde_json::{Value as Json, json};

use crate::support::{Outcome, Project, Running, cluster, plane, tool};

/// The release is named as the project, and its other inputs are in `inputs.json`.
const PROGRAM: &str = r#"
    import json
    inputs = json.load(open("inputs.json"))
    if password := pulumi.Config().get_secret("password"):
        inputs["values"]["password"] = password
    options = ResourceOptions(import_=inputs.pop("import", None))
    release = k8s.helm.v3.Release("app", **{"name": NAME, "chart": "chart", **inputs}, opts=options)
    for key in ["status", "resource_names", "version", "atomic", "namespace"]:
        pulumi.export(key, getattr(release, key))"#;

const WORKLOAD: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-web}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector: {matchLabels: {app: {{ .Release.Name }} }}
  template:
    metadata:
      labels: {app: {{ .Release.Name }} }
      annotations: {{ .Values.pod | default dict | toJson }}
    spec: {containers: [{name: app, image: nginx}]}
";

const SETTINGS: &str = r#"
{{- define "greeting" }}Hello from {{ .Release.Name }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-login}
stringData: {token: {{ randAlphaNum 20 | quote }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-settings}
data:
  url: db://app:{{ .Values.password }}@db
  odd: {{ "{{ on }}" | quote }}
  switch: "on"
  mode: "0644"
  text: "a\n---\nb\n\n"
"#;

/// A hook that shows in the audit log as `name`.
fn hook(name: &str, events: &str, weight: i32) -> String {
    format!(
        "---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{{{ .Release.Name }}}}-{name}\n  \
         annotations: {{helm.sh/hook: '{events}', helm.sh/hook-weight: '{weight}', \
         helm.sh/hook-delete-policy: hook-succeeded}}\n"
    )
}

/// Gives a project the chart, and a helm that notes each of its starts in `starts`.
fn equip(mut project: Project, helm: Tool, templates: &[&str]) -> Project {
    project
        .write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.2.3, appVersion: '9'}");
    for (index, template) in templates.iter().enumerate() {
        project.write(&format!("chart/templates/{index}.yaml"), template);
    }
    let (wrapper, starts) = (project.folder.join("helm"), project.folder.join("starts"));
    let (starts, real) = (starts.display(), tool(helm));
    project.write(
        "helm",
        &format!("#!/bin/sh\necho $$ >> '{starts}'\nexec '{}' \"$@\"\n", real.display()),
    );
    fs_err::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
    project.set_env("PLUMB_HELM", wrapper);
    declare(&project, json!({}));
    project
}

fn release(name: &str, helm: Tool, templates: &[&str]) -> Project {
    equip(Project::python(name, PROGRAM), helm, templates)
}

fn declare(project: &Project, inputs: Json) {
    project.write("inputs.json", &inputs.to_string());
}

/// Runs helm as a person would.
fn by_hand(project: &Project, arguments: &str) -> Outcome {
    let mut command = Command::new("sh");
    command.arg("helm").args(arguments.split(' ')).current_dir(&project.folder);
    command
        .env("KUBECONFIG", plane().sandbox_file("kubeconfig"))
        .env("KUBECACHEDIR", project.folder.join("cache"));
    Running::start(command).wait()
}

/// The status of each revision, oldest first.
fn history(project: &Project) -> Vec<String> {
    let list =
        cluster::get(&format!("/api/v1/secrets?labelSelector=name%3D{}", project.name)).unwrap();
    let status = |it: &Json| it["metadata"]["labels"]["status"].as_str().unwrap().to_owned();
    list["items"].as_array().unwrap().iter().map(status).collect()
}

/// The hooks that have run since the last look at the audit log, in order.
fn hooks_run(project: &Project) -> Vec<String> {
    let deletions = project.audit().into_iter().filter(|it| it.what == "delete serviceaccounts");
    deletions.map(|it| it.path.rsplit('-').next().unwrap().to_owned()).collect()
}

fn lives_a_whole_life(name: &str, helm: Tool) {
    let hooks = [
        hook("a", "post-install", 0),
        hook("b", "pre-upgrade", 0),
        hook("c", "pre-install", 1),
        hook("d", "pre-delete", 0),
    ];
    let project = release(name, helm, &[WORKLOAD, SETTINGS, &hooks.concat()]);
    project.write("chart/templates/NOTES.txt", r#"{{ include "greeting" . }}"#);
    let dependency = ", dependencies: [{name: part, version: 1.0.0}]}";
    project.write("chart/Chart.yaml", &project.read("chart/Chart.yaml").replace('}', dependency));
    project.write("chart/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0}");
    project.write("chart/charts/part/templates/hook.yaml", &hook("z", "pre-install", -1));
    declare(&project, json!({"values": {}, "lint": true}));
    project.plumb("config set --secret password hunter2x").ok();
    let mut shown =
        project.plumb("up --sandbox -y --diff").says(&["installs shop 1.2.3", "Deployment.apps"]);
    let mut installed = hooks_run(&project);
    // Some versions of helm delete the hooks of one event in reverse.
    installed[..2].sort();
    assert_eq!(installed, ["c", "z", "a"]);

    let (outputs, web) = (project.outputs(), format!("{name}-web"));
    let status = json!({"name": name, "namespace": "default", "revision": 1, "status": "deployed",
        "chart": "shop", "version": "1.2.3", "appVersion": "9"});
    assert_eq!(
        (&outputs["status"], &outputs["resource_names"]["Deployment.apps/apps/v1"]),
        (&status, &json!([web]))
    );
    assert_eq!([&outputs["version"], &outputs["atomic"]], [&json!("1.2.3"), &json!(false)]);
    let data = json!({"url": "db://app:hunter2x@db", "odd": "{{ on }}", "switch": "on", "mode": "0644", "text": "a\n---\nb\n\n"});
    assert_eq!(project.live("configmaps", "settings").unwrap()["data"], data);
    by_hand(&project, "list").says(&[name, "shop-1.2.3"]);
    by_hand(&project, &format!("get all {name}")).says(&[
        "password: hunter2x",
        "Hello from",
        "# Source: shop/templates/0.yaml",
        "pre-delete",
    ]);

    // Neither is how helm goes about it a change.
    declare(&project, json!({"values": {}, "timeout": 200}));
    let (starts, token) = (project.read("starts"), project.live("secrets", "login").unwrap());
    project.assert_settled();
    assert_eq!(project.read("starts"), starts);

    declare(&project, json!({"values": {"replicas": 2}}));
    project.plumb("config set --secret password hunter3x").ok();
    let changes =
        [&*format!(r#"objects["Deployment.apps {web}"].spec.replicas: 1 => 2"#), "data.url"];
    shown += &project.plumb("up --sandbox -y --diff").says(&changes);
    assert_eq!(hooks_run(&project), ["b"]);
    assert_eq!(project.live("secrets", "login").unwrap()["data"], token["data"]);
    shown += &project.plumb("up --sandbox -f --diff --rotate **::app").says(&["stringData.token"]);
    assert_ne!(project.live("secrets", "login").unwrap()["data"], token["data"]);
    shown += &project.stored();
    assert!(!shown.contains("hunter"), "{shown}");

    project.write("chart/templates/1.yaml", r#"{{ define "greeting" }}{{ end }}"#);
    project.up().ok();
    assert_eq!(project.live("configmaps", "settings"), None);
    project.audit();
    project.destroy().ok();
    assert_eq!((hooks_run(&project), history(&project)), (vec!["d".into()], vec![]));
    assert_eq!(project.live("deployments", "web"), None);
}

#[test]
fn a_release_lives_a_whole_life_under_helm_3() {
    lives_a_whole_life("life-three", Tool::Helm3);
}

#[test]
fn a_release_lives_a_whole_life_under_helm_4() {
    lives_a_whole_life("life-four", Tool::Helm);
}

#[test]
fn hooks_run_by_weight_and_a_job_among_them_is_waited_for() {
    let job = |name: &str, weight: i32| {
        format!(
            "---\napiVersion: batch/v1\nkind: Job\nmetadata:\n  name: weighed-{name}\n  \
             annotations: {{helm.sh/hook: pre-install, helm.sh/hook-weight: '{weight}'}}\n\
             spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: a}}]}}}}}}\n"
        )
    };
    let project = release("weighed", Tool::Helm, &[&job("a", 5), &job("b", -5), WORKLOAD]);
    project.up().ok();
    let mut writes = project.audit();
    writes.retain(|it| it.what.starts_with("create ") || it.path.contains("/jobs/"));
    let writes: Vec<_> = writes.iter().map(|it| it.path.rsplit('/').next().unwrap()).collect();
    // Each is deleted by name before it is created.
    assert_eq!(writes, ["secrets", "weighed-b", "jobs", "weighed-a", "jobs", "deployments"]);
    let job = cluster::get("/apis/batch/v1/namespaces/default/jobs/weighed-a").unwrap();
    assert_eq!(job["status"]["succeeded"], 1);
}

#[test]
fn a_typed_release_is_named_post_rendered_and_kept_in_a_config_map() {
    let project = equip(Project::node("typed-release"), Tool::Helm, &[SETTINGS]);
    project.write("values.yaml", "password: from-file");
    project.write("post", "#!/bin/sh\nexec sed s/db:/pg:/\n");
    fs_err::set_permissions(project.folder.join("post"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    project.write(
        "index.ts",
        r#"import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
const provider = new k8s.Provider("p", { helmReleaseSettings: { driver: "configmap" } });
const first = new k8s.core.v1.ConfigMap("typed-release", {});
const release = new k8s.helm.v3.Release("typed", {
    chart: "./chart", namespace: "typed-release", createNamespace: true, postrender: "./post",
    valueYamlFiles: [new pulumi.asset.FileAsset("values.yaml")], values: { late: first.metadata.uid },
}, { provider });
export const name = release.status.name;
export const url = k8s.core.v1.ConfigMap.get("read", pulumi.interpolate`${release.status.namespace}/${name}-settings`).data.url;
"#,
    );
    project.plumb("up --sandbox -y").ok();
    let outputs = project.outputs();
    let name = outputs["name"].as_str().unwrap();
    assert_eq!(
        (name.len(), &outputs["url"]),
        ("typed-".len() + 8, &json!("pg://app:from-file@db"))
    );
    let stored =
        format!("/api/v1/namespaces/typed-release/configmaps/sh.helm.release.v1.{name}.v1");
    assert!(cluster::get(&stored).is_some());
    project.assert_settled();
    project.destroy().ok();
    assert_eq!(cluster::get(&stored), None);
}

#[test]
fn what_a_release_cannot_do_is_refused_by_name() {
    let program = r#"
        files = k8s.Provider("files", render_yaml_to_directory="out")
        sql = k8s.Provider("sql", helm_release_settings={"driver": "sql"})
        k8s.helm.v3.Release("a", chart="chart", opts=ResourceOptions(provider=files))
        k8s.helm.v3.Release("b", chart="chart", opts=ResourceOptions(provider=sql))
        k8s.helm.v3.Release("c", chart="chart", recreate_pods=True)
        k8s.helm.v3.Release("Capital", chart="chart")"#;
    let mut project = equip(Project::python("unreleased", program), Tool::Helm, &[]);
    project.set_env("KUBECONFIG", plane().sandbox_file("kubeconfig"));
    project.plumb("preview").fails(&[
        "`renderYamlToDirectory`",
        "driver `sql`",
        "`recreatePods`",
        "not a valid name for a release",
    ]);
}
