//! A chart that uses every source of chance, and has itself as a subchart.

use std::collections::BTreeMap;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde_json::{Value as Json, json};

use super::{V3, V4};
use crate::support::{Project, cluster, files, repository};

const RELEASE: &str = "k8s.helm.v3.Release(NAME, name=NAME, chart='chart', values=VALUES)";
const CHARTS: [&str; 2] = ["chance", "inner"];

/// A project with one of the classes, and the same values for the chart and its subchart.
struct Chance {
    project: Project,
    class: &'static str,
}

impl Chance {
    fn new(name: &str, class: &'static str) -> Self {
        let (project, source) =
            (Project::python(name, ""), repository("crates/plumb/tests/e2e/charts/chance"));
        for file in files(&source) {
            let (path, text) = (
                file.strip_prefix(&source).unwrap().display(),
                fs_err::read_to_string(&file).unwrap(),
            );
            project.write(&format!("chart/{path}"), &text);
            project.write(
                &format!("chart/charts/inner/{path}"),
                &text.replace("name: chance", "name: inner"),
            );
        }
        Self { project, class }
    }

    fn set(&self, values: &Json) {
        self.project.edit(&format!("VALUES = {{**{values}, 'inner': {values}}}\n{}", self.class));
    }

    /// What the chart has made, as `inner-tls ca.crt` or `chance checksum/login`.
    fn fields(&self) -> BTreeMap<String, String> {
        let mut fields = BTreeMap::new();
        for chart in CHARTS {
            let mut add = |name: &str, map: &Json, decode: bool| {
                for (key, value) in map.as_object().into_iter().flatten() {
                    let text = value.as_str().unwrap();
                    let decoded = || String::from_utf8(STANDARD.decode(text).unwrap()).unwrap();
                    fields.insert(
                        format!("{chart}{name} {key}"),
                        if decode { decoded() } else { text.into() },
                    );
                }
            };
            for name in ["-login", "-tls", "-token"] {
                let secret = self.project.live("secrets", &format!("{chart}{name}"));
                add(name, &secret.unwrap_or_default()["data"], true);
            }
            let hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
            if let Some(hook) = cluster::get(&format!("{hooks}/{}-{chart}", self.project.name)) {
                add(
                    "-hook",
                    &json!({"bundle": hook["webhooks"][0]["clientConfig"]["caBundle"]}),
                    true,
                );
            }
            let Some(workload) = self.project.live("deployments", chart) else { continue };
            let pod = &workload["spec"]["template"];
            add("", &pod["metadata"]["annotations"], false);
            let stamp = &pod["spec"]["containers"][0]["envFrom"][0]["configMapRef"];
            add("-stamp", stamp, false);
            let path = format!(
                "/api/v1/namespaces/default/configmaps/{}",
                stamp["name"].as_str().unwrap()
            );
            add("-stamp", &cluster::get(&path).unwrap_or_default()["data"], false);
        }
        fields
    }

    /// Runs an `up`, and asserts that it changes just these fields, in both charts.
    #[track_caller]
    fn changes(&self, values: &Json, expected: &[&str]) -> String {
        let before = self.fields();
        self.set(values);
        let shown = self.project.plumb("up --sandbox -y").ok();
        let expected =
            CHARTS.iter().flat_map(|chart| expected.iter().map(move |it| format!("{chart}{it}")));
        assert_eq!(self.changed_since(&before), expected.collect::<Vec<_>>(), "{shown}");
        shown
    }

    fn changed_since(&self, before: &BTreeMap<String, String>) -> Vec<String> {
        let after = self.fields();
        for chart in CHARTS {
            assert_eq!(
                after[&format!("{chart}-hook bundle")],
                after[&format!("{chart}-tls ca.crt")]
            );
        }
        before.iter().filter(|(key, old)| after[*key] != **old).map(|it| it.0.clone()).collect()
    }
}

