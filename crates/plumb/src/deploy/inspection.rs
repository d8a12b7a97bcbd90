//! A stack that is opened only to look at what its providers reach. No program runs.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{Config, Map, Problem, StackName, Urn, event::Role, provider::Object};
use plumb_kube::inspection::Visit;
use plumb_state::{Life, Snapshot, Stored};

use super::{
    opening::configuration,
    providers::{Grounds, Providers},
};
use crate::{
    context::Context,
    stacks::{Keys, Stacks},
};

pub(crate) struct Inspector {
    /// With their secrets in clear.
    pub(crate) records: Snapshot,
    pub(crate) config: Config,
    providers: Arc<Providers>,
}

/// A provider's settings, and the objects that are under it.
#[derive(Default)]
pub(crate) struct Realm<'a> {
    /// `None` for a default provider.
    pub(crate) name: Option<&'a str>,
    pub(crate) settings: Map,
    pub(crate) objects: Vec<(&'a Urn, &'a Object)>,
}

impl Inspector {
    /// It needs the keys to the stack's configuration and, if it has one yet, to its state.
    pub(crate) async fn open(
        cx: &Context,
        stacks: &Stacks,
        stack: &StackName,
        stored: Option<&Stored>,
    ) -> Result<Self, Problem> {
        let (file, mut keys) = (stacks.project.stack_file(stack)?, Keys::new(cx, &stacks.home));
        let config = configuration(cx, stacks, &file, &mut keys).await?;
        let (mut records, mut owner) = (Snapshot::default(), stack.to_string());
        if let Some(stored) = stored {
            records = stored.open(&keys.for_state(&stored.header.encryption).await?)?;
            owner.clone_from(&stored.header.owner);
        }
        let inputs = records.records.values().filter_map(|record| record.inputs());
        inputs.for_each(|it| cx.ui.events().conceal_all(it));
        let (aws, policy) = (config.namespace("aws"), stacks.project.policy(Some(&file))?);
        let grounds =
            Grounds { stack, owner, prior: &records, aws, policy, renewal: Default::default() };
        let providers = Providers::new(stacks, grounds, cx.ui.events())?;
        Ok(Self { records, config, providers })
    }

    /// The providers of `package` that have objects. A default one has the present configuration.
    pub(crate) fn realms(&self, package: &str) -> Vec<Realm<'_>> {
        let (records, mut realms) = (&self.records.records, BTreeMap::new());
        for record in records.values() {
            let provider = record.provider().and_then(|id| records.get(&id));
            let (Some(provider), Some(Life::Created(object, _))) = (provider, record.life()) else {
                continue;
            };
            if provider.urn.type_token().provided_package() != Some(package) {
                continue;
            }
            let id = record.provider().filter(|_| provider.role() == Role::Provider);
            let realm = realms.entry(id).or_insert_with(|| match id.and(provider.inputs()) {
                Some(inputs) => {
                    let (name, settings) = (Some(provider.urn.name()), Map::clone(inputs));
                    Realm { name, settings, objects: Vec::new() }
                }
                None => self.default_realm(package),
            });
            realm.objects.push((&record.urn, object));
        }
        realms.into_values().collect()
    }

    pub(crate) fn default_realm(&self, package: &str) -> Realm<'_> {
        Realm { settings: self.config.for_provider(package), ..Realm::default() }
    }

    /// The cluster of a Kubernetes provider, unless that only writes files.
    pub(crate) async fn visit(&self, realm: &Realm<'_>) -> Result<Option<Visit>, Problem> {
        let objects: Vec<_> = realm.objects.iter().map(|(_, object)| *object).collect();
        self.providers.kubernetes.visit(&realm.settings, &objects).await
    }
}
