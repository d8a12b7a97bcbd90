mod documents;
mod drift;
mod reasons;

use std::{sync::Arc, time::Duration};

use plumb_core::{
    Event, Map, Problem, Urn, Value,
    event::{Diagnostic, Op, Outcome, Progress, Role, Severity, Step, Subject},
};
use serde_json::{Value as Json, json};

use super::{live::Activity, *};

const CONFIG_MAP: &str = "kubernetes:core/v1:ConfigMap";
const DEPLOYMENT: &str = "kubernetes:apps/v1:Deployment";

/// A run in which each event comes a tenth of a second after the last.
struct Run {
    model: Model,
    piped: Vec<Line>,
    serial: u64,
}

impl Run {
    fn new(preview: bool) -> Self {
        Self { model: Model::new(preview, true), piped: Vec::new(), serial: 0 }
    }

    fn emit(&mut self, event: Event) {
        let now = self.model.elapsed + Duration::from_millis(100);
        let row = self.model.apply(&event, now).map(|at| &self.model.rows[at]);
        self.piped.extend(row.into_iter().flat_map(|row| log::step(row, self.model.preview)));
    }

    fn subject(&mut self, parent: Option<&Subject>, token: &str, name: &str) -> Arc<Subject> {
        let parent = parent.map(|parent| parent.urn.clone());
        let urn = Urn::new("dev", "shop", parent.as_ref(), &token.parse().unwrap(), name);
        let role = match token {
            "pulumi:providers:kubernetes" => Role::DefaultProvider,
            _ if token.starts_with("kubernetes:") => Role::Managed,
            _ => Role::Component,
        };
        self.serial += 1;
        Arc::new(Subject { serial: self.serial, urn, parent, role })
    }

    fn root(&mut self) -> Arc<Subject> {
        self.subject(None, "pulumi:pulumi:Stack", "shop-dev")
    }

    fn start(&mut self, subject: &Arc<Subject>, op: Op) {
        self.emit(Event::Started(Arc::new(step(subject, op, None, None))));
    }

    fn wait(&mut self, subject: &Arc<Subject>, reason: &str) {
        self.emit(Event::Waiting { subject: subject.clone(), reason: reason.into() });
    }

    fn end(&mut self, subject: &Arc<Subject>, outcome: Outcome) {
        self.emit(Event::Ended { subject: subject.clone(), outcome, state: None });
    }

    fn done(&mut self, subject: &Arc<Subject>, op: Op) {
        self.start(subject, op);
        self.end(subject, Outcome::Done);
    }

    fn take(&mut self, step: Step) {
        let subject = step.subject.clone();
        self.emit(Event::Started(Arc::new(step)));
        self.end(&subject, Outcome::Done);
    }

    fn frame(&self, size: (usize, usize)) -> Vec<Line> {
        live::frame(&[], Some(&self.model), self.model.elapsed, size)
    }
}

fn step(subject: &Arc<Subject>, op: Op, old: Option<Map>, new: Option<Map>) -> Step {
    let changes =
        old.as_ref().zip(new.as_ref()).map(|(old, new)| plumb_core::diff::between(old, new));
    Step {
        drift: Vec::new(),
        subject: subject.clone(),
        op,
        changes: changes.unwrap_or_default(),
        reasons: Vec::new(),
        old_state: None,
        old_inputs: old.map(Arc::new),
        new_inputs: new.map(Arc::new),
    }
}

fn map(json: Json) -> Map {
    Value::from(json).as_object().unwrap().clone()
}

fn plain(lines: &[Line]) -> String {
    text::render(lines, false)
}

/// An update that waits for one Deployment, and has failed at two ConfigMaps.
fn update() -> Run {
    let mut run = Run::new(false);
    let root = run.root();
    let provider = run.subject(None, "pulumi:providers:kubernetes", "default");
    let app = run.subject(Some(&root), "shop:index:App", "app");
    let web = run.subject(Some(&app), DEPLOYMENT, "web");
    let [same, new, bad, worse, late] = ["same", "new\u{1b}[2J", "bad", "worse", "late"]
        .map(|name| run.subject(Some(&root), CONFIG_MAP, name));
    for (subject, op) in [(&root, Op::Same), (&provider, Op::Create), (&app, Op::Same)] {
        run.done(subject, op);
    }
    run.start(&web, Op::Update);
    for ready in [0, 0, 1] {
        run.wait(&web, &format!("{ready} of 3 replicas are available"));
    }
    run.done(&same, Op::Same);
    run.done(&new, Op::Create);
    let problem =
        Problem::new("the server said no").detail("It was not changed.").hint("ask nicely");
    run.end(&bad, Outcome::Failed(problem.clone()));
    run.end(&worse, Outcome::Failed(problem));
    run.end(&late, Outcome::Skipped);
    run
}

