//! Pins, `--upgrade` and the cache.

use futures::future::try_join_all;
use plumb_core::Events;

use super::*;

#[tokio::test]
async fn a_version_is_picked_by_its_range() {
    for (stack, server, source) in everywhere() {
        for version in ["1.0.0", "1.1.0+build", "2.0.0", "3.0.0-rc.1"] {
            server.publish("web", version, "a");
        }
        for (source, expected) in [
            (source.clone(), "2.0.0"),
            (at("1.0.0", &source), "1.0.0"),
            (at(">=1 <2", &source), "1.1.0+build"),
            (Source { devel: true, ..source.clone() }, "3.0.0-rc.1"),
        ] {
            assert_eq!(stack.fetch(&source).await.pin.version, expected);
        }
        stack.fails(&at("9.0.0", &source), &["cannot download", "at version `9.0.0`"]).await;
        let archive = stack.source(&format!("{}/web-1.0.0.tgz", server.url("http")), None);
        stack.fails(&at("2.x", &archive), &["is version 1.0.0", "`2.x`"]).await;
    }
}

#[tokio::test]
async fn a_floating_version_stays_until_an_upgrade_which_applies_what_it_previewed() {
    for (stack, server, source) in everywhere() {
        server.publish("web", "1.0.0", "a");
        let first = stack.fetch(&source).await;
        assert_eq!(
            first.said,
            ["the chart `web` resolves to 1.0.0, and stays there until `--upgrade`"]
        );

        server.publish("web", "1.1.0", "b");
        stack.clear_cache();
        server.requests();
        assert_eq!(stack.pin_without_helm(&source).await, first.pin);
        assert_eq!(server.requests(), 0);
        let again = stack.fetch(&source).await;
        assert_eq!(again.chart, first.chart);
        assert_eq!(again.said, ["the chart `web` stays at 1.0.0 until `--upgrade`"]);

        let preview = stack.run(&source, true).await.unwrap();
        assert_eq!(preview.said, ["the chart `web` goes from 1.0.0 to 1.1.0"]);
        server.publish("web", "1.2.0", "c");
        let update = Helm::for_test(stack.tool, stack.root.path(), true, Events::discard());
        assert_eq!(update.pin(&source, &stack.memos).await.unwrap(), preview.pin);
    }
}

#[tokio::test]
async fn a_version_that_is_published_anew_is_taken_only_by_an_upgrade() {
    for (stack, server, source) in everywhere() {
        server.publish("web", "1.0.0", "a");
        let source = at("1.0.0", &source);
        let first = stack.fetch(&source).await;
        assert_eq!(first.said, [""; 0]);

        server.publish("web", "1.0.0", "b");
        server.requests();
        assert_eq!(stack.fetch(&source).await.chart, first.chart);
        assert_eq!(server.requests(), 0);
        stack.clear_cache();
        stack
            .fails(&source, &["no longer the chart that this stack has pinned", "--upgrade"])
            .await;
        let upgraded = stack.run(&source, true).await.unwrap();
        assert_eq!(upgraded.said, ["the chart `web` has been published anew as 1.0.0"]);
        assert_ne!(upgraded.chart, first.chart);
    }
}

#[tokio::test]
async fn charts_of_one_source_share_a_download_and_a_damaged_one_is_made_good() {
    let (stack, server) = (Stack::new(Tool::Helm), Server::start(None));
    server.publish("web", "1.0.0", "a");
    let source = stack.source("web", Some(server.url("http")));
    let helm = stack.command(true, Events::discard());
    let pins = try_join_all((0..4).map(|_| helm.pin(&source, &stack.memos))).await.unwrap();
    assert_eq!(server.requests(), 2, "the index and the archive");

    stack.write(&format!("cache/charts/{}.tgz", pins[0].digest), "damaged");
    try_join_all(pins.iter().map(|pin| helm.load(&source, pin))).await.unwrap();
    assert_eq!(server.requests(), 2);
}

#[tokio::test]
async fn the_user_s_index_serves_for_an_exact_version_that_it_has() {
    for stack in HELMS.map(Stack::new) {
        let server = Server::start(None);
        server.publish("web", "1.0.0", "a");
        server.publish("web", "2.0.0", "b");
        let url = server.url("http");
        stack.write("helm/repositories.yaml", format!("repositories: [{{name: r, url: '{url}'}}]"));
        let old =
            "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [web-1.0.0.tgz]}]}";
        stack.write("helm/indexes/r-index.yaml", old);
        let source = stack.source("r/web", None);
        stack.fetch(&at("1.0.0", &source)).await;
        assert_eq!(server.requests(), 1);
        for source in [at("2.0.0", &source), source] {
            assert_eq!(stack.fetch(&source).await.pin.version, "2.0.0");
        }
        let index = stack.root.path().join("helm/indexes/r-index.yaml");
        assert_eq!(fs_err::read_to_string(index).unwrap(), old);
        stack
            .fails(&stack.source("other/web", None), &["`other` is neither", "helm repo add"])
            .await;
    }
}
