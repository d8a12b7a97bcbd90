//! The providers of a run: declared, default, and those that only the records know.

mod defaults;
pub(crate) mod step;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use plumb_core::{
    Map, Problem, Provider, TypeToken, Urn,
    components::Components,
    lock,
    monitor::{Goal, Sort},
    package::Package,
    provider::{ProviderRef, ProviderSource},
};
use plumb_state::{Body, RecordId};
use tokio::sync::OnceCell;

use crate::{
    builtin::{self, BuiltIn},
    place::Placement,
    shared::Shared,
};

/// Answers that are worked out once, by whoever asks first.
type Memo<K, V> = Mutex<HashMap<K, Arc<OnceCell<Result<V, Problem>>>>>;

pub(crate) struct Providers {
    source: Arc<dyn ProviderSource>,
    configured: Mutex<HashMap<RecordId, Arc<dyn Provider>>>,
    /// By package and resource name.
    defaults: Memo<(String, String), RecordId>,
    /// By old and new provider.
    moves: Memo<(RecordId, RecordId), bool>,
}

impl Providers {
    pub(crate) fn new(source: Arc<dyn ProviderSource>) -> Self {
        let (configured, defaults, moves) = Default::default();
        Self { source, configured, defaults, moves }
    }

    /// The provider of record `id`: as this run declared it, or else as it was recorded.
    pub(crate) fn get(&self, run: &Shared, id: RecordId) -> Result<Arc<dyn Provider>, Problem> {
        let mut configured = lock(&self.configured);
        if let Some(provider) = configured.get(&id) {
            return Ok(provider.clone());
        }
        let (resource, settings) = recorded(run, id)?;
        run.events.conceal_all(&settings);
        let provider = self.configure(run, &resource, &settings)?;
        configured.insert(id, provider.clone());
        Ok(provider)
    }

    pub(crate) async fn for_goal(
        &self,
        run: &Shared,
        goal: &Goal,
        place: &Placement,
    ) -> Result<RecordId, Problem> {
        let name = goal.token.package();
        // A component's `provider` may be meant for its children, and so be another package's.
        let is_remote = matches!(goal.sort, Sort::Remote { .. });
        let own = goal.provider.as_ref().filter(|urn| !is_remote || serves(urn, name));
        self.select(run, own.or(place.providers.get(name)), name, &goal.package).await
    }

    /// The record of the provider that the program chose, or else of the package's default one.
    pub(crate) async fn select(
        &self,
        run: &Shared,
        chosen: Option<&Urn>,
        name: &str,
        package: &Package,
    ) -> Result<RecordId, Problem> {
        let Some(urn) = chosen else {
            let key = (name.to_owned(), package.default_provider_name());
            let once = lock(&self.defaults).entry(key).or_default().clone();
            return once.get_or_init(|| defaults::register(run, name, package)).await.clone();
        };
        let id = run.ledger().declared(urn).and_then(|declared| declared.id);
        id.filter(|_| serves(urn, name)).ok_or_else(|| {
            Problem::new(format!("`{}` is not a working provider for `{name}`", urn.name()))
        })
    }

    /// Whether an object must be replaced to pass from provider `old` to `new`.
    pub(crate) async fn supersedes(
        &self,
        run: &Shared,
        old: RecordId,
        new: RecordId,
    ) -> Result<bool, Problem> {
        if old == new {
            return Ok(false);
        }
        let once = lock(&self.moves).entry((old, new)).or_default().clone();
        let ask = || async { self.get(run, new)?.supersedes(&recorded(run, old)?.1).await };
        once.get_or_init(ask).await.clone()
    }

    /// The library that builds this component, or answers this method, in place of a provider.
    pub(crate) fn components(&self, token: &TypeToken) -> Option<&dyn Components> {
        self.source.components().filter(|library| library.serves(token))
    }

    pub(crate) fn may_hide_children(&self, component: &Urn) -> bool {
        self.source.may_hide_children(component)
    }

    fn configure(
        &self,
        run: &Shared,
        resource: &ProviderRef,
        settings: &Map,
    ) -> Result<Arc<dyn Provider>, Problem> {
        if serves(&resource.urn, builtin::PACKAGE) {
            return Ok(Arc::new(BuiltIn(run.settings.stacks.clone())));
        }
        self.source.configure(resource, settings)
    }
}

fn serves(provider: &Urn, package: &str) -> bool {
    provider.type_token().provided_package() == Some(package)
}

pub(crate) fn recorded(run: &Shared, id: RecordId) -> Result<(ProviderRef, Arc<Map>), Problem> {
    let record = run.ledger().get(id).map(|found| found.record);
    match record.as_ref().map(|record| (&record.urn, &record.body)) {
        Some((urn, Body::Provider { id, inputs, default })) => Ok((
            ProviderRef { urn: urn.clone(), id: id.clone(), default: *default },
            inputs.clone(),
        )),
        _ => Err(Problem::new(format!("its provider, record {}, is not in the state", id.0))
            .hint("restore the stack's state from a backup")),
    }
}

/// How plugins refer to a provider that this run has declared.
pub(crate) fn reference(run: &Shared, urn: &Urn) -> Option<ProviderRef> {
    let id = run.ledger().declared(urn)?.state.id.clone()?;
    Some(ProviderRef { urn: urn.clone(), id, default: false })
}
