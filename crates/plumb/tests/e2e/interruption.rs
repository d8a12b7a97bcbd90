//! Signals that arrive while a write is in flight.

use rustix::process::Signal;

use crate::support::{Gate, Project, Running, is_alive, until};

/// `second` is auto-named, so losing track of it would leave a duplicate.
const PROGRAM: &str = r#"
    import subprocess
    def go_ahead(_):
        print("processes:", os.getpid(), subprocess.Popen(["nohup", "sleep", "9999"]).pid)
        while not os.path.exists("go"):
            time.sleep(0.02)
        return {"turn": "second"}

    home = Namespace("home", metadata={"name": NAME})
    here = {"namespace": home.metadata.name}
    first = ConfigMap("first", metadata=here)
    second = ConfigMap("second", metadata={**here, "labels": first.id.apply(go_ahead)})
    ConfigMap("third", metadata=here, opts=ResourceOptions(depends_on=[second]))"#;

struct InFlight {
    project: Project,
    gate: Gate,
    processes: String,
}

/// Starts an `up`, and returns once the server has made `second` and its answer is held back.
fn in_flight(name: &str) -> (InFlight, Running) {
    let (mut project, gate) = (Project::python(name, PROGRAM), Gate::new());
    project.write("kubeconfig", &gate.kubeconfig);
    project.set_env("KUBECONFIG", project.folder.join("kubeconfig"));
    let mut up = project.start("up -f");
    let processes = up.says("processes:");
    project.audit();
    gate.set_closed(true);
    project.write("go", "");
    until("the write has arrived", || project.writes().pop());
    (InFlight { project, gate, processes }, up)
}

impl InFlight {
    fn assert_a_plain_up_goes_on(self) {
        for pid in self.processes.split(' ') {
            until("the program and its child are gone", || (!is_alive(pid)).then_some(()));
        }
        assert_eq!(self.project.writes(), [""; 0], "a write began after the signal");
        self.gate.set_closed(false);
        self.project.plumb("up -y").ok();
        let writes = self.project.audit();
        assert!(matches!(&writes[..], [only] if only.path.contains("/third-")), "{writes:?}");
    }
}

#[test]
fn the_first_signal_lets_the_write_finish_and_saves_it() {
    for (name, signal) in [("sigint", Signal::INT), ("sigterm", Signal::TERM)] {
        let (run, mut up) = in_flight(name);
        up.signal(signal);
        up.says("writes in flight finish first");
        run.gate.set_closed(false);
        let outcome = up.wait();
        assert_eq!(outcome.code, Some(130));
        outcome.fails(&["interrupted", "ConfigMap second"]);
        assert_eq!(run.project.plumb("stack history --json").json()[0]["result"], "failed");
        assert_eq!(run.project.plumb("stack ls --json").json()[0]["updateInProgress"], false);
        let snapshot = run.project.stored_state();
        let second = snapshot.lines().find(|line| line.contains("ConfigMap::second")).unwrap();
        assert!(second.contains(r#""condition":"ready""#), "{second}");
        run.assert_a_plain_up_goes_on();
    }
}

#[test]
fn the_second_signal_leaves_without_the_answer() {
    let (run, mut up) = in_flight("twice-interrupted");
    up.signal(Signal::INT);
    up.says("writes in flight finish first");
    // One that follows the first too closely counts as the same.
    until("plumb leaves", || up.signal_unless_ended(Signal::INT).then_some(()));
    up.wait().fails(&["left at once"]);
    run.assert_a_plain_up_goes_on();
}

#[test]
fn a_kill_leaves_no_child_no_lock_and_no_orphan() {
    let (run, up) = in_flight("killed");
    run.project.plumb("up -f").fails(&["the stack is currently locked by process"]);
    up.signal(Signal::KILL);
    assert_eq!(up.wait().code, None);
    run.assert_a_plain_up_goes_on();
}
