//! What a reviewer is given: Markdown, graphs and the page, each read by a real renderer.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use serde_json::{Value as Json, json};

use crate::support::{Project, Running, cache, cluster, skip};

/// A name that would be markup in each of the languages.
const HOSTILE: &str =
    r#"<img src=x onerror=alert(1)>"];\N &lt; **b** `c` %%{init:{}}%% #35; $$x$$ fa:fa-x"#;

/// A program from the system's packages. Without it a test is skipped, except in CI.
fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|it| it.join(name)).find(|it| it.is_file());
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI must have `{name}`");
        skip(&format!("`{name}` is not on PATH"));
    }
    found
}

/// What `browse.cjs` finds when it does `task` with `file` in Chromium.
fn browse(chromium: &Path, task: &str, file: &Path) -> Json {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| {
        let folder = cache("browser");
        fs_err::write(folder.join("browse.cjs"), include_str!("browse.cjs")).unwrap();
        fs_err::write(folder.join("package.json"), include_str!("package.json")).unwrap();
        let mut install = Command::new("npm");
        install.args(["install", "--ignore-scripts", "--no-audit", "--no-fund"]);
        install.current_dir(&folder).env("NO_UPDATE_NOTIFIER", "1");
        Running::start(install).wait().ok();
        folder
    });
    let mut node = Command::new("node");
    node.arg("browse.cjs").arg(chromium).arg(task).arg(file).current_dir(folder);
    Running::start(node).wait().json()
}

fn small(name: &str) -> Project {
    let program = r#"
        app = pulumi.ComponentResource("shop:index:App", "app")
        odd = ConfigMap(os.environ["ODD"], metadata=named("odd"), opts=ResourceOptions(parent=app))
        Secret("login", string_data={"password": os.environ["PASSWORD"], "of": odd.metadata.name})"#;
    let mut project = Project::python(name, program);
    project.set_env("ODD", HOSTILE);
    project.set_env("PASSWORD", "hunter2");
    project
}

#[test]
fn markdown_is_all_that_is_on_standard_output_also_after_a_failure() {
    let mut project = small("as-markdown");
    project.up().ok();
    let command = "preview --sandbox --format markdown --diff";
    let title = "### `plumb preview of as-markdown/dev in the sandbox`: ";
    let unchanged = project.plumb(command).stdout;
    let (head, notes) = unchanged.split_once("<details open><summary>Notes").unwrap();
    assert_eq!(head, format!("{title}no changes\n\nResources: 4 unchanged\n\n"));
    assert!(notes.contains("using the cluster") && notes.ends_with("</details>\n"), "{notes}");

    project.set_env("PASSWORD", "hunter3");
    project.write("Pulumi.dev.yaml", "replicas: 3\n");
    let changed = project.plumb(command).stdout;
    assert!(changed.contains("`replicas` has no effect"), "{changed}");
    assert!(changed.starts_with(&format!("{title}1 change")), "{changed}");
    assert!(changed.contains("Deleted or replaced") && !changed.contains("hunter"), "{changed}");

    project.edit("raise Exception('no such thing')");
    let failed = project.plumb(command);
    assert!(failed.stdout.starts_with(&format!("{title}failed")), "{failed}");
    assert!(failed.stdout.contains("no such thing"), "{failed}");
    failed.fails(&["no such thing"]);
}

