//! A relay in front of the emulator of AWS that holds or fails one request.

#![allow(dead_code, reason = "the tests of AWS programs use the rest")]

use std::{
    io::{self, BufRead as _, BufReader, Read as _, Write as _},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use super::{Project, aws::Aws, until};

/// A text of the request to catch, and the code of the error to give for it, if any.
type Rule = (String, Option<String>);

#[derive(Clone)]
pub(crate) struct Snare {
    pub(crate) endpoint: String,
    emulator: String,
    armed: Arc<Mutex<Option<Rule>>>,
    caught: Arc<Mutex<bool>>,
}

impl Project {
    /// As [`Self::use_aws`], through a snare of its own.
    pub(crate) fn use_aws_through_snare(&mut self, account: &str) -> (Aws, Snare) {
        let aws = self.use_aws(account);
        let snare = Snare::before(&aws);
        self.set_env("AWS_ENDPOINT_URL", &snare.endpoint);
        (aws, snare)
    }
}

impl Snare {
    pub(crate) fn before(aws: &Aws) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let emulator = aws.endpoint().trim_start_matches("http://").into();
        let snare = Self { endpoint, emulator, armed: Arc::default(), caught: Arc::default() };
        let inner = snare.clone();
        thread::spawn(move || {
            for client in listener.incoming() {
                let snare = inner.clone();
                thread::spawn(move || snare.relay(client?));
            }
        });
        snare
    }

    /// AWS carries out the next request that has `text`, such as `Action=CreateRole` or
    /// `POST /clusters `, and its answer never arrives.
    pub(crate) fn hold(&self, text: &str) {
        self.arm(text, None);
    }

    /// The next request that has `text` is refused with this error, and does not reach AWS.
    pub(crate) fn fail(&self, text: &str, code: &str) {
        self.arm(text, Some(code.into()));
    }

    fn arm(&self, text: &str, code: Option<String>) {
        *self.caught.lock().unwrap() = false;
        *self.armed.lock().unwrap() = Some((text.into(), code));
    }

    /// Waits until the request has been refused, or has been carried out and is held.
    pub(crate) fn await_catch(&self) {
        until("the request is caught", || self.caught.lock().unwrap().then_some(()));
    }

    /// One request a connection.
    fn relay(&self, client: TcpStream) -> io::Result<()> {
        let (mut client, mut head) = (BufReader::new(client), String::new());
        while client.read_line(&mut head)? > "\r\n".len() {}
        let lower = head.to_lowercase();
        let length = lower.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
        client.read_exact(&mut body)?;

        let whole = format!("{head}{}", String::from_utf8_lossy(&body));
        let rule = self.armed.lock().unwrap().take_if(|(text, _)| whole.contains(&*text));
        if let Some((_, Some(code))) = &rule {
            *self.caught.lock().unwrap() = true;
            return client.get_mut().write_all(refusal(&lower, code).as_bytes());
        }
        let (mut server, mut answer) = (TcpStream::connect(&self.emulator)?, Vec::new());
        let head = head.replacen("\r\n", "\r\nConnection: close\r\n", 1);
        server.write_all(&[head.as_bytes(), &body].concat())?;
        server.read_to_end(&mut answer)?;
        if rule.is_none() {
            return client.get_mut().write_all(&answer);
        }
        *self.caught.lock().unwrap() = true;
        client.read_to_end(&mut answer).map(drop)
    }
}

/// In the form of the service that the request's `head` is signed for.
fn refusal(head: &str, code: &str) -> String {
    let error = format!("<Error><Code>{code}</Code><Message>refused by the test</Message></Error>");
    let is_for = |service| head.contains(&format!("/{service}/aws4_request"));
    let body = match () {
        () if is_for("s3") => error,
        () if is_for("ec2") => format!("<Response><Errors>{error}</Errors></Response>"),
        () if is_for("route53") || head.contains("x-www-form-urlencoded") => {
            format!("<ErrorResponse>{error}</ErrorResponse>")
        }
        () => format!(r#"{{"__type": "{code}", "message": "refused by the test"}}"#),
    };
    let length = body.len();
    format!(
        "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
    )
}
