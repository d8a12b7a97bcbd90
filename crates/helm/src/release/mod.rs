//! A real release, which helm installs, upgrades and uninstalls.
//!
//! helm gets a chart that can only print what was rendered before (`frozen`), and reaches the
//! cluster through a [`Relay`]. What it has stored there is read without it (`revision`).

mod conduct;
mod frozen;
mod revision;

use std::io;

use async_trait::async_trait;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt as _, Full, combinators::UnsyncBoxBody};
use hyper::body::{Bytes, Incoming};
use plumb_core::{Problem, Secret, yaml};
use serde_json::Value as Json;

pub use self::{
    conduct::{Conduct, Step},
    revision::Revision,
};
use crate::{
    Chart, Document, Helm, Secrets,
    loopback::Loopback,
    program::{self, unprepared},
};

/// An answer that may never end, as that of a watch.
pub type Body = UnsyncBoxBody<Bytes, io::Error>;

/// helm's way to the cluster.
#[async_trait]
pub trait Relay: Sync {
    /// What to call the API server in an error.
    fn server(&self) -> &str;

    /// The server's answer, or why none came.
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Body>, String>;
}

/// A release, and how helm is to treat it.
pub struct Release<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its namespace.
    pub namespace: &'a str,
    /// `secret` or `configmap`.
    pub driver: &'a str,
    /// A label for its revisions, as `key=value`.
    pub label: &'a str,
    /// Its options.
    pub conduct: &'a Conduct,
    /// What errors must not show.
    pub secrets: &'a Secrets,
    /// Its cluster.
    pub relay: &'a dyn Relay,
}

/// What a revision is made of.
pub struct Payload {
    chart: Chart,
    values: Secret<Json>,
}

impl Payload {
    /// `documents` are what `chart` has rendered to with `values`.
    pub fn new(chart: Chart, documents: &[Document], values: Secret<Json>, step: Step) -> Self {
        Self { chart: frozen::freeze(chart, documents, step), values }
    }
}

impl Helm {
    /// Runs helm to its end. Dropping the future kills it, and leaves the revision pending.
    pub async fn change(
        &self,
        release: &Release<'_>,
        step: Step,
        payload: Option<&Payload>,
    ) -> Result<(), Problem> {
        let Release { name, namespace, driver, label, conduct, secrets, relay } = *release;
        let (program, loopback) =
            (self.program().await?, Loopback::open().await.map_err(unprepared)?);
        let mut command = program.command();
        loopback.receive(&mut command);
        command.env("HELM_DRIVER", driver);
        command.args(conduct.arguments(step, program.major, label));
        command.arg(format!("--namespace={namespace}")).args(["--", name]);
        let mut input = String::new();
        if let Some(Payload { chart, values }) = payload {
            let archive = loopback.folder().join("chart.tgz");
            chart.pack(&archive).map_err(unprepared)?;
            command.arg(archive);
            input = yaml::from_json(values.expose());
        }

        let output = program::run(command, input.as_bytes());
        let output = loopback.serve(output, |request| pass_on(relay, request)).await?;
        if output.status.success() {
            return Ok(());
        }
        let complaint = loopback.disguise(&program::complaint(&output), relay.server());
        let message = format!("cannot {} the release `{namespace}/{name}`", step.verb());
        Err(Problem::new(message).detail(masked(&complaint, secrets)))
    }

    /// `helm lint`.
    pub async fn lint(
        &self,
        chart: &Chart,
        values: &Secret<Json>,
        secrets: &Secrets,
    ) -> Result<(), Problem> {
        let folder = plumb_tools::Scratch::new().map_err(unprepared)?;
        let archive = folder.path().join("chart.tgz");
        chart.pack(&archive).map_err(unprepared)?;
        let mut command = self.program().await?.command();
        command.args(["lint", "--quiet", "--values=-"]).arg(archive);
        let output = program::run(command, yaml::from_json(values.expose()).as_bytes()).await?;
        if output.status.success() {
            return Ok(());
        }
        let report = String::from_utf8_lossy(&output.stdout);
        let findings: Vec<_> = report.lines().filter(|line| !line.starts_with("==> ")).collect();
        let text = format!("{}\n{}", findings.join("\n").trim(), program::complaint(&output));
        Err(Problem::new("`helm lint` refuses the chart")
            .detail(masked(text.trim(), secrets))
            .hint("correct the chart, or unset `lint`"))
    }
}

async fn pass_on(relay: &dyn Relay, request: Request<Incoming>) -> Response<Body> {
    let (head, body) = request.into_parts();
    let answer = match body.collect().await {
        Ok(body) => relay.send(Request::from_parts(head, body.to_bytes())).await,
        Err(error) => Err(error.to_string()),
    };
    answer.unwrap_or_else(|cause| {
        let mut answer = Response::new(whole(cause.into()));
        *answer.status_mut() = StatusCode::BAD_GATEWAY;
        answer
    })
}

/// A body that is all there.
pub fn whole(bytes: Bytes) -> Body {
    Full::new(bytes).map_err(|never| match never {}).boxed_unsync()
}

/// helm and the server quote what they refuse, in any encoding that the chart has given it.
fn masked(text: &str, secrets: &Secrets) -> String {
    let is_gap = |c: char| c.is_whitespace() || "\"',{}[]".contains(c);
    let word = |piece: &str| match piece.trim_end_matches(is_gap) {
        word if secrets.are_in(word) => piece.replacen(word, Secret::MASK, 1),
        _ => piece.to_owned(),
    };
    let line = |line: &str| {
        let line: String = line.split_inclusive(is_gap).map(word).collect();
        if secrets.are_in(&line) { Secret::MASK.into() } else { line }
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_keeps_its_words_and_loses_its_secrets() {
        let mut secrets = Secrets::default();
        ["hunter2", "open sesame"].iter().for_each(|it| secrets.learn(it));
        let text = "bad \"x-hunter2\", {dTpodW50ZXIy}\nsaid open sesame\nfine";
        assert_eq!(masked(text, &secrets), "bad \"[secret]\", {[secret]}\n[secret]\nfine");
    }
}
