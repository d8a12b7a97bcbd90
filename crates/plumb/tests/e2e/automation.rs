//! Scripts that drive plumb through each SDK's Automation API, and check what they get themselves.

use std::{ffi::OsStr, process::Command};

use crate::support::{Project, Running, python_environment};

/// Runs a script in the project's folder, with plumb as its `pulumi` and the sandbox as its cluster.
fn run(project: &Project, program: impl AsRef<OsStr>, arguments: &[&str]) {
    project.plumb("link bin").ok();
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [project.folder.join("bin")].into_iter().chain(std::env::split_paths(&inherited));
    let mut script = Command::new(program);
    for (name, value) in project.command("").get_envs() {
        match value {
            Some(value) => script.env(name, value),
            None => script.env_remove(name),
        };
    }
    script.args(arguments).current_dir(&project.folder);
    script.env("PATH", std::env::join_paths(path).unwrap()).env("PLUMB_SANDBOX", "true");
    Running::start(script).wait().says(&["the script has ended"]);
}

#[test]
fn a_python_script_drives_inline_and_local_programs() {
    let project = Project::python("auto-python", "");
    project.write("script.py", include_str!("automation/script.py"));
    run(&project, python_environment().join("bin/python"), &["script.py"]);
}

#[test]
fn a_node_script_drives_inline_and_local_programs() {
    let project = Project::node("auto-node");
    project.write("script.cjs", include_str!("automation/script.cjs"));
    run(&project, "node", &["script.cjs"]);
}

#[test]
fn a_go_script_drives_inline_and_local_programs() {
    let project = Project::go("auto-go");
    project.write("script/main.go", include_str!("automation/script.go"));
    // The Automation API needs modules that a program does not.
    run(&project, "go", &["run", "-mod=mod", "./script"]);
}

#[test]
fn the_link_overwrites_nothing_and_answers_with_pulumis_version() {
    let project = Project::empty("linked");
    project.write("taken/pulumi", "the real one");
    project.plumb("link taken").fails(&["is not this plumb"]);
    assert_eq!(project.read("taken/pulumi"), "the real one");
    for _ in 0..2 {
        project.plumb("link bin").says(&["export PATH="]);
    }
    let version = Command::new(project.folder.join("bin/pulumi")).arg("version").output().unwrap();
    assert_eq!(version.stdout, format!("v{}\n", plumb_host::COMPATIBLE_VERSION).as_bytes());
}

#[test]
fn what_a_script_cannot_have_is_refused_by_name() {
    let project = Project::python("auto-refused", "");
    for (arguments, name) in [
        ("preview --policy-pack rules", "`--policy-pack`"),
        ("up -y --attach-debugger", "`--attach-debugger`"),
        ("import --yes --from terraform -- state.json", "`--from`"),
        ("stack init dev --secrets-provider gcpkms://key", "`gcpkms`"),
    ] {
        project.plumb(arguments).fails(&[&format!("{name} is not supported")]);
    }
}
