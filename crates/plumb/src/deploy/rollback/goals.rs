//! Declares earlier records as a program would: each once what it needs has been answered.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{FutureExt as _, StreamExt as _, stream::FuturesUnordered};
use plumb_core::{
    Map, Monitor as _, Urn,
    event::Role,
    monitor::{Goal, Sort},
};
use plumb_engine::Run;
use plumb_state::{Record, RecordId};

use super::Course;

/// A resource that goes back.
pub(super) struct Errand {
    pub(super) then: Arc<Record>,
    pub(super) now: Option<Arc<Record>>,
    pub(super) inputs: Map,
    pub(super) provider: Option<Urn>,
}

impl Errand {
    /// `names` has the earlier records that can be referred to.
    fn goal(&self, names: &BTreeMap<RecordId, Urn>) -> Goal {
        let (then, now) = (&*self.then, self.now.as_deref().unwrap_or(&self.then));
        let urn = |id: &RecordId| names.get(id).cloned();
        let urns = |ids: &[RecordId]| ids.iter().filter_map(urn).collect::<Vec<_>>();
        let sort = if then.role() == Role::Component { Sort::Component } else { Sort::Custom };
        // The stack's own name follows a rename.
        let name = if then.urn.is_root() { now.urn.name() } else { then.urn.name() };
        let mut goal = Goal {
            parent: then.parent.as_ref().and_then(urn),
            inputs: self.inputs.clone(),
            dependencies: urns(&then.dependencies),
            sources: then.terms.sources.iter().map(|(key, ids)| (key.clone(), urns(ids))).collect(),
            provider: self.provider.clone(),
            ..Goal::new(then.urn.type_token(), name, sort)
        };
        let options = &mut goal.options;
        // No safeguard is lifted.
        options.protect = Some(then.terms.protect || now.terms.protect);
        options.retain_on_delete = Some(then.terms.retain_on_delete || now.terms.retain_on_delete);
        options.hooks.before_delete.clone_from(&now.terms.hooks.before_delete);
        options.hooks.after_delete.clone_from(&now.terms.hooks.after_delete);
        options.secret_outputs.clone_from(&now.terms.secret_outputs);
        options.replacement_trigger = now.terms.trigger.clone();
        options.ignore_changes = then.terms.ignored.iter().flat_map(|path| path.parse()).collect();
        options.timeouts = then.terms.timeouts;
        goal
    }
}

impl Course {
    /// Stands in for a program. The run reports each failure, and skips what depends on it.
    pub(in crate::deploy) async fn follow(&self, run: &Run) {
        run.set_aside(&self.standstill);
        let needs =
            |it: &Errand| it.then.needs().filter(|id| self.errands.contains_key(id)).collect();
        let mut waiting: BTreeMap<_, BTreeSet<_>> =
            self.errands.iter().map(|(id, it)| (*id, needs(it))).collect();
        let (mut names, mut steps) = (self.held.clone(), FuturesUnordered::new());
        loop {
            let mut free: Vec<_> = waiting.extract_if(.., |_, needs| needs.is_empty()).collect();
            if free.is_empty() && steps.is_empty() {
                // Targeted runs can leave records that need each other.
                free.extend(waiting.pop_first());
            }
            for (id, _) in free {
                steps
                    .push(run.register(self.errands[&id].goal(&names)).map(move |it| (id, it.urn)));
            }
            let Some((id, urn)) = steps.next().await else { break };
            waiting.values_mut().for_each(|needs| _ = needs.remove(&id));
            names.insert(id, urn);
        }
        if let Some((root, outputs)) =
            names.into_values().find(Urn::is_root).zip(self.outputs.clone())
        {
            run.register_outputs(root, outputs).await;
        }
    }
}
