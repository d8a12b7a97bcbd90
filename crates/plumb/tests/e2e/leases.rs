//! One stack and many runs: at the same time, stalled, and with the store going away.

use rustix::process::Signal;

use crate::support::{Gate, Project, Running, cluster, s3, until};

/// A disk of a plugin, which only its id can find again, and then an auto-named ConfigMap.
const PROGRAM: &str = r#"
    from pulumi import dynamic
    class Disks(dynamic.ResourceProvider):
        def create(self, inputs):
            import os, time, uuid
            name = f"disk-{uuid.uuid4().hex}"
            open(name, "w").close()
            while os.environ.get("HELD") and not os.path.exists("go"):
                time.sleep(0.02)
            return dynamic.CreateResult(name, {})
        def delete(self, name, _):
            import os
            os.remove(name)
    class Disk(dynamic.Resource):
        pass

    disk = Disk(Disks(), "disk", {})
    ConfigMap(NAME, metadata={"labels": {"of": NAME}}, data={"disk": disk.id})"#;

fn project(name: &str) -> Project {
    let mut project = Project::python(name, PROGRAM);
    project.write("kubeconfig", &Gate::new().kubeconfig);
    project.set_env("KUBECONFIG", project.folder.join("kubeconfig"));
    project
}

fn disks(project: &Project) -> Vec<String> {
    let names = project.folder.read_dir().unwrap().map(|it| it.unwrap().file_name());
    names.map(|it| it.into_string().unwrap()).filter(|it| it.starts_with("disk-")).collect()
}

/// Starts an `up` with a lease of `seconds`, and returns once it is in the middle of making the disk.
fn held(project: &Project, seconds: &str) -> Running {
    let mut command = project.command("up -f");
    command.envs([("HELD", "yes"), ("PLUMB_LEASE_SECONDS", seconds)]);
    let mut run = Running::start(command);
    until("the disk is begun", || (run.has_ended() || !disks(project).is_empty()).then_some(()));
    run
}

/// Asserts that there is one of each, and that the state has them.
#[track_caller]
fn assert_converged(project: &Project) {
    let path = format!("/api/v1/namespaces/default/configmaps?labelSelector=of={}", project.name);
    let maps = || cluster::get(&path).unwrap()["items"].as_array().unwrap().clone();
    let named: Vec<_> =
        maps().iter().map(|it| it["data"]["disk"].as_str().unwrap().to_owned()).collect();
    assert_eq!((named.len(), &named), (1, &disks(project)));
    project.plumb("destroy -f").ok();
    assert_eq!((maps(), disks(project)), (vec![], vec![]));
}

fn eight_at_once(project: &Project) {
    project.plumb("stack init dev").ok();
    let start = |_| {
        let mut command = project.command("up -f");
        command.env("HELD", "yes");
        Running::start(command)
    };
    let mut runs: Vec<_> = (0..8).map(start).collect();
    for _ in 0..7 {
        let ended = until("a run is refused", || runs.iter_mut().position(Running::has_ended));
        runs.remove(ended).wait().fails(&["the stack is currently locked by process"]);
    }
    project.write("go", "");
    runs.remove(0).wait().ok();
    assert_converged(project);
}

#[test]
fn of_eight_updates_at_once_in_a_folder_one_goes_ahead() {
    eight_at_once(&project("thronged"));
}

#[test]
fn of_eight_updates_at_once_in_s3_one_goes_ahead() {
    let mut project = project("thronged-shared");
    project.use_s3();
    eight_at_once(&project);
}

