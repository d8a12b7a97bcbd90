//! The packages `aws`, `random` and `tls`, with the real providers and the sandbox's emulator.

mod custody;
mod life;
mod recovery;
mod sdks;
mod snag;
mod takeover;

use crate::support::Project;

/// What each Python program starts with, besides the usual.
const PRELUDE: &str = r#"import json
import pulumi_aws as aws

STEP = int(open("step").read())
TRUST = json.dumps({"Version": "2012-10-17", "Statement": [
    {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "eks.amazonaws.com"}}]})
READ = json.dumps({"Version": "2012-10-17", "Statement": [
    {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]})
"#;

/// A Python project at its first [`step`].
fn project(name: &str, program: &str) -> Project {
    let margin = &program[1..program.len() - program[1..].trim_start_matches(' ').len()];
    let project = Project::aws_python(name, &format!("{margin}from common import *{program}"));
    project.write("common.py", PRELUDE);
    step(&project, 1);
    project
}

/// Sets the program's `STEP`.
fn step(project: &Project, number: u32) {
    project.write("step", &number.to_string());
}

/// Runs a command that must succeed, and returns its writes to AWS in the order of their names.
#[track_caller]
fn writes_of(project: &Project, command: &str) -> Vec<String> {
    project.aws_writes();
    project.plumb(command).ok();
    let mut writes = project.aws_writes();
    writes.sort();
    writes
}

#[track_caller]
fn assert_no_writes(project: &Project, command: &str) {
    assert_eq!(writes_of(project, command), [""; 0]);
}
