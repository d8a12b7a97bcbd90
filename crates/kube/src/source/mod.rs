//! The ways in which a program brings manifests: YAML, Kustomize and Helm.
//!
//! The older classes call a function, and register its objects themselves. The newer ones are
//! remote components, whose objects become the children of a [`Construction`].

pub(crate) mod chart;
mod group;
pub(crate) mod inputs;
mod kustomize;
mod manifest;
mod order;
mod read;
mod scope;
mod status;
mod yaml;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use plumb_core::{
    Events, Map, Problem, Urn, Value, lock,
    monitor::{Goal, Invocation, Returned},
    provider::{Construction, Context, Failure},
};
use plumb_helm::{Helm, Secrets};

use self::kustomize::Kustomize;
use crate::{cluster::Cluster, settings::Settings};

/// The components that an SDK fills itself, and leaves empty while an input is unknown.
const FILLED_BY_SDKS: [&str; 4] = [
    chart::v3::TYPE,
    "kubernetes:kustomize:Directory",
    "kubernetes:yaml:ConfigFile",
    "kubernetes:yaml:ConfigGroup",
];

/// What the command line says of the things that otherwise stay as they first were.
#[derive(Clone, Debug, Default)]
pub struct Renewal {
    /// `--upgrade`.
    pub upgrade: bool,
    /// `--rotate`.
    pub rotate: Vec<Urn>,
    /// `--keep`.
    pub keep: Vec<Urn>,
}

/// What the sources of one command share.
pub(crate) struct Sources {
    /// Where relative paths start.
    pub(crate) root: PathBuf,
    pub(crate) events: Events,
    pub(crate) helm: Helm,
    kustomize: Kustomize,
    renewal: Renewal,
    /// Whether each kind is namespaced, by the CRDs that this run has declared.
    scopes: Mutex<HashMap<String, bool>>,
    /// The `helm.v3.Chart`s that this run has rendered, by name, with the secrets in each.
    rendered: Mutex<HashMap<String, Secrets>>,
}

/// A provider, as sources see it.
#[async_trait]
pub(crate) trait Destination: Sync {
    fn sources(&self) -> &Sources;

    /// Reaches its cluster. `None` in a preview in which its settings are not known yet.
    async fn venue<'a>(&'a self, cx: &'a Context) -> Result<Option<Venue<'a>>, Failure>;
}

/// Where a source's objects go.
pub(crate) struct Venue<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) sources: &'a Sources,
    pub(crate) settings: &'a Settings,
    /// `None` if they are written to files.
    pub(crate) cluster: Option<Arc<Cluster>>,
    /// The same in every run.
    pub(crate) place: String,
    /// What records from Pulumi call the same cluster, until they are recorded again.
    pub(crate) former_places: Vec<String>,
    /// For those that name none.
    pub(crate) namespace: String,
}

impl Sources {
    pub(crate) fn new(root: PathBuf, cache: PathBuf, renewal: Renewal, events: Events) -> Self {
        let kustomize = Kustomize::new(&cache, events.clone());
        let helm = Helm::new(root.clone(), cache, renewal.upgrade, events.clone());
        Self {
            root,
            events,
            helm,
            kustomize,
            renewal,
            scopes: Mutex::default(),
            rendered: Mutex::default(),
        }
    }

    pub(crate) fn begin_run(&self) {
        lock(&self.rendered).clear();
        lock(&self.scopes).clear();
    }

    pub(crate) fn may_hide_children(&self, component: &Urn) -> bool {
        let token = component.type_token();
        let is_rendered = || lock(&self.rendered).contains_key(component.name());
        FILLED_BY_SDKS.contains(&token.as_str())
            && !(token.as_str() == chart::v3::TYPE && is_rendered())
    }

    /// A function's result can't carry marks, so a `helm.v3.Chart`'s objects get theirs only now.
    pub(crate) fn mark_secrets(&self, cx: &Context, object: &mut Map) {
        let parent = cx.subject().parent.as_ref();
        let chart = parent.filter(|it| it.type_token().as_str() == chart::v3::TYPE);
        if let Some(secrets) = chart.and_then(|it| lock(&self.rendered).get(it.name()).cloned()) {
            secrets.mark(object);
        }
    }
}

pub(crate) async fn invoke(
    to: &dyn Destination,
    cx: &Context,
    Invocation { token, args, package, .. }: &Invocation,
) -> Result<Returned, Failure> {
    let mut objects = match token.as_str() {
        yaml::DECODE => yaml::invoke(to, cx, args).await?,
        chart::v3::TEMPLATE => match to.venue(cx).await? {
            Some(venue) => chart::v3::invoke(&venue, args).await?,
            None => Vec::new(),
        },
        kustomize::FUNCTION => kustomize::invoke(to.sources(), cx, args).await?,
        other => Err(Problem::unsupported(format!("the function `{other}`")))?,
    };
    status::trim(&mut objects, package);
    Ok(Map::from([("result".to_owned(), Value::Array(objects))]).into())
}

pub(crate) async fn construct(
    to: &dyn Destination,
    cx: &Context,
    goal: &Goal,
) -> Result<Construction, Failure> {
    let is_known = !goal.inputs.values().any(Value::contains_unknown);
    let Some(venue) = to.venue(cx).await?.filter(|_| is_known) else {
        return Ok(Construction::Unknown);
    };
    let children = match goal.token.as_str() {
        chart::v4::TYPE => chart::v4::children(&venue, goal).await?,
        yaml::FILE | yaml::GROUP => yaml::children(&venue, goal).await?,
        kustomize::TYPE => kustomize::children(&venue, goal).await?,
        other => Err(Problem::unsupported(format!("the component `{other}`")))?,
    };
    Ok(Construction::Expanded { output: "resources", children })
}
