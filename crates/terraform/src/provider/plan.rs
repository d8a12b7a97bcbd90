//! Decides how a recorded object reaches its goal.

use std::{collections::BTreeSet, sync::Arc};

use plumb_core::{
    Map, Problem, PropertyPath, Value,
    diff::{self, Change},
    monitor::ResourceState,
    provider::{Failure, Object, Plan, Prior},
};

use super::Resource;
use crate::{
    Package, asset, changes, convert,
    datum::Datum,
    naming::{self, DEFAULTS, Naming},
    proposal::concede,
    record::{self, Standing, State, Stored},
    settings, traces,
};

/// The types whose plans depend on the time, as they renew what expires.
const RENEWED: [&str; 1] = ["aws_acm_certificate"];

/// A provider's plan for an object that exists.
pub(super) struct Draft {
    pub prior: State,
    pub config: Datum,
    pub planned: State,
    /// The changes that need a replacement.
    pub fixed: BTreeSet<PropertyPath>,
}

impl Resource<'_> {
    /// Whether a plan is sure to find nothing to do, so that the provider need not even start.
    pub(super) fn is_settled(&self, object: &Object, inputs: &Map) -> bool {
        self.bridge.package == Package::Aws
            && !RENEWED.contains(&self.schema.name)
            && *object.inputs == *inputs
            && Stored::of(&self.schema, object).is_ok_and(|it| it.standing == self.settled())
    }

    pub(super) async fn plan(&self, inputs: &Arc<Map>, prior: Prior<'_>) -> Result<Plan, Failure> {
        let Prior { object, interrupted } = prior;
        if !interrupted && self.is_settled(object, inputs) {
            return Ok(Plan::Same);
        }
        if !self.bridge.is_known() {
            return Ok(by_inputs(&object.inputs, inputs, interrupted));
        }
        let (mut state, standing) = self.recall(object).await?;
        if interrupted || matches!(standing, Standing::Unread | Standing::Halfway) {
            let Some(found) = self.reread(object, &state).await? else {
                return Ok(Plan::Recreate);
            };
            state = found;
            self.cx.leave(state.clone());
            if interrupted || !record::is_pulumis(object) {
                self.await_aws(&state)?;
            }
            let is_found = standing == Standing::Unread && !record::is_pulumis(object);
            if standing == Standing::Halfway
                || (is_found && traces::has_failed(&self.schema, &state.value))
            {
                self.look_ahead(inputs, Some(&state)).await;
                let reason = "its creation failed halfway".into();
                return Ok(Plan::Replace { changes: Vec::new(), reason, delete_first: true });
            }
        }

        let Draft { prior, planned, fixed, .. } = self.draft(inputs, object, state).await?;
        if self.schema.root.same(&prior.value, &planned.value) {
            let now = self.successor(object, inputs, &prior, self.settled());
            return Ok(if now == *object { Plan::Same } else { Plan::Equivalent(now) });
        }
        let changes = self.asked_changes(inputs, object, &prior, &planned);
        if fixed.is_empty() {
            return Ok(Plan::Update(changes));
        }
        let delete_first = self.deletes_first(inputs, &prior, &planned);
        let mut reason = cannot_change(&fixed);
        if delete_first {
            self.look_ahead(inputs, Some(&prior)).await;
            reason += ", and the old one must be deleted first";
        }
        Ok(Plan::Replace { changes, reason, delete_first })
    }

    /// What the user is shown of the way from `prior`, the state of `object`, to `planned`.
    fn asked_changes(
        &self,
        inputs: &Map,
        object: &Object,
        prior: &State,
        planned: &State,
    ) -> Vec<Change> {
        let sources = [inputs, &*object.inputs, &*object.outputs];
        let mut changes =
            changes::asked(self.changes(&prior.value, &planned.value, &sources), inputs);
        // The files that stand for assets would tell the user nothing.
        for edit in diff::between(&asset::only(&object.inputs), &asset::only(inputs)) {
            changes.iter_mut().filter(|it| it.path == edit.path).for_each(|it| *it = edit.clone());
        }
        changes
    }

    /// Whether the old object must go first in a replacement, as the new one takes its name or place.
    fn deletes_first(&self, inputs: &Map, prior: &State, planned: &State) -> bool {
        let naming = Naming::of(&self.schema);
        let is_renamed = naming.as_ref().is_some_and(|it| {
            let [old, new] = [prior, planned].map(|state| state.value.get(it.attribute()).text());
            old.zip(new).is_some_and(|(old, new)| old != new)
        });
        !is_renamed
            && (naming::deletes_first(&self.schema, inputs)
                || naming.is_some_and(|it| self.ignores(&it)))
    }

    /// Waits for what AWS still does on behalf of a run that was cut short.
    fn await_aws(&self, state: &State) -> Result<(), Failure> {
        match traces::work_in_progress(&state.value).filter(|_| !self.cx.is_preview()) {
            None => Ok(()),
            Some(status) => Err(Failure::NotYet {
                reason: format!("its status is {status}"),
                patience: None,
                problem: Problem::new(format!("its status is still {status}"))
                    .hint("run `plumb up` again once AWS has finished"),
            }),
        }
    }

    /// Asks the provider how `prior`, which is the state of `object`, becomes what `inputs` say.
    pub(super) async fn draft(
        &self,
        inputs: &Map,
        object: &Object,
        mut prior: State,
    ) -> Result<Draft, Failure> {
        let (schema, session) = (&self.schema, self.quiet_session().await?);
        let mut config = self.config(&self.ignoring(inputs, &prior.value)).await?;
        // The provider would leave an object in the region that it had when the object was made.
        if let Some(region) = settings::region(&self.bridge.settings)
            && let Some(home) = Stored::of(schema, object)?.home.filter(|home| home != region)
            && prior.value.get("region").text() == Some(&home)
            && config.get("region").is_null()
            && schema.field("region").is_some_and(|it| it.is_input)
        {
            config.set("region", region.into());
        }
        // An asset's file is another in each run, so only its content counts.
        for (key, asset) in asset::among(inputs) {
            let is_kept =
                asset::among(&object.inputs).any(|(at, old)| at == key && old.is_like(asset));
            let field = schema.root.fields().iter().find(|it| it.property == *key);
            if let Some(field) = field.filter(|_| is_kept) {
                prior.value.set(&field.name, config.get(&field.name).clone());
            }
        }
        let mut planned = session.plan(&prior, &config).await?;
        if let Some(value) = concede(&schema.root, &prior.value, &config, &planned.state.value) {
            prior.value = value;
            planned = session.plan(&prior, &config).await?;
        }
        let fixed = changes::fixed(schema, &planned.fixed, &prior.value, &planned.state.value);
        Ok(Draft { prior, config, planned: planned.state, fixed })
    }

    /// `inputs`, with what the object has wherever changes are ignored.
    fn ignoring(&self, inputs: &Map, state: &Datum) -> Map {
        let mut inputs = inputs.clone();
        if !self.cx.ignored.is_empty() {
            let mut held = convert::settable(&self.schema, state);
            held.extend(asset::only(&inputs));
            for pattern in &self.cx.ignored {
                pattern.restore(&held, &mut inputs);
            }
        }
        inputs
    }

    /// The outputs that a write would give, as far as they are known.
    pub(super) async fn foresee(
        &self,
        inputs: &Map,
        existing: Option<&Object>,
    ) -> Result<ResourceState, Failure> {
        let planned = match existing {
            _ if !self.bridge.is_known() => Datum::Unknown,
            Some(object) => {
                let state = self.current(object).await?;
                self.draft(inputs, object, state).await?.planned.value
            }
            None => {
                let config = self.config(inputs).await?;
                self.session().await?.plan(&State::default(), &config).await?.state.value
            }
        };
        let mut outputs = self.outputs(&planned, &[inputs]);
        outputs.extend(asset::only(inputs));
        if existing.is_none() {
            outputs.insert("id".into(), Value::Unknown);
        }
        Ok(ResourceState::new(existing.map(|it| it.id.clone()), outputs))
    }

    /// The state that an update starts from: the one that its plan has read, or the recorded one.
    ///
    /// With `ignoreChanges` it is read in any case, lest the write set back what others manage.
    pub(super) async fn current(&self, object: &Object) -> Result<State, Failure> {
        if let Some(state) = self.cx.take::<State>() {
            return Ok(state);
        }
        let (state, standing) = self.recall(object).await?;
        let is_sure = !matches!(standing, Standing::Unread | Standing::Halfway);
        if is_sure && (self.cx.ignored.is_empty() || self.cx.is_preview()) {
            return Ok(state);
        }
        self.reread(object, &state).await?.ok_or_else(|| {
            let problem = Problem::new("it no longer exists");
            problem.hint("run `plumb up --refresh` to create it again").into()
        })
    }
}

/// The plan while the provider's settings are not known, and only the inputs can be compared.
fn by_inputs(old: &Map, new: &Map, interrupted: bool) -> Plan {
    let mut edits = diff::between(old, new);
    edits.retain(|it| !it.path.to_string().contains(DEFAULTS));
    if edits.is_empty() && !interrupted { Plan::Same } else { Plan::Update(edits) }
}

pub(super) fn cannot_change(fixed: &BTreeSet<PropertyPath>) -> String {
    let paths: Vec<_> = fixed.iter().map(|path| format!("`{path}`")).collect();
    format!("{} cannot be changed in place", paths.join(", "))
}
