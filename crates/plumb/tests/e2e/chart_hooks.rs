//! The hooks of a `helm.v4.Chart`.

use rustix::process::Signal;
use serde_json::{Value as Json, json};

use crate::support::{
    Project, cluster,
    objects::{manifest, object},
    until,
};

const VERSION: &str = "v{{ .Values.version }}";

fn hook(kind: &str, name: &str, events: &str, annotations: Json) -> Json {
    let mut metadata = json!({"annotations": annotations});
    metadata["annotations"]["helm.sh/hook"] = json!(events);
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "nginx"}]});
    match kind {
        "Job" => object(
            "batch/v1",
            kind,
            name,
            json!({"metadata": metadata, "spec": {"backoffLimit": 0, "template": {"spec": pod}}}),
        ),
        _ => object("v1", kind, name, json!({"metadata": metadata})),
    }
}

fn program(class: &str, name: &str, version: u32) -> String {
    let values = format!("values={{'version': {version}}}");
    let chart = match class {
        "v3" => format!(
            "k8s.helm.v3.Chart('shop', k8s.helm.v3.LocalChartOpts('chart', namespace=NAME, {values}))"
        ),
        _ => format!(
            "k8s.helm.v4.Chart('{name}', name='shop', chart='chart', namespace=NAME, {values})"
        ),
    };
    format!("Namespace('home', metadata={{'name': NAME}})\n{chart}")
}

/// A project whose chart has one ConfigMap besides its hooks, in a Namespace of the stack's.
fn project(name: &str, class: &str, hooks: &[Json]) -> Project {
    let project = Project::python(name, &program(class, "shop", 1));
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    let app = object("v1", "ConfigMap", "app", json!({"data": {"version": VERSION}}));
    project.write("chart/templates/app.yaml", &app.to_string());
    set_hooks(&project, hooks);
    project
}

fn set_hooks(project: &Project, hooks: &[Json]) {
    project.write("chart/templates/hooks.yaml", &manifest(hooks));
}

/// The writes in the project's Namespace, as `+made`, `~changed` and `-deleted`.
fn story(project: &Project) -> String {
    let writes = project.audit().into_iter().filter(|it| !it.what.ends_with("namespaces"));
    let words = writes.filter_map(|write| {
        let sign = match write.what.split(' ').next()? {
            "create" => '+',
            "update" => '~',
            "delete" => '-',
            _ => return None,
        };
        Some(format!("{sign}{}", write.path.rsplit('/').next()?))
    });
    words.collect::<Vec<_>>().join(" ")
}

fn each_event() -> Vec<Json> {
    let events =
        ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"];
    events.map(|event| hook("ConfigMap", event, event, json!({}))).into()
}

#[test]
fn hooks_run_in_order_by_weight_and_policy_and_only_when_something_changes() {
    let brief =
        json!({"helm.sh/hook-weight": "-1", "helm.sh/hook-delete-policy": "hook-succeeded"});
    let mut hooks = each_event();
    hooks.extend([
        hook("Job", "migrate", "pre-install, pre-upgrade", json!({"helm.sh/hook-weight": "5"})),
        hook("ServiceAccount", "rights", "pre-install,pre-upgrade", brief),
        hook("ConfigMap", "test", "test", json!({})),
    ]);
    let project = project("hooked", "v4", &hooks);
    project.preview().says(&["pre-install hooks: ServiceAccount hooked/rights, ConfigMap hooked/pre-install, Job.batch hooked/migrate"]);
    assert_eq!(story(&project), "");
    project.plumb("up --sandbox -f --parallel 1").ok();
    assert_eq!(story(&project), "+rights +pre-install +migrate -rights +app +post-install");
    project.assert_settled();

    project.edit(&program("v4", "shop", 2));
    project.plumb("up --sandbox -y").says(&["post-upgrade hooks: ConfigMap hooked/post-upgrade"]);
    assert_eq!(
        story(&project),
        "+rights +pre-upgrade -migrate +migrate -rights ~app +post-upgrade"
    );

    project.write("__main__.py", "raise SystemExit('a destroy needs no program')");
    project.plumb("destroy --sandbox -y --parallel 1").says(&["pre-delete hooks"]);
    let left =
        "-migrate -pre-upgrade -pre-install -pre-delete -post-upgrade -post-install -post-delete";
    assert_eq!(story(&project), format!("+pre-delete -app +post-delete {left}"));
}