#[test]
fn a_plan_has_the_draws_of_its_preview_and_a_rollback_keeps_the_newest() {
    let chance = Chance::new("redrawn", V4);
    let project = &chance.project;
    project.plumb("stack init --sandbox dev").ok();
    chance.set(&json!({}));
    project.plumb("preview --sandbox --save-plan plan.json").ok();
    project.plumb("up --sandbox -f --plan plan.json").ok();
    let first = chance.fields();
    assert!(!project.read("plan.json").contains(&first["chance-login password"]));

    chance.set(&json!({"timeout": 7}));
    project.plumb("up --sandbox -f --rotate **Chart::redrawn").ok();
    let renewed = chance.fields();
    assert_ne!(renewed["chance-hook bundle"], first["chance-hook bundle"]);
    project.plumb("rollback --sandbox -y").says(&["timeoutSeconds"]);
    let mut changed = chance.changed_since(&renewed);
    changed.retain(|field| !field.contains("-stamp"));
    assert_eq!(changed, [""; 0]);
}

fn only_what_is_edited_changes(name: &str, class: &'static str) {
    let chance = Chance::new(name, class);
    let project = &chance.project;
    // The webhook's timeout is refused, after the Secrets have been made.
    chance.set(&json!({"timeout": 99}));
    project.plumb("up --sandbox -f --continue-on-error").fails(&["timeoutSeconds"]);
    assert!(chance.fields().contains_key("inner-tls tls.key"));
    chance.changes(&json!({}), &[]);
    let fields = chance.fields();
    assert_eq!(fields.len(), 28);
    assert_ne!(fields["chance-login password"], fields["inner-login password"]);
    assert!(!project.stored().contains(&fields["inner-login password"]));
    project.assert_settled();

    let shown = chance.changes(&json!({"replicas": 1}), &[]);
    assert!(shown.contains("kept 20 generated values"), "{shown}");
    if class != RELEASE {
        let written = project.writes();
        assert!(
            matches!(&written[..], [a, b] if a == b && a.ends_with("deployments")),
            "{written:?}"
        );
    }

    let edits = json!({"host": "other.test", "level": "debug", "password": "chosen"});
    let login = [" checksum/login", "-login app.ini", "-login auth", "-login password"];
    chance
        .changes(&edits, &[&login[..], &["-stamp level", "-tls tls.crt", "-tls tls.key"]].concat());
    let after = chance.fields();
    assert_eq!(
        after["inner-login app.ini"],
        fields["inner-login app.ini"].replace("info", "debug")
    );
    assert_eq!(after["inner-login password"], "chosen");

    project.destroy().ok();
    assert_eq!(chance.fields(), BTreeMap::new());
    assert!(!project.snapshot().contains("memos"));
}

#[test]
fn only_what_is_edited_changes_in_a_v3_chart() {
    only_what_is_edited_changes("chance-v3", V3);
}

#[test]
fn only_what_is_edited_changes_in_a_v4_chart() {
    only_what_is_edited_changes("chance-v4", V4);
}

#[test]
fn only_what_is_edited_changes_in_a_release() {
    only_what_is_edited_changes("chance-release", RELEASE);
}

#[test]
fn values_outlast_a_move_to_the_newer_class_and_are_rotated_on_request() {
    let mut chance = Chance::new("chance-moved", V3);
    chance.set(&json!({}));
    chance.project.up().ok();
    let (first, _) = (chance.fields(), chance.project.audit());

    chance.class = V4;
    chance.changes(&json!({}), &[]);
    let project = &chance.project;
    assert_eq!(project.writes(), [""; 0]);

    let chart = "urn:pulumi:dev::chance-moved::kubernetes:helm.sh/v4:Chart";
    let secret = |name| {
        format!("{chart}$kubernetes:core/v1:Secret::chance-moved:default/chance-moved-{name}")
    };
    project
        .plumb(&format!("up --sandbox -y --rotate {}", secret("none")))
        .fails(&["names no Chart"]);
    let flags = format!("--rotate {} --rotate {}", secret("inner-tls"), "**/*-chance-token");
    project.plumb(&format!("up --sandbox -y {flags}")).says(&["rotated 4 generated values"]);
    let tls = ["inner-hook bundle", "inner-tls ca.crt", "inner-tls tls.crt", "inner-tls tls.key"];
    assert_eq!(
        chance.changed_since(&first),
        [&["chance checksum/token", "chance-token token"][..], &tls].concat()
    );
    project.assert_settled();
}
