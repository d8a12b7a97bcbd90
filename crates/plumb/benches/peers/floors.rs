//! The two floors. Each runs as a process of its own, so that it is measured as the others are.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use futures::{StreamExt as _, TryStreamExt as _, stream};
use http::{Method, Request, header};
use kube::Client;
use plumb_core::{
    Config, Events, Map, Monitor, Problem, Urn,
    event::Diagnostic,
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Sort},
};
use plumb_host::{Launch, Program, Runtime};
use tokio_util::sync::CancellationToken;

use crate::{projects, support::Result};

/// As many as plumb's `--parallel`.
const AT_ONCE: usize = 32;

#[derive(clap::Subcommand)]
pub(crate) enum Floor {
    /// The program in this folder, against a monitor that only echoes
    #[command(hide = true)]
    Echo { runtime: String, options: String, cache: PathBuf },
    /// The writes alone, from a bare client
    #[command(hide = true)]
    Bare { method: Method, namespace: String, objects: usize },
}

impl Floor {
    #[tokio::main]
    pub(crate) async fn run(self) -> Result<()> {
        match self {
            Self::Echo { runtime, options, cache } => {
                let runtime = Runtime::parse(&runtime, &serde_json::from_str(&options)?)?;
                let (program, events) =
                    (Program::new(".".into(), None, runtime)?, Events::discard());
                let launch = Launch {
                    project: "floor".parse()?,
                    stack: "dev".parse()?,
                    config: Config::default(),
                    dry_run: false,
                    parallel: AT_ONCE,
                    env: Vec::new(),
                };
                let program = program.prepare(&cache, &events).await?;
                Ok(program.run(launch, Arc::new(Echo), &events, CancellationToken::new()).await?)
            }
            Self::Bare { method, namespace, objects } => {
                let client = Client::try_default().await?;
                write(&client, &method, &namespace, (0..objects).map(projects::name)).await
            }
        }
    }
}

/// Applies or deletes the ConfigMaps that have these names.
pub(crate) async fn write(
    client: &Client,
    method: &Method,
    namespace: &str,
    names: impl Iterator<Item = String>,
) -> Result<()> {
    let send = |(n, name): (usize, String)| async move {
        let uri = format!("/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=bare");
        let body = match *method {
            Method::PATCH => projects::object(namespace, &name, n).to_string(),
            _ => String::new(),
        };
        let request = Request::builder().method(method).uri(uri);
        let request = request.header(header::CONTENT_TYPE, "application/apply-patch+yaml");
        client.request_text(request.body(body.into_bytes())?).await?;
        Ok(())
    };
    stream::iter(names.enumerate()).map(send).buffer_unordered(AT_ONCE).try_collect().await
}

/// Answers each goal with its inputs.
struct Echo;

#[async_trait]
impl Monitor for Echo {
    async fn register(&self, goal: Goal) -> Registration {
        let urn = Urn::new("dev", "floor", goal.parent.as_ref(), &goal.token, &goal.name);
        let id = (goal.sort == Sort::Custom).then_some(goal.name);
        Registration { urn, state: Some(ResourceState::new(id, goal.inputs)) }
    }

    async fn register_outputs(&self, _: Urn, _: Map) {}

    async fn invoke(&self, _: Invocation) -> Result<Returned, Problem> {
        Ok(Map::new().into())
    }

    fn log(&self, _: Diagnostic) {}
}
