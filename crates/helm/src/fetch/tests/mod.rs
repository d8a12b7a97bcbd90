//! Sources on this machine and on loopback, through the real helm in both major versions.

mod access;
mod dependencies;
mod versions;

use std::path::Path;

use plumb_core::{Problem, provider::Memos as _};
use plumb_tools::Tool;
use tempfile::TempDir;

use crate::{
    Chart, Folders, Helm, Pin, Repository, Source,
    testing::{self, HELMS, Notebook, server::Server},
};

/// A program's folder, with its memos, its cache and helm's settings.
struct Stack {
    tool: Tool,
    root: TempDir,
    memos: Notebook,
}

/// What one command has found.
#[derive(Debug)]
struct Fetched {
    pin: Pin,
    chart: Chart,
    said: Vec<String>,
}

impl Stack {
    fn new(tool: Tool) -> Self {
        Self { tool, root: testing::folder(&[]), memos: Notebook::default() }
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        testing::write(self.root.path(), path, bytes);
    }

    fn source(&self, chart: &str, address: Option<String>) -> Source {
        let path = |name| Some(self.root.path().join("helm").join(name));
        let folders = Folders {
            plugins: path("plugins"),
            registry_config: path("logins.json"),
            repository_config: path("repositories.yaml"),
            repository_cache: path("indexes"),
        };
        let repository = Repository { address, ..Repository::default() };
        Source { chart: chart.into(), repository, folders, plain_http: true, ..Source::default() }
    }

    fn command(&self, upgrade: bool, events: plumb_core::Events) -> Helm {
        self.memos.turn();
        Helm::for_test(self.tool, self.root.path(), upgrade, events)
    }

    async fn run(&self, source: &Source, upgrade: bool) -> Result<Fetched, Problem> {
        let (events, said) = testing::listener();
        let helm = self.command(upgrade, events);
        let pin = helm.pin(source, &self.memos).await?;
        let chart = helm.load(source, &pin).await?;
        let said = said.lock().unwrap().clone();
        Ok(Fetched { pin, chart, said })
    }

    async fn fetch(&self, source: &Source) -> Fetched {
        self.run(source, false).await.unwrap_or_else(|it| panic!("{:?}: {it}", self.tool))
    }

    async fn fails(&self, source: &Source, phrases: &[&str]) -> String {
        let text = self.run(source, false).await.unwrap_err().to_string();
        assert!(phrases.iter().all(|it| text.contains(it)), "{:?}: {text}", self.tool);
        text
    }

    /// Pins `source` as a run with no change does, and asserts that helm is not even looked for.
    async fn pin_without_helm(&self, source: &Source) -> Pin {
        let helm = self.command(false, plumb_core::Events::discard());
        let pin = helm.pin(source, &self.memos).await.unwrap();
        assert!(helm.program.get().is_none());
        pin
    }

    fn clear_cache(&self) {
        fs_err::remove_dir_all(self.root.path().join("cache")).unwrap();
    }

    fn memo_texts(&self) -> String {
        let memos = self.memos.starting_with("");
        memos.iter().map(|memo| format!("{} {}\n", memo.key, memo.text.expose())).collect()
    }
}

/// Each helm with each protocol, and a server of its own.
fn everywhere() -> impl Iterator<Item = (Stack, Server, Source)> {
    HELMS.into_iter().flat_map(|tool| ["http", "oci"].map(|scheme| (tool, scheme))).map(
        |(tool, scheme)| {
            let (stack, server) = (Stack::new(tool), Server::start(None));
            let source = stack.source("web", Some(server.url(scheme)));
            (stack, server, source)
        },
    )
}

fn at(version: &str, source: &Source) -> Source {
    Source { version: Some(version.into()), ..source.clone() }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs_err::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|it| it.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

#[tokio::test]
async fn the_same_files_have_the_same_pin_wherever_they_come_from() {
    let metadata = "apiVersion: v2\nname: web\nversion: 1.0.0\ndeprecated: true\n";
    let archive = testing::server::archive(&[("Chart.yaml", metadata.as_bytes())]);
    let server = Server::start(None);
    let digest = server.publish_archive("web", "1.0.0", &archive, None);
    let (http, oci) = (server.url("http"), server.url("oci"));
    for stack in HELMS.map(Stack::new) {
        stack.write("-web; $(x)/Chart.yaml", metadata);
        stack.write("web.tgz", &archive);
        stack.write(
            "helm/repositories.yaml",
            format!("repositories: [{{name: -r, url: '{http}'}}]"),
        );
        let first = stack.fetch(&stack.source("-web; $(x)", None)).await;
        for (chart, address) in [
            ("web.tgz", None),
            (&*format!("{http}/web-1.0.0.tgz"), None),
            ("web", Some(http.clone())),
            ("web", Some("-r".into())),
            ("-r/web", None),
            (&format!("{oci}/web"), None),
            (&format!("{oci}/web:1.0.0"), None),
            (&format!("{oci}/web@{digest}"), None),
        ] {
            let found = stack.fetch(&Source { devel: true, ..stack.source(chart, address) }).await;
            assert_eq!((&found.pin, &found.chart), (&first.pin, &first.chart), "{chart}");
            assert_eq!(found.said.last().unwrap(), "the chart `web` 1.0.0 is deprecated");
        }
        assert_eq!(names_in(&stack.root.path().join("cache/charts")).len(), 1);
    }
}

#[tokio::test]
async fn what_looks_like_a_flag_or_a_command_stays_data() {
    for (stack, server, source) in everywhere() {
        server.publish("web", "1.0.0", "a");
        stack.fails(&at("--help", &source), &["cannot download", "`--help`"]).await;
        for chart in ["--help", "$(touch x);`touch x`"] {
            stack
                .fails(&Source { chart: chart.into(), ..source.clone() }, &["cannot download"])
                .await;
        }
        assert_eq!(names_in(stack.root.path()), [""; 0]);
    }
}

#[tokio::test]
async fn a_bad_download_is_refused_and_not_kept() {
    for (stack, server, source) in everywhere() {
        server.publish_archive("web", "1.0.0", b"<html>", None);
        stack.fails(&source, &["cannot read the chart", "not a `.tgz` archive"]).await;
        assert_eq!(names_in(stack.root.path()), [""; 0]);
        assert_eq!(stack.memo_texts(), "");
    }
}
