//! The way of a request to the monitor.

use std::{
    fmt::Display,
    sync::{Arc, atomic::Ordering},
};

use plumb_core::{
    Map, Problem, Urn,
    monitor::{Goal, Invocation, Registration, Returned, Sort, Sources},
};
use tonic::{Result, Status};

use super::{Session, children::Children, lock};
use crate::{
    asset,
    wire::{
        declaration::Declaration,
        goal, invocation, proto,
        value::{self, Struct},
    },
};

impl Session {
    /// Brings a resource to its goal, or reads it.
    pub(super) async fn declare(&self, mut declared: Declaration) -> Result<Registration> {
        let monitor = if declared.remote { Some(self.invite_plugin().await?) } else { None };
        let heritage = self.transform(&mut declared).await;
        let options = declared.remote.then(|| declared.options.clone());
        let position = declared.trace.position(&self.dir);
        let goal = goal::goal(declared, &lock(&self.packages), monitor);
        let mut goal = Goal { position, ..goal.map_err(|problem| self.refuse(problem))? };
        goal.refusal = heritage.as_ref().err().cloned().or(goal.refusal);
        if let (Some(options), Some(session), Ok(heritage)) =
            (options, self.this.upgrade(), &heritage)
        {
            let (package, heritage) = (goal.token.package().to_owned(), heritage.clone());
            goal.transforms = Some(Arc::new(Children { session, package, heritage, options }));
        }
        if goal.refusal.is_none() {
            let values = goal.inputs.values_mut().chain([&mut goal.options.replacement_trigger]);
            goal.refusal = asset::hash_all(values, &self.dir).await.err();
        }
        let chosen = goal.provider.as_ref().or(goal.providers.get(goal.token.package()));
        let chosen = chosen.filter(|_| goal.sort != Sort::Component).cloned();
        let registration = self.monitor.register(goal).await;
        lock(&self.providers).extend(chosen.map(|provider| (registration.urn.clone(), provider)));
        lock(&self.transforms).remember(&registration.urn, heritage.unwrap_or_default());
        Ok(registration)
    }

    pub(super) async fn record_outputs(&self, urn: Urn, outputs: Option<Struct>) -> Result<()> {
        let action = format!("record the outputs of `{}`", urn.name());
        let refuse = |problem| self.refuse(during(&action, problem));
        let mut outputs = value::decode(outputs).map_err(refuse)?;
        asset::hash_all(outputs.values_mut(), &self.dir).await.map_err(refuse)?;
        let is_root = urn.is_root();
        self.monitor.register_outputs(urn, outputs).await;
        self.traffic().stack_outputs |= is_root;
        Ok(())
    }

    pub(super) async fn call_function(
        &self,
        mut request: proto::ResourceInvokeRequest,
    ) -> Result<(Map, Sources)> {
        let token = request.tok.clone();
        let transformed = self.transform_invoke(&mut request).await;
        let call = transformed.and_then(|()| invocation::function(request, &lock(&self.packages)));
        self.dispatch(&token, call).await
    }

    pub(super) async fn call_method(
        &self,
        request: proto::ResourceCallRequest,
    ) -> Result<(Map, Sources)> {
        let (token, monitor) = (request.tok.clone(), self.invite_plugin().await?);
        let call =
            invocation::method(request, &lock(&self.packages), &lock(&self.providers), monitor);
        self.dispatch(&token, call).await
    }

    async fn dispatch(
        &self,
        token: &str,
        call: Result<Invocation, Problem>,
    ) -> Result<(Map, Sources)> {
        let call = call.map_err(|it| self.refuse(during(format_args!("call `{token}`"), it)))?;
        match self.monitor.invoke(call).await {
            Ok(Returned::Values(values, sources)) => Ok((values, sources)),
            // The program may catch this and go on, so it does not fail the run.
            Ok(Returned::Error(message)) => Err(Status::unknown(message)),
            Err(problem) => Err(self.fail(problem.message)),
        }
    }

    /// The address for a plugin that registers resources. Not every SDK can dial a Unix socket.
    async fn invite_plugin(&self) -> Result<String> {
        self.has_plugins.store(true, Ordering::Relaxed);
        self.loopback_address().await.map_err(|problem| self.refuse(problem))
    }
}

/// Says which request a problem is with.
fn during(action: impl Display, problem: Problem) -> Problem {
    Problem { message: format!("cannot {action}: {}", problem.message), ..problem }
}
