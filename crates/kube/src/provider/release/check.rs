//! Completes a release's inputs: its name, its namespace, and its values as one object.

use std::sync::Arc;

use plumb_core::{
    Map, Value, carry_secrecy,
    provider::{Context, Desired, Failure, Object},
};

use super::identity;
use crate::{
    provider::{KubeProvider, seat::place_of},
    release::{Name, content, options::INERT},
    source::{Venue, inputs::Inputs},
};

const FILES: &str = "valueYamlFiles";

pub(super) async fn check(
    provider: &KubeProvider,
    cx: &Context,
    given: &Map,
    prior: Option<&Object>,
) -> Result<Desired, Failure> {
    provider.expect_cluster(cx).await?;
    if let Some(prior) = prior
        && provider.skips(cx).await?
    {
        keep_memos(provider, cx, prior).await?;
        return Ok(Desired { inputs: prior.inputs.clone(), identity: prior.identity.clone() });
    }

    let mut inputs = given.clone();
    inputs.retain(|key, value| {
        !INERT.contains(&key.as_str())
            && *value.exposed() != Value::Null
            && value.as_str() != Some("")
    });
    let is_known = |key| !inputs.get(key).is_some_and(Value::contains_unknown);
    let mut reader = Inputs::new(given);
    for key in ["name", "namespace"].into_iter().filter(|key| is_known(*key)) {
        reader.text(key)?;
    }
    if is_known("chart") {
        reader.required("chart")?;
    }
    if is_known("values") && is_known(FILES) {
        let values = provider.sources.take_values(&mut reader).await?;
        inputs.remove(FILES);
        inputs.insert("values".into(), content::marked(values.json, &values.secrets));
        carry_secrecy(given, &mut inputs);
    }

    let session = provider.session_if_known(cx).await?;
    let recorded = |key| prior.and_then(|it| it.inputs.get(key)).cloned();
    let drawn = || format!("{}-{:08x}", cx.urn().name(), cx.seed() as u32).into();
    inputs.entry("name".into()).or_insert_with(|| recorded("name").unwrap_or_else(drawn));
    let home = session.as_ref().map(|it| it.default_namespace().into()).or(recorded("namespace"));
    inputs.entry("namespace".into()).or_insert(home.unwrap_or(Value::Unknown));
    let name = Name::of(&inputs).map(Name::checked).transpose()?;
    let identity = session.zip(name).map(|(session, name)| identity(&session, &name));
    Ok(Desired { inputs: Arc::new(inputs), identity })
}

/// A release that is skipped is not rendered, and its generated values must last all the same.
async fn keep_memos(provider: &KubeProvider, cx: &Context, prior: &Object) -> Result<(), Failure> {
    let Name { namespace, name } = Name::known(&prior.inputs)?;
    let (sources, settings) = (&*provider.sources, &provider.settings);
    let venue = Venue {
        cx,
        sources,
        settings,
        cluster: None,
        place: place_of(prior).into(),
        former_places: Vec::new(),
        namespace,
    };
    let source = venue.take_source(&mut Inputs::new(&prior.inputs)).await?;
    Ok(sources.helm.keep_render(&source, &venue.place, &venue.namespace, &name, cx.memos()).await?)
}
