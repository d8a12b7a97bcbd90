//! Launching programs: their tools, their dependencies and their output.

use std::{env, path::PathBuf, process::Command, sync::OnceLock};

use crate::support::{Project, plane};

const EXPORT: &str = "import pulumi, sys\npulumi.export('prefix', sys.prefix)\n";
const PYPROJECT: &str = "[project]\nname = 'app'\nversion = '0'\nrequires-python = '>=3.10,<4'\n\
                         dependencies = ['pulumi==3.272.0']\n[tool.poetry]\npackage-mode = false\n";

/// A project whose `PATH` has uv and Poetry.
fn with_toolchain(toolchain: &str) -> Project {
    static TOOLS: OnceLock<PathBuf> = OnceLock::new();
    let tools = TOOLS.get_or_init(|| {
        let venv = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("toolchains");
        let run = |command: &mut Command| assert!(command.status().unwrap().success());
        run(Command::new("python3").args(["-m", "venv"]).arg(&venv));
        let install = ["install", "--quiet", "--disable-pip-version-check", UV, POETRY];
        run(Command::new(venv.join("bin/pip")).args(install));
        venv.join("bin")
    });
    let runtime = format!("{{name: python, options: {{toolchain: {toolchain}}}}}");
    let mut project = Project::with_runtime(toolchain, &runtime);
    project.write("__main__.py", EXPORT);
    project.write("pyproject.toml", PYPROJECT);
    let path = env::var_os("PATH").unwrap();
    project
        .set_env("PATH", env::join_paths(env::split_paths(&path).chain([tools.clone()])).unwrap());
    project.set_env("POETRY_VIRTUALENVS_PATH", plane().path.join("poetry-environments"));
    project
}

const UV: &str = "uv==0.13.15";
const POETRY: &str = "poetry>=2,<3";

#[test]
fn uv_installs_on_first_use() {
    let project = with_toolchain("uv");
    project.up().says(&["installing"]);
    assert_eq!(project.outputs()["prefix"], project.folder.join(".venv").to_str().unwrap());
    assert!(!project.up().ok().contains("installing"));
}

#[test]
fn poetry_installs_when_asked() {
    let project = with_toolchain("poetry");
    project.plumb("install").ok();
    assert!(!project.up().ok().contains("installing"));
    assert!(project.outputs()["prefix"].as_str().unwrap().contains("poetry-environments"));
}

#[test]
fn a_failed_install_shows_the_installers_words() {
    let project =
        Project::with_runtime("bad-install", "{name: python, options: {virtualenv: venv}}");
    project.write("__main__.py", EXPORT);
    project.write("requirements.txt", "./no-such-package\n");
    project.up().fails(&["no-such-package"]);
}

#[test]
fn prints_and_logs_reach_the_user_and_debug_lines_do_not() {
    let program = r#"
        print("on stdout")
        print("on stderr", file=sys.stderr, end="")
        pulumi.log.info("an aside")
        pulumi.log.warn("a doubt", ConfigMap("a"))
        pulumi.log.debug("a detail")"#;
    let text = Project::python("talkative", program).up().says(&[
        "on stdout",
        "on stderr",
        "an aside",
        "a doubt",
    ]);
    assert!(!text.contains("a detail"), "{text}");
}

#[test]
fn an_es_module_runs_and_exports() {
    let project = Project::node("es-module");
    project.write("package.json", r#"{"type": "module", "main": "index.js"}"#);
    project.write(
        "index.js",
        "console.log('hello'); export const answer = await Promise.resolve(42);",
    );
    project.up().says(&["hello"]);
    assert_eq!(project.outputs()["answer"], 42);
}

#[test]
fn configuration_may_be_larger_than_an_environment_variable() {
    let project =
        Project::python("large", "pulumi.export('length', len(pulumi.Config().require('blob')))");
    project.write("Pulumi.dev.yaml", &format!("config:\n  large:blob: {}\n", "x".repeat(300_000)));
    project.up().ok();
    assert_eq!(project.outputs()["length"], 300_000);
}
