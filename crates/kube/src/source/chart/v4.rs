//! `helm.v4.Chart`, a remote component.

use plumb_core::{
    Problem, Value, digest,
    monitor::Goal,
    provider::{Child, Failure},
};
use plumb_helm::{Document, PostRenderer};

use super::{Declared, hooks::Rendered};
use crate::{
    object::{
        annotations::{RESOURCE_POLICY, asks_to_be_kept},
        properties, text_at,
    },
    source::{Venue, group::Group, inputs::Inputs, manifest::Manifest},
};

pub(in crate::source) const TYPE: &str = "kubernetes:helm.sh/v4:Chart";

pub(in crate::source) async fn children(
    venue: &Venue<'_>,
    goal: &Goal,
) -> Result<Vec<Child>, Failure> {
    let mut inputs = Inputs::new(&goal.inputs);
    let group = Group::take(&mut inputs, goal)?;
    let (source, values) =
        (venue.take_source(&mut inputs).await?, venue.sources.take_values(&mut inputs).await?);
    let release = inputs.text("name")?.unwrap_or(goal.name.clone());
    let chart = Declared {
        crds: !inputs.flag("skipCrds")?,
        post_renderer: post_renderer(inputs.object("postRenderer")?)?,
        ..Declared::new(source, release, inputs.text("namespace")?, values)
    };
    // In a cluster, hooks are run. Files can only hold them.
    let writes_hooks = inputs.flag("includeHooks")? && venue.cluster.is_none();
    inputs.finish()?;

    let render = venue.render(&chart).await?;
    // A hook may be for a test and for an install too.
    let is_for_test = |it: &&Document| it.is_test() && (writes_hooks || it.hooks().len() == 1);
    let documents = render.documents.iter().filter(|it| !is_for_test(it));
    let (objects, hooks): (Vec<_>, Vec<_>) =
        documents.clone().partition(|it| it.hooks().is_empty() || writes_hooks);
    let manifests = |documents: Vec<&Document>| {
        let manifest = |document: &Document| {
            let mut object = properties(document.object.clone());
            render.secrets.mark(&mut object);
            Manifest { value: Value::Object(object), origin: format!("in `{}`", document.source) }
        };
        documents.into_iter().map(manifest).collect()
    };
    let namespace = chart.namespace.as_deref().unwrap_or(&venue.namespace);
    let mut children = group.children(venue, manifests(objects), namespace).await?;
    for child in &mut children {
        let policy = text_at(&child.inputs, &["metadata", "annotations", RESOURCE_POLICY]);
        child.retain = asks_to_be_kept(policy);
    }
    if venue.cluster.is_some() && !hooks.is_empty() {
        let name = |it: &Document| {
            let (kind, name) =
                (it.object["kind"].as_str()?, it.object["metadata"]["name"].as_str()?);
            Some((kind.to_owned(), name.to_owned()))
        };
        let rendered = Rendered {
            name: &goal.name,
            chart: &render.pin.name,
            namespace,
            release: &chart.release,
            digest: digest(documents.clone().map(|it| it.object.to_string()).collect::<String>()),
            hooks: manifests(hooks),
            definitions: documents.filter(|it| it.from_crds).filter_map(name).collect(),
        };
        venue.add_hooks(rendered, &mut children).await?;
    }
    Ok(children)
}

fn post_renderer(mut inputs: Inputs) -> Result<Option<PostRenderer>, Problem> {
    let (command, args) = (inputs.text("command")?, inputs.texts("args")?);
    if command.is_none() && !args.is_empty() {
        return Err(inputs.must_be("command", "given"));
    }
    inputs.finish().map(|()| command.map(|command| PostRenderer { command, args, with_crds: true }))
}
