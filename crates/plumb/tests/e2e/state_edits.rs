//! The `state` commands, and a stack's name and tags.

use serde_json::json;

use crate::support::{Project, files, plane};

fn urn(project: &Project, name: &str) -> String {
    format!("urn:pulumi:dev::{}::kubernetes:core/v1:ConfigMap::{name}", project.name)
}

#[test]
fn a_record_is_renamed_protected_and_forgotten_with_no_write_to_the_cluster() {
    let program = |name| {
        format!(
            "a = ConfigMap('{name}', metadata=named('a'))\n\
             ConfigMap('b', metadata=named('b'), opts=ResourceOptions(depends_on=[a]))"
        )
    };
    let project = Project::python("state-edits", &program("old"));
    let state = |arguments: String| project.plumb(&format!("state {arguments} --sandbox"));
    let [old, a, b] = ["old", "a", "b"].map(|name| urn(&project, name));
    project.up().ok();
    project.audit();
    project.plumb("stack --show-urns --sandbox").says(&[&old, &b]);

    state(format!("rename {old} a")).fails(&["--yes"]);
    state(format!("rename {old} b -y")).fails(&["already has"]);
    state(format!("rename {old} a -y")).ok();
    project.edit(&program("a"));
    project.plumb("preview --sandbox --expect-no-changes").ok();

    state(format!("protect {b} -y")).ok();
    project.destroy().fails(&["protected"]);
    state(format!("delete {a} -y")).fails(&[&b, "--target-dependents"]);
    state(format!("delete {a} -y --target-dependents")).fails(&[&b, "--force"]);
    state("unprotect --all -y".into()).ok();
    state(format!("delete {a} -y --target-dependents")).says(&["2 resources"]);
    state(format!("delete {a} -y")).fails(&["no such resource"]);

    project.destroy().ok();
    assert_eq!(project.writes(), [""; 0]);
    assert!(project.live("configmaps", "a").is_some());
}

#[test]
fn a_renamed_stack_keeps_its_records_file_tags_history_and_selection() {
    let program = "pulumi.ComponentResource('my:index:Group', 'g')\n\
                   pulumi.export('key', pulumi.Config().require_secret('key'))";
    let project = Project::python("stack-renamed", program);
    project.plumb("stack init taken").ok();
    project.plumb("stack init old").ok();
    project.plumb("config set --secret key hunter2").ok();
    project.plumb("stack tag set team web").ok();
    project.plumb("up -f").ok();
    let file = project.read("Pulumi.old.yaml");

    project.plumb("stack rename taken").fails(&["already exists"]);
    project.write("Pulumi.stray.yaml", "config: {a: 1}");
    project.plumb("stack rename stray").fails(&["in the way"]);
    project.plumb("stack rename new").ok();

    project.plumb("stack select old").fails(&["no stack named"]);
    assert_eq!(project.read("Pulumi.new.yaml"), file);
    assert!(!project.folder.join("Pulumi.old.yaml").exists());
    assert_eq!(project.plumb("stack tag get team").stdout, "web\n");
    assert_eq!(project.plumb("stack history --json").json()[0]["kind"], "update");
    assert_eq!(project.plumb("stack output key --show-secrets").stdout, "hunter2\n");
    project.plumb("preview --expect-no-changes").ok();
}

#[test]
fn a_renamed_stack_still_owns_its_objects() {
    let project = Project::python("rename-owner", "ConfigMap('a', metadata=named('a'))");
    project.up().ok();
    project.plumb("stack rename --sandbox other").ok();
    project.assert_settled();
    project.destroy().ok();
    assert_eq!(project.live("configmaps", "a"), None);
}

#[test]
fn tags_are_set_listed_and_removed() {
    let project = Project::with_runtime("stack-tags", "go");
    project.plumb("stack tag set a 1").fails(&["no stack named"]);
    project.plumb("stack init dev").ok();
    project.plumb("stack tag set a 1").ok();
    project.plumb("stack tag set my:b 2 --stack dev").ok();
    project.plumb("stack tag set c/d 3").fails(&["not a valid tag name"]);
    project.plumb("stack tag rm a").ok();
    project.plumb("stack tag get a").fails(&["not found"]);
    assert_eq!(project.plumb("stack tag ls --json").json(), json!({"my:b": "2"}));
    assert_eq!(project.plumb("stack ls --json").json()[0]["updateInProgress"], false);
}

#[test]
fn a_damaged_state_is_named_and_an_export_replaces_it() {
    let project = Project::python("damaged", "ConfigMap('damaged')");
    project.up().ok();
    project.plumb("stack export --sandbox --show-secrets --file backup.json").ok();
    for file in files(&plane().sandbox_file("data/state/damaged")) {
        let text = fs_err::read_to_string(&file).unwrap();
        if file.to_string_lossy().contains("/snapshot-") {
            fs_err::write(file, text.replace("ConfigMap", "ConfigMop")).unwrap();
        }
    }
    project.audit();
    project.up().fails(&["/snapshot-", "fails its checksum", "stack import --force"]);
    assert_eq!(project.writes(), [""; 0]);
    project.plumb("stack import --sandbox --force --file backup.json").ok();
    project.assert_settled();

    project.write("empty.json", r#"{"version": 3, "deployment": {}}"#);
    project
        .plumb("stack import --sandbox --file empty.json")
        .says(&["lacks 1 object", "::damaged"]);
}
