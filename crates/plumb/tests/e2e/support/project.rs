//! A Pulumi project in a folder of its own.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value as Json;

use super::{
    Home, Outcome, Running, aws,
    cluster::{Audit, Write},
    files, plane, repository,
    sdks::{self, python_environment},
};

/// What each Python program starts with: the imports, and builders for common objects.
const PRELUDE: &str = r#"import os, sys, time
import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions
from pulumi_kubernetes.apiextensions import CustomResource
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import ConfigMap, Namespace, Secret, Service

NAME = pulumi.get_project()

def named(name, **more):
    return {"name": f"{NAME}-{name}", **more}

def pods(app=NAME, annotations=None, **spec):
    container = {"name": "app", "image": "nginx"}
    metadata = {"labels": {"app": app}, "annotations": annotations}
    template = {"metadata": metadata, "spec": {"containers": [container]}}
    return {"selector": {"match_labels": {"app": app}}, "template": template, **spec}
"#;

/// Its name tells its requests and objects from those of other tests, so it must be unique.
pub(crate) struct Project {
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    pub(super) home: &'static Home,
    environment: HashMap<String, OsString>,
    audit: RefCell<Audit>,
    /// How many of its AWS writes have been looked at.
    pub(super) aws_seen: Cell<usize>,
}

impl Project {
    /// A folder with nothing in it.
    pub(crate) fn empty(name: &str) -> Self {
        let folder = plane().path.join("projects").join(name);
        fs_err::create_dir_all(folder.parent().unwrap()).unwrap();
        fs_err::create_dir(&folder).unwrap();
        let (home, audit) = (plane(), Audit::new(plane()).into());
        // The AWS provider adds this to its requests, by which they are told from other tests'.
        let environment = [("TF_APPEND_USER_AGENT".into(), aws::agent(name).into())].into();
        Self { name: name.into(), folder, home, environment, audit, aws_seen: Cell::new(0) }
    }

    /// Moves a new project to another shared sandbox: its runs, its state and what it observes.
    pub(crate) fn on(self, home: &'static Home) -> Self {
        Self { home, audit: Audit::new(home).into(), ..self }
    }

    /// A copy of an example, with nothing installed.
    pub(crate) fn example(language: &str, name: &str) -> Self {
        let (project, source) = (Self::empty(name), repository("examples").join(language));
        for file in files(&source) {
            let path = file.strip_prefix(&source).unwrap().to_str().unwrap();
            if !["Pulumi.dev", "__pycache__", "target/"].iter().any(|it| path.contains(it)) {
                project.write(path, &fs_err::read_to_string(&file).unwrap());
            }
        }
        project
    }

    pub(crate) fn python(name: &str, program: &str) -> Self {
        let mut project = Self::with_runtime(name, "python");
        project.set_env("PULUMI_PYTHON_CMD", python_environment().join("bin/python"));
        project.edit(program);
        project
    }

    /// As [`Self::python`], with the SDKs `aws`, `awsx`, `eks`, `random` and `tls` too.
    pub(crate) fn aws_python(name: &str, program: &str) -> Self {
        let mut project = Self::with_runtime(name, "python");
        project.set_env("PULUMI_PYTHON_CMD", sdks::aws_python().join("bin/python"));
        project.edit(program);
        project
    }

    pub(crate) fn node(name: &str) -> Self {
        Self::node_with(name, sdks::node_modules())
    }

    /// As [`Self::node`], with the newest SDKs `aws` and `eks` too.
    pub(crate) fn aws_node(name: &str) -> Self {
        Self::node_with(name, sdks::aws_node_modules())
    }

    fn node_with(name: &str, modules: &Path) -> Self {
        let project = Self::with_runtime(name, "nodejs");
        project.write("package.json", "{}");
        std::os::unix::fs::symlink(modules, project.folder.join("node_modules")).unwrap();
        project
    }

    /// Gives a copy of a stack of the EKS example the SDKs that are installed already.
    pub(crate) fn share_aws_sdks(&self) {
        let is_node = self.folder.join("package.json").exists();
        let installed = if is_node { sdks::aws_node_modules() } else { sdks::aws_python() };
        std::os::unix::fs::symlink(installed, self.folder.join(installed.file_name().unwrap()))
            .unwrap();
    }

    pub(crate) fn go(name: &str) -> Self {
        let project = Self::with_runtime(name, "go");
        for file in ["go.mod", "go.sum"] {
            fs_err::copy(repository("examples/go").join(file), project.folder.join(file)).unwrap();
        }
        project
    }

    pub(crate) fn java(name: &str) -> Self {
        let project = Self::with_runtime(name, "java");
        fs_err::copy(repository("examples/java/pom.xml"), project.folder.join("pom.xml")).unwrap();
        project
    }

