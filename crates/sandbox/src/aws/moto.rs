//! moto's process, and the requests that are sent to it.

use std::{io, net::Ipv4Addr, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Request, header};
use http_body_util::{BodyExt as _, Full};
use hyper_util::rt::TokioIo;
use plumb_core::Problem;
use plumb_tools::process::Child;
use tokio::{net::TcpStream, sync::Mutex};

use super::{
    answer::{self, Answer, Refusal},
    call::Call,
    install::Program,
    net::Port,
};
use crate::{
    control::POLL, failure::with_last_words, layout::Layout, plane::START_TIMEOUT, server,
};

const ACCOUNT_HEADER: &str = "x-moto-account-id";

pub(super) struct Process {
    child: Child,
    log: std::path::PathBuf,
    /// Its proxy and its Docker, so that it delivers no notification and runs no function.
    _nowhere: Port,
}

impl Process {
    pub(super) async fn start(program: &Program, layout: &Layout) -> Result<(Self, Moto), Problem> {
        let mut process = Self::spawn(program, layout).map_err(|error| {
            Problem::caused(format!("cannot run `{}`", program.path.display()), &error)
        })?;
        let log = process.log.clone();
        let listening = async {
            loop {
                match announced_port(&fs_err::read_to_string(&log).unwrap_or_default()) {
                    Some(port) => return port,
                    None => tokio::time::sleep(POLL).await,
                }
            }
        };
        let port = tokio::select! {
            problem = process.death() => Err(problem),
            port = tokio::time::timeout(START_TIMEOUT, listening) => port.map_err(|_| {
                with_last_words(Problem::new("the sandbox's moto did not get ready"), &log)
            }),
        }?;
        Ok((process, Moto { port, turn: Mutex::new(()) }))
    }

    fn spawn(program: &Program, layout: &Layout) -> io::Result<Self> {
        let (log, nowhere) = (layout.log("moto"), Port::reserve()?);
        let closed = format!("http://127.0.0.1:{}", nowhere.number);
        let mut command = server::logged_command(&program.path, &log)?;
        command
            .args(&program.arguments)
            .args(["--host", "127.0.0.1", "--port", "0"])
            .envs(["http_proxy", "https_proxy", "DOCKER_HOST"].map(|name| (name, &closed)))
            .envs(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(|it| (it, "/dev/null")))
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("PYTHONSAFEPATH", "1")
            // A needless assertion keeps it from launching any version of a template but the first.
            .env("PYTHONOPTIMIZE", "1")
            .env("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
            .env("MOTO_ACM_VALIDATION_WAIT", "0")
            .env("MOTO_DISABLE_GLOBAL_CORS", "true");
        Ok(Self { child: Child::spawn(command)?, log, _nowhere: nowhere })
    }

    pub(super) async fn death(&mut self) -> Problem {
        let problem = server::ended("moto", &mut self.child).await;
        with_last_words(problem, &self.log)
            .hint("the next run that needs AWS starts it again, empty")
    }

    pub(super) async fn stop(&mut self) {
        self.child.stop(Duration::ZERO).await;
    }
}

fn announced_port(log: &str) -> Option<u16> {
    let (_, rest) = log.split_once("Running on http://127.0.0.1:")?;
    rest.split_once(|it: char| !it.is_ascii_digit())?.0.parse().ok()
}

/// A client of moto.
pub(super) struct Moto {
    port: u16,
    /// moto's threads share its data without locks, so it is given one request at a time.
    turn: Mutex<()>,
}

impl Moto {
    /// Passes a call on, to this account, whichever host it names.
    pub(super) async fn forward(&self, call: &Call, account: &str) -> Result<Answer, Refusal> {
        let mut request = call.request.clone();
        let path = request.uri().path_and_query().map(|it| it.clone().into());
        *request.uri_mut() = path.unwrap_or_default();
        let headers = request.headers_mut();
        for name in [header::EXPECT, header::TRANSFER_ENCODING, header::CONNECTION] {
            headers.remove(name);
        }
        headers.insert(ACCOUNT_HEADER, HeaderValue::try_from(account).map_err(Refusal::internal)?);
        // A long poll would keep everybody else waiting.
        let waits = call.action() == Some("ReceiveMessage");
        let _turn = if waits { None } else { Some(self.turn.lock().await) };
        self.send(request).await.map_err(Refusal::internal)
    }

    /// Makes a call of the front's own, in the form that EC2, Auto Scaling and STS take, and
    /// gives the answer's XML. moto tells the account from `key` unless one is named.
    pub(super) async fn query(
        &self,
        [key, region, service]: [&str; 3],
        account: Option<&str>,
        parameters: &[(&str, &str)],
    ) -> Result<String, Refusal> {
        let credential = format!("{key}/20000101/{region}/{service}/aws4_request");
        let mut request = Request::post("/")
            .header(header::HOST, "127.0.0.1")
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::AUTHORIZATION, format!("AWS4-HMAC-SHA256 Credential={credential},"));
        if let Some(account) = account {
            request = request.header(ACCOUNT_HEADER, account);
        }
        let form =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let request = request.body(form.into()).map_err(Refusal::internal)?;
        let _turn = self.turn.lock().await;
        let answer = self.send(request).await.map_err(Refusal::internal)?;
        let text = String::from_utf8_lossy(answer.body()).into_owned();
        match answer::element(&text, "Message") {
            _ if answer.status().is_success() => Ok(text),
            Some(message) => Err(Refusal::invalid(message)),
            None => Err(Refusal::internal(format!("moto answered {}", answer.status()))),
        }
    }

    async fn send(&self, request: Request<Bytes>) -> io::Result<Answer> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        stream.set_nodelay(true)?;
        let exchange = async {
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            let (mut head, body) = sender.send_request(request.map(Full::new)).await?.into_parts();
            // moto hangs up after each answer, and the front does not.
            head.headers.remove(header::CONNECTION);
            head.headers.remove(header::TRANSFER_ENCODING);
            hyper::Result::Ok(Answer::from_parts(head, body.collect().await?.to_bytes()))
        };
        exchange.await.map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_believed_once_it_is_written_in_full() {
        assert_eq!(announced_port("WARNING\n * Running on http://127.0.0.1:4123\n"), Some(4123));
        assert_eq!(announced_port(" * Running on http://127.0.0.1:41"), None);
    }
}
