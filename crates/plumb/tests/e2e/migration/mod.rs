//! Moving in from Pulumi, and out again.

use std::{path::Path, process::Command};

use plumb_core::special::{SECRET, SIGNATURE};
use serde_json::{Value as Json, json};

use crate::support::{Outcome, Project, Running, cluster, plane, second_plane, skip};

/// A project that deploys to the shared cluster for real, with its backend in its folder.
fn project(name: &str, program: &str) -> Project {
    let mut project = Project::python(name, program);
    project.set_env("KUBECONFIG", plane().sandbox_file("kubeconfig"));
    project.set_env("PULUMI_BACKEND_URL", format!("file://{}", project.folder.display()));
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "moving");
    project
}

#[track_caller]
fn assert_no_writes(project: &Project, command: &str) {
    project.audit();
    project.plumb(command).ok();
    assert_eq!(project.writes(), [""; 0]);
}

/// Writes a ConfigMap as Pulumi does, and returns its resource.
fn deployed(project: &Project, class: &str, name: &str, data: Json) -> Json {
    let (manager, path) = (format!("pulumi-kubernetes-{name}"), project.path("configmaps", name));
    let mut metadata = json!({"name": format!("{}-{name}", project.name), "namespace": "default"});
    if name == "roles" {
        metadata["annotations"] = json!({"plumb/merge-entries": "mapRoles=rolearn"});
    }
    let inputs =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    let mut outputs = cluster::apply_as(&manager, &path, &inputs);
    (outputs["__inputs"], outputs["__fieldManager"]) = (inputs.clone(), json!(manager));
    let urn = |rest: &str| format!("urn:pulumi:dev::{}::{rest}", project.name);
    json!({
        "urn": urn(&format!("kubernetes:core/v1:{class}::{name}")), "custom": true,
        "id": format!("default/{}-{name}", project.name), "inputs": inputs, "outputs": outputs,
        "provider": urn("pulumi:providers:kubernetes::default_1_1_1::gone"),
    })
}

fn store(project: &Project, stack: &str, resources: &[Json]) {
    let checkpoint = json!({"version": 3, "checkpoint": {"latest": {"resources": resources}}});
    project.write(".pulumi/meta.yaml", "version: 1\n");
    project
        .write(&format!(".pulumi/stacks/{}/{stack}.json", project.name), &checkpoint.to_string());
}

#[test]
fn a_migrated_stack_writes_only_real_changes_and_destroys_only_its_own() {
    let program = |more: &str| {
        format!(
            r#"word = pulumi.StackReference("base").get_output("word")
ConfigMap("own", metadata=named("own"), data={{"a": word, {more}}})
k8s.core.v1.ConfigMapPatch("host", metadata=named("host"), data={{"a": "1", {more}}})
ConfigMap("roles", data={{"mapRoles": "- rolearn: nodes"}},
    metadata=named("roles", annotations={{"plumb/merge-entries": "mapRoles=rolearn"}}))"#
        )
    };
    let mut project = project("migrated", &program("'b': '2'"));
    let data =
        |project: &Project, name| project.live("configmaps", name).map(|it| it["data"].clone());
    let host = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"theirs": "1"}});
    cluster::apply_as("kubectl", &project.path("configmaps", "host"), &host);
    let resources = [
        deployed(&project, "ConfigMap", "own", json!({"a": "1", "b": "2"})),
        deployed(&project, "ConfigMapPatch", "host", json!({"a": "1", "b": "2"})),
        deployed(
            &project,
            "ConfigMap",
            "roles",
            json!({"mapRoles": "- rolearn: nodes\n- rolearn: by-hand\n"}),
        ),
    ];
    store(&project, "dev", &resources);
    let outputs = json!({"word": {SIGNATURE: SECRET, "plaintext": "\"1\""}});
    let root = "urn:pulumi:base::migrated::pulumi:pulumi:Stack::migrated-base";
    store(&project, "base", &[json!({"urn": root, "outputs": outputs})]);

    project.set_env("KUBECONFIG", second_plane().sandbox_file("kubeconfig"));
    project.plumb("migrate -y").fails(&[
        "is missing",
        "Migrated 4 records",
        "reaches another cluster",
    ]);
    project.set_env("KUBECONFIG", plane().sandbox_file("kubeconfig"));
    assert_no_writes(&project, "up -f --refresh");

    store(&project, "dev", &resources[..1]);
    project.plumb("preview").fails(&["Pulumi has changed", "--detach"]);
    project.plumb("migrate --detach").ok();
    let exported = project.plumb("stack export --show-secrets").json();
    project.write("state.json", &exported.to_string());
    project.plumb("stack import --file state.json").ok();
    let again = project.plumb("stack export --show-secrets").json();
    assert_eq!(again["deployment"]["resources"], exported["deployment"]["resources"]);

    project.edit(&program(""));
    project.plumb("up -f").ok();
    assert_eq!(data(&project, "own"), Some(json!({"a": "1"})));
    assert_eq!(data(&project, "host"), Some(json!({"a": "1", "theirs": "1"})));
    assert!(
        cluster::managers(&project.live("configmaps", "own").unwrap())[0].starts_with("plumb-")
    );

    project.plumb("destroy -f").ok();
    assert_eq!(
        (data(&project, "own"), data(&project, "host")),
        (None, Some(json!({"theirs": "1"})))
    );
    assert_eq!(data(&project, "roles"), Some(json!({"mapRoles": "- rolearn: by-hand\n"})));
}

