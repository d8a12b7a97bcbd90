//! Which rights a stack's objects call for, and which of them the user lacks.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt as _, TryStreamExt as _, stream};
use plumb_core::{Problem, Urn, provider::Object};

use super::Visit;
use crate::{
    cluster::{ApiError, Collection},
    object::{
        address::{Address, Kind},
        patch,
    },
    release::Name,
};

const TO_OWN: [&str; 4] = ["get", "create", "patch", "delete"];
const TO_PATCH: [&str; 2] = ["get", "patch"];
/// Without these a run reads objects one by one, and polls while it waits.
const TO_BE_FAST: [&str; 2] = ["list", "watch"];
/// What a stack with no objects yet is tried with.
const USUAL: [(&str, &str); 4] =
    [("v1", "ConfigMap"), ("v1", "Secret"), ("v1", "Service"), ("apps/v1", "Deployment")];
/// How many kinds are asked about at once.
const AT_ONCE: usize = 16;

/// What rights are wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// The stack has objects that can't be managed without them.
    Objects,
    /// Most programs need them. This stack has no objects to go by.
    Likely,
    /// Runs are slower without them.
    Speed,
}

/// Rights that the user does not have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lack {
    /// What they are for.
    pub need: Need,
    /// `None` for cluster-wide objects.
    pub namespace: Option<String>,
    /// As `kubectl create role --resource` takes it.
    pub resource: String,
    /// What may not be done.
    pub verbs: Vec<&'static str>,
}

/// For one kind: the verbs that are wanted, each with its namespaces.
type Wanted = BTreeMap<(Need, &'static str), BTreeSet<Option<String>>>;

impl Visit {
    /// What the user may not do, of all that these objects need. The server is asked, not tried.
    pub async fn lacks(&self, objects: &[(&Urn, &Object)]) -> Result<Vec<Lack>, Problem> {
        let kinds = wanted(objects, &self.namespace, &self.storage).into_values();
        let asked = stream::iter(kinds).map(|(kind, wanted)| self.lacks_on(kind, wanted));
        let lacks: Result<Vec<_>, _> = asked.buffered(AT_ONCE).try_collect().await;
        let mut lacks = lacks.map_err(|error| self.failed("ask for your rights", &error))?.concat();
        lacks.sort();
        Ok(lacks)
    }

    async fn lacks_on(&self, kind: Kind, wanted: Wanted) -> Result<Vec<Lack>, ApiError> {
        let (api, discovery) = (&self.cluster.api, &self.cluster.discovery);
        let Some((kind, served)) = discovery.find_any_version(&kind).await? else {
            return Ok(Vec::new());
        };
        let within = |namespace| Collection::new(kind.clone(), &served.plural, namespace);
        let mut denied = BTreeMap::<_, Vec<_>>::new();
        for ((need, verb), namespaces) in wanted {
            if api.allows(verb, &within(None)).await? {
                continue;
            }
            for namespace in namespaces {
                if namespace.is_none() || !api.allows(verb, &within(namespace.clone())).await? {
                    denied.entry((need, namespace)).or_default().push(verb);
                }
            }
        }
        let resource = Kind { name: served.plural.clone(), ..kind.clone() }.to_string();
        let lack = |((need, namespace), verbs)| Lack {
            need,
            namespace,
            resource: resource.clone(),
            verbs,
        };
        Ok(denied.into_iter().map(lack).collect())
    }
}

/// By each kind's name.
fn wanted(
    objects: &[(&Urn, &Object)],
    default_namespace: &str,
    storage: &Kind,
) -> BTreeMap<String, (Kind, Wanted)> {
    let mut kinds = BTreeMap::new();
    let mut want = |kind: Kind, namespace: Option<String>, need, verbs: &[&'static str]| {
        let (_, wanted) = kinds.entry(kind.to_string()).or_insert((kind, Wanted::new()));
        let verbs = verbs.iter().map(|verb| (need, *verb));
        for right in verbs.chain(TO_BE_FAST.map(|verb| (Need::Speed, verb))) {
            wanted.entry(right).or_default().insert(namespace.clone());
        }
    };
    for (urn, object) in objects {
        if let Ok(Address { kind, namespace, .. }) = Address::of(&object.inputs) {
            let verbs = if patch::is_patch(urn, &kind) { &TO_PATCH[..] } else { &TO_OWN };
            want(kind, namespace, Need::Objects, verbs);
        } else if let Some(release) = Name::of(&object.inputs) {
            let verbs = ["get", "list", "create", "update", "delete"];
            want(storage.clone(), Some(release.namespace), Need::Objects, &verbs);
        }
    }
    for (version, name) in USUAL.into_iter().filter(|_| objects.is_empty()) {
        want(Kind::new(version, name), Some(default_namespace.into()), Need::Likely, &TO_OWN);
    }
    kinds
}