/// A preview with one step of each kind.
fn plan() -> Run {
    let mut run = Run::new(true);
    let root = run.root();
    run.done(&root, Op::Same);
    let secret = |text: &str| Value::from(json!({"password": text})).into_secret();
    let mut old = map(json!({"data": {"app.ini": "a\nb\nc\nd\ne\nf\n", "gone": "x", "size": "1"}}));
    let mut new =
        map(json!({"data": {"app.ini": "a\nb\nc\nd\nE\nf\n", "more": [{"k": 1}], "size": "2"}}));
    old.insert("login".into(), secret("hunter2"));
    new.extend([("login".into(), secret("hunter3")), ("ip".into(), Value::Unknown)]);
    let selector = |app: &str| Some(map(json!({"spec": {"selector": app}})));

    let [fresh, edited, gone] =
        ["fresh", "edited", "gone"].map(|it| run.subject(Some(&root), CONFIG_MAP, it));
    let [web, old_web] = ["web"; 2].map(|name| run.subject(Some(&root), DEPLOYMENT, name));
    let reasons = vec!["`spec.selector` is immutable".into()];
    for step in [
        step(&fresh, Op::Create, None, Some(new.clone())),
        step(&edited, Op::Update, Some(old), Some(new)),
        Step { reasons, ..step(&web, Op::Replace, selector("a"), selector("b")) },
        step(&old_web, Op::DeleteReplaced, selector("a"), None),
        step(&gone, Op::Delete, Some(Map::new()), None),
    ] {
        run.take(step);
    }
    run
}

#[test]
fn the_live_tree_says_what_is_waited_for() {
    insta::assert_snapshot!(plain(&update().frame((110, 24))));
}

#[test]
fn a_reason_that_does_not_fit_its_row_goes_below_it() {
    let (mut run, reason) =
        (Run::new(false), "the webhook `validate.example.com` takes no connections");
    let subject = run.subject(None, CONFIG_MAP, "settings");
    run.start(&subject, Op::Create);
    run.wait(&subject, reason);
    let frame = plain(&run.frame((80, 24)));
    assert!(frame.lines().any(|line| line.trim() == reason), "{frame}");
}

#[test]
fn a_small_terminal_keeps_what_is_active() {
    insta::assert_snapshot!(plain(&update().frame((60, 8))));
}

#[test]
fn a_frame_of_many_resources_fits_any_terminal() {
    let mut run = Run::new(false);
    let root = run.root();
    for number in 0..2000 {
        let subject = run.subject(Some(&root), CONFIG_MAP, &format!("設定-{number}"));
        run.start(&subject, Op::Create);
        match number {
            1234 => run.wait(&subject, "a webhook"),
            _ => run.end(&subject, Outcome::Done),
        }
    }
    for (width, height) in [(0, 0), (1, 1), (5, 3), (20, 6), (40, 7), (80, 24), (300, 100)] {
        let frame = run.frame((width, height));
        assert!(frame.len() <= height && frame.iter().all(|line| line.width() <= width));
    }
    insta::assert_snapshot!(plain(&run.frame((80, 9))));
}

#[test]
fn a_download_has_a_bar_and_a_brief_activity_is_not_shown() {
    let activity = |name: &str, progress, began| Activity {
        name: name.into(),
        progress,
        began: Duration::from_secs(began),
    };
    let activities = [
        activity("downloading etcd", Progress::Bytes { done: 3 << 20, total: 12 << 20 }, 0),
        activity("installing", Progress::Running, 1),
        activity("just begun", Progress::Running, 3),
    ];
    insta::assert_snapshot!(plain(&live::frame(
        &activities,
        None,
        Duration::from_secs(3),
        (80, 24)
    )));
}

#[test]
fn a_pipe_gets_changes_and_new_waits() {
    insta::assert_snapshot!(plain(&update().piped));
    assert_eq!(plan().piped, []);
}

#[test]
fn a_failed_run_lists_its_errors_and_the_state_of_things() {
    let mut run = update();
    let web = run.model.rows.iter().find(|row| row.outcome.is_none()).unwrap().subject.clone();
    run.end(&web.unwrap(), Outcome::Unfinished);
    let message = "Traceback:\n  line 3\n\u{1b}[31mValueError\u{1b}[0m".into();
    run.emit(Event::Diagnostic(Diagnostic { severity: Severity::Error, urn: None, message }));
    let model = &run.model;
    let mut parts = vec![report::changes(model, Detail::Reasons, Some(100))];
    parts.extend(report::errors(model));
    parts.extend([report::totals(model), text::foreign(&aftermath(model))]);
    insta::assert_snapshot!(parts.iter().map(|part| plain(part)).collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_plan_names_paths_and_reasons() {
    let model = plan().model;
    let lines = [report::changes(&model, Detail::Paths, Some(100)), report::totals(&model)];
    insta::assert_snapshot!(plain(&lines.concat()));
}

#[test]
fn a_diff_shows_values_but_no_secret() {
    let diff = plain(&report::changes(&plan().model, Detail::Values, None));
    assert!(!diff.contains("hunter"));
    insta::assert_snapshot!(diff);
}

#[test]
fn deletions_hang_under_parents_that_come_later() {
    let mut run = Run::new(false);
    let root = run.root();
    let app = run.subject(Some(&root), "shop:index:App", "app");
    let web = run.subject(Some(&app), DEPLOYMENT, "web");
    for subject in [&web, &app, &root] {
        run.done(subject, Op::Delete);
    }
    insta::assert_snapshot!(plain(&report::changes(&run.model, Detail::Reasons, Some(80))));
}

#[test]
fn a_preview_s_json_has_pulumi_s_shape_also_on_failure() {
    let mut run = plan();
    run.emit(Event::Output("hello\u{9b}".into()));
    let document = json::plan(&run.model, Some(&Problem::new("the preview failed")));
    let rendered = json::render(&document);
    assert!(!rendered.contains("hunter"));
    assert_eq!(serde_json::from_str::<Json>(&rendered).unwrap(), document);
    assert_eq!(
        document["changeSummary"],
        json!({"create": 1, "update": 1, "replace": 1, "delete": 1, "same": 1})
    );
    insta::assert_snapshot!(json::render(&json!([document["steps"][3], document["diagnostics"]])));
}
