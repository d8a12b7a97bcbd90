//! The component that is being built, and what it can find out.

use std::sync::atomic::{AtomicBool, Ordering};

use plumb_core::{
    Problem, Urn, Value,
    components::Workshop,
    monitor::{Goal, Invocation, Returned},
    package::Package,
};

use super::{Child, Inputs, Props, Resource, Val};

pub(crate) struct Site<'a> {
    pub(crate) goal: &'a Goal,
    pub(super) shop: &'a dyn Workshop,
    /// Whether the newest is to be looked up again.
    pub(super) upgrade: bool,
    veiled: AtomicBool,
}

impl<'a> Site<'a> {
    pub(crate) fn new(goal: &'a Goal, shop: &'a dyn Workshop, upgrade: bool) -> Self {
        Self { goal, shop, upgrade, veiled: AtomicBool::new(false) }
    }

    pub(crate) fn name(&self) -> &str {
        &self.goal.name
    }

    pub(crate) fn inputs(&'a self) -> Inputs<'a> {
        let traced = self.goal.inputs.iter().map(|(key, value)| {
            let from = self.goal.sources.get(key).into_iter().flatten().cloned().collect();
            (key.clone(), Val { value: value.clone(), from })
        });
        Inputs::new(self, traced.collect())
    }

    /// A child whose name is the component's, a dash and `suffix`.
    pub(crate) fn child(&'a self, token: &'static str, suffix: &str) -> Child<'a> {
        self.child_named(token, &format!("{}-{suffix}", self.name()))
    }

    pub(crate) fn child_named(&'a self, token: &'static str, name: &str) -> Child<'a> {
        Child::new(self, token, name)
    }

    pub(crate) fn warn(&self, message: String) {
        self.shop.context().warn(message);
    }

    /// Notes that an unknown has kept some children from being registered.
    pub(crate) fn veil(&self) {
        self.veiled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_veiled(&self) -> bool {
        self.veiled.load(Ordering::Relaxed)
    }

    /// The AWS provider that the component was given.
    pub(crate) fn aws_provider(&self) -> Option<Resource> {
        let urn = self.shop.provider("aws")?;
        Some(self.resource(urn.clone(), self.shop.state_of(&urn)?, true))
    }

    /// An output of the resource that `reference` refers to. Null gives null.
    pub(crate) fn output_of(&self, reference: &Val, path: &str) -> Result<Val, Problem> {
        if !reference.is_set() {
            return Ok(Val::default());
        }
        Ok(self.resolve(reference)?.out(path))
    }

    /// The resource that `reference` refers to. Of an unknown one, all outputs are unknown.
    pub(crate) fn resolve(&self, reference: &Val) -> Result<Resource, Problem> {
        let Some(urn) = reference.urn() else {
            if reference.is_unknown() {
                return Ok(Resource::unknown(reference));
            }
            return Err(Problem::new("a plain value was given in place of a resource")
                .hint("pass the resource itself, from the program that declares it"));
        };
        let state = self.shop.state_of(&urn).ok_or_else(|| foreign(&urn))?;
        let is_custom = reference.id().text() != Some(urn.as_str());
        Ok(self.resource(urn, state, is_custom).reached_through(reference))
    }

    /// The result of one of AWS's functions, or its own error. Nothing looked up here is secret,
    /// unless the question is.
    pub(crate) async fn try_ask(
        &self,
        function: &str,
        args: Props,
    ) -> Result<Result<Val, String>, Problem> {
        let asked = Val::from(args.clone());
        let (token, package) = (function.parse()?, Package::default());
        let call =
            Invocation { token, args: args.split().0, provider: None, package, method: None };
        Ok(match self.shop.invoke(call).await? {
            Returned::Error(error) => Err(error),
            Returned::Values(values, _) if values.is_empty() => Ok(asked.result(Value::Unknown)),
            Returned::Values(values, _) => {
                let open = Value::Object(values).to_exposed_json();
                Ok(asked.result(open.map_or(Value::Unknown, Value::from)))
            }
        })
    }

    /// As [`Self::try_ask`], where an error ends the component. `what` is what is looked up.
    pub(crate) async fn ask(
        &self,
        what: &str,
        function: &str,
        args: Props,
    ) -> Result<Val, Problem> {
        let failed = |error| Problem::new(format!("cannot look up {what}")).detail(error);
        self.try_ask(function, args).await?.map_err(failed)
    }
}

fn foreign(urn: &Urn) -> Problem {
    Problem::new(format!("it refers to `{urn}`, which is not a resource of this stack"))
        .detail(
            "A reference, also one in a cluster's `core`, works only in the stack that made it.",
        )
        .hint("declare it in that stack, or use the `aws` package's own resources with plain ids")
}
