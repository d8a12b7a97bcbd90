//! As much of an API server as helm needs to render: a version, discovery, and our messages.

use std::{collections::BTreeMap, sync::Mutex};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use http::{Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::body::Bytes;
use plumb_core::{lock, provider::Failure};
use serde_json::{Value as Json, json};

use super::{Oracle, Question, prelude::API};
use crate::split_api;

pub(super) struct StandIn<'a> {
    oracle: &'a Oracle<'a>,
    version: Json,
    /// The kinds of each `apiVersion`.
    apis: BTreeMap<String, Vec<String>>,
    /// The rest of the next message.
    parts: Mutex<String>,
}

impl<'a> StandIn<'a> {
    pub(super) async fn new(oracle: &'a Oracle<'a>, reads_apis: bool) -> Result<Self, Failure> {
        let version = oracle.ask(Question::Version).await?;
        let listed = match reads_apis {
            true => oracle.ask(Question::Apis).await?,
            false => oracle.tell(&Question::Apis).await?,
        };
        let mut apis = BTreeMap::<_, Vec<String>>::from([("v1".to_owned(), Vec::new())]);
        for api in listed.as_array().into_iter().flatten().filter_map(Json::as_str) {
            let (version, kind) = split_api(api);
            apis.entry(version.into()).or_default().extend(kind.map(str::to_owned));
        }
        Ok(Self { oracle, version, apis, parts: Mutex::default() })
    }

    pub(super) async fn answer<B>(&self, request: Request<B>) -> Response<Full<Bytes>> {
        let path = request.uri().path().to_owned();
        drop(request);
        let body = self.get(&path).await;
        // To `lookup`, 404 would be no error.
        let status = if body.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        let refusal = || {
            let message = "the arguments are not those of `lookup` or `Has`";
            json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": message})
        };
        let mut response = Response::new(body.unwrap_or_else(refusal).to_string().into());
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
        response
    }

    async fn get(&self, path: &str) -> Option<Json> {
        let rest = match path {
            "/version" => return Some(self.version.clone()),
            "/api" => return Some(json!({"kind": "APIVersions", "versions": ["v1"]})),
            "/apis" => return Some(self.groups()),
            _ => path.strip_prefix("/apis/").or(path.strip_prefix("/api/"))?,
        };
        let Some(ours) = rest.strip_prefix(API) else {
            return Some(resources(rest, self.apis.get(rest)?));
        };
        let answer = match ours.trim_start_matches('/').split_once('/') {
            None => return Some(resources(API, &["Ask".into(), "Part".into()])),
            Some(("part", text)) => {
                lock(&self.parts).push_str(text);
                Json::Null
            }
            Some((_, text)) => {
                let text = format!("{text}{}", std::mem::take(&mut *lock(&self.parts)));
                let message = STANDARD.decode(text.replace('_', "/")).ok()?;
                self.oracle.reply(&serde_json::from_slice::<Vec<_>>(&message).ok()?).await?
            }
        };
        Some(json!({"apiVersion": API, "kind": "Ask", "answer": answer}))
    }

    fn groups(&self) -> Json {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for api in self.apis.keys() {
            if let Some((group, version)) = api.split_once('/') {
                groups
                    .entry(group)
                    .or_default()
                    .push(json!({"groupVersion": api, "version": version}));
            }
        }
        let group = |(name, all): (_, Vec<_>)| json!({"name": name, "preferredVersion": all.first(), "versions": all});
        let groups: Vec<_> = groups.into_iter().map(group).collect();
        json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups})
    }
}

fn resources(api: &str, kinds: &[String]) -> Json {
    let resource =
        |kind: &String| json!({"kind": kind, "name": kind.to_lowercase(), "verbs": ["get"]});
    let resources: Vec<_> = kinds.iter().map(resource).collect();
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api, "resources": resources})
}
