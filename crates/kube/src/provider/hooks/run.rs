//! Makes hooks' objects, waits for them, and deletes them.

use std::{collections::BTreeSet, sync::Arc};

use plumb_core::{
    Map, Problem,
    provider::{Desired, Failure, Object, Removal},
};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use crate::{
    hooks::{self, Action, Hook, Policy, Script, Side},
    object::{
        address::{Address, Kind},
        annotations::{HOOK, RESOURCE_POLICY, SKIP_AWAIT, asks_to_be_kept},
        containment::Member,
        inputs, object_at, properties,
    },
    ownership::{managers::Managers, path::FieldPath},
    provider::{Session, is_terminating, wait::RETRY},
};

impl Session<'_> {
    /// Runs the hooks of an install or an upgrade.
    pub(super) async fn run_revision(&self, inputs: &Map) -> Result<(), Problem> {
        let script = Script::read(inputs)?;
        let result = self.run_all(&script, inputs, script.action).await;
        result.map_err(|problem| problem.hint("the next `up` runs these hooks again"))?;
        match script.side {
            Side::Before => Ok(()),
            Side::After => self.tidy(&script, Vec::new()).await,
        }
    }

    /// Runs the hooks of a deletion, if it is one. The side that goes last deletes what hooks left.
    pub(super) async fn run_parting(&self, inputs: &Map) -> Result<(), Problem> {
        let script = Script::read(inputs)?;
        self.run_all(&script, inputs, self.parting_action(&script)).await.map_err(|problem| {
            problem.hint(format!(
                "to go on without these hooks, run `plumb state delete '{}'`",
                self.cx.urn()
            ))
        })?;
        if script.side == Side::After || self.staying().iter().any(|it| script.is_released_by(it)) {
            return Ok(());
        }
        let left = hooks::all(inputs)?.into_iter().rev().filter(|it| !it.is_kept());
        self.tidy(&script, left.map(|it| it.address).collect()).await
    }

    /// A chart that stays, with no hooks or as another resource, is not deleted.
    pub(super) fn parting_action(&self, script: &Script) -> Action {
        let stays = self.staying().iter().any(|it| script.is_installed_by(it));
        if stays { Action::Keep } else { Action::Delete }
    }

    /// The objects of this cluster that the stack keeps.
    fn staying(&self) -> Vec<Object> {
        let is_here =
            |it: &Object| it.identity.as_ref().is_some_and(|it| it.place == self.seat.place);
        self.cx.recorded(is_here).into_iter().filter(|it| !it.leaving).map(|it| it.object).collect()
    }

    /// As in Helm, they run one by one, and those that succeed are deleted only at the end.
    async fn run_all(&self, script: &Script, inputs: &Map, action: Action) -> Result<(), Problem> {
        let (mut going, mut result) = (Vec::new(), Ok(()));
        for hook in hooks::due(inputs, action)? {
            if action == Action::Delete && self.is_homeless(&hook.address).await {
                self.cx.warn(format!(
                    "the hook {} is not run, since its Namespace is gone",
                    hook.address
                ));
                continue;
            }
            result = self.run_one(script, &hook).await;
            let policy = if result.is_ok() { Policy::Succeeded } else { Policy::Failed };
            going.extend(hook.goes_when(policy).then_some(hook.address));
            if result.is_err() {
                break;
            }
        }
        let event = script.side.event(action).unwrap_or_default();
        let result = result.map_err(|problem| Problem {
            message: format!("a {event} hook failed: {}", problem.message),
            ..problem
        });
        going.reverse();
        result.and(self.delete_all(script, going, &self.recorded_names(script)).await)
    }

    async fn run_one(&self, script: &Script, hook: &Hook<'_>) -> Result<(), Problem> {
        let (kind, mut object) = inputs::normalise_object(hook.object)?;
        if let Some(annotations) = object_at(&mut object, &["metadata", "annotations"]) {
            annotations.insert(HOOK.into(), script.release.as_str().into());
            annotations.remove(SKIP_AWAIT);
        }
        let desired = self.insist(|| self.place(&kind, object.clone(), None)).await?;
        let Some(made) = self.make(script, &desired).await? else { return Ok(()) };
        if kind.is("batch", "Job") || kind.is("", "Pod") || kind.is_definition() {
            self.wait_ready(&made).await?;
        }
        Ok(())
    }

    /// Creates a hook's object, in place of the last. `None` if one is there that is to stay.
    async fn make(&self, script: &Script, desired: &Desired) -> Result<Option<Object>, Problem> {
        let address = Address::of(&desired.inputs)?;
        if let Some(live) = self.insist(|| self.read(&address)).await? {
            let name = address.to_string();
            let is_resource =
                script.members.contains(&name) || self.recorded_names(script).contains(&name);
            if is_resource || hooks::is_lasting(&address.kind) {
                return Ok(None);
            }
            if !self.is_hook(&live, &script.inherited) {
                return Err(Problem::new(format!(
                    "{address} already exists, and is no hook of this stack's"
                ))
                .detail("It was left as it is.")
                .hint(format!(
                    "if nothing needs it, run `kubectl delete {}`",
                    address.for_kubectl()
                )));
            }
            self.delete(&address, live).await?;
        }
        self.insist(|| self.create(&address, desired)).await.map(Some)
    }

    /// The UIDs of those `members` that are deleted with a chart's hooks.
    pub(in crate::provider) fn hooks_among(&self, members: &[Member]) -> Vec<String> {
        let sides = self.cx.recorded(|it| hooks::are_inputs(&it.inputs));
        let scripts = sides.iter().filter_map(|it| Script::of(&it.object.inputs));
        let inherited = scripts.flat_map(|it| it.inherited).collect();
        let goes = |it: &&Member| {
            !hooks::is_lasting(&it.address.kind)
                && !asks_to_be_kept(it.annotation(RESOURCE_POLICY))
                && self.is_hook(&it.object, &inherited)
        };
        members.iter().filter(goes).map(|it| it.uid.clone()).collect()
    }

    /// Whether this stack made a live object as a hook. A copy has the mark under another manager.
    fn is_hook(&self, live: &Json, inherited: &BTreeSet<String>) -> bool {
        let (managers, mark) =
            (Managers::of(live), FieldPath::of(&["metadata", "annotations", HOOK]));
        managers.holders(&mark).iter().any(|it| it.is(&self.stack_manager()))
            || live["metadata"]["uid"].as_str().is_some_and(|uid| inherited.contains(uid))
    }

    /// The objects that are resources of their own, and stay so. A chart may give a hook such a name.
    fn recorded_names(&self, script: &Script) -> BTreeSet<String> {
        let is_inherited =
            |it: &Object| crate::provider::uid(it).is_ok_and(|uid| script.inherited.contains(uid));
        let own = self.staying().into_iter().filter(|it| !is_inherited(it));
        own.filter_map(|it| Some(it.identity?.name)).collect()
    }

    /// Deletes these and the dropped hooks, but for those that a chart which stays has too.
    async fn tidy(&self, script: &Script, mut left: Vec<Address>) -> Result<(), Problem> {
        left.extend(script.dropped.iter().flat_map(|it| Address::of(&properties(it.clone()))));
        let mut spared = self.recorded_names(script);
        for other in self.staying().iter().filter(|it| hooks::are_inputs(&it.inputs)) {
            spared.extend(hooks::all(&other.inputs)?.iter().map(|it| it.address.to_string()));
        }
        self.delete_all(script, left, &spared).await
    }

    async fn delete_all(
        &self,
        script: &Script,
        all: Vec<Address>,
        spared: &BTreeSet<String>,
    ) -> Result<(), Problem> {
        for address in all
            .iter()
            .filter(|it| !hooks::is_lasting(&it.kind) && !spared.contains(&it.to_string()))
        {
            let live = self.insist(|| self.read(address)).await?;
            if let Some(live) = live.filter(|it| self.is_hook(it, &script.inherited)) {
                self.delete(address, live).await?;
            }
        }
        Ok(())
    }

    async fn delete(&self, address: &Address, live: Json) -> Result<(), Problem> {
        let object = self.object(address, &Arc::new(address.as_inputs()), live);
        match self.insist(|| self.remove(&object)).await? {
            Removal::Gone => Ok(()),
            Removal::Pending => self.wait_removed(&object).await,
        }
    }

    /// One who may not read the Namespace finds out by trying.
    async fn is_homeless(&self, address: &Address) -> bool {
        let Some(name) = address.namespace.clone() else { return false };
        let home = Address { kind: Kind::new("v1", "Namespace"), namespace: None, name };
        self.read(&home).await.is_ok_and(|live| live.is_none_or(|it| is_terminating(&it)))
    }

    /// Repeats a call while the answer is "not yet". The engine limits the whole wait.
    async fn insist<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, Problem> {
        let began = Instant::now();
        loop {
            match call().await {
                Err(Failure::NotYet { reason, patience, .. })
                    if patience.is_none_or(|it| began.elapsed() < it) =>
                {
                    self.cx.waiting(reason);
                    sleep(RETRY).await;
                }
                result => return result.map_err(Failure::into_problem),
            }
        }
    }
}
