//! The providers of a run: declared, default, and those that only the records know.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use plumb_core::{
    Config, Map, Problem, Provider, TypeToken, Urn, monitor::Goal, provider::ProviderSource,
};
use plumb_state::{Body, RecordId};

use crate::{
    declare,
    run::{Shared, lock},
};

const DISABLE_DEFAULTS: &str = "disable-default-providers";

pub(crate) struct Providers {
    source: Arc<dyn ProviderSource>,
    configured: Mutex<HashMap<RecordId, Arc<dyn Provider>>>,
    /// By package and resource name.
    defaults: Mutex<HashMap<(String, String), Result<RecordId, Problem>>>,
}

impl Providers {
    pub(crate) fn new(source: Arc<dyn ProviderSource>) -> Self {
        Self { source, configured: Mutex::default(), defaults: Mutex::default() }
    }

    pub(crate) fn configure(
        &self,
        token: &TypeToken,
        settings: &Map,
    ) -> Result<Arc<dyn Provider>, Problem> {
        self.source.configure(token.provided_package().unwrap_or_default(), settings)
    }

    pub(crate) fn insert(&self, id: RecordId, provider: Arc<dyn Provider>) {
        lock(&self.configured).insert(id, provider);
    }

    /// The provider of record `id`: as this run declared it, or else as it was recorded.
    pub(crate) fn get(&self, run: &Shared, id: RecordId) -> Result<Arc<dyn Provider>, Problem> {
        let mut configured = lock(&self.configured);
        if let Some(provider) = configured.get(&id) {
            return Ok(provider.clone());
        }
        let record = run.ledger().get(id).map(|found| found.record);
        let Some((urn, Body::Provider { inputs, .. })) = record.as_ref().map(|r| (&r.urn, &r.body))
        else {
            return Err(Problem::new(format!(
                "its provider, record {}, is not in the state",
                id.0
            ))
            .hint("restore the stack's state from a backup"));
        };
        inputs.values().for_each(|input| run.events.conceal(input));
        let provider = self.configure(&urn.type_token(), inputs)?;
        configured.insert(id, provider.clone());
        Ok(provider)
    }

    /// The record of the provider that the program chose, or else of the package's default one.
    pub(crate) fn select(
        &self,
        run: &Shared,
        chosen: Option<&Urn>,
        package: &str,
        version: Option<&str>,
    ) -> Result<RecordId, Problem> {
        let Some(urn) = chosen else { return self.default(run, package, version) };
        let id = run.ledger().declared(urn).and_then(|declared| declared.id);
        id.filter(|_| urn.type_token().provided_package() == Some(package)).ok_or_else(|| {
            Problem::new(format!("`{}` is not a working provider for `{package}`", urn.name()))
        })
    }

    fn default(
        &self,
        run: &Shared,
        package: &str,
        version: Option<&str>,
    ) -> Result<RecordId, Problem> {
        let name = match version {
            Some(version) => format!("default_{}", version.replace(['.', '-', '+'], "_")),
            None => "default".to_owned(),
        };
        let mut defaults = lock(&self.defaults);
        let entry = defaults.entry((package.to_owned(), name.clone())).or_insert_with(|| {
            check_default_allowed(&run.settings.config, package)?;
            let mut goal = Goal::new(TypeToken::provider_of(package)?, name, true);
            goal.inputs = run.settings.config.namespace(package);
            goal.inputs.extend(version.map(|version| ("version".to_owned(), version.into())));
            declare::default_provider(run, &goal)
        });
        entry.clone()
    }
}

fn check_default_allowed(config: &Config, package: &str) -> Result<(), Problem> {
    let settings = config.namespace("pulumi");
    let Some(list) = settings.get(DISABLE_DEFAULTS) else { return Ok(()) };
    let disabled: Vec<String> =
        serde_json::from_str(list.as_str().unwrap_or_default()).map_err(|_| {
            Problem::new(format!("`pulumi:{DISABLE_DEFAULTS}` is not a list of package names"))
                .hint(r#"write it as `["kubernetes"]`, or `["*"]` for all"#)
        })?;
    if disabled.iter().any(|name| name == package || name == "*") {
        return Err(Problem::new(format!("the default provider for `{package}` is disabled"))
            .detail(format!("The stack's configuration sets `pulumi:{DISABLE_DEFAULTS}`."))
            .hint("pass a provider in the resource's options"));
    }
    Ok(())
}
