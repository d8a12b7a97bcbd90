//! From a [`Document`] to records.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use plumb_core::{
    Map, Problem, Secret, Urn, Value,
    hook::Bindings,
    monitor::Timeouts,
    package::INTERNAL,
    provider::{Desired, Object},
};

use super::{
    Document, Guise, repair,
    resource::{Annex, INTERRUPTED, Origin, Resource, UNREADY, moments},
    value,
};
use crate::{Body, Cipher, Condition, Life, Record, RecordId, Snapshot, Terms};

/// The highest id that is taken from an annex, so that there is room above it.
const HIGHEST_ID: u64 = u32::MAX as u64;

/// The records of a document. An object has an identity only if it had one under plumb.
#[derive(Debug, Default)]
pub struct Arrival {
    /// The records and memos.
    pub snapshot: Snapshot,
    /// What was broken or can't be kept, and what was done about it.
    pub repairs: Vec<String>,
    /// For each record: a time at which its object existed already.
    pub seen: BTreeMap<RecordId, Timestamp>,
    /// The objects that were written and never became ready, as Pulumi has recorded it.
    pub failed: BTreeSet<RecordId>,
}

impl Document {
    /// Mends the state, and opens it with the key that [`Self::needed_key`] names.
    pub fn open(self, cipher: Option<&Cipher>) -> Result<Arrival, Problem> {
        let deployment = self.deployment;
        let (mut resources, annex) = (deployment.resources, deployment.plumb.unwrap_or_default());
        let listed: HashSet<_> = resources.iter().map(|it| it.urn.clone()).collect();
        // They go with their parents.
        let annexed = annex.resources.into_iter();
        let annexed =
            annexed.filter(|it| it.links.parent.as_ref().is_some_and(|it| listed.contains(it)));
        resources.extend(annexed.map(|it| Resource { origin: Origin::Annexed, ..it }));

        let mut arrival = Arrival::default();
        arrival.repairs.extend(repair::settle(&mut resources, deployment.pending_operations));
        arrival.repairs.extend(repair::mend(&mut resources)?);
        let (index, written) =
            (Index::of(&resources), deployment.manifest.time.filter(|it| it.as_second() > 0));
        for (id, resource) in &index.resources {
            let record = index.record(resource, cipher).map_err(|why| Problem {
                message: format!("cannot take in {}: {}", resource.urn, why.message),
                ..why
            })?;
            let options = &resource.options;
            arrival.snapshot.records.insert(*id, Arc::new(record));
            arrival.seen.insert(*id, options.modified.or(written).unwrap_or_else(Timestamp::now));
            arrival.repairs.extend(lost_marks(resource));
            if options.init_errors.iter().any(|it| it != UNREADY && it != INTERRUPTED) {
                arrival.failed.insert(*id);
            }
        }
        for (key, text) in value::open_map(&annex.memos, cipher)? {
            let text = text.as_str().ok_or_else(|| Problem::new("a memo is not a text"))?;
            arrival.snapshot.memos.insert(key, Secret::new(text.into()));
        }
        Ok(arrival)
    }
}

fn lost_marks(Resource { urn, options, .. }: &Resource) -> impl Iterator<Item = String> {
    let marks = [
        (options.taint, "its taint is dropped; to replace it, pass `--replace`"),
        (options.refresh_before_update, "its `refreshBeforeUpdate` is dropped; pass `--refresh`"),
    ];
    marks.into_iter().filter(|(is_set, _)| *is_set).map(move |(_, text)| format!("{urn}: {text}"))
}

/// The resources of a mended list, each with the id of its record.
struct Index<'a> {
    resources: BTreeMap<RecordId, &'a Resource>,
    named: HashMap<&'a Urn, Vec<RecordId>>,
    providers: HashMap<String, RecordId>,
}

impl<'a> Index<'a> {
    /// A replaced object gets a lower id than its successor.
    fn of(list: &'a [Resource]) -> Self {
        let (mut resources, mut rest) = (BTreeMap::new(), Vec::new());
        for resource in list {
            let id = resource.plumb.as_ref().map(|it| it.record);
            match id.filter(|id| id.0 <= HIGHEST_ID && !resources.contains_key(id)) {
                Some(id) => drop(resources.insert(id, resource)),
                None => rest.push(resource),
            }
        }
        rest.sort_by_key(|it| !it.delete);
        let first = resources.last_key_value().map_or(1, |(id, _)| id.0 + 1);
        resources.extend((first..).map(RecordId).zip(rest));

        let (mut named, mut providers) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (id, it) in resources.iter().filter(|(_, it)| it.origin != Origin::Creating) {
            named.entry(&it.urn).or_default().push(*id);
            providers.extend(it.is_provider().then(|| (it.reference(), *id)));
        }
        Self { resources, named, providers }
    }

