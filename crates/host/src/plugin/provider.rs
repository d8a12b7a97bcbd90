//! A plugin as a [`Provider`]. It does its own waiting, so each write is over when it returns.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use aws_lc_rs::digest;
use plumb_core::{
    Map, Problem, Provider, diff,
    monitor::{Goal, Invocation, ResourceState, Returned},
    provider::{
        Applied, Assessment, Construction, Context, Desired, Failure, Known, Lookup, Object,
        Observed, Plan, Prior, ProviderRef, Removal, Target,
    },
};

use super::{
    component,
    connection::{Connection, Line, names},
    failure::{Error, faults, optional},
    plan,
    process::rpc,
};
use crate::wire::{
    proto,
    value::{Struct, UNKNOWN},
};

/// A plugin keeps its own time limits, so plumb's is only for one that hangs.
const TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Plugin(pub(super) Connection);

#[tonic::async_trait]
impl Provider for Plugin {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        prior: Option<&Object>,
    ) -> Result<Desired, Failure> {
        let desired = |inputs: Map| Ok(Desired { inputs: inputs.into(), identity: None });
        let Some(line) = self.0.line().await? else { return desired(inputs.clone()) };
        let (process, (urn, name, r#type)) = (line.process, names(cx.urn()));
        let seed = [&cx.seed().to_le_bytes(), urn.as_bytes()].concat();
        let request = proto::CheckRequest {
            olds: line.encode(prior.map_or(&Map::new(), |it| &it.inputs)),
            news: line.encode(inputs),
            random_seed: digest::digest(&digest::SHA256, &seed).as_ref().to_vec(),
            urn,
            name,
            r#type,
        };
        match optional(rpc!(process.check(request))).map_err(self.0.cannot("check the inputs"))? {
            None => desired(inputs.clone()),
            Some(answer) if answer.failures.is_empty() => {
                desired(line.decode(answer.inputs, &[inputs])?)
            }
            Some(answer) => Err(Failure::Refused(Problem {
                details: faults(&answer.failures),
                ..Problem::new(format!("the {} plugin rejects the inputs", self.0.package))
            })),
        }
    }

    async fn plan(
        &self,
        cx: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let Some(line) = self.0.line().await? else {
            cx.warn(
                "its provider's settings are not known yet, so it may not change at all".into(),
            );
            return Ok(Plan::Update(Vec::new()).into());
        };
        let (process, (urn, name, r#type)) = (line.process, names(cx.urn()));
        let request = proto::DiffRequest {
            id: prior.object.id.clone(),
            olds: line.encode(&prior.object.outputs),
            old_inputs: line.encode(&prior.object.inputs),
            news: line.encode(&desired.inputs),
            ignore_changes: ignored(cx),
            urn,
            name,
            r#type,
        };
        let answer = optional(rpc!(process.diff(request))).map_err(self.0.cannot("plan it"))?;
        let mut plan = plan::plan(&answer.unwrap_or_default(), desired, prior);
        if let Plan::Equivalent(object) = &mut plan {
            // An input may have become secret.
            plumb_core::carry_secrecy(&desired.inputs, Arc::make_mut(&mut object.outputs));
        }
        Ok(plan.into())
    }

    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        let id = existing(target).map(|object| object.id.clone());
        match self.0.line().await? {
            None => Ok(ResourceState::new(id, Map::new())),
            Some(line) if !line.can.preview => Ok(ResourceState::new(id, desired.inputs.clone())),
            Some(line) => {
                let answer = write(line, cx, &desired.inputs, existing(target), true).await;
                let (id, outputs) = answer.map_err(self.0.cannot("preview it"))?;
                let id = Some(id).filter(|id| !id.is_empty() && id != UNKNOWN);
                Ok(ResourceState::new(id, line.decode(outputs, &[&desired.inputs])?))
            }
        }
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        let (line, prior) = (self.0.known_line().await?, existing(target));
        let inputs = &desired.get().inputs;
        let doing = if prior.is_some() { "update it" } else { "create it" };
        let (id, outputs) = write(line, cx, inputs, prior, false)
            .await
            .map_err(|error| self.failure(line, error, doing, inputs, prior))?;
        if id.is_empty() {
            let package = &self.0.package;
            return Err(Failure::Unsure(Problem::new(format!(
                "the {package} plugin gave no id for what it created"
            ))));
        }
        match line.decode(outputs, &[inputs]) {
            Ok(outputs) => Ok(Applied { object: object(id, inputs, outputs.into()), ready: true }),
            // The object is there, so it must be recorded.
            Err(problem) => {
                let outputs = prior.map_or(inputs, |it| &it.outputs).clone();
                Err(Failure::Partial(object(id, inputs, outputs).into(), problem))
            }
        }
    }

    async fn wait(&self, _: &Context, object: &Object) -> Result<Object, Problem> {
        Ok(object.clone())
    }

    async fn recover(&self, cx: &Context, _: &Desired) -> Result<Option<Object>, Failure> {
        cx.warn(format!(
            "an earlier run was cut short while the {} plugin was creating this, and a plugin \
             cannot tell whether it did. It now counts as not created. Check whether the object \
             exists; if so, delete it by hand or take it over with the `import` option.",
            self.0.package
        ));
        Ok(None)
    }

    async fn remove(&self, cx: &Context, object: &Object) -> Result<Removal, Failure> {
        let line = self.0.known_line().await?;
        let (process, (urn, name, r#type)) = (line.process, names(cx.urn()));
        let request = proto::DeleteRequest {
            id: object.id.clone(),
            properties: line.encode(&object.outputs),
            old_inputs: line.encode(&object.inputs),
            timeout: seconds(cx.timeouts.delete),
            urn,
            name,
            r#type,
        };
        let failure = |error| self.failure(line, error, "delete it", &object.inputs, Some(object));
        rpc!(process.delete(request)).map(|()| Removal::Gone).map_err(failure)
    }

    async fn wait_removed(&self, _: &Context, _: &Object) -> Result<(), Problem> {
        Ok(())
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let (id, inputs, outputs) = match lookup {
            Lookup::Recorded(object) => {
                (&*object.id, Some(&*object.inputs), Some(&*object.outputs))
            }
            Lookup::Import(id) => (id, None, None),
            Lookup::Get { id, properties } => (id, Some(properties), Some(properties)),
        };
        let given = Arc::new(inputs.cloned().unwrap_or_default());
        if matches!(lookup, Lookup::Get { .. }) && self.0.line().await?.is_none() {
            let object = object(id.to_owned(), &given, Arc::default());
            return Ok(Some(object.into()));
        }
        let line = self.0.known_line().await?;
        let (process, (urn, name, r#type)) = (line.process, names(cx.urn()));
        let request = proto::ReadRequest {
            id: id.to_owned(),
            properties: outputs.and_then(|it| line.encode(it)),
            inputs: inputs.and_then(|it| line.encode(it)),
            urn,
            name,
            r#type,
        };
        let answer = match rpc!(process.read(request)) {
            Ok(answer) => answer,
            // An object that is unwell is still there.
            Err(error) => match (error.remains(), self.0.cannot("read it")(error)) {
                (Some(it), problem)
                    if matches!(lookup, Lookup::Recorded(_)) && !it.id.is_empty() =>
                {
                    cx.warn(problem.details.join("\n"));
                    proto::ReadResponse { id: it.id, properties: it.properties, inputs: it.inputs }
                }
                (_, problem) => return Err(problem.into()),
            },
        };
        if answer.id.is_empty() {
            return Ok(None);
        }
        let asked: Vec<_> = inputs.into_iter().chain(outputs).collect();
        let inputs = match (answer.inputs, lookup) {
            (None, Lookup::Import(_)) => {
                let package = &self.0.package;
                return Err(Problem::new(format!("the {package} plugin cannot import it"))
                    .detail("It does not say which inputs would declare the object.")
                    .into());
            }
            (None, _) | (_, Lookup::Get { .. }) => given,
            (inputs, _) => line.decode(inputs, &asked)?.into(),
        };
        let object = object(answer.id, &inputs, line.decode(answer.properties, &asked)?.into());
        let drift = match lookup {
            Lookup::Recorded(recorded) => diff::between(&recorded.outputs, &object.outputs),
            _ => Vec::new(),
        };
        Ok(Some(Observed {
            object,
            news: drift.clone(),
            drift: drift.into_iter().map(Into::into).collect(),
        }))
    }

    async fn supersedes(&self, old: &Map) -> Result<bool, Problem> {
        self.0.supersedes(old).await
    }

    async fn invoke(&self, _: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        Ok(component::invoke(&self.0, invocation).await?)
    }

    async fn construct(
        &self,
        _: &Context,
        goal: &Goal,
        providers: &BTreeMap<String, ProviderRef>,
    ) -> Result<Construction, Failure> {
        let built = component::construct(&self.0, goal, providers).await?;
        Ok(built.map_or(Construction::Unknown, Construction::Registered))
    }

    fn timeout(&self, _: &Map) -> Duration {
        TIMEOUT
    }
}

impl Plugin {
    /// What a failed write of `inputs` means for the world.
    fn failure(
        &self,
        line: Line<'_>,
        error: Error,
        doing: &str,
        inputs: &Arc<Map>,
        prior: Option<&Object>,
    ) -> Failure {
        let (remains, is_lost) = (error.remains(), matches!(error, Error::Lost(_)));
        let problem = self.0.cannot(doing)(error);
        let id = remains.as_ref().and_then(|it| match it.id.as_str() {
            "" => prior.map(|prior| prior.id.clone()),
            id => Some(id.to_owned()),
        });
        let Some((id, remains)) = id.zip(remains) else {
            return if is_lost { Failure::Unsure(problem) } else { Failure::Refused(problem) };
        };
        let (old_inputs, old_outputs) =
            prior.map_or((inputs, inputs), |it| (&it.inputs, &it.outputs));
        let read = |part: Option<Struct>, otherwise: &Arc<Map>| {
            let part = part.and_then(|it| line.decode(Some(it), &[inputs, old_outputs]).ok());
            part.map_or_else(|| otherwise.clone(), Arc::new)
        };
        let inputs = read(remains.inputs, old_inputs);
        Failure::Partial(object(id, &inputs, read(remains.properties, old_outputs)).into(), problem)
    }
}

/// Creates an object, or updates `prior`. Returns its id and outputs.
async fn write(
    line: Line<'_>,
    cx: &Context,
    inputs: &Map,
    prior: Option<&Object>,
    preview: bool,
) -> Result<(String, Option<Struct>), Error> {
    let (process, (urn, name, r#type)) = (line.process, names(cx.urn()));
    let Some(prior) = prior else {
        let (properties, timeout) = (line.encode(inputs), seconds(cx.timeouts.create));
        let request = proto::CreateRequest { urn, name, r#type, properties, timeout, preview };
        return rpc!(process.create(request)).map(|answer| (answer.id, answer.properties));
    };
    let request = proto::UpdateRequest {
        id: prior.id.clone(),
        olds: line.encode(&prior.outputs),
        old_inputs: line.encode(&prior.inputs),
        news: line.encode(inputs),
        timeout: seconds(cx.timeouts.update),
        ignore_changes: ignored(cx),
        preview,
        urn,
        name,
        r#type,
    };
    rpc!(process.update(request)).map(|answer| (prior.id.clone(), answer.properties))
}

fn existing(target: Target<'_>) -> Option<&Object> {
    match target {
        Target::Existing(object) => Some(object),
        Target::New | Target::Successor => None,
    }
}

fn object(id: String, inputs: &Arc<Map>, outputs: Arc<Map>) -> Object {
    Object { id, identity: None, inputs: inputs.clone(), outputs, private: Map::new() }
}

fn ignored(cx: &Context) -> Vec<String> {
    cx.ignored.iter().map(ToString::to_string).collect()
}

/// Zero leaves the limit to the plugin.
fn seconds(timeout: Option<Duration>) -> f64 {
    timeout.unwrap_or_default().as_secs_f64()
}