    pub(crate) fn with_runtime(name: &str, runtime: &str) -> Self {
        let project = Self::empty(name);
        project.write("Pulumi.yaml", &format!("name: {name}\nruntime: {runtime}\n"));
        project
    }

    /// Replaces the Python program. Its first line's indentation is taken from every line.
    pub(crate) fn edit(&self, program: &str) {
        let program = program.trim_start_matches('\n');
        let margin = &program[..program.len() - program.trim_start_matches(' ').len()];
        let lines = program.lines().map(|line| line.strip_prefix(margin).unwrap_or(line.trim()));
        // Python takes a source of the same size and second for the one that it has compiled.
        let _ = fs_err::remove_dir_all(self.folder.join("__pycache__"));
        self.write("prelude.py", PRELUDE);
        self.write(
            "__main__.py",
            &format!("from prelude import *\n{}\n", lines.collect::<Vec<_>>().join("\n")),
        );
    }

    pub(crate) fn write(&self, path: &str, contents: &str) {
        let path = self.folder.join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, contents).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs_err::read_to_string(self.folder.join(path)).unwrap()
    }

    pub(crate) fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.home.command(arguments);
        command.current_dir(&self.folder).envs(&self.environment);
        command
    }

    pub(crate) fn start(&self, arguments: &str) -> Running {
        Running::start(self.command(arguments))
    }

    pub(crate) fn plumb(&self, arguments: &str) -> Outcome {
        self.start(arguments).wait()
    }

    /// Runs a bash script, which stops at the first failure and can call `plumb`.
    pub(crate) fn shell(&self, script: &str) -> Outcome {
        let (plumb, mut shell) = (self.command(""), Command::new("bash"));
        for (name, value) in plumb.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let script = format!("plumb() {{ \"$0\" \"$@\"; }}\n{script}");
        shell.args(["-ec", &script]).arg(plumb.get_program()).current_dir(&self.folder);
        Running::start(shell).wait()
    }

    /// An update with no preview, in the sandbox.
    pub(crate) fn up(&self) -> Outcome {
        self.plumb("up --sandbox -f")
    }

    pub(crate) fn preview(&self) -> Outcome {
        self.plumb("preview --sandbox --diff")
    }

    pub(crate) fn destroy(&self) -> Outcome {
        self.plumb("destroy --sandbox -y")
    }

    pub(crate) fn outputs(&self) -> Json {
        self.plumb("stack output --sandbox --json --show-secrets").json()
    }

    /// The text of all the files in its state.
    pub(crate) fn stored(&self) -> String {
        let state = files(&self.home.sandbox_file("data/state").join(&self.name));
        state.iter().map(|file| fs_err::read_to_string(file).unwrap()).collect()
    }

    /// Its newest snapshot, which has nothing of its history.
    pub(crate) fn snapshot(&self) -> String {
        super::newest_snapshot(&self.home.sandbox_file("data/state").join(&self.name))
    }

    /// What the API server was asked to write since the last call, in order.
    pub(crate) fn audit(&self) -> Vec<Write> {
        self.audit.borrow_mut().writes(&self.name)
    }

    /// As [`Self::audit`], with the reads too.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.audit.borrow_mut().requests(&self.name)
    }

    /// Passes over the requests so far, whoever has made them.
    pub(crate) fn skip_audit(&self) {
        self.audit.replace(Audit::new(self.home));
    }

    /// As [`Self::audit`], in short: `create configmaps`.
    pub(crate) fn writes(&self) -> Vec<String> {
        self.audit().into_iter().map(|write| write.what).collect()
    }

    /// Compares the first writes, since the last look, to the objects whose paths end so.
    #[track_caller]
    pub(crate) fn assert_written_in_order(&self, names: &[&str]) {
        let writes = self.audit();
        let place = |name| writes.iter().position(|it| it.path.ends_with(name));
        let places: Option<Vec<_>> = names.iter().map(place).collect();
        assert!(places.is_some_and(|it| it.is_sorted()), "{writes:#?}");
    }

    /// The path of the object that the program calls `named(name)`, in the default namespace.
    pub(crate) fn path(&self, plural: &str, name: &str) -> String {
        let api = if plural == "deployments" { "apis/apps/v1" } else { "api/v1" };
        format!("/{api}/namespaces/default/{plural}/{}-{name}", self.name)
    }

    /// The object at [`Self::path`].
    pub(crate) fn live(&self, plural: &str, name: &str) -> Option<Json> {
        self.home.cluster().get(&self.path(plural, name))
    }

    /// Asserts that an `up`, with its preview, plans no change and makes no write, to AWS either.
    #[track_caller]
    pub(crate) fn assert_settled(&self) {
        self.audit();
        self.aws_writes();
        self.plumb("up --sandbox -y --expect-no-changes").ok();
        assert_eq!([self.writes(), self.aws_writes()].concat(), [""; 0]);
    }
}
