//! The revision that a release's inputs call for.

use plumb_core::{
    Map, Value, carry_secrecy,
    provider::{Failure, Object},
};
use plumb_helm::{Pin, PostRenderer, Secrets, Source};
use serde_json::json;

use super::{Release, history::History};
use crate::{
    cluster::Fact,
    object::properties,
    release::{
        content::{self, Content},
        footprint::Footprint,
        manifest::{self, Manifest, kind_of},
        options::Options,
        record,
    },
    source::{
        chart::{Declared, Values},
        inputs::Inputs,
    },
};

pub(super) struct Draft {
    pub(super) source: Source,
    pub(super) pin: Pin,
    pub(super) options: Options,
    pub(super) content: Content,
    pub(super) manifest: Manifest,
    pub(super) secrets: Secrets,
    /// The content's, with their secret marks.
    values: Value,
}

impl Release<'_> {
    /// Renders the chart. `after` is the record and the history that the revision would continue.
    pub(super) async fn draft(
        &self,
        given: &Map,
        after: Option<(&Object, &History)>,
    ) -> Result<Draft, Failure> {
        let (session, sources, home) = (&self.session, self.sources, &self.name.namespace);
        let (mut inputs, timeouts) = (Inputs::new(given), session.cx.timeouts);
        let options = Options::take(
            &mut inputs,
            if after.is_some() { timeouts.update } else { timeouts.create },
        )?;
        let venue = session.venue(sources);
        let source = venue.take_source(&mut inputs).await?;
        let mut values = sources.take_values(&mut inputs).await?;
        if let Some((object, history)) = after.filter(|_| options.reuse_values) {
            let mut reused = Map::from([("values".into(), history.last.revision.values().into())]);
            carry_secrecy(&object.outputs, &mut reused);
            let layers = reused.into_values().chain(given.get("values").cloned());
            values = Values::merged(layers.collect(), &sources.events);
        }
        let command = inputs.text("postrender")?;
        let (release, namespace) = (inputs.required("name")?, inputs.text("namespace")?);
        inputs.finish()?;

        // Until one revision has been deployed, each is a try at the installation.
        let deployed = after.map(|(_, history)| history).filter(|it| it.last_good().is_some());
        let chart = Declared {
            crds: !options.conduct.skip_crds,
            revision: Some(deployed.map_or(1, |it| it.last.revision.number() + 1)),
            post_renderer: command.map(|command| PostRenderer {
                command,
                args: Vec::new(),
                with_crds: false,
            }),
            ..Declared::new(source, release, namespace, values)
        };
        let render = venue.render(&chart).await?;
        if options.conduct.create_namespace {
            session.cluster.remember(Fact::DeclaresNamespace(home.clone()));
        }
        for document in &render.documents {
            let kind = kind_of(&document.object);
            if kind.is_definition() || kind.is("", "Namespace") {
                session.note_promise(&properties(document.object.clone()));
            }
        }

        let Declared { source, values, .. } = chart;
        let mut marked =
            Map::from([("values".into(), content::marked(values.json.clone(), &values.secrets))]);
        carry_secrecy(given, &mut marked);
        let version = render.pin.version.clone();
        Ok(Draft {
            source,
            pin: render.pin,
            options,
            manifest: manifest::of(&render.documents, home),
            content: Content { version, values: values.json, documents: render.documents },
            secrets: render.secrets,
            values: marked.into_values().next().unwrap_or_default(),
        })
    }
}

impl Draft {
    /// It changes whenever helm would store something else.
    pub(super) fn digest(&self) -> String {
        let conduct = &self.options.conduct;
        self.content.digest(json!([self.pin.digest, conduct.description, conduct.subchart_notes]))
    }

    /// The objects of the chart's `crds/` folders.
    pub(super) fn definitions(&self) -> Vec<Map> {
        let documents = self.content.documents.iter().filter(|it| it.from_crds);
        documents.map(|it| properties(it.object.clone())).collect()
    }

    pub(super) fn footprint(&self, home: &str) -> Footprint {
        Footprint::of_release(&self.manifest, &self.definitions(), home)
    }

    pub(super) fn findings(&self, status: Value) -> Map {
        record::findings([
            ("resourceNames", record::resource_names(&self.manifest)),
            ("status", status),
            ("values", self.values.clone()),
            ("version", self.pin.version.as_str().into()),
        ])
    }
}
