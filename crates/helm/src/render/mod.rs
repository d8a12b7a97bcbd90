//! A chart's objects, the same as last time but for what has really changed.

mod inheritance;
mod loose;
mod memo;
mod own;
mod post;
mod probe;
mod remark;
mod renewal;
mod settle;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use plumb_core::{
    Problem, Secret,
    provider::{Failure, Memos},
};
use serde_json::Value as Json;

pub use self::post::PostRenderer;
use self::{memo::Stored, settle::Settler};
use crate::{
    Document, Helm, ObjectId, Pin, Secrets, Source,
    template::{Facts, Template},
};

/// What a chart may learn of its cluster.
#[async_trait]
pub trait Cluster: Send + Sync {
    /// What the server says at `/version`.
    async fn version(&self) -> Result<Json, Failure>;

    /// Every `group/version` and `group/version/Kind` that it serves.
    async fn apis(&self) -> Result<Vec<String>, Failure>;

    /// Whether [`Self::apis`] would have this one.
    async fn serves(&self, api: &str) -> Result<bool, Failure>;

    /// An object or, with no name, a list. `None` if it, or its kind, does not exist.
    async fn look_up(&self, id: &ObjectId) -> Result<Option<Json>, Failure>;
}

/// The `apiVersion` in one of the names in [`Cluster::apis`], and the kind if it has one.
pub fn split_api(api: &str) -> (&str, Option<&str>) {
    let split = api.rsplit_once('/').filter(|(_, last)| last.starts_with(char::is_uppercase));
    split.map_or((api, None), |(version, kind)| (version, Some(kind)))
}

/// What is to be rendered.
pub struct Request<'a> {
    /// The chart.
    pub source: &'a Source,
    /// `.Release.Name`.
    pub release: &'a str,
    /// `.Release.Namespace`.
    pub namespace: &'a str,
    /// Where objects that name no namespace go.
    pub home: &'a str,
    /// Names the cluster, the same in every run.
    pub place: &'a str,
    /// The values.
    pub values: Secret<Json>,
    /// Whether `crds/` folders are included.
    pub crds: bool,
    /// A version to assume in place of the cluster's.
    pub kube_version: Option<String>,
    /// APIs to assume besides the cluster's.
    pub api_versions: Vec<String>,
    /// For a real release: the revision that a change would make. It alone is no change.
    pub revision: Option<u32>,
    /// What the objects that are no hooks go through at the end.
    pub post_renderer: Option<PostRenderer>,
    /// Whose generated values are drawn anew.
    pub rotate: Pick,
    /// Which Secrets keep the values that can't be told from a change.
    pub keep: Pick,
    /// What to give those two flags for an object.
    pub urn_of: &'a (dyn Fn(&ObjectId) -> String + Sync),
}

/// Some of a chart's objects.
#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    /// Every one.
    All,
    /// These, as far as the chart has them.
    Objects(Vec<ObjectId>),
}

impl Pick {
    fn has(&self, id: &ObjectId) -> bool {
        match self {
            Self::All => true,
            Self::Objects(ids) => ids.iter().any(|it| it.is_like(id)),
        }
    }
}

/// A rendered chart.
pub struct Render {
    /// The chart.
    pub pin: Pin,
    /// Its objects, hooks included.
    pub documents: Vec<Document>,
    /// The secrets that it has drawn or looked up.
    pub secrets: Secrets,
    /// What the plan should say, such as which values were kept.
    pub remarks: Vec<String>,
}

impl Helm {
    /// Renders a chart. Helm is started only if something has changed since the stored render.
    pub async fn render(
        &self,
        request: &Request<'_>,
        cluster: &dyn Cluster,
        memos: &dyn Memos,
    ) -> Result<Render, Failure> {
        let pin = self.pin(request.source, memos).await?;
        let (facts, inputs) = (Facts::new(cluster, request), memo::fingerprint(request, &pin));
        let mut priors = Stored::recall(request, memos)?;
        if let Some(at) = priors.iter().position(|prior| prior.memo.inputs == inputs) {
            priors = vec![priors.swap_remove(at)];
        }
        let current = match &priors[..] {
            [prior] => {
                prior.memo.inputs == inputs && self.is_current(prior, request, &facts).await?
            }
            _ => false,
        };
        let (stored, remarks) = match priors.pop_if(|_| current) {
            Some(prior) => (prior, Vec::new()),
            None => {
                let chart = self.load(request.source, &pin).await?;
                let _activity = self.events.activity(format!("rendering the chart {}", pin.name));
                let template = Template::new(self, request, &facts, &pin.name, chart);
                let settler = Settler { template, request, facts: &facts, inputs, now: self.now };
                settler.continue_any(&priors).await?
            }
        };
        memos.keep(&stored.key, stored.text);

        let (mut documents, mut secrets) = (stored.memo.documents, Secrets::default());
        stored.memo.secrets.iter().for_each(|text| secrets.learn(text));
        if let Some(renderer) = &request.post_renderer {
            documents = renderer.run(&self.root, documents).await?;
        }
        Ok(Render { pin, documents, secrets, remarks })
    }

    /// Keeps what [`Self::render`] has stored, for a chart that this update leaves as it is.
    pub async fn keep_render(
        &self,
        source: &Source,
        place: &str,
        home: &str,
        release: &str,
        memos: &dyn Memos,
    ) -> Result<(), Problem> {
        for memo in memos.starting_with(&memo::prefix_of(place, home, release)) {
            memos.keep(&memo.key, memo.text);
        }
        self.pin(source, memos).await.map(drop)
    }

    /// Whether a render of the same inputs still holds.
    async fn is_current(
        &self,
        prior: &Stored,
        request: &Request<'_>,
        facts: &Facts<'_>,
    ) -> Result<bool, Failure> {
        let is_renewed = !prior.settled && renewal::is_called_for(&prior.memo, request, self.now);
        let is_reinstalled = request.revision.is_some_and(|next| next < prior.memo.revision);
        Ok(!is_renewed && !is_reinstalled && own::answers_hold(&prior.memo, request, facts).await?)
    }
}
