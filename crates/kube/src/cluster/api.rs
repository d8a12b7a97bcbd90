//! Requests to the API server, with objects as plain JSON so that no field is lost.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plumb_core::yaml;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::{
    ApiError, Limits,
    limits::{self, Pace},
    mirror::Touched,
    window::{Place, Window},
};
use crate::object::{address::Kind, live::is_terminating};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The objects of one kind in one namespace, or of one cluster-wide kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Collection {
    pub(crate) kind: Kind,
    pub(crate) plural: String,
    pub(crate) namespace: Option<String>,
}

impl Collection {
    pub(crate) fn new(kind: Kind, plural: &str, namespace: Option<String>) -> Self {
        Self { kind, plural: plural.into(), namespace }
    }

    pub(super) fn path(&self) -> String {
        let root = version_path(&self.kind);
        match &self.namespace {
            Some(namespace) => format!("{root}/namespaces/{}/{}", escape(namespace), self.plural),
            None => format!("{root}/{}", self.plural),
        }
    }

    fn path_of(&self, name: &str) -> String {
        format!("{}/{}", self.path(), escape(name))
    }
}

/// The path under which a kind's group and version are served.
pub(super) fn version_path(kind: &Kind) -> String {
    format!("/{}/{}", if kind.group.is_empty() { "api" } else { "apis" }, kind.api_version())
}

pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// The options of a server-side apply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Apply<'a> {
    pub(crate) manager: &'a str,
    pub(crate) force: bool,
    pub(crate) dry_run: bool,
}

/// A successful answer.
pub(crate) struct Answer {
    pub(crate) body: Json,
    /// What the server, or an admission policy, had to say about the request.
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Api {
    pub(super) client: kube::Client,
    pub(super) pace: Arc<Pace>,
    pub(super) touched: Arc<Touched>,
    pub(super) window: Arc<Window>,
}

impl Api {
    pub(super) fn new(client: kube::Client, limits: Limits) -> Self {
        let (touched, window) = Default::default();
        Self { client, pace: Arc::new(Pace::new(limits)), touched, window }
    }

    /// `None` if the server says that this object does not exist.
    pub(crate) async fn get(
        &self,
        from: &Collection,
        name: &str,
    ) -> Result<Option<Json>, ApiError> {
        self.touched.note(from, name);
        ApiError::unless_absent(self.read(from.path_of(name)).await)
    }

    pub(crate) async fn list(&self, from: &Collection, selector: &str) -> Result<Json, ApiError> {
        self.read(format!("{}?labelSelector={}", from.path(), escape(selector))).await
    }

    pub(crate) async fn apply(
        &self,
        to: &Collection,
        name: &str,
        object: &Json,
        Apply { manager, force, dry_run }: Apply<'_>,
    ) -> Result<Answer, ApiError> {
        if !dry_run {
            self.touched.note(to, name);
        }
        let (path, manager) = (to.path_of(name), escape(manager));
        let dry_run = if dry_run { "&dryRun=All" } else { "" };
        let uri = format!("{path}?fieldManager={manager}&force={force}{dry_run}");
        self.send(
            Method::PATCH,
            uri,
            "application/apply-patch+yaml",
            yaml::from_json(object).into(),
        )
        .await
    }

    pub(crate) async fn merge(
        &self,
        into: &Collection,
        name: &str,
        patch: &Json,
    ) -> Result<Json, ApiError> {
        self.touched.note(into, name);
        let patch = patch.to_string().into_bytes();
        self.send(Method::PATCH, into.path_of(name), "application/merge-patch+json", patch)
            .await
            .map(|answer| answer.body)
    }

