//! Stacks, configuration and the flags of `up`.

use serde_json::{Value as Json, json};

use crate::support::{Project, Running, plane};

#[test]
fn stacks_are_made_selected_listed_and_removed() {
    let project = Project::python("stacks", "pulumi.export('stack', pulumi.get_stack())");
    let listed = || {
        let stacks = project.plumb("stack ls --json").json();
        let entry = |it: &Json| format!("{} {}", it["name"].as_str().unwrap(), it["current"]);
        stacks.as_array().unwrap().iter().map(entry).collect::<Vec<_>>()
    };
    project.plumb("stack init one").ok();
    project.plumb("stack init two").ok();
    project.plumb("stack init two").fails(&["already exists"]);
    project.plumb("stack select three").fails(&["no stack named"]);
    assert_eq!(listed(), ["one false", "two true"]);

    project.plumb("up -f -s one").ok();
    project.plumb("stack select one").ok();
    let from_elsewhere =
        plane().plumb(&format!("stack output stack -C {}", project.folder.display()));
    assert_eq!(from_elsewhere.stdout, "one\n");

    project.plumb("stack rm one -y").fails(&["--force"]);
    project.plumb("destroy -y").ok();
    project.plumb("stack rm one -y").ok();
    assert_eq!(listed().len(), 1);
}

#[test]
fn configuration_reaches_the_program_and_its_file_keeps_its_comments() {
    let program = r#"
        config = pulumi.Config()
        pulumi.export("all", [config.get("version"), config.get_object("ports"), config.get("region")])"#;
    let project = Project::python("configured", program);
    project.write("Pulumi.dev.yaml", "# Keep me.\nconfig:\n  configured:ports: [80, 443]\n");
    project.plumb("config set version 1.10").ok();
    assert_eq!(project.plumb("config get version").stdout, "1.10\n");
    project.plumb("config get region").fails(&["region"]);
    assert!(project.read("Pulumi.dev.yaml").starts_with("# Keep me.\n"));
    project.up().ok();
    assert_eq!(project.outputs()["all"], json!(["1.10", [80, 443], null]));
}

#[test]
fn an_up_that_may_not_go_ahead_writes_nothing() {
    let project = Project::python("unasked", "ConfigMap('a')");
    project.plumb("up --sandbox").fails(&["--yes"]);
    project.plumb("up --sandbox -y --expect-no-changes").fails(&["no changes were expected"]);
    project.plumb("up --sandbox -y --parallel 0").fails(&["at least 1"]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn an_up_deletes_nothing_that_its_preview_kept() {
    let project = Project::python("fickle", "ConfigMap('a')");
    project.up().ok();
    project.edit("if pulumi.runtime.is_dry_run(): ConfigMap('a')");
    project.plumb("up --sandbox -y").fails(&["ConfigMap::a", "not deleted"]);
    assert_eq!(project.writes(), ["create configmaps"]);
}

#[test]
fn json_output_is_one_document_in_pulumis_shape() {
    let project = Project::python("as-json", "print('noise')\nConfigMap('a', data={'k': 'v'})");
    let plan = project.plumb("preview --sandbox --json").json();
    assert_eq!(plan["changeSummary"], json!({"create": 2}));
    let step = plan["steps"].as_array().unwrap().last().unwrap();
    assert_eq!(step["urn"], "urn:pulumi:dev::as-json::kubernetes:core/v1:ConfigMap::a");
    assert_eq!(
        (&step["op"], &step["newState"]["inputs"]["data"]["k"]),
        (&json!("create"), &json!("v"))
    );
    assert_eq!(
        project.plumb("up --sandbox -y --json").json()["changeSummary"],
        json!({"create": 2})
    );
}

#[test]
fn version_is_the_packages() {
    plane().plumb("version").says(&[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = plane().plumb("completion bash").stdout;
    let ask = r#"
        ask() { COMP_WORDS=(plumb "$@") COMP_CWORD=$#; _plumb plumb "${!#}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
        ask stack hi; ask preview --for"#;
    let project = Project::empty("completed");
    project.write("ask.sh", &(script + ask));
    let mut bash = std::process::Command::new("bash");
    bash.arg(project.folder.join("ask.sh"));
    assert_eq!(Running::start(bash).wait().stdout, "history\n--format\n");
}