#[test]
fn a_holder_that_is_paused_past_its_lease_changes_nothing_and_loses_nothing() {
    let mut project = project("paused");
    project.use_s3();
    let paused = held(&project, "2");
    paused.signal(Signal::STOP);
    let is_held = || project.plumb("stack ls --json").json()[0]["updateInProgress"] == true;
    until("the lease has expired", || (!is_held()).then_some(()));
    project.plumb("up -f").says(&["taking over 'dev' from process", "cannot tell whether it did"]);
    project.audit();

    project.write("go", "");
    paused.signal(Signal::CONT);
    let outcome = paused.wait();
    assert_eq!(outcome.code, Some(1));
    outcome.fails(&["the lease on 'dev' has passed to process", "for the next run to take in"]);
    assert_eq!((project.writes(), disks(&project).len()), (vec![], 2));
    assert_eq!(project.plumb("stack history --json").json().as_array().unwrap().len(), 1);

    project.plumb("up -y").says(&["disk-unrecorded"]);
    assert_converged(&project);
}

#[test]
fn a_run_outlasts_a_short_absence_of_the_store() {
    let mut project = project("short-outage");
    let store = project.use_s3();
    let mut run = held(&project, "600");
    store.set_dropping(true);
    store.cut();
    project.write("go", "");
    run.says("waiting for the state's store");
    assert_eq!(project.writes(), [""; 0], "a write began with no intent stored");
    store.set_dropping(false);
    run.wait().ok();
    assert_converged(&project);
}

#[test]
fn a_store_that_stays_away_stops_the_run_and_no_record_is_lost() {
    let mut project = project("long-outage");
    let store = project.use_s3();
    let run = held(&project, "1");
    store.set_dropping(true);
    store.cut();
    project.write("go", "");
    let said =
        run.wait().fails(&["cannot write s3://bucket/long-outage/", "for the next run to take in"]);
    assert!(!said.contains("and recorded"), "{said}");
    assert_eq!(project.writes(), [""; 0]);
    project.plumb("up -f").fails(&["cannot list s3://bucket/long-outage/"]);

    store.set_dropping(false);
    assert!(!project.plumb("up -y").ok().contains("cannot tell"));
    assert_converged(&project);
}

#[test]
fn a_run_on_another_machine_is_named_and_can_be_cancelled() {
    let mut project = project("elsewhere");
    project.use_s3();
    let mut run = held(&project, "12");
    // What tells of a holder on this machine is in the folder for temporary files.
    project.write("temporary/.keep", "");
    project.set_env("TMPDIR", project.folder.join("temporary"));
    project.plumb("up -f").fails(&["the stack is currently locked by process"]);

    let cancel = project.start("cancel -y");
    run.says("cancelled; writes in flight finish first");
    project.write("go", "");
    cancel.wait().says(&["has ended"]);
    run.wait().fails(&["interrupted"]);
    assert!(!project.plumb("up -f").ok().contains("taking over"));
    assert_converged(&project);
}

#[test]
fn login_chooses_the_backend_only_if_it_can_be_reached() {
    let mut project = project("logged-in");
    project.set_env("PLUMB_HOME", project.folder.join("home"));
    let (url, _store) = project.reach_s3();
    let backend = |project: &Project| project.plumb("whoami --json").json()["url"].to_string();

    let mistyped = url.replace("bucket", "mistyped");
    project.plumb(&format!("login {mistyped}")).fails(&["s3://mistyped/", "NoSuchBucket"]);
    project.plumb("login https://api.pulumi.com").fails(&["`https://` backend is not supported"]);
    assert!(backend(&project).contains("file://"));

    project.plumb(&format!("login {url}")).says(&["Logged in to s3://bucket/logged-in"]);
    let mut init = project.command("stack init dev");
    init.env_remove("PULUMI_CONFIG_PASSPHRASE");
    Running::start(init).wait().fails(&["needs a key that others can have"]);
    project.plumb("stack init dev").ok();
    project.plumb("stack rename prod").ok();
    assert_eq!(project.plumb("stack ls --json").json()[0]["name"], "prod");
    assert!(!project.read("home/backend").contains(s3::SECRET_KEY));

    project.set_env("AWS_SECRET_ACCESS_KEY", "wrong");
    project.plumb("stack ls").fails(&["SignatureDoesNotMatch"]);
    project.plumb("logout").ok();
    assert_eq!(project.plumb("stack ls --json").json(), serde_json::json!([]));
}
