//! What a chart may ask of its cluster. Each answer is fetched once.

use std::{collections::BTreeMap, sync::Mutex};

use plumb_core::{lock, provider::Failure};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::{Cluster, ObjectId, Request};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Question {
    Version,
    /// The whole list of APIs.
    Apis,
    /// Whether this is in that list.
    Has(String),
    /// An object or, with no name, a list.
    Lookup(ObjectId),
}

/// Whether an answer says that something exists.
pub(crate) fn is_present(answer: &Json) -> bool {
    *answer != false && *answer != json!({})
}

pub(crate) struct Facts<'a> {
    cluster: &'a dyn Cluster,
    request: &'a Request<'a>,
    known: Mutex<BTreeMap<Question, Json>>,
}

impl<'a> Facts<'a> {
    pub(crate) fn new(cluster: &'a dyn Cluster, request: &'a Request<'a>) -> Self {
        Self { cluster, request, known: Mutex::default() }
    }

    /// The answer, in a cluster that also serves the `promised` APIs.
    pub(crate) async fn answer(
        &self,
        question: &Question,
        promised: &[String],
    ) -> Result<Json, Failure> {
        let mut added = promised.iter().chain(&self.request.api_versions);
        Ok(match question {
            Question::Has(api) if added.clone().any(|it| it == api) => true.into(),
            Question::Apis => {
                let served = self.fetched(question).await?;
                let served = served.as_array().into_iter().flatten().filter_map(Json::as_str);
                let all = served.chain(added.by_ref().map(String::as_str));
                json!(all.collect::<std::collections::BTreeSet<_>>())
            }
            _ => self.fetched(question).await?,
        })
    }

    async fn fetched(&self, question: &Question) -> Result<Json, Failure> {
        if let Some(known) = lock(&self.known).get(question) {
            return Ok(known.clone());
        }
        let answer = match question {
            Question::Version => match &self.request.kube_version {
                Some(version) => version_of(version),
                None => self.cluster.version().await?,
            },
            Question::Apis => self.cluster.apis().await?.into(),
            Question::Has(api) => self.cluster.serves(api).await?.into(),
            Question::Lookup(id) => self.cluster.look_up(id).await?.unwrap_or(json!({})),
        };
        Ok(lock(&self.known).entry(question.clone()).or_insert(answer).clone())
    }
}

/// What a server of this version would say of itself.
fn version_of(text: &str) -> Json {
    let text = text.trim_start_matches('v');
    let parts: Vec<_> = text.split('.').collect();
    let patch = if parts.len() == 2 { ".0" } else { "" };
    json!({"major": parts.first(), "minor": parts.get(1), "gitVersion": format!("v{text}{patch}")})
}