    /// Deletes the object if it meets the `preconditions`. Returns it if it is still there, being deleted.
    pub(crate) async fn delete(
        &self,
        from: &Collection,
        name: &str,
        preconditions: &Json,
        propagation: &str,
    ) -> Result<Option<Json>, ApiError> {
        self.touched.note_deletion(from, name);
        let options = json!({"preconditions": preconditions, "propagationPolicy": propagation});
        let options = options.to_string().into_bytes();
        let answer =
            self.send(Method::DELETE, from.path_of(name), "application/json", options).await;
        let body = ApiError::unless_absent(answer)?.map(|answer| answer.body);
        Ok(body.filter(is_terminating))
    }

    /// What the server knows of whoever sends this.
    pub(crate) async fn caller(&self) -> Result<Json, ApiError> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let uri = "/apis/authentication.k8s.io/v1/selfsubjectreviews".into();
        let mut answer =
            self.send(Method::POST, uri, "application/json", review.to_string().into()).await?;
        Ok(answer.body.pointer_mut("/status/userInfo").map(Json::take).unwrap_or_default())
    }

    /// Whether whoever sends this may do `verb` there. With no namespace, that is in all of them.
    pub(crate) async fn allows(&self, verb: &str, on: &Collection) -> Result<bool, ApiError> {
        let asked = json!({
            "verb": verb, "group": on.kind.group, "resource": on.plural, "namespace": on.namespace,
        });
        let review = json!({"spec": {"resourceAttributes": asked}}).to_string();
        let uri = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews".into();
        let answer = self.send(Method::POST, uri, "application/json", review.into()).await?;
        Ok(answer.body["status"]["allowed"] == true)
    }

    pub(super) async fn read(&self, uri: String) -> Result<Json, ApiError> {
        Ok(self.send(Method::GET, uri, "application/json", Vec::new()).await?.body)
    }

    async fn send(
        &self,
        method: Method,
        uri: String,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Answer, ApiError> {
        let answer = self.request("application/json", method, uri, content_type, body).await?;
        let warnings = answer.headers().get_all(header::WARNING).into_iter();
        let warnings = warnings.filter_map(|it| warning_text(it.as_bytes())).collect();
        Ok(Answer { body: parse(answer.body())?, warnings })
    }

    /// The answer to a request that has succeeded.
    pub(super) async fn request(
        &self,
        accept: &str,
        method: Method,
        uri: String,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Response<Bytes>, ApiError> {
        let request = Request::builder()
            .method(method)
            .uri(uri)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::ACCEPT, accept)
            .body(body.into())
            .map_err(|error| ApiError::unanswered(&error))?;
        let exchange = async {
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok::<_, kube::Error>((head, body.collect_bytes().await?))
        };
        let ((head, bytes), place) = self.limited(exchange).await?;
        place.answered(head.status);
        if !head.status.is_success() {
            // The caller keeps its work slot meanwhile, which eases the server's load too.
            if let Some(pause) = limits::retry_after(head.status, &head.headers) {
                tokio::time::sleep(pause).await;
            }
            return Err(ApiError::answered(head.status.as_u16(), &bytes));
        }
        Ok(Response::from_parts(head, bytes))
    }

    /// Runs `exchange` in its turn and within the timeout. Its place is to be told the status.
    pub(super) async fn limited<T>(
        &self,
        exchange: impl Future<Output = Result<T, kube::Error>>,
    ) -> Result<(T, Place<'_>), ApiError> {
        self.pace.turn().await;
        let place = self.window.enter().await;
        let answer = tokio::time::timeout(self.pace.timeout, exchange)
            .await
            .map_err(|error| ApiError::unanswered(&error))?
            .map_err(|error| ApiError::unanswered(&error))?;
        Ok((answer, place))
    }
}

pub(super) fn parse<T: DeserializeOwned>(answer: &[u8]) -> Result<T, ApiError> {
    // A CRD's schema nests deeper than the parser's default limit.
    let mut reader = serde_json::Deserializer::from_slice(answer);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|error| ApiError::unanswered(&error))
}

/// The text of a header such as `299 - "v1 Endpoints is deprecated"`.
fn warning_text(header: &[u8]) -> Option<String> {
    serde_json::from_slice(header.strip_prefix(b"299 - ")?).ok()
}
