//! Seeded kills at random points of creating, updating, replacing and destroying.
//!
//! `PLUMB_TEST_KILLS` is their number on each backend, and `PLUMB_TEST_SEED` chooses others.

#![allow(clippy::print_stdout, reason = "a failure is read with the kills before it")]

mod goal;

use std::{
    collections::BTreeMap,
    hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher},
    process::Command,
    time::Duration,
};

use rustix::process::Signal;
use serde_json::{Value as Json, json};

use self::goal::{FOREIGN, Goal, RESOURCES};
use crate::support::{
    Gate, Project,
    cluster::{self, Write},
    setting,
};

#[test]
fn after_a_kill_one_plain_run_converges_with_state_in_a_folder() {
    let mut project = project("crashing");
    project.set_env("PULUMI_BACKEND_URL", "file://.");
    Trial::new(project, None).run();
}

#[test]
fn after_a_kill_one_plain_run_converges_with_state_in_s3() {
    let mut project = project("crashing-shared");
    let store = project.use_s3();
    Trial::new(project, Some(store)).run();
}

fn project(name: &str) -> Project {
    let project = Project::go(name);
    project.write("main.go", include_str!("program.go"));
    let mut build = Command::new("go");
    build.args(["build", "-buildvcs=false", "-o", "program"]).current_dir(&project.folder);
    assert!(build.status().unwrap().success());
    let runtime = "{name: go, options: {binary: ./program}}";
    project.write("Pulumi.yaml", &format!("name: {name}\nruntime: {runtime}\n"));
    project
}

struct Trial {
    project: Project,
    /// The relays to the API server and to the store. Their traffic is the clock of a kill.
    gates: Vec<Gate>,
    /// The foreign objects, as they were made.
    foreign: Vec<Json>,
    seed: u64,
    throws: u64,
    /// How much traffic the last whole run of each command made.
    lengths: BTreeMap<&'static str, u64>,
    /// How many kills came after so many writes to the cluster.
    kills: BTreeMap<usize, u64>,
}

impl Trial {
    fn new(mut project: Project, store: Option<Gate>) -> Self {
        let gate = Gate::new();
        project.write("kubeconfig", &gate.kubeconfig);
        project.set_env("KUBECONFIG", project.folder.join("kubeconfig"));
        project.plumb("stack init dev").ok();
        cluster::create("/api/v1/namespaces", &json!({"metadata": {"name": project.name}}));
        let make = |name| {
            let path = format!("/api/v1/namespaces/{}/configmaps", project.name);
            cluster::create(
                &path,
                &json!({"metadata": {"name": name}, "data": goal::original(name)}),
            )
        };
        let (foreign, gates) =
            (FOREIGN.map(make).into(), store.into_iter().chain([gate]).collect());
        let (throws, lengths, kills) = Default::default();
        Self { project, gates, foreign, seed: setting("SEED", 1), throws, lengths, kills }
    }

    fn run(mut self) {
        while self.kills.values().sum::<u64>() < setting("KILLS", 5) {
            let (mut command, mut goal) = self.choose();
            self.kill(command);
            // The recovery may be killed too, and the user may have changed their mind.
            while self.below(3) == 0 {
                (command, goal) = self.choose();
                self.kill(command);
            }
            self.project.plumb(&format!("{command} -y")).ok();
            self.assert_reached(command, &goal);
        }
        self.project.plumb("destroy -y").ok();
        self.assert_reached("destroy", &Goal::default());
        println!("kills by the number of writes before them: {:?}", self.kills);
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.throws += 1;
        let throw = (self.seed, &self.project.name, self.throws);
        BuildHasherDefault::<DefaultHasher>::new().hash_one(throw) % limit
    }

    fn choose(&mut self) -> (&'static str, Goal) {
        if self.throws > 0 && self.below(5) == 0 {
            return ("destroy", Goal::default());
        }
        let versions = RESOURCES.map(|name| (name, self.below(4)));
        let goal = Goal(versions.into_iter().filter(|(_, version)| *version < 3).collect());
        self.project.write("goal.json", &goal.declarations(&self.project.name).to_string());
        println!("{}: {goal:?}", self.project.name);
        ("up", goal)
    }

    /// Starts `command`, and kills it somewhere unless it ends first.
    fn kill(&mut self, command: &'static str) {
        let length = self.lengths.get(command).copied().unwrap_or(40);
        let (point, delay) = (self.below(length + length / 8 + 1), self.below(5000));
        let traffic = || self.gates.iter().map(Gate::sent).sum::<u64>();
        self.project.audit();
        let (before, mut run) = (traffic(), self.project.start(&format!("{command} -f")));
        while traffic() - before < point && !run.has_ended() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(Duration::from_micros(delay));
        run.signal_unless_ended(Signal::KILL);
        let outcome = run.wait();
        if outcome.code.is_some() {
            outcome.ok();
            // One idle run must not confine the kills to the start of busy ones.
            self.lengths.insert(command, (traffic() - before).max(length * 9 / 10));
        } else {
            let writes = self.project.audit();
            let name = |it: &Write| format!("{} {}", it.what, it.path.rsplit('/').next().unwrap());
            let names: Vec<_> = writes.iter().map(name).collect();
            println!("{}: `{command}` was killed after {names:?}", self.project.name);
            *self.kills.entry(writes.len()).or_default() += 1;
            self.lengths.insert(command, length + 1);
        }
    }

    fn assert_reached(&self, command: &str, goal: &Goal) {
        let list = |(api, plural): (&str, &str)| {
            let list = cluster::get(&format!("/{api}/namespaces/{}/{plural}", self.project.name));
            list.unwrap()["items"].as_array().unwrap().clone()
        };
        let kinds =
            [("api/v1", "configmaps"), ("api/v1", "secrets"), ("apis/apps/v1", "deployments")];
        let mut objects: Vec<_> = kinds.into_iter().flat_map(list).collect();
        objects.retain(|it| it["metadata"]["name"] != "kube-root-ca.crt");
        let mut found: Vec<_> = objects.iter().map(goal::summary).collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(found, goal.expected(), "after `{command}` of {goal:?}");

        for (name, made) in FOREIGN.iter().zip(&self.foreign) {
            let now = objects.iter().find(|it| it["metadata"]["name"] == *name).unwrap();
            assert_eq!(now["metadata"]["uid"], made["metadata"]["uid"]);
            let is_marked = now["metadata"]["annotations"].to_string().contains("plumb");
            assert!(goal.0.contains_key(name) || !is_marked, "{now}");
        }
        self.project.audit();
        if command == "up" {
            self.project.plumb("up -f --expect-no-changes").ok();
            assert_eq!(self.project.writes(), [""; 0]);
        } else {
            assert_eq!(self.project.plumb("stack ls --json").json()[0]["resourceCount"], 0);
        }
    }
}
