//! Answers and refusals, in the forms that AWS's clients read.

use std::fmt::Display;

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use serde_json::{Value as Json, json};

use super::call::Call;

pub(super) type Answer = http::Response<Bytes>;

pub(super) fn json(body: &Json) -> Answer {
    typed("application/json", body.to_string())
}

pub(super) fn xml(body: String) -> Answer {
    typed("text/xml", body)
}

fn typed(content_type: &'static str, body: String) -> Answer {
    let mut answer = Answer::new(body.into());
    answer.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    answer
}

pub(super) fn set_body(answer: &mut Answer, body: String) {
    answer.headers_mut().remove(header::CONTENT_LENGTH);
    *answer.body_mut() = body.into();
}

/// The text of the first element of this name. It is for moto's XML, whose form is plain.
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0)
}

/// An error of AWS's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) code: &'static str,
    pub(super) message: String,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub(super) fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "InvalidParameterException", message)
    }

    /// The request is well formed, but does not suit its resource's state.
    pub(super) fn untimely(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "InvalidRequestException", message)
    }

    pub(super) fn missing(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "ResourceNotFoundException", message)
    }

    pub(super) fn in_use(message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, "ResourceInUseException", message)
    }

    /// Clients do not try this again, as they would a server's error.
    pub(super) fn unsupported(what: impl Display) -> Self {
        let message = format!("the sandbox does not emulate {what}");
        Self::new(StatusCode::BAD_REQUEST, "UnsupportedOperation", message)
    }

    pub(super) fn internal(cause: impl Display) -> Self {
        let message = format!("the sandbox's emulator failed: {cause}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "ServerException", message)
    }

    /// In the form of the protocol that `call` speaks.
    pub(super) fn to(self, call: &Call) -> Answer {
        let Self { status, code, message } = &self;
        let message = message.replace('&', "&amp;").replace('<', "&lt;");
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        let mut answer = xml(match call.service() {
            "s3" => error,
            "ec2" => format!("<Response><Errors>{error}</Errors></Response>"),
            service if service == "route53" || call.parameter("Action").is_some() => {
                format!("<ErrorResponse>{error}</ErrorResponse>")
            }
            _ => return self.json(),
        });
        *answer.status_mut() = *status;
        answer
    }

    pub(super) fn json(self) -> Answer {
        let mut answer = json(&json!({"__type": self.code, "message": self.message}));
        answer.headers_mut().insert("x-amzn-errortype", HeaderValue::from_static(self.code));
        *answer.status_mut() = self.status;
        answer
    }
}
