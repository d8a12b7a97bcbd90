//! From records to a [`Document`].

use std::collections::HashMap;

use jiff::Timestamp;
use plumb_core::{Map, Problem, Urn, Value, digest, provider::Object};

use super::{
    Document, Guise,
    document::{self, Deployment, FORMAT, Manifest, SecretsProvider},
    repair,
    resource::{Annex, INTERRUPTED, Links, Operation, Options, Origin, Resource, UNREADY, moments},
    value,
};
use crate::{Body, Cipher, Condition, Header, Life, Record, RecordId, Snapshot, Terms};

/// What Pulumi's own provider is to find of an object that a provider of plumb's has recorded.
#[derive(Debug)]
pub struct Portrayal {
    /// In place of the recorded ones.
    pub outputs: Map,
    /// How it is listed.
    pub guise: Guise,
}

impl Document {
    /// A stack's state, for Pulumi of this `version`. Without a `cipher`, its secrets are in clear.
    pub fn of(
        header: &Header,
        snapshot: &Snapshot,
        portrayals: &HashMap<RecordId, Portrayal>,
        cipher: Option<&Cipher>,
        version: &str,
    ) -> Result<Self, Problem> {
        let existing =
            snapshot.records.iter().filter(|(_, it)| !matches!(it.life(), Some(Life::Creating(_))));
        let current: HashMap<_, _> = existing.map(|(id, it)| (&it.urn, *id)).collect();
        let (mut resources, mut annexed, mut pending_operations) =
            (Vec::new(), Vec::new(), Vec::new());
        for (id, record) in &snapshot.records {
            let mut resource = resource(snapshot, *id, record, portrayals.get(id), cipher)?;
            resource.delete = current.get(&record.urn).is_some_and(|newest| newest > id)
                && resource.origin != Origin::Creating;
            match resource.origin {
                Origin::Listed => resources.push(resource),
                Origin::Annexed => annexed.push(resource),
                Origin::Creating => {
                    pending_operations.push(Operation { resource, kind: "creating".into() })
                }
            }
        }
        // It sorts them, and cuts their links to those that are not listed.
        repair::mend(&mut resources)?;

        let features = [
            ("hooks", resources.iter().any(|it| !it.options.resource_hooks.is_empty())),
            ("replaceWith", resources.iter().any(|it| !it.links.replace_with.is_empty())),
        ];
        let features: Vec<_> =
            features.iter().filter(|(_, used)| *used).map(|(name, _)| name.to_string()).collect();
        let memos = snapshot
            .memos
            .iter()
            .map(|(key, text)| (key.clone(), Value::from(&**text.expose()).into_secret()));
        let Header { owner, tags, formerly, migrated, .. } = header.clone();
        let memos = value::seal_map(&memos.collect(), cipher)?;
        let time = Some(header.updated.unwrap_or_else(Timestamp::now));
        let deployment = Deployment {
            manifest: Manifest { time, magic: digest(version.as_bytes()), version: version.into() },
            secrets_providers: Some(SecretsProvider::of(&header.encryption)),
            resources,
            pending_operations,
            plumb: Some(document::Annex {
                format: FORMAT,
                owner,
                tags,
                formerly,
                migrated,
                resources: annexed,
                memos,
            }),
            ..Deployment::default()
        };
        Ok(Self { version: if features.is_empty() { 3 } else { 4 }, features, deployment })
    }
}

fn resource(
    snapshot: &Snapshot,
    id: RecordId,
    record: &Record,
    portrayal: Option<&Portrayal>,
    cipher: Option<&Cipher>,
) -> Result<Resource, Problem> {
    let (seal, state) =
        (|map: &Map| value::seal_map(map, cipher), record.state().unwrap_or_default());
    let mut resource = Resource {
        custom: !matches!(record.body, Body::Component { .. }),
        id: state.id.unwrap_or_default(),
        inputs: record.inputs().map(|it| seal(it)).transpose()?.unwrap_or_default(),
        outputs: seal(portrayal.map_or(&state.outputs, |it| &it.outputs))?,
        links: links(snapshot, record),
        options: options(&record.terms, cipher)?,
        ..Resource::new(record.urn.clone())
    };
    let (options, mut guise) =
        (&mut resource.options, portrayal.map(|it| it.guise).unwrap_or_default());
    let (identity, private) = match &record.body {
        Body::Component { .. } | Body::Provider { .. } => (None, None),
        Body::Managed { life: Life::Creating(desired), .. } => {
            resource.origin = Origin::Creating;
            (desired.identity.clone(), None)
        }
        Body::Managed {
            life: Life::Created(Object { identity, private, .. }, condition), ..
        } => {
            match condition {
                Condition::Ready => {}
                Condition::Unready => options.init_errors.push(UNREADY.into()),
                Condition::Interrupted => options.init_errors.push(INTERRUPTED.into()),
                Condition::Deleted => options.pending_replacement = true,
            }
            (identity.clone(), Some(private))
        }
        Body::External { object, .. } => {
            options.external = true;
            (object.identity.clone(), Some(&object.private))
        }
    };
    match guise {
        Guise::Plain => {}
        Guise::Retained if options.retain_on_delete => guise = Guise::Plain,
        Guise::Retained => options.retain_on_delete = true,
        Guise::External => options.external = true,
        Guise::Hidden => resource.origin = Origin::Annexed,
    }
    let (needs, private) =
        (record.dependencies.clone(), private.map(seal).transpose()?.unwrap_or_default());
    resource.plumb =
        Some(Annex { record: id, needs, id: resource.id.clone(), identity, private, guise });
    Ok(resource)
}

fn links(snapshot: &Snapshot, record: &Record) -> Links {
    let one = |id: RecordId| snapshot.records.get(&id).map(|it| it.urn.clone());
    let many = |ids: &[RecordId]| ids.iter().copied().filter_map(one).collect::<Vec<Urn>>();
    let provider = record.provider().and_then(|id| snapshot.records.get(&id));
    let provider = provider.and_then(|it| Some(format!("{}::{}", it.urn, it.state()?.id?)));
    let sources = record.terms.sources.iter();
    Links {
        parent: record.parent.and_then(one),
        provider: provider.unwrap_or_default(),
        dependencies: many(&record.dependencies),
        property_dependencies: sources.map(|(key, ids)| (key.clone(), Some(many(ids)))).collect(),
        deleted_with: record.terms.deleted_with.and_then(one),
        replace_with: many(&record.terms.replace_with),
    }
}

fn options(terms: &Terms, cipher: Option<&Cipher>) -> Result<Options, Problem> {
    let Terms {
        protect,
        retain_on_delete,
        timeouts,
        mut hooks,
        secret_outputs,
        ignored,
        import,
        trigger,
        ..
    } = terms.clone();
    let timeouts =
        [("create", timeouts.create), ("update", timeouts.update), ("delete", timeouts.delete)];
    let timeouts =
        timeouts.into_iter().filter_map(|(step, it)| Some((step.into(), it?.as_secs_f64())));
    let hooks = moments(&mut hooks).into_iter().filter(|(_, names)| !names.is_empty());
    Ok(Options {
        protect,
        retain_on_delete,
        additional_secret_outputs: secret_outputs,
        ignore_changes: ignored,
        custom_timeouts: timeouts.collect(),
        import_id: import.unwrap_or_default(),
        replacement_trigger: value::seal(&trigger, cipher)?,
        resource_hooks: hooks.map(|(moment, names)| (moment.into(), Some(names.clone()))).collect(),
        ..Options::default()
    })
}
