//! Other people's charts under `helm.v4.Chart`, compared with `helm install`.
//!
//! `PLUMB_TEST_CHARTS` names a folder of charts, each with its dependencies in place, or one chart.
//! Beside a chart `web`, a file `web.yaml` may give its [`Settings`].

mod objects;

use std::{
    collections::BTreeSet,
    io::Write as _,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    process::Command,
};

use plumb_core::yaml;
use plumb_tools::Tool;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use self::objects::Objects;
use crate::support::{Home, Project, Running, tool};

const PROGRAM: &str = r#"
    import json
    k8s.helm.v4.Chart("chart", value_yaml_files=[pulumi.FileAsset("values.json"),
        pulumi.FileAsset("change.json")], **json.load(open("chart.json")))
"#;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    namespace: String,
    values: Json,
    /// Further values, which change some object and should change no Secret.
    change: Json,
}

impl Default for Settings {
    fn default() -> Self {
        let change = json!({"podAnnotations": {"unrelated": "change"}});
        Self { namespace: "trial".into(), values: json!({}), change }
    }
}

/// To standard error, whether or not the test's output is captured.
fn report(line: &str) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

#[test]
fn each_chart_gives_what_helm_installs_and_then_stays_as_it_is() {
    let Some(folder) = std::env::var_os("PLUMB_TEST_CHARTS") else {
        return report("skipped the public charts: PLUMB_TEST_CHARTS names no folder");
    };
    let folder = fs_err::canonicalize(folder).unwrap();
    let inner = fs_err::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let charts = inner.chain([folder]).filter(|path| path.join("Chart.yaml").exists());
    let charts = BTreeSet::from_iter(charts);
    assert!(!charts.is_empty(), "PLUMB_TEST_CHARTS holds no chart");

    let fails = |chart: &&std::path::PathBuf| {
        // A chart takes cluster-wide names and leaves CRDs, so each tool gets a new cluster.
        let homes = [(); 2].map(|()| &*Box::leak(Box::new(Home::new())));
        let outcome = catch_unwind(AssertUnwindSafe(|| try_chart(chart, homes)));
        homes.iter().for_each(|home| drop(home.plumb("sandbox stop").ok()));
        outcome.is_err()
    };
    let failed = Vec::from_iter(charts.iter().filter(fails));
    assert!(failed.is_empty(), "these have failed: {failed:#?}");
}

fn try_chart(chart: &Path, [ours, helms]: [&'static Home; 2]) {
    let name = chart.file_name().unwrap().to_str().unwrap();
    let settings = fs_err::read_to_string(chart.with_added_extension("yaml"));
    let Settings { namespace, values, change } =
        settings.map_or_else(|_| Settings::default(), |text| yaml::document(&text).unwrap());
    let start = |home: &Home| {
        home.plumb("sandbox start").ok();
        if home.cluster().get(&format!("/api/v1/namespaces/{namespace}")).is_none() {
            home.cluster().create("/api/v1/namespaces", &json!({"metadata": {"name": namespace}}));
        }
    };
    start(ours);
    let project = Project::python(&format!("public-{name}"), PROGRAM).on(ours);
    let options = json!({"chart": chart, "name": name, "namespace": namespace});
    project.write("chart.json", &options.to_string());
    project.write("values.json", &values.to_string());
    project.write("change.json", "{}");
    let helm = |arguments: &str| {
        let mut helm = Command::new(tool(Tool::Helm));
        helm.current_dir(&project.folder).env("KUBECONFIG", helms.sandbox_file("kubeconfig"));
        helm.args(arguments.split(' ')).arg(name).arg(chart).args(["--namespace", &namespace]);
        helm.args(["--no-hooks", "--values=values.json", "--values=change.json"]);
        let outcome = Running::start(helm).wait();
        assert_eq!(outcome.code, Some(0), "{outcome}");
        outcome.stdout
    };

    start(helms);
    let version = &helms.cluster().get("/version").unwrap()["gitVersion"];
    let template = format!("template --kube-version={}", version.as_str().unwrap());
    let render = || Objects::rendered(&helm(&template));
    let renders = [render(), render()];
    project.write("change.json", &change.to_string());
    let changed_render = render();
    project.write("change.json", "{}");
    let volatile = renders[0].differences(&renders[1]);
    helm("install");
    let expected = Objects::live(helms);
    helms.plumb("sandbox stop").ok();

    project.plumb("up --sandbox -y").ok();
    let first = Objects::live(ours);
    let unlike = &expected.differences(&first) - &volatile;
    assert!(unlike.is_empty(), "{name}: unlike helm's:\n{}", expected.explain(&first, &unlike));
    project.assert_settled();

    project.write("change.json", &change.to_string());
    project.plumb("up --sandbox -y").ok();
    let second = Objects::live(ours);
    let meant = &renders[0].differences(&changed_render) - &volatile;
    let (changes, meant) = (first.differences(&second), objects::owners(&meant));
    assert!(!changes.is_empty(), "{name}: `change` changes nothing");
    let is_wrong =
        |field: &objects::Field| volatile.contains(field) || field.0.starts_with("Secret/");
    assert!(
        objects::owners(&changes) == meant && !changes.iter().any(is_wrong),
        "{name}: only {meant:?} should change, and no generated value:\n{}",
        first.explain(&second, &changes)
    );
    let bundles = second.check_bundles(ours);
    project.assert_settled();

    project.destroy().ok();
    let kept = Objects::live(ours);
    assert_eq!(kept.names(), second.kept_by_policy(), "{name}: left after `destroy`");
    report(&format!(
        "{name}: {} objects, {} generated fields, {bundles} bundles checked, {} changed, {} kept",
        first.names().len(),
        volatile.len(),
        meant.len(),
        kept.names().len(),
    ));
}