#[test]
fn an_install_whose_hook_fails_or_is_killed_is_taken_up_again_and_spares_what_is_not_ours() {
    let job = |pod: Json| {
        let mut job = hook(
            "Job",
            "seed",
            "post-install",
            json!({"helm.sh/hook-delete-policy": "hook-failed"}),
        );
        job["spec"]["template"]["metadata"]["annotations"] = pod;
        [job, hook("ConfigMap", "after", "post-upgrade", json!({}))]
    };
    let project = project(
        "unhooked",
        "v4",
        &job(json!({"sandbox.plumb/fail": "crash", "sandbox.plumb/log": "no such table"})),
    );
    project.up().fails(&["a post-install hook failed", "Job.batch unhooked/seed", "no such table"]);
    assert_eq!(story(&project), "+app +seed -seed");

    set_hooks(&project, &job(json!({"sandbox.plumb/ready-after": "3600"})));
    let up = project.start("up --sandbox -f");
    until("the hook runs", || cluster::get("/apis/batch/v1/namespaces/unhooked/jobs/seed"));
    up.signal(Signal::KILL);
    drop(up.wait());
    set_hooks(&project, &job(json!({})));
    project.up().ok();
    assert_eq!(story(&project), "+seed -seed +seed");

    // It bears every mark of a hook, as a copy would.
    let marks = &cluster::get("/apis/batch/v1/namespaces/unhooked/jobs/seed").unwrap()["metadata"]
        ["annotations"];
    let maps = "/api/v1/namespaces/unhooked/configmaps";
    cluster::create(maps, &json!({"metadata": {"name": "after", "annotations": marks}}));
    project.edit(&program("v4", "shop", 2));
    project.up().fails(&["ConfigMap unhooked/after already exists"]);
    cluster::delete(&format!("{maps}/after"));
    project.up().ok();
    assert_eq!(story(&project), "~app +after");
}

#[test]
fn a_chart_that_stays_installed_runs_no_install_or_delete_hook() {
    let project = project("rehooked", "v3", &each_event());
    project.up().ok();
    project.audit();
    project.edit(&program("v4", "shop", 1));
    project.plumb("up --sandbox -y").says(&["one of its chart's hooks"]);
    project.edit(&program("v4", "renamed", 1));
    project.up().ok();
    assert_eq!(story(&project), "");

    set_hooks(&project, &each_event()[1..]);
    project.up().ok();
    assert_eq!(
        story(&project),
        "-pre-upgrade +pre-upgrade -post-upgrade +post-upgrade -pre-install"
    );
    set_hooks(&project, &[]);
    project.up().ok();
    assert_eq!(
        story(&project),
        "-pre-upgrade -pre-delete -post-upgrade -post-install -post-delete"
    );
    set_hooks(&project, &each_event());
    project.edit(&program("v4", "renamed", 2));
    project.up().ok();
    assert_eq!(story(&project), "+pre-upgrade ~app +post-upgrade");
}

#[test]
fn a_saved_plan_runs_the_hooks_and_a_rollback_does_not() {
    let project = project("hooks-rolled", "v4", &each_event());
    project.up().ok();
    project.edit(&program("v4", "shop", 2));
    project.plumb("preview --sandbox --save-plan plan.json").ok();
    project.audit();
    project.plumb("up --sandbox -y --plan plan.json").ok();
    assert_eq!(story(&project), "+pre-upgrade ~app +post-upgrade");
    project.plumb("rollback --sandbox -y").says(&["hooks are not run again"]);
    assert_eq!(story(&project), "~app");
}
