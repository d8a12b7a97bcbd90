//! Charts from a repository and a registry. The many ways to name one are tested in `plumb-helm`.

use std::process::Command;

use plumb_tools::Tool;

use crate::support::{Project, chart_server::Server, files, tool};

/// Gives the project a cache of its own, and a helm that logs its arguments to `helm.log`.
fn watch_helm(project: &mut Project, helm: Tool) {
    let (wrapper, log) = (project.folder.join("helm"), project.folder.join("helm.log"));
    let (log, helm) = (log.display(), tool(helm).display().to_string());
    project.write("helm.sh", &format!("#!/bin/sh\necho \"$@\" >> '{log}'\nexec '{helm}' \"$@\"\n"));
    // A file that this process has had open may be too busy to be run.
    let mut install = Command::new("install");
    assert!(install.arg(project.folder.join("helm.sh")).arg(&wrapper).status().unwrap().success());
    project.set_env("PLUMB_HELM", wrapper);
    project.set_env("PLUMB_CACHE", project.folder.join("cache"));
    project.set_env("HELM_CONFIG_HOME", project.folder.join("settings"));
}

fn text(project: &Project, name: &str) -> String {
    project.live("configmaps", name).unwrap()["data"]["text"].as_str().unwrap().into()
}

#[test]
fn pinned_charts_are_not_downloaded_or_rendered_again_whatever_their_credentials() {
    let server = Server::start(None);
    server.publish("web", "1.0.0", "one");
    server.publish("web", "2.0.0", "two");
    server.require("me", "hunter2");
    let (http, oci) = (server.url("http"), server.url("oci"));
    let mut project = Project::python(
        "pinned-charts",
        &format!(
            r#"
            from pulumi_kubernetes.helm import v3, v4
            login = dict(username="me", password=os.environ["PASSWORD"])
            v3.Chart(NAME + "-a", v3.ChartOpts("web", version="1.0.0",
                fetch_opts=v3.FetchOpts(repo="{http}", **login)))
            v4.Chart(NAME + "-b", chart="web", version="2.0.0",
                repository_opts=dict(repo="{http}", **login))
            v4.Chart(NAME + "-c", chart="{oci}/web", version="1.0.0", plain_http=True,
                repository_opts=login)
            "#
        ),
    );
    watch_helm(&mut project, Tool::Helm);
    project.set_env("PASSWORD", "hunter2");
    let said = project.up().ok();
    assert_eq!(["a-web", "b-web", "c-web"].map(|name| text(&project, name)), ["one", "two", "one"]);
    let arguments = project.read("helm.log");
    assert!(arguments.contains("pull") && !(arguments + &said).contains("hunter2"));
    for file in files(&project.folder.join("cache")) {
        assert!(!String::from_utf8_lossy(&fs_err::read(file).unwrap()).contains("hunter2"));
    }

    fs_err::remove_dir_all(project.folder.join("cache")).unwrap();
    project.write("helm.log", "");
    project.set_env("PASSWORD", "hunter3");
    server.requests();
    project.assert_settled();
    project.destroy().ok();
    assert_eq!((server.requests(), &*project.read("helm.log")), (0, ""));
}

#[test]
fn a_chart_with_no_version_changes_only_with_upgrade() {
    let server = Server::start(None);
    server.publish("web", "1.0.0", "one");
    let mut project = Project::node("floating-chart");
    project.write(
        "index.js",
        &format!(
            r#"const {{ helm }} = require("@pulumi/kubernetes");
            new helm.v3.Chart("floating-chart-a", {{ chart: "web", fetchOpts: {{ repo: "{}" }} }});
            new helm.v4.Chart("floating-chart-b", {{ chart: "{}/web", plainHttp: true }});"#,
            server.url("http"),
            server.url("oci"),
        ),
    );
    watch_helm(&mut project, Tool::Helm3);
    project.up().says(&["the chart `web` resolves to 1.0.0"]);

    server.publish("web", "1.1.0", "two");
    project.plumb("preview --sandbox --upgrade").says(&["goes from 1.0.0 to 1.1.0", "2 to update"]);
    project.assert_settled();

    project.write("helm.log", "");
    project.plumb("up --sandbox -y --upgrade").says(&["goes from 1.0.0 to 1.1.0"]);
    assert_eq!(["a-web", "b-web"].map(|name| text(&project, name)), ["two", "two"]);
    let pulls = project.read("helm.log").lines().filter(|it| it.starts_with("pull")).count();
    assert_eq!(pulls, 2, "only the preview resolves each source");
}
