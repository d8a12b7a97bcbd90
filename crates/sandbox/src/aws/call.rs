//! A request to AWS, and what can be told from it whatever its service.

use bytes::Bytes;
use http::{Method, Request};
use serde_json::{Value as Json, json};
use url::form_urlencoded;

use super::answer::Refusal;

/// How the names of the actions begin that change nothing.
const READS: [&str; 8] =
    ["Describe", "Get", "List", "BatchGet", "Search", "Lookup", "Simulate", "AssumeRole"];

pub(super) struct Call {
    pub(super) request: Request<Bytes>,
    /// Those of its query, and of its body if that is a form.
    parameters: Vec<(String, String)>,
    /// `None` if it is not signed.
    pub(super) scope: Option<Scope>,
}

/// Who has signed, and for what.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Scope {
    pub(super) key: String,
    pub(super) date: String,
    pub(super) region: String,
    pub(super) service: String,
}

impl Scope {
    pub(super) fn parse(credential: &str) -> Option<Self> {
        let [key, date, region, service, "aws4_request"] =
            credential.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let [key, date, region, service] = [key, date, region, service].map(Into::into);
        Some(Self { key, date, region, service })
    }
}

impl Call {
    pub(super) fn new(request: Request<Bytes>) -> Self {
        let query = request.uri().query().unwrap_or_default().as_bytes();
        let parameters = form_urlencoded::parse(query).into_owned().collect();
        let mut call = Self { request, parameters, scope: None };
        let signed = call.header("authorization").and_then(|it| it.split_once("Credential="));
        let credential = signed.and_then(|(_, rest)| rest.split(',').next());
        call.scope = credential.or(call.parameter("X-Amz-Credential")).and_then(Scope::parse);
        let content_type = call.header("content-type").unwrap_or_default();
        if content_type.starts_with("application/x-www-form-urlencoded") && call.service() != "s3" {
            call.parameters.extend(form_urlencoded::parse(call.request.body()).into_owned());
        }
        call
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.request.headers().get(name)?.to_str().ok()
    }

    pub(super) fn parameters(&self, name: &str) -> impl Iterator<Item = &str> {
        self.parameters.iter().filter(move |(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn parameter<'a>(&'a self, name: &str) -> Option<&'a str> {
        self.parameters.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    /// The name under which the service is signed for.
    pub(super) fn service(&self) -> &str {
        match &self.scope {
            Some(scope) => &scope.service,
            None if self.action().is_some_and(|it| it.starts_with("AssumeRoleWith")) => "sts",
            None => "",
        }
    }

    pub(super) fn region(&self) -> &str {
        self.scope.as_ref().map_or("us-east-1", |scope| &scope.region)
    }

    /// `None` for the services that go by method and path.
    pub(super) fn action(&self) -> Option<&str> {
        let target = self.header("x-amz-target").and_then(|it| it.rsplit('.').next());
        target.or(self.parameter("Action"))
    }

    pub(super) fn writes(&self) -> bool {
        match self.action() {
            Some(action) => !READS.iter().any(|it| action.starts_with(it)),
            None => ![Method::GET, Method::HEAD, Method::OPTIONS].contains(self.request.method()),
        }
    }

    /// The path's segments, decoded.
    pub(super) fn segments(&self) -> Vec<String> {
        let segments = self.request.uri().path().split('/').filter(|it| !it.is_empty());
        segments
            .map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into())
            .collect()
    }

    /// The body, which is always an object.
    pub(super) fn json(&self) -> Result<Json, Refusal> {
        match serde_json::from_slice(self.request.body()) {
            _ if self.request.body().is_empty() => Ok(json!({})),
            Ok(object @ Json::Object(_)) => Ok(object),
            _ => Err(Refusal::invalid("the request's body is not a JSON object")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_protocol_tells_its_service_and_whether_it_writes() {
        let signed = |service| {
            let credential = format!("KEY/20250101/eu-west-1/{service}/aws4_request");
            format!("AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders=host, Signature=0")
        };
        let post = |service| Request::post("/").header("authorization", signed(service));
        let form = ("content-type", "application/x-www-form-urlencoded; charset=utf-8");
        let presigned = "/b/k?X-Amz-Credential=KEY%2F20250101%2Feu-west-1%2Fs3%2Faws4_request";
        for (request, body, expected) in [
            (post("ec2").header(form.0, form.1), "Action=CreateVpc", ("ec2", true)),
            (post("iam").header(form.0, form.1), "Action=GetRole", ("iam", false)),
            (post("ssm").header("x-amz-target", "AmazonSSM.GetParameter"), "{}", ("ssm", false)),
            (post("s3").header(form.0, form.1), "Action=GetRole", ("s3", true)),
            (Request::get(presigned), "", ("s3", false)),
            (Request::post("/?Action=AssumeRoleWithWebIdentity"), "", ("sts", false)),
        ] {
            let call = Call::new(request.body(body.into()).unwrap());
            assert_eq!((call.service(), call.writes()), expected, "{body}");
        }
    }
}
