//! The sandbox's own commands, on a second sandbox beside the shared one.

use std::os::unix::fs::PermissionsExt as _;

use crate::support::{Home, Project, is_alive, plane, until};

#[test]
fn a_sandbox_keeps_its_objects_and_its_choice_of_webhooks_until_it_is_reset() {
    let home = Home::new();
    let mut project = Project::python("rehearsal", "ConfigMap('a', metadata=named('a'))");
    project.set_env("PLUMB_HOME", &home.path);
    home.plumb("sandbox start --webhooks").says(&["It calls admission webhooks"]);
    home.plumb("sandbox start --webhooks=false").fails(&["already running", "sandbox stop"]);
    project.up().ok();
    assert_eq!(project.live("configmaps", "a"), None, "it reached the other sandbox");
    assert_eq!(project.plumb("stack ls --json").json(), serde_json::json!([]));

    let status = home.plumb("sandbox status --json").json();
    let server = status["server"].as_str().unwrap();
    assert!(server.starts_with("https://127.0.0.1:"));
    assert_ne!(server, plane().plumb("sandbox status --json").json()["server"]);
    home.plumb("sandbox kubeconfig").says(&[server]);
    let mode = home.sandbox_file("kubeconfig").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);

    home.plumb("sandbox stop").ok();
    until("its supervisor is gone", || (!is_alive(&status["pid"].to_string())).then_some(()));
    project.plumb("up --sandbox -y --expect-no-changes").says(&["starting the sandbox"]);
    assert_eq!(home.plumb("sandbox status --json").json()["webhooks"], true);

    home.plumb("sandbox reset").ok();
    project.up().says(&["2 created"]);
    home.plumb("sandbox status").says(&["webhooks:   false"]);
    home.plumb("sandbox start --webhooks").fails(&["does not call admission webhooks"]);
}

#[test]
fn offline_the_error_says_how_to_supply_the_servers() {
    let home = Home::new();
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut project = Project::empty("offline");
    project.set_env("PLUMB_HOME", &home.path);
    project.set_env("PLUMB_CACHE", home.path.join("cache"));
    project.set_env("PLUMB_CONDA_CHANNEL", format!("http://{unused}"));
    project.set_env("PATH", &home.path);
    project.plumb("sandbox start").fails(&["cannot", "PLUMB_"]);
}
