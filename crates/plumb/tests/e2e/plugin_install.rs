//! Installing plugins, from files and from a server on loopback.

use std::{
    io::{BufRead as _, BufReader, Write as _},
    net::TcpListener,
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;

use crate::{
    plugins::{PLUGIN, customer, writes},
    support::{Project, python_environment},
};

const FILE: &str = if cfg!(target_arch = "aarch64") {
    "pulumi-resource-depot-v1.2.0-linux-arm64.tar.gz"
} else {
    "pulumi-resource-depot-v1.2.0-linux-amd64.tar.gz"
};

/// A project with a store of its own and the plugin's archive, `depot.tar.gz`.
fn project(name: &str) -> Project {
    let mut project = customer(name, "Box('a', label='a', text='x')");
    project.set_env("PULUMI_HOME", project.folder.join("home"));
    let python = python_environment().join("bin/python");
    let script = format!("#!/bin/sh\nexec '{}' \"${{0%/*}}/depot.py\" \"$@\"\n", python.display());
    project.write("packed/pulumi-resource-depot", &script);
    project.write("packed/depot.py", PLUGIN);
    let mut tar = Command::new("tar");
    tar.args(["-czf", "depot.tar.gz", "-C", "packed", "."]).current_dir(&project.folder);
    assert!(tar.status().unwrap().success());
    project
}

fn versions(project: &Project) -> Vec<String> {
    let listed = project.plumb("plugin ls --json").json();
    let version = |it: &serde_json::Value| it["version"].as_str().unwrap().to_owned();
    listed.as_array().unwrap().iter().map(version).collect()
}

/// Has version 1.2.0, both in a plain folder and as GitHub's API would.
struct Server {
    host: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start(project: &Project) -> Self {
        let archive = fs_err::read(project.folder.join("depot.tar.gz")).unwrap();
        let release =
            json!({"tag_name": "v1.2.0", "assets": [{"id": 9, "name": FILE}]}).to_string();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { host: listener.local_addr().unwrap().to_string(), asked: Arc::default() };
        let asked = server.asked.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&client).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                asked.lock().unwrap().push(path.to_owned());
                let (status, body) = match path.trim_start_matches("/repos/acme/pulumi-depot/") {
                    "releases/latest" | "releases/tags/v1.2.0" => (200, release.as_bytes()),
                    "releases/assets/9" => (200, &archive[..]),
                    path if path == format!("/1.2.0/{FILE}") => (200, &archive[..]),
                    _ => (404, &[][..]),
                };
                let head = format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n", body.len());
                client.write_all(&[head.as_bytes(), body].concat()).unwrap();
            }
        });
        server
    }

    /// Lets the project download, and sends whatever it asks for to a folder here.
    fn stand_in(&self, project: &mut Project, folder: &str) {
        let all = format!(".*=http://{}/{folder}", self.host);
        project.set_env("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", all);
        project.set_env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "false");
    }
}

#[test]
fn a_plugin_is_downloaded_once_on_first_use_unless_that_is_forbidden() {
    let mut project = project("plugin-download");
    let server = Server::start(&project);
    server.stand_in(&mut project, "${VERSION}");
    project.set_env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true");
    project.plumb("up -f").fails(&["the depot plugin 1.2.0 is not installed", "forbids"]);

    server.stand_in(&mut project, "${VERSION}");
    project.plumb("up -y").ok();
    assert_eq!(writes(&project), ["create a"]);
    assert_eq!(*server.asked.lock().unwrap(), [format!("/1.2.0/{FILE}")]);
    assert_eq!(versions(&project), ["1.2.0"]);
}

#[test]
fn the_newest_compatible_plugin_is_offered_for_one_that_cannot_be_had() {
    let mut project = project("plugin-vanished");
    for version in ["1.2.0", "1.3.0", "1.10.0", "2.0.0"] {
        project.plumb(&format!("plugin install resource depot {version} -f depot.tar.gz")).ok();
    }
    project.plumb("up -f").ok();
    project.plumb("plugin rm resource depot 1.2.0 --yes").ok();
    Server::start(&project).stand_in(&mut project, "gone");

    let said = project.plumb("destroy -f").fails(&["404", "1.10.0 is the newest compatible"]);
    let advice = said.split('`').find(|part| part.starts_with("plugins:")).unwrap();
    project.write("Pulumi.yaml", &format!("{}{advice}\n", project.read("Pulumi.yaml")));
    project.plumb("destroy -f").ok();
    assert_eq!(writes(&project), ["create a", "delete a"]);
}

#[test]
fn plugins_are_installed_listed_and_removed_by_hand() {
    let project = project("plugin-commands");
    let server = Server::start(&project);
    let install = |rest: &str| project.plumb(&format!("plugin install resource {rest}"));
    install(&format!("depot --server github://{}/acme", server.host)).says(&["Installed", "1.2.0"]);
    install("depot 1.1.0 -f depot.tar.gz").says(&["1.2.0 is already installed"]);
    install("depot v1.0.0 -f packed/pulumi-resource-depot --exact").ok();
    install("kubernetes 1.1.1").says(&["built in"]);

    install("depot 1.2.0 -f Pulumi.yaml --reinstall").fails(&["neither a .tar.gz"]);
    install("other 1.2.0 -f depot.tar.gz").fails(&["holds neither pulumi-resource-other"]);
    install("../depot 1.2.0 -f depot.tar.gz").fails(&["not a valid plugin name"]);
    install("depot 1.2.0/.. -f depot.tar.gz").fails(&["not a valid plugin version"]);
    project.plumb("plugin rm --all").fails(&["--yes"]);
    assert_eq!(versions(&project), ["1.0.0", "1.2.0"]);

    project.plumb("plugin rm resource depot <1.1.0 --yes").ok();
    assert_eq!(versions(&project), ["1.2.0"]);
}

#[test]
fn a_plugin_on_the_path_serves_any_version() {
    let mut project = project("plugin-ambient");
    let folder = project.folder.join("packed");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs_err::set_permissions(folder.join("pulumi-resource-depot"), executable).unwrap();
    project.set_env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    project.set_env("PULUMI_IGNORE_AMBIENT_PLUGINS", "false");
    project.plumb("up -f").ok();
    assert_eq!(writes(&project), ["create a"]);
}

#[test]
fn a_plugin_in_node_runs_from_its_source() {
    let project = Project::node("plugin-node-source");
    let listed = "plugins: {providers: [{name: echo, path: plugin}]}\n";
    project.write("Pulumi.yaml", &(project.read("Pulumi.yaml") + listed));
    project.write("plugin/PulumiPlugin.yaml", "runtime: nodejs\n");
    project.write(
        "plugin/index.js",
        "const invoke = async (_, inputs) => ({ outputs: { word: inputs.word + inputs.word } });
        require('@pulumi/pulumi').provider.main({ version: '1.0.0', invoke }, process.argv.slice(2));",
    );
    project.write(
        "index.js",
        "exports.said = require('@pulumi/pulumi').runtime.invoke('echo:index:twice', { word: 'ho' });",
    );
    project.plumb("up -f").ok();
    assert_eq!(project.plumb("stack output --json").json(), json!({"said": {"word": "hoho"}}));
}
