//! A program that Pulumi's own host for its language, `pulumi-language-<runtime>`, runs.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use plumb_core::{Event, Events, Map, Monitor, Problem, Value, lock};
use tokio::{
    io::{AsyncWriteExt, duplex},
    process::Command,
    sync::oneshot,
};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{
    Client, connect, find, request,
    verdict::{Answer, Place, judge},
};
use crate::{
    Launch,
    install::tool,
    lines,
    plugin::logs::Logs,
    program::Location,
    server::Session,
    verdict::interrupted,
    wire::{
        proto::{InstallDependenciesRequest, ProgramInfo, RunRequest},
        value::{Accepts, encode},
    },
};

/// These hosts interpret a program by its providers' schemas, which they ask the engine for.
const NEED_SCHEMAS: [&str; 2] = ["yaml", "hcl"];

/// A runtime that plumb does not know, with options that only its host understands.
#[derive(Clone, Debug)]
pub(crate) struct Foreign {
    name: String,
    options: Map,
}

impl Foreign {
    pub(crate) fn parse(
        name: &str,
        options: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<Self, Problem> {
        if NEED_SCHEMAS.contains(&name) {
            return Err(Problem::unsupported(format_args!("the runtime `{name}`"))
                .detail("Its host needs the providers' schemas, which plumb does not serve."));
        }
        // The name becomes part of a path.
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        {
            return Err(Problem::new(format!("`{name}` is not the name of a runtime"))
                .hint("use a name such as `python`, `nodejs`, `go`, `java` or `dotnet`"));
        }
        let options = options.iter().map(|(key, it)| (key.clone(), Value::from(it.clone())));
        Ok(Self { name: name.to_owned(), options: options.collect() })
    }

    /// Finds the host that is to run the program at `location`.
    pub(crate) fn host(&self, location: &Location) -> Result<Stock, Problem> {
        let (location, options) = (location.clone(), self.options.clone());
        Ok(Stock { path: find::host(&self.name)?, location, options })
    }
}

/// A host is told its engine's address when it starts, so each run has one of its own.
#[derive(Debug)]
pub(crate) struct Stock {
    path: PathBuf,
    location: Location,
    options: Map,
}

impl Stock {
    pub(crate) async fn run(
        &self,
        launch: Launch,
        monitor: Arc<dyn Monitor>,
        events: &Events,
        cancel: &CancellationToken,
    ) -> Result<(), Problem> {
        let info = self.info();
        let (pwd, program) = (info.program_directory.clone(), info.entry_point.clone());
        let request = RunRequest { pwd, program, info: Some(info), ..request(&launch) };
        let mut command = self.command();
        command.envs(launch.env.iter().cloned());

        let session = Session::new(launch, self.location.dir.clone(), monitor);
        let answer = session.serve_during(async {
            let monitor_address = session.loopback_address().await?;
            command.arg(&monitor_address);
            let request = RunRequest { monitor_address, ..request };
            let run = |mut host: Client| async move { Answer::from(host.run(request).await) };
            self.ask(command, events, cancel, run).await
        });
        let answer = answer.await?;
        let traffic = *session.traffic();
        judge(answer, Place::Unknown, traffic)
    }

    pub(crate) async fn install(&self, events: &Events) -> Result<(), Problem> {
        let _activity = events.activity("installing the program's dependencies");
        let engine = Logs::serve(events.clone()).await?;
        let mut command = self.command();
        command.arg(&engine.address);
        let info = self.info();
        let request = InstallDependenciesRequest {
            directory: info.program_directory.clone(),
            info: Some(info),
        };
        let install = |host| relay_install(host, request, events);
        self.ask(command, events, &CancellationToken::new(), install).await?.map_err(|status| {
            Problem::new("installing the program's dependencies failed").detail(status.message())
        })
    }

    fn command(&self) -> Command {
        tool::command(&self.path, &[], &self.location.dir)
    }

    fn info(&self) -> ProgramInfo {
        ProgramInfo {
            root_directory: self.location.root.to_string_lossy().into_owned(),
            program_directory: self.location.dir.to_string_lossy().into_owned(),
            entry_point: self.location.entry.clone(),
            options: Some(encode(&self.options, Accepts::ALL)),
        }
    }

    /// Starts the host, makes one `call` and stops it. All that it prints goes to `events`, except
    /// its first line, which is its port.
    async fn ask<F: Future>(
        &self,
        command: Command,
        events: &Events,
        cancel: &CancellationToken,
        call: impl FnOnce(Client) -> F,
    ) -> Result<F::Output, Problem> {
        let who = format!("`{}`", self.path.display());
        let child = tool::spawn(command)?;
        let print = |line| events.emit(Event::Output(line));
        let (announce, announced) = oneshot::channel();
        let announce = Mutex::new(Some(announce));
        let on_stdout = move |line| {
            match lock(&announce).take() {
                Some(announce) => drop(announce.send(line)),
                None => print(line),
            };
        };
        let done = cancel.child_token();
        let asking = async {
            let _stop = done.drop_guard_ref();
            let address = address(&who, announced.await.ok())?;
            Ok(call(connect(&who, address).await?).await)
        };
        let following = lines::follow_apart(child, &done, on_stdout, print);
        let (outcome, _) = tokio::join!(cancel.run_until_cancelled(asking), following);
        outcome.filter(|_| !cancel.is_cancelled()).ok_or_else(interrupted)?
    }
}

/// Where a host listens, given the first line that it printed.
fn address(who: &str, line: Option<String>) -> Result<SocketAddr, Problem> {
    let problem = |what: &str| {
        Problem::new(format!("{who} {what}")).hint("check that it is a Pulumi language host")
    };
    let line = line.ok_or_else(|| problem("ended before it was ready"))?;
    let port = line.trim().parse().map_err(|_| problem("did not print its port").detail(&line))?;
    Ok((Ipv4Addr::LOCALHOST, port).into())
}

/// Has the host install, and passes on what its installer prints, which comes in any pieces.
async fn relay_install(
    mut host: Client,
    request: InstallDependenciesRequest,
    events: &Events,
) -> Result<(), Status> {
    let mut pieces = host.install_dependencies(request).await?.into_inner();
    let [(mut to_stdout, stdout), (mut to_stderr, stderr)] = [duplex(1 << 16), duplex(1 << 16)];
    let feed = async move {
        while let Some(piece) = pieces.message().await? {
            to_stdout.write_all(&piece.stdout).await?;
            to_stderr.write_all(&piece.stderr).await?;
        }
        Ok(())
    };
    let print = |line| events.emit(Event::Output(line));
    tokio::join!(feed, lines::read(Some(stdout), &print), lines::read(Some(stderr), &print)).0
}
