//! `kustomize.Directory` and `kustomize.v2.Directory`, built by the real `kustomize`.

mod git;
mod pin;
mod remote;

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Output,
    sync::{Arc, Mutex},
};

use plumb_core::{
    Events, Map, Problem, Value,
    event::Severity,
    monitor::Goal,
    provider::{Child, Context, Failure},
};
use plumb_tools::{Tool, Toolbox, process};
use tokio::sync::OnceCell;

use self::remote::Remote;
use super::{Sources, Venue, group::Group, inputs::Inputs, manifest, yaml};

pub(super) const FUNCTION: &str = "kubernetes:kustomize:directory";
pub(super) const TYPE: &str = "kubernetes:kustomize/v2:Directory";

/// Stands in for helm until a kustomization turns out to need it, since it may have to be fetched.
const NO_HELM: &str = "/dev/null/helm-is-not-fetched-yet";

/// What the kustomizations of one command share.
pub(super) struct Kustomize {
    toolbox: Toolbox,
    program: OnceCell<PathBuf>,
    /// Where commits are kept.
    checkouts: PathBuf,
    /// By memo. Resources with one URL take turns, so that they get one commit.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// The two classes allow different things.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    V1,
    V2,
}

pub(super) async fn invoke(
    sources: &Sources,
    cx: &Context,
    args: &Map,
) -> Result<Vec<Value>, Problem> {
    let (name, text) =
        sources.build(cx, &Inputs::new(args).required("directory")?, Class::V1).await?;
    yaml::decode(&name, &text, &sources.events)
}

pub(super) async fn children(venue: &Venue<'_>, goal: &Goal) -> Result<Vec<Child>, Failure> {
    let mut inputs = Inputs::new(&goal.inputs);
    let group = Group::take(&mut inputs, goal)?;
    let (directory, namespace) = (inputs.required("directory")?, inputs.text("namespace")?);
    inputs.finish()?;
    let (name, text) = venue.sources.build(venue.cx, &directory, Class::V2).await?;
    let manifests = manifest::parse(&name, &text, &venue.sources.events)?;
    group.children(venue, manifests, namespace.as_deref().unwrap_or(&venue.namespace)).await
}

impl Sources {
    /// What to call the build of `directory` in messages, and its text.
    async fn build(
        &self,
        cx: &Context,
        directory: &str,
        class: Class,
    ) -> Result<(String, String), Problem> {
        let (local, mut flags) = (self.root.join(directory), Vec::new());
        let (name, folder) = if local.is_dir() {
            flags.extend((class == Class::V2).then_some("--load-restrictor=LoadRestrictionsNone"));
            (directory.to_owned(), local)
        } else {
            let remote = Remote::parse(directory)?;
            (remote.to_string(), self.check_out(&remote, cx.memos()).await?)
        };
        let wants_helm = std::env::var("PULUMI_K8S_KUSTOMIZE_HELM")
            .is_ok_and(|it| it == "1" || it.eq_ignore_ascii_case("true"));
        if class == Class::V2 || wants_helm {
            flags.extend(["--enable-alpha-plugins", "--enable-helm"]);
        }

        let _activity = self.events.activity(format!("building {name}"));
        let mut output = self.kustomize.run(&folder, &flags, NO_HELM.as_ref()).await?;
        if !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(NO_HELM) {
            let helm = self.kustomize.toolbox.path(Tool::Helm).await?;
            output = self.kustomize.run(&folder, &flags, helm.as_ref()).await?;
        }
        let said = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let error = said.split_once("Error: ").map_or(&*said, |(_, error)| error);
            let problem =
                Problem::new(format!("kustomize cannot build `{name}`")).detail(error.trim());
            return Err(match error.contains("--enable-helm") {
                true => problem
                    .hint("use `kustomize.v2.Directory`, or set PULUMI_K8S_KUSTOMIZE_HELM=true"),
                false => problem,
            });
        }
        for line in said.lines().filter(|line| !line.is_empty()) {
            let warning = line.trim_start_matches("# ").trim_start_matches("Warning: ");
            self.events.say(Severity::Warning, format!("`{name}`: {warning}"));
        }
        let name = format!("the build of `{name}`");
        let text = plumb_core::yaml::text(&output.stdout)
            .map_err(|it| manifest::unreadable(&name, &it))?;
        Ok((name, text.into_owned()))
    }
}

impl Kustomize {
    pub(super) fn new(cache: &Path, events: Events) -> Self {
        let (toolbox, checkouts) = (Toolbox::new(cache.into(), events), cache.join("git"));
        Self { toolbox, program: OnceCell::new(), checkouts, turns: Mutex::default() }
    }

    async fn run(&self, folder: &Path, flags: &[&str], helm: &OsStr) -> Result<Output, Problem> {
        let program = self.program.get_or_try_init(|| self.toolbox.path(Tool::Kustomize)).await?;
        // It runs git itself for a remote base.
        let mut command = git::unattended(program);
        command
            .current_dir(folder)
            .args(["build", "."])
            .args(flags)
            .arg("--helm-command")
            .arg(helm);
        let output = process::output(command, &[]).await;
        output.map_err(|error| Problem::caused("cannot run kustomize", &error))
    }
}
