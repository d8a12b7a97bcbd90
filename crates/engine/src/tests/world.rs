//! A provider of named things, with faults on request.
//!
//! Inputs: `name` (else it is drawn), `size` (changes in place), `shape` (needs a replacement) and
//! `in` (the name of a thing that must exist first). The type `Plain` is like a plugin's: it has no
//! identity, and is replaced when what it uses changes. A
//! provider's `region` can't change. A remote component's `children` are words such as `b:0`, for
//! a thing `b` that depends on the first child. Each has the component's `size`.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, Provider, Value,
    components::Components,
    diff,
    monitor::{Goal, Invocation, ResourceState, Returned},
    provider::{
        Applied, Assessment, Child, Construction, Context, Desired, Failure, Identity, Known,
        Lookup, Object, Observed, Plan, Prior, ProviderRef, ProviderSource, Removal, Target,
    },
};
use tokio_util::sync::CancellationToken;

/// What goes wrong with the next write of one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    Refuse,
    /// The write happens, and its answer is lost.
    LoseAnswer,
    /// The write is lost on its way.
    LoseRequest,
    /// The write happens, and then fails.
    FailHalfway,
    NeverReady,
    /// The user presses Ctrl-C while the write is in flight.
    Interrupt,
}

#[derive(Default)]
pub(super) struct Things {
    pub(super) by_name: BTreeMap<String, Arc<Map>>,
    /// Each write that happened, as `<verb> <logical name>`.
    pub(super) writes: Vec<String>,
    /// The writes that left, or found, a thing using one that is not there.
    pub(super) dangling: Vec<String>,
    /// By logical name.
    pub(super) faults: HashMap<String, Fault>,
    pub(super) stop: CancellationToken,
    pub(super) most_in_flight: usize,
    in_flight: usize,
}

#[derive(Clone, Default)]
pub(super) struct World {
    things: Arc<Mutex<Things>>,
    region: Option<Value>,
}

impl World {
    pub(super) fn things(&self) -> MutexGuard<'_, Things> {
        self.things.lock().unwrap()
    }

    async fn write(
        &self,
        cx: &Context,
        verb: &str,
        name: &str,
        inputs: Option<&Arc<Map>>,
    ) -> Result<(), Failure> {
        let fault = {
            let mut things = self.things();
            things.in_flight += 1;
            things.most_in_flight = things.most_in_flight.max(things.in_flight);
            things.faults.get(cx.urn().name()).copied()
        };
        if fault == Some(Fault::Interrupt) {
            self.things().stop.cancel();
        }
        tokio::time::sleep(Duration::from_millis(1 + cx.seed() % 5)).await;

        let mut things = self.things();
        things.in_flight -= 1;
        let lost = || Failure::Unsure(Problem::new("no answer"));
        match fault {
            Some(Fault::Refuse) => return Err(Problem::new("refused").into()),
            Some(Fault::LoseRequest) => return Err(lost()),
            _ if verb == "create" && things.by_name.contains_key(name) => {
                return Err(Problem::new("it exists").into());
            }
            _ => {}
        }
        match inputs {
            Some(inputs) => things.by_name.insert(name.into(), inputs.clone()),
            None => things.by_name.remove(name),
        };
        let write = format!("{verb} {}", cx.urn().name());
        let dangles = match inputs {
            Some(inputs) => used(inputs).any(|other| !things.by_name.contains_key(other)),
            None => things
                .by_name
                .values()
                .any(|other| !other.contains_key("retained") && used(other).any(|it| it == name)),
        };
        things.dangling.extend(dangles.then(|| write.clone()));
        things.writes.push(write);
        if fault == Some(Fault::LoseAnswer) { Err(lost()) } else { Ok(()) }
    }
}

fn used(inputs: &Map) -> impl Iterator<Item = &str> {
    inputs.iter().filter(|(key, _)| key.starts_with("uses ")).filter_map(|(_, name)| name.as_str())
}

fn identity(cx: &Context, name: &str) -> Option<Identity> {
    let is_plain = cx.urn().type_token().as_str().ends_with("Plain");
    (!is_plain).then(|| Identity { place: "here".into(), name: name.into() })
}

fn name(inputs: &Map) -> &str {
    inputs["name"].as_str().unwrap()
}

fn object(Desired { inputs, identity }: &Desired) -> Object {
    let (id, identity) = (name(inputs).into(), identity.clone());
    Object { id, identity, inputs: inputs.clone(), outputs: inputs.clone(), private: Map::new() }
}

impl ProviderSource for World {
    fn configure(&self, _: &ProviderRef, settings: &Map) -> Result<Arc<dyn Provider>, Problem> {
        Ok(Arc::new(Self { things: self.things.clone(), region: settings.get("region").cloned() }))
    }

    fn components(&self) -> Option<&dyn Components> {
        Some(&super::workshop::Chains)
    }
}