#[test]
fn a_second_migration_keeps_what_plumb_has_done_since_the_first() {
    let program = |a: u8| {
        format!("ConfigMap('own', metadata=named('own'), data={{'a': '{a}'}})\nConfigMap(NAME)")
    };
    let project = project("migrated-twice", &program(2));
    let resources = [deployed(&project, "ConfigMap", "own", json!({"a": "1"}))];
    store(&project, "dev", &resources);
    project.plumb("up -f").fails(&["has not been migrated", "plumb migrate dev"]);
    project.plumb("migrate -y").ok();
    project.plumb("up -f").ok();

    let lock = ".pulumi/locks/organization/migrated-twice/dev/1.json";
    project.write(lock, r#"{"username": "ci"}"#);
    project.plumb("up -f").fails(&["Pulumi has the stack locked, for ci@"]);
    fs_err::remove_file(project.folder.join(lock)).unwrap();

    project.plumb("migrate -y --force").says(&["that only plumb had"]);
    project.edit(&program(3));
    project.audit();
    project.plumb("up -f").ok();
    assert_eq!(project.writes(), ["update configmaps"]);
    project.plumb("destroy -f").ok();
    assert_eq!(project.writes(), ["delete configmaps"; 2]);
}

#[test]
fn secrets_under_another_key_are_asked_for_and_encrypted_anew() {
    let project = project("migrated-cloud", "");
    let file = "secretsprovider: gcpkms://k\nencryptedkey: a\nconfig:\n  migrated-cloud:db:\n    - secure: AAA\n";
    project.write("Pulumi.dev.yaml", file);
    project.write("state.json", r#"{"version": 3, "deployment": {}}"#);
    project.plumb("migrate -y --file state.json").fails(&["--secrets", "Nothing was changed"]);
    assert_eq!(project.read("Pulumi.dev.yaml"), file);

    project.write("shown.json", r#"{"migrated-cloud:db": {"objectValue": ["hunter2x"]}}"#);
    project.plumb("migrate -y --file state.json --secrets shown.json").ok();
    project.plumb("config get db").says(&["hunter2x"]);
    assert!(!project.read("Pulumi.dev.yaml").contains("hunter2x"));
}

fn pulumi(project: &Project, programs: &Path, arguments: &str) -> Outcome {
    let (mut command, plumb) = (Command::new(programs.join("pulumi")), project.command(""));
    command.envs(plumb.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    command
        .env("PATH", path)
        .env("PULUMI_SKIP_UPDATE_CHECK", "true")
        .env_remove("PULUMI_IGNORE_AMBIENT_PLUGINS");
    command.args(arguments.split(' ')).current_dir(&project.folder);
    Running::start(command).wait()
}

/// Pulumi's requests are anonymous, which the audit log's readers in other tests don't allow.
#[test]
fn a_stack_of_the_real_pulumi_moves_in_and_out_with_no_change() {
    let Some(programs) = std::env::var_os("PLUMB_TEST_PULUMI") else {
        return skip("PLUMB_TEST_PULUMI names no folder with Pulumi's programs");
    };
    let project = project("round", include_str!("program.py"));
    let pulumi = |arguments| pulumi(&project, Path::new(&programs), arguments).ok();
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    project.write("chart/templates/all.yaml", include_str!("chart.yaml"));
    cluster::create(
        "/api/v1/namespaces/default/configmaps",
        &json!({"metadata": {"name": "round-host"}}),
    );
    for arguments in [
        "stack init dev",
        "config set --secret password hunter2x",
        "config set steady true",
        "up -f",
    ] {
        pulumi(arguments);
    }
    project.plumb("migrate -y").ok();
    project.skip_audit();
    assert_no_writes(&project, "up -y");
    project.plumb("stack export --file state.json").ok();
    pulumi("stack import --file state.json");
    pulumi("preview --diff --expect-no-changes");

    project.plumb("stack rm dev -y --force --preserve-config").ok();
    assert!(!project.plumb("migrate dev -y").ok().contains("Migrated 0"));
    project.skip_audit();
    assert_no_writes(&project, "up -y");
}
