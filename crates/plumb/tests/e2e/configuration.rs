//! The `config` commands, and stack files as people and Pulumi save them.

use serde_json::json;

use crate::support::{Project, Running};

const FILE: &str = "Pulumi.dev.yaml";

/// What a program gets, by its short key.
const PROGRAM: &str = r#"
    config = pulumi.Config()
    pulumi.export("got", {key: config.get(key) for key in os.environ["KEYS"].split()})"#;

#[test]
fn paths_build_lists_and_maps_that_reach_the_program() {
    let mut project = Project::python("config-paths", PROGRAM);
    project.set_env("KEYS", "db flag size");
    project.write("Pulumi.yaml", "name: config-paths\nruntime: python\nconfig:\n  db.port: 5432\n  size: {type: integer, default: 3}\n");
    project
        .plumb("config set-all --path --plaintext db.hosts[2]=c --secret db.hosts[0]=hunter2 --plaintext db.hosts[1]=007 --plaintext db.tls=true")
        .ok();
    project.plumb("config set --path --type string db.zone 1").ok();
    project.plumb("--non-interactive config set flag --plaintext --stack dev -- --json").ok();
    project.plumb("config rm db.hosts[2] --path").ok();

    let db = r#"{"hosts":["hunter2","007"],"port":5432,"tls":true,"zone":"1"}"#;
    project.up().ok();
    assert_eq!(project.outputs()["got"], json!({"db": db, "flag": "--json", "size": "3"}));
    assert_eq!(
        project.plumb("config get --path db.hosts[0] --json").json(),
        json!({"value": "hunter2", "secret": true})
    );
    assert_eq!(project.plumb("config --json").json()["config-paths:db"], json!({"secret": true}));
    let shown = project.plumb("config ls").says(&["[secret]", "size"]);
    assert!(!shown.contains("hunter2") && !project.read(FILE).contains("hunter2"));
}

#[test]
fn a_run_saves_the_values_on_its_command_line() {
    let mut project = Project::python("config-on-run", PROGRAM);
    project.set_env("KEYS", "size db");
    project.plumb("up --sandbox -f -c size=a=b --config-path --config db.port=5432").ok();
    assert_eq!(project.outputs()["got"], json!({"size": "a=b", "db": r#"{"port":5432}"#}));

    let saved = project.read(FILE);
    project.plumb("preview --sandbox -c other=1 -c size").fails(&["has no `=`"]);
    project.plumb("config set size=3").fails(&["<key> <value>"]);
    assert!(saved.contains("a=b") && project.read(FILE) == saved, "{saved}");
    project.plumb("config set --secret token 1").says(&["change-secrets-provider"]);
}

#[test]
fn what_config_prints_as_json_sets_up_another_file() {
    let project = Project::with_runtime("config-json", "go");
    project
        .plumb("config set-all --path --plaintext a.b[0]=1 --secret s=x=y --plaintext k8s:c=")
        .ok();
    let all = project.plumb("config --show-secrets --json").json();

    project.plumb("config --config-file other.json").fails(&["other.json does not exist"]);
    let mut set = project.command("config set-all --config-file other.json --json");
    set.arg(all.to_string());
    Running::start(set).wait().ok();
    project.plumb("config rm-all a s k8s:c never-set").ok();

    assert_eq!(project.plumb("config --json").json(), json!({}));
    assert_eq!(project.plumb("config -j --show-secrets --config-file other.json").json(), all);
}

#[test]
fn an_edit_that_fails_in_part_changes_nothing() {
    let project = Project::with_runtime("config-failing", "go");
    let text = "config:\n  list: [1] # one\n  a: &same [x]\n  b: *same";
    project.write(FILE, text);
    project
        .plumb("config set-all --path --plaintext new=1 --plaintext list[5]=2")
        .fails(&["Pulumi.dev.yaml:2", "beyond the list's end"]);
    project.plumb("config rm-all --path list a[0]").fails(&["Pulumi.dev.yaml:3", "anchors"]);
    project.plumb("config set --type int n x").fails(&["not a whole number"]);
    assert_eq!(project.read(FILE), text);
}

#[test]
fn a_file_that_pulumi_encrypted_opens_and_a_wrong_passphrase_changes_nothing() {
    let text = "\u{feff}encryptionsalt: v1:IkF0PoqP4/Y=:v1:m35TEP0LjBAPjJow:VghAwAx6sTzDjQI79ANx0EvNokvwdw==\r\n\
        config:\r\n  shop:db:\r\n    pw:\r\n      secure: v1:IQP3CrydLBbn9mo9:u1rVLLxw0Ht6U5Gk3WbcNrr9dw==\r\n";
    let mut project = Project::with_runtime("config-foreign", "go");
    project.write("Pulumi.dev.yml", text);
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "wrong");
    project.plumb("config set-all --plaintext a=1 --secret b=2").fails(&["incorrect passphrase"]);
    assert_eq!(project.plumb("stack ls --json").json(), json!([]));

    project.set_env("PULUMI_CONFIG_PASSPHRASE", "pw");
    assert_eq!(project.plumb("config get --path shop:db.pw").stdout, "p=q\n");
    assert_eq!(project.read("Pulumi.dev.yml"), text);
}

#[test]
fn a_refresh_brings_back_the_values_of_the_last_update() {
    let project = Project::python("config-refresh", "");
    project.plumb("config set-all --path --plaintext a.b=1 --secret s=x --plaintext same=1").ok();
    let before = project.plumb("config --json --show-secrets").json();
    project.plumb("config refresh").fails(&["no previous deployment"]);
    project.plumb("up -f").ok();

    let edited = "config:\n  same: 1 # stays\n  s: x\n  extra: 1\n";
    project.write(FILE, edited);
    project.plumb("config refresh").ok();
    assert_eq!(project.plumb("config --json --show-secrets").json(), before);
    assert!(project.read(FILE).contains("# stays"));
    assert_eq!(project.read("Pulumi.dev.yaml.bak"), edited);
}
