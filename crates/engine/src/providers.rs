//! The providers of a run: declared, default, and those that only the records know.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use plumb_core::{
    Config, Map, Problem, Provider, TypeToken, Urn,
    components::Components,
    diff,
    event::{Op, Role},
    lock,
    monitor::{Goal, ResourceState, Sort},
    package::Package,
    provider::{ProviderRef, ProviderSource, Succession},
};
use plumb_state::{Body, RecordId};
use tokio::sync::OnceCell;

use crate::{
    Purpose,
    builtin::{self, BuiltIn},
    declare::{self, Reached},
    managed::replacement,
    place::Placement,
    shared::Shared,
    task::{Details, Limit, Stop, Task},
};

const DISABLE_DEFAULTS: &str = "disable-default-providers";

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
            return once.get_or_init(|| declare_default(run, name, package)).await.clone();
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

/// Takes the step of a provider resource. One that is not `selected` keeps its recorded settings.
pub(crate) async fn declare(
    task: &Task<'_>,
    goal: &Goal,
    place: &Placement,
    selected: bool,
) -> Result<Reached, Problem> {
    let (run, providers) = (task.run, &task.run.providers);
    let (mut id, prior) = declare::claim(task, place)?;
    let old = prior.as_ref().map(|prior| recorded(run, prior.id)).transpose()?;
    let mut settings =
        replacement::inputs_of(task, goal, old.as_ref().map(|(_, old)| &**old)).into_owned();
    let default = task.cx.subject().role == Role::DefaultProvider;
    if let Some(package) = goal.token.provided_package().filter(|_| !default) {
        providers.source.make_portable(package, &mut settings);
    }
    goal.package.record_in(&mut settings);
    let settings =
        old.as_ref().filter(|_| !selected).map_or(Arc::new(settings), |(_, old)| old.clone());

    let fresh =
        ProviderRef { urn: task.urn().clone(), id: format!("{:016x}", task.cx.seed()), default };
    let mut resource = fresh.clone();
    resource.id = old.as_ref().map_or(resource.id, |(old, _)| old.id.clone());
    let is_idle = providers.components(&goal.token).is_some();
    let configure =
        |it: &_| (!is_idle).then(|| providers.configure(run, it, &settings)).transpose();
    let mut provider = configure(&resource)?;

    let mut details = prior.as_ref().map(|prior| Details::of(&prior.record)).unwrap_or_default();
    details.new_inputs = Some(settings.clone());
    let mut op = Op::Create;
    if let Some((prior, (_, old))) = prior.as_ref().zip(old) {
        details.changes = diff::between(&old, &settings);
        let patterns = &goal.options.replace_on_changes;
        let demanded =
            replacement::demanded(task, patterns, place, &prior.record, &details.changes);
        details.reasons.extend(demanded.filter(|_| selected));
        let succession = if !details.reasons.is_empty() {
            Succession::Replace
        } else if details.changes.is_empty() {
            Succession::Same
        } else if let Some(provider) = &provider {
            let limit = Limit::new(goal.options.timeouts.update, provider.timeout(&Map::new()));
            let ask =
                task.insist(limit, || provider.succeed(&task.cx, &old), |why| task.cx.waiting(why));
            ask.await.map_err(Stop::into_problem)?
        } else {
            Succession::Update
        };
        op = Op::Update;
        if succession == Succession::Same {
            (op, details.changes) = (Op::Same, Vec::new());
        } else if succession == Succession::Replace {
            // The old record stays until the objects that only it can reach are gone.
            replacement::check_allowed(goal, place, &prior.record)?;
            if goal.options.delete_before_replace == Some(true) {
                return Err(Problem::unsupported("`deleteBeforeReplace` on a provider"));
            }
            (op, resource) = (Op::Replace, fresh);
            provider = configure(&resource)?;
            replacement::retire(task, prior.id);
            id = run.ledger().allocate(task.urn());
        }
    }
    task.start(op, details);
    task.keeps_to_plan()?;

    lock(&providers.configured).extend(provider.map(|provider| (id, provider)));
    let inputs = match &prior {
        _ if run.is_preview() => settings.clone(),
        prior => {
            Arc::new(declare::known(&settings, prior.as_ref().and_then(|it| it.record.inputs())))
        }
    };
    let body = Body::Provider { id: resource.id.clone(), inputs, default };
    run.put(id, place.record(task.urn(), body));
    Ok(Reached::new(id, prior.as_ref(), ResourceState::new(Some(resource.id), settings)))
}

/// Registers a default provider. A failure belongs to the resource that asked for it.
async fn declare_default(run: &Shared, name: &str, package: &Package) -> Result<RecordId, Problem> {
    let mut goal =
        Goal::new(TypeToken::provider_of(name)?, package.default_provider_name(), Sort::Custom);
    goal.package = package.clone();
    if name != builtin::PACKAGE {
        check_default_allowed(&run.settings.config, name)?;
        goal.inputs = run.settings.config.for_provider(name);
    }
    if run.settings.purpose == Purpose::Import {
        // No SDK says which version the program uses, but the stack's own default provider does.
        let ledger = run.ledger();
        let mut records = ledger.snapshot().records.iter().rev();
        let own =
            records.find(|(_, it)| it.role() == Role::DefaultProvider && serves(&it.urn, name));
        if let Some((id, _)) = own {
            return Ok(*id);
        }
    }

    let mut task = Task::new(run, run.urn_of(&goal), None, Role::DefaultProvider);
    task.quiet = !run.follows_goals();
    run.ledger().declare(task.urn())?;
    let place = Placement { urns: vec![task.urn().clone()], ..Placement::default() };
    let reached = declare(&task, &goal, &place, true).await?;
    let id = reached.id.ok_or_else(|| Problem::new("the default provider has no record"));
    let state = declare::complete(&task, place, reached);
    task.end(Ok(state));
    id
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
