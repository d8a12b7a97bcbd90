//! `helm.v4.Chart`, a remote component.

use plumb_core::{
    Problem, Value,
    monitor::Goal,
    provider::{Child, Failure},
};
use plumb_helm::{Document, PostRenderer};

use super::Declared;
use crate::{
    object::{properties, text_at},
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
    let is_child = |it: &Document| it.hooks().is_empty() || (writes_hooks && !it.is_test());
    let objects = render.documents.into_iter().filter(is_child).map(|document| {
        let mut object = properties(document.object);
        render.secrets.mark(&mut object);
        Manifest { value: Value::Object(object), origin: format!("in `{}`", document.source) }
    });
    let namespace = chart.namespace.as_deref().unwrap_or(&venue.namespace);
    let mut children = group.children(venue, objects.collect(), namespace).await?;
    for child in &mut children {
        let policy =
            text_at(&child.inputs, &["metadata", "annotations", "helm.sh/resource-policy"]);
        child.retain = policy.is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"));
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
