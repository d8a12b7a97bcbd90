//! Hooks, as calls of the program's callbacks.

use std::sync::Arc;

use plumb_core::{
    Map, Problem,
    hook::{Hook, HookCall, HookCode},
};

use super::{Session, callback::Callback, lock};
use crate::wire::{
    log, proto,
    value::{self, Accepts, Struct},
};

impl Session {
    pub(super) fn add_hook(&self, sent: proto::RegisterResourceHookRequest) -> Result<(), Problem> {
        let code = Arc::new(AroundStep(self.claim_hook(&sent.name, sent.callback)?));
        let (in_preview, ignore_errors) = (sent.on_dry_run, sent.ignore_errors);
        self.monitor.register_hook(Hook { name: sent.name, in_preview, ignore_errors, code });
        Ok(())
    }

    pub(super) fn add_error_hook(
        &self,
        sent: proto::RegisterErrorHookRequest,
    ) -> Result<(), Problem> {
        let code = Arc::new(OnError(self.claim_hook(&sent.name, sent.callback)?));
        let hook = Hook { name: sent.name, in_preview: false, ignore_errors: false, code };
        self.monitor.register_hook(hook);
        Ok(())
    }

    fn claim_hook(&self, name: &str, sent: Option<proto::Callback>) -> Result<Callback, Problem> {
        if !lock(&self.hook_names).insert(name.to_owned()) {
            return Err(Problem::new(format!("two hooks are named `{name}`"))
                .hint("rename one, or make the hook once and bind it to each resource"));
        }
        lock(&self.connections).callback(sent.unwrap_or_default())
    }
}

struct AroundStep(Callback);

#[tonic::async_trait]
impl HookCode for AroundStep {
    async fn run(&self, call: &HookCall) -> Result<bool, Problem> {
        let request = proto::ResourceHookRequest {
            urn: call.urn.to_string(),
            id: call.id.clone().unwrap_or_default(),
            name: call.urn.name().to_owned(),
            r#type: call.urn.type_token().to_string(),
            new_inputs: encode(&call.new_inputs),
            old_inputs: encode(&call.old_inputs),
            new_outputs: encode(&call.new_outputs),
            old_outputs: encode(&call.old_outputs),
        };
        let answer: proto::ResourceHookResponse =
            self.0.call(request).await.map_err(Problem::new)?;
        outcome(&answer.error, false)
    }
}

struct OnError(Callback);

#[tonic::async_trait]
impl HookCode for OnError {
    async fn run(&self, call: &HookCall) -> Result<bool, Problem> {
        let request = proto::ErrorHookRequest {
            urn: call.urn.to_string(),
            id: call.id.clone().unwrap_or_default(),
            name: call.urn.name().to_owned(),
            r#type: call.urn.type_token().to_string(),
            new_inputs: encode(&call.new_inputs),
            old_inputs: encode(&call.old_inputs),
            old_outputs: encode(&call.old_outputs),
            failed_operation: call.op.name().to_owned(),
            errors: call.errors.clone(),
        };
        let answer: proto::ErrorHookResponse = self.0.call(request).await.map_err(Problem::new)?;
        outcome(&answer.error, answer.retry)
    }
}

fn encode(properties: &Option<Arc<Map>>) -> Option<Struct> {
    properties.as_ref().map(|properties| value::encode(properties, Accepts::ALL))
}

fn outcome(error: &str, retry: bool) -> Result<bool, Problem> {
    if error.is_empty() { Ok(retry) } else { Err(Problem::new(log::tidy_error(error))) }
}
