//! Has plumb's own library build a remote component, whose children take the path of any goal.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, Urn,
    components::{Built, Components, Setback, Workshop},
    event::Role,
    lock,
    monitor::{Goal, Invocation, Registration, ResourceState, Returned},
    provider::{Context, Object},
};

use crate::{
    component, declare, invoke, place,
    shared::Shared,
    task::{Stop, Task},
    write::Existing,
};

/// Builds the component `urn`, which is registered. Returns its state if all its children got there.
pub(crate) async fn build(
    run: &Shared,
    (urn, goal): (&Urn, &Goal),
    library: &dyn Components,
) -> Option<ResourceState> {
    let mut task = Task::new(run, urn.clone(), goal.parent.clone(), Role::Component);
    task.quiet = true;
    let mut providers = run.ledger().declared(urn)?.providers.clone();
    let own = goal.provider.iter();
    providers.extend(
        own.filter_map(|it| Some((it.type_token().provided_package()?.into(), it.clone()))),
    );
    let bench = Bench { task, goal, providers, members: Mutex::default() };
    let built = library.build(goal, &bench).await;

    let Bench { task, members, .. } = bench;
    let Built { outputs, sources, veiled } = match built {
        Ok(built) => built,
        Err(setback) => {
            run.ledger().withdraw(urn);
            match setback {
                Setback::Refused(_) if run.halt.is_cancelled() => run.fail(),
                Setback::Refused(problem) => drop(task.end(Err(Stop::Failed(problem)))),
                Setback::Child => run.fail(),
            }
            return None;
        }
    };
    run.ledger().add_members(urn, lock(&members).iter());
    if veiled {
        run.ledger().veil(urn);
    }
    run.events.conceal_all(&outputs);
    // With no outputs that are known, an update has nothing to put in place of the recorded ones.
    if run.is_preview() || !(veiled && outputs.is_empty()) {
        component::take_outputs(run, urn.clone(), outputs.clone()).await;
    }
    run.ledger().answer(urn, Arc::new(outputs.clone()));
    Some(ResourceState { id: None, outputs: Arc::new(outputs), sources })
}

struct Bench<'a> {
    task: Task<'a>,
    goal: &'a Goal,
    providers: BTreeMap<String, Urn>,
    members: Mutex<Vec<Urn>>,
}

impl Bench<'_> {
    fn adopt(&self, mut child: Goal) -> Goal {
        child.parent.get_or_insert_with(|| self.task.urn().clone());
        child.provider = child.provider.or_else(|| self.provider(child.token.package()));
        child
    }
}

#[async_trait]
impl Workshop for Bench<'_> {
    fn context(&self) -> &Context {
        &self.task.cx
    }

    async fn register(&self, child: Goal) -> Registration {
        let (child, transforms) = (self.adopt(child), self.goal.transforms.as_ref());
        let registration = declare::register_child(self.task.run, child, transforms).await;
        lock(&self.members).push(registration.urn.clone());
        registration
    }

    async fn register_outputs(&self, urn: Urn, outputs: Map) {
        self.task.run.events.conceal_all(&outputs);
        component::take_outputs(self.task.run, urn, outputs).await;
    }

    async fn invoke(&self, mut call: Invocation) -> Result<Returned, Problem> {
        if call.args.values().any(plumb_core::Value::contains_unknown) {
            return Ok(Map::new().into());
        }
        call.provider = call.provider.or_else(|| self.provider(call.token.package()));
        if let Some(transforms) = &self.goal.transforms {
            call = transforms.apply_to_call(call).await?;
        }
        let events = &self.task.run.events;
        events.conceal_all(&call.args);
        let returned = invoke::invoke(self.task.run, &call).await?;
        if let Returned::Values(values, _) = &returned {
            events.conceal_all(values);
        }
        Ok(returned)
    }

    fn provider(&self, package: &str) -> Option<Urn> {
        self.providers.get(package).cloned()
    }

    fn state_of(&self, urn: &Urn) -> Option<ResourceState> {
        self.task.run.ledger().state_of(urn)
    }

    fn recorded(&self, child: &Goal) -> Option<Object> {
        let (run, child) = (self.task.run, self.adopt(child.clone()));
        let (urn, ledger) = (run.urn_of(&child), run.ledger());
        let urns = place::urns_of(&run.settings, &ledger, &urn, &child);
        Some(Existing::of(ledger.named(&urns, Role::Managed)?)?.object)
    }
}
