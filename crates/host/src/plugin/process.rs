//! A plugin's process: its port, what it prints, and its end.

use std::{error::Error as _, process::Stdio, sync::Arc, time::Duration};

use plumb_core::{Event, Events, MAX_INPUT_BYTES, Problem};
use tokio::{
    process::Command,
    sync::watch::{Receiver, channel},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::{
    Response, Status,
    transport::{Channel, Endpoint},
};

use super::{Name, failure::Error};
use crate::{
    install::tool,
    lines::{self, Tail},
    wire::proto::resource_provider_client::ResourceProviderClient,
};

/// How long after its connection breaks a plugin may still turn out to have died.
const AFTERMATH: Duration = Duration::from_secs(5);

/// Calls a method of the plugin through [`Process::call`], and awaits it.
macro_rules! rpc {
    ($process:ident.$method:ident($request:expr)) => {
        $process.call(|mut client| async move { client.$method($request).await }).await
    };
}
pub(super) use rpc;

pub(super) type Client = ResourceProviderClient<Channel>;

/// A plugin that listens. Dropping this kills it and its descendants.
pub(super) struct Process {
    client: Client,
    watch: Watch,
}

struct Watch {
    name: Name,
    seen: Receiver<Seen>,
    tail: Arc<Tail>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone, Default)]
struct Seen {
    /// Set once the first line of its standard output has come, to the port if it holds one.
    port: Option<Option<u16>>,
    /// How it ended. All that it printed has been read by then.
    end: Option<String>,
}

impl Process {
    /// Starts the plugin, and waits for as long as `patience` for it to print its port.
    pub(super) async fn start(
        name: &Name,
        command: Command,
        events: &Events,
        patience: Duration,
    ) -> Result<Self, Problem> {
        let watch = Watch::start(name, command, events.clone())?;
        let seen = watch.until(patience, |it| it.port.is_some() || it.end.is_some()).await;
        let port = match seen {
            Seen { port: Some(Some(port)), .. } => port,
            Seen { port: Some(None), .. } => {
                // What it has to say may not be over.
                watch.until(lines::LINGER, |it| it.end.is_some()).await;
                return Err(watch.problem("printed something else in place of its port"));
            }
            Seen { end: Some(end), .. } => {
                return Err(watch.problem(&format!("ended before it printed its port ({end})")));
            }
            _ => {
                let seconds = patience.as_secs();
                return Err(watch.problem(&format!("has not printed its port in {seconds} s")));
            }
        };
        let endpoint = Endpoint::from_shared(format!("http://127.0.0.1:{port}"));
        let endpoint = endpoint.map_err(|it| Problem::caused("cannot address the plugin", &it))?;
        let client =
            Client::new(endpoint.connect_lazy()).max_decoding_message_size(MAX_INPUT_BYTES);
        Ok(Self { client, watch })
    }

    /// Makes one call, and tells the plugin's refusal from its death.
    pub(super) async fn call<T, F>(&self, call: impl FnOnce(Client) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let crash = |seen: Seen| Some(self.watch.problem(&format!("crashed ({})", seen.end?)));
        let seen = self.watch.seen.borrow().clone();
        if let Some(problem) = crash(seen) {
            return Err(Error::NotSent(problem));
        }
        match call(self.client.clone()).await {
            Ok(response) => Ok(response.into_inner()),
            // A status has a source only if it was made up here, for a broken connection.
            Err(status) if status.source().is_none() => Err(Error::Refused(status)),
            Err(status) => {
                let seen = self.watch.until(AFTERMATH, |it| it.end.is_some()).await;
                Err(Error::Lost(crash(seen).unwrap_or_else(|| {
                    self.watch.problem(&format!("does not answer ({})", status.message()))
                })))
            }
        }
    }
}

impl Watch {
    fn start(name: &Name, mut command: Command, events: Events) -> Result<Self, Problem> {
        command.stdin(Stdio::null());
        let child = tool::spawn(command)?;
        let (tell, seen) = channel(Seen::default());
        let tail = Arc::new(Tail::default());
        let kept = tail.clone();
        let task = tokio::spawn(async move {
            let printed = |line: String| {
                kept.push(&line);
                events.emit(Event::Output(line));
            };
            let on_stdout = |line: String| {
                let port = line.trim().parse().ok().filter(|port| *port > 0);
                let is_first = tell.borrow().port.is_none();
                if !is_first || port.is_none() {
                    printed(line);
                }
                if is_first {
                    tell.send_modify(|seen| seen.port = Some(port));
                }
            };
            let never = CancellationToken::new();
            let status = lines::follow_apart(child, &never, &on_stdout, &printed).await;
            let end = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            tell.send_modify(|seen| seen.end = Some(end));
        });
        Ok(Self { name: name.clone(), seen, tail, _task: AbortOnDropHandle::new(task) })
    }

    /// What has been seen once `enough` holds, or `patience` has run out.
    async fn until(&self, patience: Duration, enough: impl Fn(&Seen) -> bool) -> Seen {
        let mut seen = self.seen.clone();
        let _ = timeout(patience, seen.wait_for(enough)).await;
        seen.borrow().clone()
    }

    fn problem(&self, what: &str) -> Problem {
        let last = self.tail.text();
        let problem = Problem::new(format!("the {} plugin {what}", self.name));
        match last.as_str() {
            "" => problem.detail("It printed nothing."),
            last => problem.detail("Its last output:").detail(last),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn failure(script: &str, patience: Duration) -> String {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        let (name, events) = ("dice".parse().unwrap(), Events::discard());
        Process::start(&name, command, &events, patience).await.err().unwrap().to_string()
    }

    #[tokio::test]
    async fn a_plugin_that_gives_no_port_is_an_error_with_its_last_output() {
        let long = Duration::from_secs(600);
        assert_eq!(
            failure("echo no licence >&2; exit 3", long).await,
            "the dice plugin ended before it printed its port (exit status: 3)\n  \
             Its last output:\n  no licence"
        );
        assert_eq!(
            failure("echo usage:; echo dice SIDES", long).await,
            "the dice plugin printed something else in place of its port\n  \
             Its last output:\n  usage:\n  dice SIDES"
        );
        assert_eq!(
            failure("exec sleep 600", Duration::ZERO).await,
            "the dice plugin has not printed its port in 0 s\n  It printed nothing."
        );
    }
}
