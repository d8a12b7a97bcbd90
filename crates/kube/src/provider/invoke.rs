//! The provider's functions.

use plumb_core::{Map, Problem, TypeToken, Value, event::Severity};

use super::{KubeProvider, failure};
use crate::{
    object::{address::Kind, inputs, text_at},
    yaml,
};

pub(super) async fn invoke(
    provider: &KubeProvider,
    token: &TypeToken,
    args: &Map,
) -> Result<Map, Problem> {
    match token.as_str() {
        yaml::DECODE => decode(provider, args).await,
        "kubernetes:helm:template" => Err(Problem::unsupported("`helm.v3.Chart`")),
        "kubernetes:kustomize:directory" => Err(Problem::unsupported("`kustomize.Directory`")),
        other => Err(Problem::unsupported(format!("the function `{other}`"))),
    }
}

async fn decode(provider: &KubeProvider, args: &Map) -> Result<Map, Problem> {
    let (mut objects, warnings) = yaml::decode(text_at(args, &["text"]).unwrap_or_default())?;
    warnings.into_iter().for_each(|text| provider.clusters.events.say(Severity::Warning, text));

    if let Some(namespace) = text_at(args, &["defaultNamespace"]) {
        let cluster = provider.cluster().await?;
        for object in objects.iter_mut().filter_map(Value::as_object_mut) {
            let kind = Kind::of(object)?;
            let served = match &cluster {
                Some(cluster) => cluster.discovery.find(&kind).await,
                None => Ok(None),
            };
            // As in Pulumi, a kind that is not served yet counts as namespaced.
            let served =
                served.map_err(|error| failure::of_discovery(&kind, &error).into_problem())?;
            if served.is_none_or(|served| served.namespaced) {
                inputs::place(object, true, namespace.into());
            }
        }
    }
    Ok(Map::from([("result".to_owned(), Value::Array(objects))]))
}
