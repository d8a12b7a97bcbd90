//! The requests that are sent to moto.

mod process;

use std::{io, net::Ipv4Addr};

use bytes::Bytes;
use http::{HeaderValue, Request, header};
use http_body_util::{BodyExt as _, Full};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, sync::Mutex};

pub(super) use self::process::Process;
use super::{
    answer::{self, Answer, Refusal},
    call::Call,
};

const ACCOUNT_HEADER: &str = "x-moto-account-id";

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
