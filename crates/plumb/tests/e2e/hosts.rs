//! Runtimes that plumb leaves to a stock language host.

use std::{env, fs::Permissions, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::{
    failures::assert_nothing_is_lost,
    support::{Project, python_environment, repository},
};

/// A project in the language of `language_host.py`, whose host is not installed yet.
fn words(name: &str) -> Project {
    let runtime = "{name: words, options: {dialect: [a, {b: 1}]}}\nmain: src/words.txt";
    let mut project = Project::with_runtime(name, runtime);
    project.write("src/words.txt", "kept");
    project.set_env("PULUMI_HOME", project.folder.join("home"));
    let inherited = env::var_os("PATH").unwrap();
    let path = env::split_paths(&inherited).chain([project.folder.join("bin")]);
    project.set_env("PATH", env::join_paths(path).unwrap());
    project
}

fn write_script(project: &Project, path: &str, script: &str) {
    project.write(path, &format!("#!/bin/sh\n{script}\n"));
    fs_err::set_permissions(project.folder.join(path), Permissions::from_mode(0o755)).unwrap();
}

fn install_host(project: &Project, folder: &str) {
    let python = python_environment().join("bin/python");
    let host = repository("crates/plumb/tests/e2e/language_host.py");
    let script = format!(r#"exec '{}' '{}' "$@""#, python.display(), host.display());
    write_script(project, &format!("{folder}/pulumi-language-words"), &script);
}

#[test]
fn a_stock_host_gets_options_and_configuration_and_is_heard() {
    let project = words("hosted");
    install_host(&project, "bin");
    project.write("Pulumi.dev.yaml", "config:\n  hosted:size: 3\n");
    project.up().says(&["on stdout", "on stderr", "an aside"]);
    assert_eq!(project.writes(), ["create configmaps"]);
    let outputs = json!({"options": {"dialect": ["a", {"b": 1}]}, "config": {"hosted:size": "3"}});
    assert_eq!(project.outputs(), outputs);
    project.assert_settled();

    project.write("src/words.txt", "");
    project.up().ok();
    assert_eq!(project.writes(), ["delete configmaps"]);
}

#[test]
fn a_stock_host_installs_when_asked() {
    let project = words("hosted-install");
    install_host(&project, "home/plugins/language-words-v1.0.0");
    project.plumb("install").says(&["looking for words", "fetched a dictionary", "it is old"]);
    project.write("src/words.txt", "");
    project.plumb("install").fails(&["there are no words"]);
}

#[test]
fn a_broken_hosted_program_deletes_nothing() {
    let project = words("hosted-broken");
    install_host(&project, "pulumi-release");
    write_script(&project, "pulumi-release/pulumi", "");
    fs_err::create_dir(project.folder.join("bin")).unwrap();
    std::os::unix::fs::symlink("../pulumi-release/pulumi", project.folder.join("bin/pulumi"))
        .unwrap();
    let cases: &[(&str, &[&str])] =
        &[("fail", &["no luck"]), ("return", &["early"]), ("exit", &["early", "has gone"])];
    assert_nothing_is_lost(&project, |words| project.write("src/words.txt", words), cases);
}

#[test]
fn a_host_that_is_missing_or_does_not_start_is_explained() {
    let project = words("hosted-missing");
    project.up().fails(&["`pulumi-language-words`, which is not installed"]);
    let cases: [(_, &[_]); 2] = [
        ("echo out of order >&2", &["out of order", "ended before it was ready"]),
        ("echo hello; exec sleep 600", &["did not print its port", "hello"]),
    ];
    for (script, phrases) in cases {
        write_script(&project, "bin/pulumi-language-words", script);
        project.up().fails(phrases);
    }
}