#[test]
fn a_secret_that_somebody_has_pasted_into_an_object_stays_masked() {
    let program = r#"
        login = Secret("login", string_data={"password": "hunter2", "user": "postgres"})
        data = {"url": "none", "image": "postgres:15"}
        ConfigMap("a", metadata=named("a"), data=data, opts=ResourceOptions(depends_on=login))"#;
    let project = Project::python("pasted", program);
    project.up().ok();
    let data = json!({"url": "db://app:hunter2@db", "image": "postgres:16"});
    cluster::edit(&project.path("configmaps", "a"), &json!({"data": data}));
    let shown = project.preview().says(&[r#"data.url: "none" => [secret]"#, "postgres:16"]);
    assert!(!(shown + &project.plumb("drift --sandbox --json").stdout).contains("hunter2"));
}

#[test]
fn a_change_of_outputs_alone_is_shown() {
    let program = r#"
        pulumi.export("url", os.environ["URL"])
        pulumi.export("login", pulumi.Output.secret("hunter-" + os.environ["URL"]))"#;
    let mut project = Project::python("only-outputs", program);
    project.set_env("URL", "old");
    assert!(!project.plumb("up --sandbox -y").ok().contains("Changed outputs"));
    project.set_env("URL", "new");

    let plan = project.plumb("preview --sandbox --diff --format markdown --report plan.html");
    let plan = plan.says(&["only outputs change", r#"url: "old" => "new""#, "login: [secret]"]);
    let page = project.read("plan.html");
    assert!(page.contains("Changed outputs") && !(page + &plan).contains("hunter"));
    assert!(!project.plumb("preview --sandbox --suppress-outputs").ok().contains("url"));
    project.plumb("up --sandbox -y").says(&["Changed outputs:", "~ url"]);
    assert!(!project.preview().ok().contains("Changed outputs"));
}

#[test]
fn graphviz_and_mermaid_draw_each_resource_under_its_very_name() {
    let (Some(dot), Some(chromium)) = (program("dot"), program("chromium")) else { return };
    let project = small("as-graph");
    project.up().ok();
    let labels = json!([["Secret", "login"], ["ConfigMap", HOSTILE], ["App", "app"]]);

    project.plumb("stack graph --sandbox stack.dot").ok();
    let mut layout = Command::new(dot);
    layout.args(["-Tjson", "stack.dot"]).current_dir(&project.folder);
    let drawn = Running::start(layout).wait().json();
    let each = |list: &Json, part: &dyn Fn(&Json) -> Option<Json>| -> Json {
        list.as_array().unwrap().iter().filter_map(part).collect()
    };
    let texts = |node: &Json| Some(each(&node["_ldraw_"], &|it| it.get("text").cloned()));
    let by_name = |mut labels: Json| {
        labels.as_array_mut().unwrap().sort_by_key(Json::to_string);
        labels
    };
    assert_eq!(by_name(each(&drawn["objects"], &texts)), by_name(labels.clone()));
    let kind =
        |node: &Json| texts(&drawn["objects"][node.as_u64().unwrap() as usize]).unwrap()[0].clone();
    let edges = each(&drawn["edges"], &|it| {
        Some(json!([kind(&it["tail"]), kind(&it["head"]), it["style"]]))
    });
    assert_eq!(
        by_name(edges),
        json!([["App", "ConfigMap", "dashed"], ["ConfigMap", "Secret", null]])
    );

    project.plumb("stack graph --sandbox stack.mmd").ok();
    let drawn = browse(&chromium, "mermaid", &project.folder.join("stack.mmd"));
    assert_eq!((by_name(drawn["labels"].clone()), &drawn["edges"]), (by_name(labels), &json!(2)));

    let bare =
        project.plumb("stack graph --sandbox --ignore-parent-edges --ignore-dependency-edges");
    assert!(!bare.ok().contains("->"));
}

#[test]
fn the_page_of_a_thousand_resources_can_be_searched_and_loads_nothing() {
    let Some(chromium) = program("chromium") else { return };
    let mut project = small("as-page");
    project.up().ok();
    project.set_env("PASSWORD", "hunter3");
    let more =
        "for n in range(1000):\n    ConfigMap(f'item-{n}', data={'of': odd.metadata.name})\n";
    project.write("__main__.py", &(project.read("__main__.py") + more));
    project.plumb("preview --sandbox --report out/plan.html").ok();
    assert!(!project.read("out/plan.html").contains("hunter"));

    let seen = browse(&chromium, "page", &project.folder.join("out/plan.html"));
    let odd = format!("kubernetes:core/v1:ConfigMap {HOSTILE}");
    let expected = json!({
        "mishaps": [],
        "shown": 1002,
        "first": "+- replace kubernetes:core/v1:Secret login",
        "withUnchanged": 1004,
        "found": ["+ create kubernetes:core/v1:ConfigMap item-417"],
        "boxes": 4,
        "chosen": [odd],
        "hasCriticalPath": true,
        "withoutScript": 1002,
    });
    assert_eq!(seen, expected);
}

#[test]
fn a_page_that_cannot_be_written_stops_the_run_before_it_begins_and_a_failure_has_one() {
    let project =
        Project::python("no-page", "ConfigMap('a')\nDeployment('web', spec=pods(replicas=-1))");
    project
        .plumb("up --sandbox -f --report Pulumi.yaml/x.html")
        .fails(&["cannot write", "--report"]);
    assert_eq!(project.writes(), [""; 0]);
    project.plumb("up --sandbox -f --report x.html").fails(&["replicas"]);
    let page = project.read("x.html");
    assert!(page.contains("<h2>Errors</h2>") && page.contains("spec.replicas"), "{page}");
}