#[async_trait]
impl Provider for World {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        let mut inputs = inputs.clone();
        if !inputs.contains_key("name") {
            let kept = prior.filter(|it| it.inputs.contains_key("drawn")).map(|it| it.id.clone());
            let drawn = kept.unwrap_or_else(|| format!("{}-{:x}", cx.urn().name(), cx.seed()));
            inputs.extend([("name".into(), drawn.into()), ("drawn".into(), Value::Bool(true))]);
        }
        let identity = identity(cx, name(&inputs));
        Ok(Desired { inputs: Arc::new(inputs), identity })
    }

    async fn plan(
        &self,
        _: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let Some(live) = self.things().by_name.get(&prior.object.id).cloned() else {
            let same = name(&desired.inputs) == prior.object.id;
            let renamed =
                Plan::Replace { changes: Vec::new(), reason: "name".into(), delete_first: false };
            return Ok(if same { Plan::Recreate } else { renamed }.into());
        };
        let old = if prior.interrupted { &live } else { &prior.object.inputs };
        let changes = diff::between(old, &desired.inputs);
        let differs = |key: &&str| old.get(*key) != desired.inputs.get(*key);
        let held = old.keys().filter(|key| desired.identity.is_none() && key.starts_with("uses "));
        Ok(match ["name", "shape"].into_iter().chain(held.map(String::as_str)).find(differs) {
            Some(_) if desired.inputs.get("shape") == Some(&Value::Unknown) => {
                Plan::Update(changes)
            }
            Some(key) => Plan::Replace { changes, reason: key.into(), delete_first: false },
            None if changes.is_empty() => Plan::Equivalent(object(desired)),
            None => Plan::Update(changes),
        }
        .into())
    }

    async fn preview(
        &self,
        _: &Context,
        desired: &Desired,
        _: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        Ok(ResourceState::new(None, desired.inputs.clone()))
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let inputs = &desired.get().inputs;
        if let Some(holder) = inputs.get("in").and_then(Value::as_str)
            && !self.things().by_name.contains_key(holder)
        {
            let (reason, problem) =
                (format!("no {holder} yet"), Problem::new(format!("no {holder}")));
            return Err(Failure::NotYet {
                reason,
                patience: Some(Duration::from_secs(5)),
                problem,
            });
        }
        let verb = if matches!(target, Target::Existing(_)) { "update" } else { "create" };
        self.write(cx, verb, name(inputs), Some(inputs)).await?;
        let object = object(desired.get());
        if self.things().faults.get(cx.urn().name()) == Some(&Fault::FailHalfway) {
            return Err(Failure::Partial(object.into(), Problem::new("it failed halfway")));
        }
        Ok(Applied { object, ready: false })
    }

    async fn wait(&self, cx: &Context, object: &Object) -> Result<Object, Problem> {
        if self.things().faults.get(cx.urn().name()) == Some(&Fault::NeverReady) {
            cx.waiting("it is warming up".into());
            std::future::pending::<()>().await;
        }
        Ok(object.clone())
    }

    async fn recover(&self, _: &Context, desired: &Desired) -> Result<Option<Object>, Failure> {
        Ok(self.things().by_name.contains_key(name(&desired.inputs)).then(|| object(desired)))
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        self.write(cx, "delete", &object.id, None).await.map(|()| Removal::Pending)
    }

    async fn wait_removed(&self, _: &Context, _: &Object) -> Result<(), Problem> {
        Ok(())
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let (id, recorded) = match lookup {
            Lookup::Recorded(object) => (object.id.as_str(), Some(&object.inputs)),
            Lookup::Import(id) | Lookup::Get { id, .. } => (id, None),
        };
        Ok(self.things().by_name.get(id).cloned().map(|inputs| Observed {
            drift: Vec::new(),
            news: recorded.map(|old| diff::between(old, &inputs)).unwrap_or_default(),
            object: object(&Desired { inputs, identity: identity(cx, id) }),
        }))
    }

    async fn supersedes(&self, old: &Map) -> Result<bool, Problem> {
        Ok(old.get("region") != self.region.as_ref())
    }

    async fn invoke(&self, _: &Context, call: &Invocation) -> Result<Returned, Failure> {
        Err(Problem::unsupported(&call.token).into())
    }

    async fn construct(
        &self,
        _: &Context,
        goal: &Goal,
        _: &BTreeMap<String, ProviderRef>,
    ) -> Result<Construction, Failure> {
        let Some(words) = goal.inputs["children"].as_str() else {
            return Ok(Construction::Unknown);
        };
        let child = |word: &str| {
            let mut parts = word.split(':');
            let name = parts.next().unwrap().to_owned();
            let size = goal.inputs.get("size").cloned().unwrap_or_default();
            Child {
                token: "test:index:Thing".parse().unwrap(),
                inputs: Map::from([("name".into(), name.clone().into()), ("size".into(), size)]),
                after: parts.map(|at| at.parse().unwrap()).collect(),
                retain: false,
                public: !name.starts_with('_'),
                name,
            }
        };
        let children = words.split_whitespace().map(child).collect();
        Ok(Construction::Expanded { output: "resources", children })
    }

    fn timeout(&self, _: &Map) -> Duration {
        Duration::from_secs(600)
    }
}
