//! `helm.v3.Chart`, whose SDK asks for the objects and registers them itself.

use plumb_core::{Map, Problem, Value, lock, provider::Failure};
use plumb_helm::Source;

use super::Declared;
use crate::{
    object::{properties, text_at},
    source::{Venue, inputs::Inputs, yaml},
};

pub(in crate::source) const TYPE: &str = "kubernetes:helm.sh/v3:Chart";
pub(in crate::source) const TEMPLATE: &str = "kubernetes:helm:template";

/// The options that Node spells otherwise than Python and Go.
const SPELLINGS: [(&str, &str); 4] = [
    ("ca_file", "caFile"),
    ("cert_file", "certFile"),
    ("key_file", "keyFile"),
    ("untar_dir", "untardir"),
];
/// Where helm would put its download, which is nobody's concern but plumb's.
const INERT: [&str; 5] = ["destination", "home", "prov", "untar", "untardir"];

/// As in Pulumi, hooks are objects like any other, and come last.
pub(in crate::source) async fn invoke(
    venue: &Venue<'_>,
    args: &Map,
) -> Result<Vec<Value>, Failure> {
    let options = serde_json::from_str(text_at(args, &["jsonOpts"]).unwrap_or_default());
    let options =
        options.map_err(|error| Problem::caused("a chart's options are malformed", &error))?;
    let mut options = properties(options);
    if let Some(fetch) = options.get_mut("fetch_opts").and_then(Value::as_object_mut) {
        for (old, new) in SPELLINGS {
            fetch.remove(old).map(|value| fetch.insert(new.into(), value));
        }
        fetch.retain(|key, _| !INERT.contains(&key.as_str()));
    }
    // What is left unread is for the SDK itself, such as `transformations`.
    let mut inputs = Inputs::new(&options);
    let release = inputs.required("release_name")?;
    let rendered = async {
        let (source, values) =
            (source(venue, &mut inputs).await?, venue.sources.take_values(&mut inputs).await?);
        let chart = Declared {
            assumed_namespace: Some("default"),
            crds: !inputs.flag("skip_crd_rendering")?,
            kube_version: inputs.text("kube_version")?,
            api_versions: inputs.texts("api_versions")?,
            ..Declared::new(source, release.clone(), inputs.text("namespace")?, values)
        };
        Ok((venue.render(&chart).await?, chart.namespace))
    };
    let (mut render, namespace) = rendered.await.map_err(|failure| match failure {
        Failure::Refused(problem) => problem.detail(format!("It is the Chart `{release}`.")).into(),
        other => other,
    })?;
    lock(&venue.sources.rendered).entry(release).or_default().extend(&render.secrets);

    let with_tests = inputs.flag("include_test_hook_resources")?;
    render.documents.retain(|document| with_tests || !document.is_test());
    render.documents.sort_by_key(|document| !document.hooks().is_empty());
    let mut objects: Vec<_> = render.documents.into_iter().map(|it| it.object.into()).collect();
    if let Some(namespace) = namespace {
        yaml::place(Some(venue), &mut objects, &namespace).await?;
    }
    Ok(objects)
}

async fn source(venue: &Venue<'_>, inputs: &mut Inputs) -> Result<Source, Problem> {
    let (mut fetch, root) = (inputs.object("fetch_opts")?, &venue.sources.root);
    let mut source = Source {
        version: [inputs.text("version")?, fetch.text("version")?].into_iter().flatten().next(),
        devel: fetch.flag("devel")?,
        repository: venue.take_repository(&mut fetch).await?,
        verify: fetch.flag("verify")?,
        keyring: venue.take_file(&mut fetch, "keyring").await?,
        folders: venue.helm_folders(),
        ..Source::default()
    };
    fetch.finish()?;
    if let Some(path) = inputs.text("helm_registry_config")? {
        source.folders.registry_config = Some(root.join(path));
    }
    if let Some(path) = inputs.text("path")? {
        let folder = root.join(path).join(inputs.text("chart")?.unwrap_or_default());
        return Ok(Source { chart: folder.display().to_string(), ..Source::default() });
    }
    source.chart = inputs.required("chart")?;
    match inputs.text("repo")? {
        Some(repo) if repo.contains("://") => {
            return Err(Problem::new("`repo` is the name of a repository, and not its URL")
                .hint("give the URL as `fetchOpts.repo`"));
        }
        Some(repo) if source.repository.address.is_none() && !source.chart.contains("://") => {
            let repo = repo.trim_end_matches('/');
            source.chart = source.chart.trim_start_matches(&format!("{repo}/")).into();
            source.repository.address = Some(repo.into());
        }
        _ => {}
    }
    Ok(source)
}
