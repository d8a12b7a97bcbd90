//! Small charts through the real helm, with a cluster that is only a list of objects.

mod chance;
mod cluster;
mod output;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use plumb_core::{Events, Problem};
use plumb_tools::Tool;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::testing::{self, HELMS, Notebook};

/// One release of a chart, from one command to the next.
struct Bench {
    folder: TempDir,
    tool: Tool,
    memos: Notebook,
    live: Vec<Json>,
    values: Json,
    rotate: Pick,
    keep: Pick,
    revision: Option<u32>,
    days_passed: i64,
    post_renderer: Option<PostRenderer>,
    /// Whether the last command has started helm.
    ran_helm: bool,
    remarks: String,
}

#[async_trait]
impl Cluster for Bench {
    async fn version(&self) -> Result<Json, Failure> {
        Ok(json!({"major": "1", "minor": "33+", "gitVersion": "v1.33.1-eks-1"}))
    }

    async fn apis(&self) -> Result<Vec<String>, Failure> {
        let document =
            |it: &Json| Document { source: String::new(), from_crds: false, object: it.clone() };
        let defined = self.live.iter().flat_map(|it| document(it).defined_apis());
        Ok(defined.chain(["v1".into(), "v1/Secret".into()]).collect())
    }

    async fn serves(&self, api: &str) -> Result<bool, Failure> {
        Ok(self.apis().await?.iter().any(|it| it == api))
    }

    async fn look_up(&self, id: &ObjectId) -> Result<Option<Json>, Failure> {
        if id.kind == "Forbidden" {
            return Err(Problem::new("not allowed").into());
        }
        Ok(self.live.iter().find(|it| ObjectId::of(it, "n").is_like(id)).cloned())
    }
}

/// A template's text for an object with these further lines.
fn object(kind: &str, name: &str, rest: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}\n")
}

fn only(kind: &str, name: &str) -> Pick {
    Pick::Objects(vec![ObjectId::of(&json!({"kind": kind, "metadata": {"name": name}}), "n")])
}

/// The objects by name.
type Objects = BTreeMap<String, Json>;

impl Bench {
    fn new(files: &[(&str, &str)]) -> Self {
        let none = Pick::Objects(Vec::new());
        let bench = Self {
            folder: tempfile::tempdir().unwrap(),
            tool: Tool::Helm,
            memos: Notebook::default(),
            live: Vec::new(),
            values: json!({}),
            rotate: none.clone(),
            keep: none,
            revision: None,
            days_passed: 0,
            post_renderer: None,
            ran_helm: false,
            remarks: String::new(),
        };
        bench.write("Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}");
        files.iter().for_each(|(path, text)| bench.write(path, text));
        bench
    }

    fn of(template: &str) -> Self {
        Self::new(&[("templates/a.yaml", template)])
    }

    fn write(&self, path: &str, text: &str) {
        testing::write(&self.folder.path().join("chart"), path, text);
    }

    /// A command that renders, and applies nothing.
    async fn attempt(&mut self) -> Result<Render, String> {
        self.memos.turn();
        let mut helm = Helm::for_test(self.tool, self.folder.path(), false, Events::discard());
        helm.now += SignedDuration::from_hours(24 * self.days_passed);
        let none = || Pick::Objects(Vec::new());
        let request = Request {
            source: &Source { chart: "chart".into(), ..Source::default() },
            release: "r",
            namespace: "n",
            home: "n",
            place: "p",
            values: Secret::new(self.values.clone()),
            crds: true,
            kube_version: None,
            api_versions: Vec::new(),
            revision: self.revision,
            post_renderer: self.post_renderer.clone(),
            rotate: std::mem::replace(&mut self.rotate, none()),
            keep: std::mem::replace(&mut self.keep, none()),
            urn_of: &|id| id.name.clone(),
        };
        let render = helm.render(&request, &*self, &self.memos).await;
        self.ran_helm = helm.program.initialized();
        let render = render.map_err(|failure| failure.into_problem().to_string())?;
        self.remarks = render.remarks.join("\n");
        Ok(render)
    }

    async fn up(&mut self) -> Objects {
        let render = self.attempt().await.unwrap_or_else(|problem| panic!("{problem}"));
        let name = |it: &Json| it["metadata"]["name"].as_str().unwrap().to_owned();
        let count = render.documents.len();
        let objects: Objects =
            render.documents.into_iter().map(|it| (name(&it.object), it.object)).collect();
        assert_eq!(objects.len(), count);
        self.live.retain(|it| !objects.contains_key(&name(it)));
        self.live.extend(objects.values().cloned());
        objects
    }

    async fn with(&mut self, values: Json) -> Objects {
        self.values = values;
        self.up().await
    }
}

fn certificates() -> Bench {
    let secret = "{{- $ca := genCA `ca` 3650 }}\n{{- $leaf := genSignedCert `a` nil (list .Values.host) 90 $ca }}\n\
                  data: {crt: {{ b64enc $leaf.Cert }}, key: {{ b64enc $leaf.Key }} }";
    let bundle = object("Hook", "hook", "bundle: {{ b64enc $ca.Cert }}");
    let other = object("Secret", "other", "data: {pw: {{ randAlpha 9 | b64enc }} }");
    let mut bench = Bench::of(&(object("Secret", "tls", secret) + &bundle + &other));
    bench.values = json!({"host": "a"});
    bench
}

/// The names of the objects that differ.
fn changed(before: &Objects, after: &Objects) -> Vec<String> {
    after.iter().filter(|(name, it)| before.get(*name) != Some(it)).map(|it| it.0.clone()).collect()
}
