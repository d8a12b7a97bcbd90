//! The providers that are made from the stack's configuration.

use plumb_core::{
    Config, Problem, TypeToken,
    event::Role,
    monitor::{Goal, Sort},
    package::Package,
};
use plumb_state::RecordId;

use super::{serves, step};
use crate::{Purpose, builtin, declare, place::Placement, shared::Shared, task::Task};

const DISABLE_DEFAULTS: &str = "disable-default-providers";

/// Registers a default provider. A failure belongs to the resource that asked for it.
pub(super) async fn register(
    run: &Shared,
    name: &str,
    package: &Package,
) -> Result<RecordId, Problem> {
    let mut goal =
        Goal::new(TypeToken::provider_of(name)?, package.default_provider_name(), Sort::Custom);
    goal.package = package.clone();
    if name != builtin::PACKAGE {
        check_allowed(&run.settings.config, name)?;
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
    let reached = step::declare(&task, &goal, &place, true).await?;
    let id = reached.id.ok_or_else(|| Problem::new("the default provider has no record"));
    let state = declare::complete(&task, place, reached);
    task.end(Ok(state));
    id
}

fn check_allowed(config: &Config, package: &str) -> Result<(), Problem> {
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