    /// The record that `from` means by `urn`: the one that its annex names, or one of its own age.
    fn resolve(&self, from: &Resource, urn: &Urn) -> Option<RecordId> {
        let is_named = |id: &RecordId| from.plumb.as_ref().is_some_and(|it| it.needs.contains(id));
        let ids = self.named.get(urn)?.iter().copied();
        ids.max_by_key(|id| (is_named(id), self.resources[id].delete == from.delete))
    }

    fn record(&self, resource: &Resource, cipher: Option<&Cipher>) -> Result<Record, Problem> {
        let Resource { urn, links, options, .. } = resource;
        if !options.view_of.is_empty() {
            return Err(Problem::unsupported("the feature `views`"));
        }
        let one = |urn: &Urn| self.resolve(resource, urn);
        let many = |urns: &[Urn]| urns.iter().filter_map(one).collect::<Vec<_>>();
        let sources = links.property_dependencies.iter();
        let sources =
            sources.map(|(key, urns)| (key.clone(), many(urns.as_deref().unwrap_or_default())));
        let timeout = |step: &str| {
            let seconds = options.custom_timeouts.get(step).filter(|it| **it > 0.0)?;
            Duration::try_from_secs_f64(*seconds).ok()
        };
        let mut hooks = Bindings::default();
        for (moment, names) in moments(&mut hooks) {
            *names = options.resource_hooks.get(moment).cloned().flatten().unwrap_or_default();
        }
        let annex = resource.plumb.as_ref().filter(|it| it.is_about(resource));
        let terms = Terms {
            protect: options.protect,
            retain_on_delete: options.retain_on_delete
                && annex.is_none_or(|it| it.guise != Guise::Retained),
            deleted_with: links.deleted_with.as_ref().and_then(one),
            replace_with: many(&links.replace_with),
            timeouts: Timeouts {
                create: timeout("create"),
                update: timeout("update"),
                delete: timeout("delete"),
            },
            hooks,
            secret_outputs: options.additional_secret_outputs.clone(),
            ignored: options.ignore_changes.clone(),
            import: Some(options.import_id.clone()).filter(|it| !it.is_empty()),
            sources: sources.filter(|(_, ids)| !ids.is_empty()).collect(),
            trigger: value::open(&options.replacement_trigger, cipher)?,
        };

        let is_unlisted =
            |id: &&RecordId| self.resources.get(id).is_some_and(|it| it.origin != Origin::Listed);
        let unlisted = resource.plumb.iter().flat_map(|it| &it.needs).filter(is_unlisted);
        let dependencies: BTreeSet<_> =
            many(&links.dependencies).into_iter().chain(unlisted.copied()).collect();
        Ok(Record {
            urn: urn.clone(),
            parent: links.parent.as_ref().and_then(one),
            dependencies: dependencies.into_iter().collect(),
            terms,
            body: self.body(resource, annex, cipher)?,
        })
    }

    fn body(
        &self,
        resource: &Resource,
        annex: Option<&Annex>,
        cipher: Option<&Cipher>,
    ) -> Result<Body, Problem> {
        let open = |map| value::open_map(map, cipher);
        let Resource { id, options, .. } = resource;
        if resource.is_provider() {
            let inputs = Arc::new(settings(open(&resource.inputs)?));
            return Ok(Body::Provider {
                id: id.clone(),
                inputs,
                default: resource.is_default_provider(),
            });
        }
        let outputs = Arc::new(open(&resource.outputs)?);
        if !resource.custom {
            return Ok(Body::Component { outputs });
        }
        let provider = self.providers.get(&resource.links.provider).copied();
        let provider = provider.ok_or_else(|| Problem::new("its provider is not in the state"))?;
        let (inputs, identity) =
            (Arc::new(open(&resource.inputs)?), annex.and_then(|it| it.identity.clone()));
        if resource.origin == Origin::Creating {
            return Ok(Body::Managed {
                provider,
                life: Life::Creating(Desired { inputs, identity }),
            });
        }
        let private = annex.map(|it| open(&it.private)).transpose()?.unwrap_or_default();
        let object = Object { id: id.clone(), identity, inputs, outputs, private };
        if options.external && annex.is_none_or(|it| it.guise != Guise::External) {
            return Ok(Body::External { provider, object });
        }
        let condition = match &options.init_errors[..] {
            _ if options.pending_replacement => Condition::Deleted,
            [] => Condition::Ready,
            [only] if only == UNREADY => Condition::Unready,
            _ => Condition::Interrupted,
        };
        Ok(Body::Managed { provider, life: Life::Created(object, condition) })
    }
}

impl Annex {
    /// Whether `resource` is still the object that it was exported as, and in the same role.
    fn is_about(&self, resource: &Resource) -> bool {
        self.id == resource.id && (self.guise != Guise::External || resource.options.external)
    }
}

/// Older releases of Pulumi keep a plugin's address among its settings.
fn settings(mut inputs: Map) -> Map {
    if let Some((key, url)) = inputs.remove_entry("pluginDownloadURL") {
        let internal = inputs.entry(INTERNAL.into()).or_insert(Value::Object(Map::new()));
        internal.as_object_mut().map(|it| it.insert(key, url));
    }
    inputs
}
