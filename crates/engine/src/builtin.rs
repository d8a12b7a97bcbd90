//! The provider of the `pulumi` package: `StackReference` and `Stash`.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, Provider, Value, diff,
    monitor::{Invocation, ResourceState, Returned, STACK_REFERENCE},
    provider::{
        Applied, Assessment, Context, Desired, Failure, Known, Lookup, Object, Observed, Plan,
        Prior, Removal, Target,
    },
};

use crate::Stacks;

pub(crate) const PACKAGE: &str = "pulumi";
const STASH: &str = "pulumi:index:Stash";

pub(crate) struct BuiltIn(pub(crate) Arc<dyn Stacks>);

fn expect_type(cx: &Context, expected: &str, doing: &str) -> Result<(), Problem> {
    let token = cx.urn().type_token();
    if token.as_str() == expected {
        Ok(())
    } else {
        Err(Problem::unsupported(format!("{doing} a `{token}`")))
    }
}

/// A stash's `input` follows the program, and its `output` stays what that was at first.
fn stash(cx: &Context, desired: &Desired, target: Target<'_>) -> Object {
    let input = desired.inputs.get("input").cloned().unwrap_or_default();
    let (id, output) = match target {
        Target::Existing(old) => {
            (old.id.clone(), old.outputs.get("output").cloned().unwrap_or_default())
        }
        Target::New | Target::Successor => (format!("{:016x}", cx.seed()), input.clone()),
    };
    let outputs = Arc::new(Map::from([("input".into(), input), ("output".into(), output)]));
    Object { id, identity: None, inputs: desired.inputs.clone(), outputs, private: Map::new() }
}

#[async_trait]
impl Provider for BuiltIn {
    async fn check(
        &self,
        cx: &Context,
        inputs: &Map,
        _: Option<&Object>,
    ) -> Result<Desired, Failure> {
        expect_type(cx, STASH, "managing")?;
        Ok(Desired { inputs: Arc::new(inputs.clone()), identity: None })
    }

    async fn plan(
        &self,
        _: &Context,
        desired: &Desired,
        prior: Prior<'_>,
    ) -> Result<Assessment, Failure> {
        let (old, new) = (&prior.object.inputs, &desired.inputs);
        Ok(if old == new { Plan::Same } else { Plan::Update(diff::between(old, new)) }.into())
    }

    async fn preview(
        &self,
        cx: &Context,
        desired: &Desired,
        target: Target<'_>,
    ) -> Result<ResourceState, Failure> {
        let Object { id, outputs, .. } = stash(cx, desired, target);
        Ok(ResourceState::new(matches!(target, Target::Existing(_)).then_some(id), outputs))
    }

    async fn apply(
        &self,
        cx: &Context,
        desired: Known<'_>,
        target: Target<'_>,
    ) -> Result<Applied, Failure> {
        Ok(Applied { object: stash(cx, desired.get(), target), ready: true })
    }

    async fn wait(&self, _: &Context, object: &Object) -> Result<Object, Problem> {
        Ok(object.clone())
    }

    async fn recover(&self, _: &Context, _: &Desired) -> Result<Option<Object>, Failure> {
        Ok(None)
    }

    async fn remove(&self, _: &Context, _: &Object) -> Result<Removal, Failure> {
        Ok(Removal::Gone)
    }

    async fn wait_removed(&self, _: &Context, _: &Object) -> Result<(), Problem> {
        Ok(())
    }

    async fn read(&self, cx: &Context, lookup: Lookup<'_>) -> Result<Option<Observed>, Failure> {
        let object = match lookup {
            // Every update reads a stack reference anew, and a stash is its record.
            Lookup::Recorded(object) => object.clone(),
            Lookup::Import(_) => {
                return Err(Problem::unsupported("importing a built-in resource").into());
            }
            Lookup::Get { id, properties } => {
                expect_type(cx, STACK_REFERENCE, "reading")?;
                let name = properties.get("name").and_then(Value::as_str).unwrap_or(id);
                let of_stack = self.0.outputs(name).await?;
                let secret = of_stack.iter().filter(|(_, value)| value.contains_secret());
                let secret = secret.map(|(key, _)| key.as_str().into()).collect();
                let outputs = Arc::new(Map::from([
                    ("name".into(), name.into()),
                    ("outputs".into(), Value::Object(Map::clone(&of_stack))),
                    ("secretOutputNames".into(), Value::Array(secret)),
                ]));
                let inputs = Arc::new(properties.clone());
                Object { id: id.into(), identity: None, inputs, outputs, private: Map::new() }
            }
        };
        Ok(Some(object.into()))
    }

    async fn invoke(&self, _: &Context, invocation: &Invocation) -> Result<Returned, Failure> {
        Err(Problem::unsupported(format!("the function `{}`", invocation.token)).into())
    }

    fn timeout(&self, _: &Map) -> Duration {
        Duration::MAX
    }
}
