//! `--timings`.

use crate::support::Project;

#[test]
fn the_report_has_the_phases_and_the_steps_that_the_run_waited_for() {
    let program = r#"
        first = ConfigMap("first")
        ConfigMap("aside")
        web = Deployment("web", spec=pods(), opts=ResourceOptions(depends_on=[first]))
        ConfigMap("last", data={"uid": web.metadata.uid})"#;
    let project = Project::python("timed", program);
    let outcome = project.plumb("up --sandbox -y --timings --json");
    let report = outcome.stderr.clone();
    assert!(outcome.json().is_object());

    let (_, report) = report.split_once("Timings:\n").unwrap();
    let (phases, path) = report.split_once("\nCritical path of the update:\n").unwrap();
    let name = |line: &str| line.trim().split("  ").next().unwrap().to_owned();
    assert_eq!(
        phases.lines().skip(1).map(name).collect::<Vec<_>>().join(", "),
        "configuration, sandbox, state, install and build, preview, update, history, in all"
    );
    let rows: Vec<Vec<_>> = path.lines().map(|line| line.split_whitespace().collect()).collect();
    let names: Vec<_> = rows.iter().map(|row| *row.last().unwrap()).collect();
    assert_eq!(names, ["STEP", "timed-dev", "first", "web", "last", "step", "steps"]);
    let wait = rows[0].iter().position(|it| *it == "WAIT").unwrap();
    assert!(rows[2][wait] == "-" && rows[3][wait].ends_with('s'), "{path}");

    assert!(!project.up().stderr.contains("Timings"));
    let planned = project.plumb("destroy --sandbox --preview-only --timings").stderr;
    let (_, path) = planned.split_once("Critical path").unwrap();
    assert!(!path.contains("PROGRAM") && !path.contains("delete kubernetes:"), "{path}");
    let destroyed = project.plumb("destroy --sandbox -f --timings");
    assert!(destroyed.stderr.contains("delete kubernetes:apps/v1:Deployment web"), "{destroyed}");
}
