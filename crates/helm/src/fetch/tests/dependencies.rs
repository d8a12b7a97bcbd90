//! Local charts that lack their dependencies.

use plumb_core::Secret;
use serde_json::{Value as Json, json};

use super::*;

fn declare(stack: &Stack, name: &str, dependencies: &Json) {
    let metadata = json!({"name": name, "version": "1.0.0", "dependencies": dependencies});
    stack.write(&format!("{name}/Chart.yaml"), metadata.to_string());
}

fn needs(name: &str, version: &str, repository: &str) -> Json {
    json!({"name": name, "version": version, "repository": repository})
}

fn version_of(fetched: &Fetched, folder: &str) -> Json {
    let metadata = &fetched.chart.files[&format!("{folder}/Chart.yaml")];
    serde_json::from_slice::<Json>(metadata).unwrap()["version"].clone()
}

#[tokio::test]
async fn the_lock_says_which_versions_are_built_and_the_folder_stays_as_it_is() {
    for stack in HELMS.map(Stack::new) {
        let server = Server::start(None);
        for (name, version) in [("db", "1.0.0"), ("db", "1.1.0"), ("queue", "1.0.0")] {
            server.publish(name, version, "a");
        }
        let (http, oci) = (server.url("http"), server.url("oci"));
        let all = |version| {
            let lib = needs("lib", version, "file://../lib");
            json!([needs("db", version, &http), needs("queue", version, &oci), lib])
        };
        declare(&stack, "web", &all("1.x"));
        declare(&stack, "lib", &Json::Null);
        let source = stack.source("web", None);
        stack
            .fails(&source, &["lacks dependencies: `db`, `queue`, `lib`", "dependencyUpdate"])
            .await;

        stack.write("web/Chart.lock", json!({"dependencies": all("1.0.0")}).to_string());
        let built = stack.fetch(&source).await;
        assert_eq!(built.chart.roots(), ["", "charts/db/", "charts/lib/", "charts/queue/"]);
        assert_eq!(version_of(&built, "charts/db"), "1.0.0");
        assert_eq!(names_in(&stack.root.path().join("web")), ["Chart.lock", "Chart.yaml"]);

        stack.clear_cache();
        assert_eq!(stack.pin_without_helm(&source).await, built.pin);
        stack.write("lib/values.yaml", "a: 1");
        assert_ne!(stack.pin_without_helm(&source).await, built.pin);
        declare(&stack, "web", &all("~1.1"));
        stack.fails(&source, &["`Chart.lock` of `web` is out of date", "`db`"]).await;
    }
}

#[tokio::test]
async fn updated_dependencies_float_like_any_source_at_any_depth() {
    let (stack, server) = (Stack::new(Tool::Helm), Server::start(None));
    server.publish("db", "1.0.0", "a");
    let url = server.url("http");
    stack.write("helm/repositories.yaml", format!("repositories: [{{name: r, url: '{url}'}}]"));
    declare(&stack, "web", &json!([needs("lib", "*", "file://../lib")]));
    declare(&stack, "lib", &json!([needs("db", "1.x", "@r")]));
    let source = Source { dependency_update: true, ..stack.source("web", None) };
    let first = stack.fetch(&source).await;

    server.publish("db", "1.1.0", "b");
    stack.clear_cache();
    assert_eq!(stack.fetch(&source).await.chart, first.chart);
    let upgraded = stack.run(&source, true).await.unwrap();
    assert_eq!(upgraded.said, ["the chart `db` goes from 1.0.0 to 1.1.0"]);
    assert_eq!(version_of(&upgraded, "charts/lib/charts/db"), "1.1.0");
}

#[tokio::test]
async fn a_password_goes_only_to_the_repository_that_it_is_for() {
    let (stack, [own, other]) = (Stack::new(Tool::Helm), [None, None].map(Server::start));
    for server in [&own, &other] {
        server.publish("db", "1.0.0", "a");
        server.require("me", "hunter2");
    }
    let mut source = stack.source("./web", Some(own.url("http")));
    source.dependency_update = true;
    source.repository.username = Some("me".into());
    source.repository.password = Some(Secret::new("hunter2".into()));
    declare(&stack, "web", &json!([needs("db", "1.0.0", &own.url("http"))]));
    stack.fetch(&source).await;
    declare(&stack, "web", &json!([needs("db", "1.0.0", &other.url("http"))]));
    stack.fails(&source, &["401", "the dependency `db` of `web`"]).await;
}

#[tokio::test]
async fn a_dependency_that_cannot_be_had_is_explained() {
    let stack = Stack::new(Tool::Helm);
    declare(&stack, "lib", &Json::Null);
    let source = Source { dependency_update: true, ..stack.source("web", None) };
    for (dependency, expected) in [
        (needs("lib", "1.x", ""), "lacks its dependency `lib`"),
        (needs("lib", "2.x", "file://../lib"), "holds `lib` 1.0.0, which is not what is asked for"),
        (needs("lib", "1.x", "file://../gone"), "cannot read the chart `../gone`"),
        (needs("web", "1.x", "file://."), "depends on itself"),
    ] {
        declare(&stack, "web", &json!([dependency]));
        stack.fails(&source, &[expected]).await;
    }
}
