//! The provider's functions.

use plumb_core::{
    Events, Map, Problem, Value,
    event::Severity,
    monitor::{Invocation, Returned},
};

use super::{KubeProvider, failure};
use crate::{
    object::{address::Kind, naming, text_at},
    yaml,
};

pub(crate) async fn invoke<F: Future<Output = Result<bool, Problem>>>(
    invocation: &Invocation,
    events: &Events,
    is_namespaced: impl Fn(Kind) -> F,
) -> Result<Returned, Problem> {
    match invocation.token.as_str() {
        yaml::DECODE => decode(&invocation.args, events, is_namespaced).await.map(Returned::from),
        "kubernetes:helm:template" => Err(Problem::unsupported("`helm.v3.Chart`")),
        "kubernetes:kustomize:directory" => Err(Problem::unsupported("`kustomize.Directory`")),
        other => Err(Problem::unsupported(format!("the function `{other}`"))),
    }
}

impl KubeProvider {
    /// As in Pulumi, a kind that is not served yet counts as namespaced.
    pub(super) async fn is_namespaced(&self, kind: Kind) -> Result<bool, Problem> {
        let Some(cluster) = self.cluster().await? else { return Ok(true) };
        let served = cluster.discovery.find(&kind).await;
        let served = served.map_err(|error| failure::of_discovery(&kind, &error).into_problem())?;
        Ok(served.is_none_or(|served| served.namespaced))
    }
}

async fn decode<F: Future<Output = Result<bool, Problem>>>(
    args: &Map,
    events: &Events,
    is_namespaced: impl Fn(Kind) -> F,
) -> Result<Map, Problem> {
    let (mut objects, warnings) = yaml::decode(text_at(args, &["text"]).unwrap_or_default())?;
    warnings.into_iter().for_each(|text| events.say(Severity::Warning, text));

    if let Some(namespace) = text_at(args, &["defaultNamespace"]) {
        for object in objects.iter_mut().filter_map(Value::as_object_mut) {
            if is_namespaced(Kind::of(object)?).await? {
                naming::place(object, true, namespace.into());
            }
        }
    }
    Ok(Map::from([("result".to_owned(), Value::Array(objects))]))
}
