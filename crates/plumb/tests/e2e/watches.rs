//! A wait outlasts whatever happens to its watch.

use std::{
    io::{BufRead as _, BufReader, Seek as _, SeekFrom},
    path::PathBuf,
};

use serde_json::{Value as Json, json};

use crate::support::{Gate, Home, Project, cluster, plane, until};

/// Two objects of a new kind, which are ready once they are labelled so.
const DOORS: &str = r#"
    schema = {"open_apiv3_schema": {"type": "object"}}
    kind = k8s.apiextensions.v1.CustomResourceDefinition("kind", metadata={"name": f"doors.{NAME}.test"}, spec={
        "group": f"{NAME}.test", "scope": "Cluster", "names": {"kind": "Door", "plural": "doors"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]})
    for name in "ab":
        metadata = {"name": name, "annotations": {"pulumi.com/waitFor": "jsonpath={.metadata.labels.open}"}}
        CustomResource(name, f"{NAME}.test/v1", "Door", metadata=metadata, opts=ResourceOptions(depends_on=[kind]))"#;

fn doors(name: &str, gate: &Gate) -> Project {
    let mut project = Project::python(name, DOORS);
    project.write("kubeconfig", &gate.kubeconfig);
    project.set_env("KUBECONFIG", project.folder.join("kubeconfig"));
    project
}

fn open(home: &Home, path: &str) {
    until("it has been written", || home.cluster().get(path));
    home.cluster().edit(path, &json!({"metadata": {"labels": {"open": "yes"}}}));
}

fn open_doors(home: &Home, project: &Project) {
    ["a", "b"]
        .iter()
        .for_each(|it| open(home, &format!("/apis/{}.test/v1/doors/{it}", project.name)));
}

/// Follows a project's lists and watches of one kind in the audit log, from the moment that it is made.
struct Trail {
    log: PathBuf,
    offset: u64,
    marks: [String; 2],
}

impl Trail {
    fn new(home: &Home, project: &Project, plural: &str) -> Self {
        let log = home.sandbox_file("data/logs/audit.log");
        let marks = [format!("({}-dev-", project.name), format!("/{plural}?")];
        Self { offset: log.metadata().unwrap().len(), log, marks }
    }

    /// The next request and its status, such as `watch 200`. A watch counts when it begins.
    fn next(&mut self) -> String {
        let mut log = BufReader::new(fs_err::File::open(&self.log).unwrap());
        until("plumb lists or watches", || {
            log.seek(SeekFrom::Start(self.offset)).unwrap();
            let mut line = String::new();
            while log.read_line(&mut line).unwrap() > 0 && line.ends_with('\n') {
                self.offset += line.len() as u64;
                if self.marks.iter().all(|mark| line.contains(mark))
                    && let Ok(event) = serde_json::from_str::<Json>(&line)
                    && (event["verb"] == "list" || event["stage"] == "ResponseStarted")
                {
                    let verb = event["verb"].as_str().unwrap();
                    return Some(format!("{verb} {}", event["responseStatus"]["code"]));
                }
                line.clear();
            }
            None
        })
    }

    fn shows(&mut self, request: &str) {
        while self.next() != request {}
    }

    /// Waits for a list and the watch that goes on from it.
    fn starts_afresh(&mut self) {
        self.shows("list 200");
        self.shows("watch 200");
    }
}

#[test]
fn a_watch_starts_afresh_after_a_disconnect_and_if_its_version_has_expired() {
    let gate = Gate::new();
    let project = doors("severed", &gate);
    let mut trail = Trail::new(plane(), &project, "doors");
    let mut up = project.start("up -f");
    trail.starts_afresh();
    // A write that is cut off is not repeated.
    for name in ["a", "b"] {
        up.says(&format!("Door {name}: it has no"));
    }

    gate.cut();
    trail.shows("watch 200");

    // A kind whose schema changes gets a new cache in the server, which knows no earlier version.
    gate.set_dropping(true);
    gate.cut();
    up.says("the API server takes no connections");
    let schema =
        json!({"type": "object", "properties": {"new": {"type": "boolean", "default": true}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let definition = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/doors.severed.test";
    cluster::edit(definition, &json!({"spec": {"versions": [version]}}));
    until("the new cache serves", || {
        let doors = cluster::get("/apis/severed.test/v1/doors?resourceVersion=0")?;
        (doors["items"][0]["new"] == true).then_some(())
    });
    gate.set_dropping(false);
    trail.starts_afresh();

    open_doors(plane(), &project);
    up.wait().ok();
}

#[test]
fn a_wait_outlasts_a_restart_of_the_api_server() {
    let home = Home::new();
    home.plumb("sandbox start").ok();
    let gate = Gate::before(&home);
    let project = doors("server-restarted", &gate);
    let mut up = project.start("up -f");
    for name in ["a", "b"] {
        up.says(&format!("Door {name}: it has no"));
    }

    home.plumb("sandbox stop").ok();
    up.says("the API server takes no connections");
    home.plumb("sandbox start").ok();
    let mut trail = Trail::new(&home, &project, "doors");
    gate.follow(&home);
    trail.shows("watch 200");

    open_doors(&home, &project);
    up.wait().ok();
}

#[test]
fn a_user_who_may_not_watch_polls() {
    let program = r#"
        asked = {"pulumi.com/waitFor": "jsonpath={.metadata.labels.open}"}
        ConfigMap("door", metadata=named("door", annotations=asked))"#;
    let mut project = Project::python("unwatched", program);
    project.act_with_only(&["get", "list", "create", "patch"], &["configmaps"]);
    let mut trail = Trail::new(plane(), &project, "configmaps");
    let up = project.start("up -f");
    assert_eq!([trail.next(), trail.next()], ["list 200", "watch 403"]);
    open(plane(), &project.path("configmaps", "door"));
    up.wait().ok();
}
