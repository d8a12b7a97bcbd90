//! A provider's process: its handshake, its last words, and its end.

use std::{collections::VecDeque, error::Error as _, path::Path, process::Stdio, time::Duration};

use hyper_util::rt::TokioIo;
use plumb_core::{MAX_INPUT_BYTES, Problem, provider::Failure};
use plumb_tools::{Scratch, process::Child};
use tokio::{
    io::{AsyncBufReadExt as _, AsyncRead, BufReader},
    net::UnixStream,
    process::Command,
    sync::watch,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;
use tonic::{
    Response, Status,
    transport::{Channel, Endpoint},
};

use super::proto::provider_client::ProviderClient;
use crate::Package;

/// Tells a provider that it was not started by hand. It is no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// How long the handshake may take. The AWS provider is over a gigabyte.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long after its connection breaks a provider may still turn out to have died.
const AFTERMATH: Duration = Duration::from_secs(5);
const SHOWN_LINES: usize = 20;
/// A socket's path holds about 100 bytes, of which the provider takes some.
const LONGEST_FOLDER: usize = 80;

/// A provider that listens. Dropping this kills it.
pub(crate) struct Process {
    pub(super) channel: Channel,
    package: Package,
    /// Set once it has ended, to the error that says so.
    end: watch::Receiver<Option<Problem>>,
    _watch: AbortOnDropHandle<()>,
    _sockets: Scratch,
}

impl Process {
    pub(super) async fn start(package: Package, mut command: Command) -> Result<Self, Problem> {
        let cannot = |error: std::io::Error| {
            Problem::caused(format!("cannot start the {package} provider"), &error)
        };
        let mut sockets = Scratch::new().map_err(cannot)?;
        if sockets.path().as_os_str().len() > LONGEST_FOLDER {
            sockets = Scratch::new_in(Path::new("/tmp")).map_err(cannot)?;
        }
        silence(&mut command, package);
        command
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5")
            .env("PLUGIN_UNIX_SOCKET_DIR", sockets.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = Child::spawn(command).map_err(cannot)?;
        let (stdout, (tell, end)) = (child.take_stdout(), watch::channel(None));
        let watch = AbortOnDropHandle::new(tokio::spawn(async move {
            let stderr = child.take_stderr();
            let (words, status) = tokio::join!(last_words(stderr), child.wait());
            let status = status.map_or_else(|error| error.to_string(), |it| it.to_string());
            let mut problem = Problem::new(format!("the {package} provider crashed ({status})"));
            problem.details.extend(words);
            tell.send_replace(Some(problem));
        }));

        let first_line = async { BufReader::new(stdout?).lines().next_line().await.ok()? };
        let line = timeout(PATIENCE, first_line).await.ok().flatten();
        let Some(socket) = line.as_deref().and_then(socket).map(str::to_owned) else {
            return Err(crash(&end).await.unwrap_or_else(|| {
                Problem::new(format!("the {package} provider did not offer plugin protocol 5"))
            }));
        };
        let connect = tower::service_fn(move |_| {
            let socket = socket.clone();
            async { UnixStream::connect(socket).await.map(TokioIo::new) }
        });
        let channel =
            Endpoint::from_static("http://localhost").connect_with_connector_lazy(connect);
        Ok(Self { channel, package, end, _watch: watch, _sockets: sockets })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end.borrow().is_some()
    }

    /// Makes one call. If no answer comes, the failure is [`Failure::Unsure`].
    pub(super) async fn call<T, F>(
        &self,
        call: impl FnOnce(ProviderClient<Channel>) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        if let Some(problem) = self.end.borrow().clone() {
            return Err(Failure::Refused(problem));
        }
        let client = ProviderClient::new(self.channel.clone());
        let status = match call(client.max_decoding_message_size(MAX_INPUT_BYTES)).await {
            Ok(response) => return Ok(response.into_inner()),
            Err(status) => status,
        };
        // A status has a source only if it was made up here, for a broken connection.
        let crashed = if status.source().is_some() { crash(&self.end).await } else { None };
        Err(Failure::Unsure(crashed.unwrap_or_else(|| {
            Problem::new(format!("the {} provider gave no answer", self.package))
                .detail(status.message())
        })))
    }
}

/// Turns off the provider's logs, which hold requests with their secrets in clear.
fn silence(command: &mut Command, package: Package) {
    for (name, _) in std::env::vars_os() {
        let is_about = |prefix| name.to_string_lossy().starts_with(prefix);
        if ["TF_LOG", "TF_ACC", "PLUGIN_"].into_iter().any(is_about) {
            command.env_remove(name);
        }
    }
    let own = format!("TF_LOG_PROVIDER_{}", package.name().to_uppercase());
    command.env("TF_LOG_SDK", "off").env(own, "off");
}

/// The path in a handshake such as `1|5|unix|/tmp/plugin1|grpc|`.
pub(super) fn socket(handshake: &str) -> Option<&str> {
    Some(handshake.strip_prefix("1|5|unix|")?.rsplit_once("|grpc")?.0)
}

async fn crash(end: &watch::Receiver<Option<Problem>>) -> Option<Problem> {
    let mut end = end.clone();
    timeout(AFTERMATH, end.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
}

/// The start of a panic's report, or else the last lines. Log entries, which are JSON, are left out.
pub(super) async fn last_words(stderr: Option<impl AsyncRead + Unpin>) -> VecDeque<String> {
    let (mut kept, mut has_panicked) = (VecDeque::new(), false);
    let Some(mut lines) = stderr.map(|it| BufReader::new(it).split(b'\n')) else { return kept };
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        if !has_panicked && ["panic: ", "fatal error: "].iter().any(|it| line.starts_with(it)) {
            (kept, has_panicked) = (VecDeque::new(), true);
        }
        if line.is_empty() || line.starts_with('{') || (has_panicked && kept.len() == SHOWN_LINES) {
            continue;
        }
        if kept.len() == SHOWN_LINES {
            kept.pop_front();
        }
        kept.push_back(line.into_owned());
    }
    kept
}
