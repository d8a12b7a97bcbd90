//! What the three Helm resources share: a chart, rendered for a provider's cluster.

mod cluster;
mod hooks;
mod options;
pub(super) mod v3;
pub(super) mod v4;
mod values;

use plumb_core::{
    Secret, Urn,
    event::Severity,
    provider::{Failure, Object},
};
use plumb_helm::{Document, ObjectId, Pick, PostRenderer, Render, Request, Source};

pub(crate) use self::values::Values;
use super::Venue;
use crate::object::address::Address;

/// A chart as one of the Helm resources declares it.
pub(crate) struct Declared {
    pub(crate) source: Source,
    pub(crate) release: String,
    /// `None` is the provider's.
    pub(crate) namespace: Option<String>,
    /// What templates are told in place of the provider's namespace.
    pub(crate) assumed_namespace: Option<&'static str>,
    pub(crate) values: Values,
    pub(crate) crds: bool,
    pub(crate) kube_version: Option<String>,
    pub(crate) api_versions: Vec<String>,
    /// For a release: the one that a change would make.
    pub(crate) revision: Option<u32>,
    pub(crate) post_renderer: Option<PostRenderer>,
}

impl Declared {
    pub(crate) fn new(
        source: Source,
        release: String,
        namespace: Option<String>,
        values: Values,
    ) -> Self {
        let (assumed_namespace, kube_version, api_versions, revision, post_renderer) =
            Default::default();
        Self {
            source,
            release,
            namespace,
            assumed_namespace,
            values,
            crds: true,
            kube_version,
            api_versions,
            revision,
            post_renderer,
        }
    }
}

impl Venue<'_> {
    /// Renders a chart. The result's secrets include those among its values.
    pub(crate) async fn render(&self, chart: &Declared) -> Result<Render, Failure> {
        let (sources, release) = (self.sources, &*chart.release);
        let home = chart.namespace.as_deref().unwrap_or(&self.namespace);
        let request = Request {
            source: &chart.source,
            release,
            namespace: chart.namespace.as_deref().or(chart.assumed_namespace).unwrap_or(home),
            home,
            place: &self.place,
            values: Secret::new(chart.values.json.clone()),
            crds: chart.crds,
            kube_version: chart.kube_version.clone(),
            api_versions: chart.api_versions.clone(),
            revision: chart.revision,
            post_renderer: chart.post_renderer.clone(),
            rotate: self.pick(&sources.renewal.rotate, release),
            keep: self.pick(&sources.renewal.keep, release),
            urn_of: &|id| self.urn_of(id).to_string(),
        };
        let mut render = sources.helm.render(&request, self, self.cx.memos()).await?;
        render.secrets.extend(&chart.values.secrets);
        for remark in render.remarks.drain(..) {
            sources.events.say(Severity::Info, format!("chart `{release}`: {remark}"));
        }
        let is_object =
            |it: &Document| ["apiVersion", "kind"].iter().all(|key| it.object[key].is_string());
        for Document { source, .. } in render.documents.extract_if(.., |it| !is_object(it)) {
            let text = format!(
                "a document of `{source}` has no `apiVersion` or no `kind`, and is left out"
            );
            sources.events.say(Severity::Warning, text);
        }
        Ok(render)
    }

    /// The objects that a flag's URNs stand for.
    fn pick(&self, urns: &[Urn], release: &str) -> Pick {
        let is_this = |urn: &Urn| {
            urn == self.cx.urn()
                || (urn.type_token().as_str() == v3::TYPE
                    && urn.name() == release
                    && self.is_for_function())
        };
        if urns.iter().any(is_this) {
            return Pick::All;
        }
        let recorded = self.cx.recorded(|object| !urns.is_empty() && self.holds(object));
        let named = recorded.iter().filter(|it| urns.contains(&it.urn));
        Pick::Objects(named.filter_map(|it| id_of(&it.object)).collect())
    }

    /// The resource that has an object: its own, or else the one that is being rendered.
    fn urn_of(&self, id: &ObjectId) -> Urn {
        let found =
            self.cx.recorded(|object| self.holds(object) && id_of(object).as_ref() == Some(id));
        found.into_iter().next().map_or_else(|| self.cx.urn().clone(), |it| it.urn)
    }

    fn holds(&self, object: &Object) -> bool {
        self.cluster.is_none()
            || object
                .identity
                .as_ref()
                .is_some_and(|it| it.place == self.place || self.former_places.contains(&it.place))
    }

    fn is_for_function(&self) -> bool {
        self.cx.urn().type_token().provided_package().is_some()
    }
}

fn id_of(object: &Object) -> Option<ObjectId> {
    let Address { kind, namespace, name } = Address::of(&object.inputs).ok()?;
    let namespace = namespace.unwrap_or_default();
    Some(ObjectId { api_version: kind.api_version(), kind: kind.name, namespace, name })
}

/// Whether a resource is of one of the Helm types.
pub fn is_chart(urn: &Urn) -> bool {
    urn.type_token().as_str().starts_with("kubernetes:helm.sh/")
}
