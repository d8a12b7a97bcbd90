//! `preview --save-plan` and `up --plan`.

use std::os::unix::fs::PermissionsExt as _;

use serde_json::json;

use crate::support::{Project, cluster};

const SAVE: &str = "preview --sandbox --save-plan plan.json";
const APPLY: &str = "up --sandbox -f --plan plan.json";

#[test]
fn a_saved_plan_is_applied_once_and_only_while_it_holds() {
    let program = |size| {
        format!(
            r#"
            ConfigMap("a", metadata=named("a"), data={{"size": "{size}"}})
            drawn = ConfigMap("drawn-{size}", data={{"k": "v"}})
            ConfigMap("b", metadata=named("b"), data={{"uid": drawn.metadata.uid}})
            pulumi.export("drawn", drawn.metadata.name)"#
        )
    };
    let project = Project::python("saved-plan", &program(1));
    project.plumb(SAVE).fails(&["the stack must exist"]);
    project.up().ok();
    project.edit(&program(2));
    project.plumb(SAVE).ok();
    let mode = fs_err::metadata(project.folder.join("plan.json")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    project.audit();

    project.plumb(&format!("{APPLY} --refresh")).fails(&["Only this command has `--refresh`"]);
    project.edit(&program(3));
    project
        .plumb(APPLY)
        .fails(&["::a: the program has changed `data.size`", "::drawn-3: it is not in the plan"]);
    assert_eq!(project.writes(), [""; 0]);

    project.edit(&program(2));
    let path = project.path("configmaps", "a");
    cluster::edit(&path, &json!({"data": {"size": "9"}}));
    project.plumb(APPLY).fails(&["::a: the live object has changed at `data.size`"]);

    cluster::edit(&path, &json!({"data": {"size": "1", "theirs": "unrelated"}}));
    project.plumb(APPLY).ok();
    assert_eq!(project.live("configmaps", "a").unwrap()["data"]["size"], "2");
    assert!(project.read("plan.json").contains(project.outputs()["drawn"].as_str().unwrap()));
    project.plumb(APPLY).fails(&["already been applied, by update 2"]);
}

#[test]
fn a_program_that_declares_something_else_when_it_counts_is_stopped() {
    let program =
        "ConfigMap('a', metadata=named('a'), data={'dry': str(pulumi.runtime.is_dry_run())})";
    let project = Project::python("two-faced", program);
    project.plumb("stack init --sandbox dev").ok();
    project.plumb(SAVE).ok();
    project.plumb(APPLY).fails(&["departs from the saved plan", "`data.dry`"]);
    assert_eq!(project.writes(), [""; 0]);
    project.plumb(APPLY).fails(&["applied in part, by update 1"]);
}

#[test]
fn a_plan_for_a_new_release_holds_it_to_the_chart_that_was_reviewed() {
    let program = "k8s.helm.v3.Release('it', name=NAME, chart='./chart')";
    let project = Project::python("reviewed", program);
    let template = "{apiVersion: v1, kind: Secret, metadata: {name: reviewed-key}, \
                    stringData: {key: {{ randAlphaNum 8 | quote }} }}";
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}");
    project.write("chart/templates/key.yaml", template);
    project.plumb("stack init --sandbox dev").ok();
    project.plumb(SAVE).ok();

    project.write("chart/templates/key.yaml", &template.replace("reviewed-key", "unreviewed"));
    project.plumb(APPLY).fails(&["out of date", "default/reviewed"]);
    assert_eq!(project.writes(), [""; 0]);
    project.write("chart/templates/key.yaml", template);
    project.plumb(APPLY).ok();
    assert!(project.live("secrets", "key").is_some());
}
