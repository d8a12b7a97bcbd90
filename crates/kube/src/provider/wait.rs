//! Waits for an object to become ready, or to go.

use std::time::Duration;

use futures::future::OptionFuture;
use plumb_core::{
    Map, Problem,
    provider::{Failure, Object},
};
use serde_json::Value as Json;

use super::{Session, seen};
use crate::{
    cluster::{Class, Collection, Fact, Topic},
    object::{
        address::{Address, Kind},
        annotations::{self, SKIP_AWAIT},
    },
    readiness::{self, Rule, Verdict, service},
};

/// A look is repeated after this long even if no change was heard of, as after a failed read.
const RECHECK: Duration = Duration::from_secs(5);

/// What one look found.
enum Look<T> {
    Done(T),
    Waiting(String),
}

/// The rule that this object is awaited by, if it is awaited.
pub(super) fn rule(address: &Address, inputs: &Map) -> Option<Rule> {
    readiness::rule(&address.kind).filter(|_| !annotations::is_on(inputs, SKIP_AWAIT))
}

impl Session<'_> {
    pub(super) async fn wait_ready(&self, object: &Object) -> Result<Object, Problem> {
        let address = Address::of(&object.inputs)?;
        let Some(rule) = rule(&address, &object.inputs) else { return Ok(object.clone()) };
        // Later, the fix for a Service's pods may itself be waiting for the Service.
        let is_new = self.cluster.knows(&Fact::Created(address.to_string()));
        let slices = (is_new && address.kind.is("", "Service")).then(|| endpoint_slices(&address));
        let look = || async {
            let live = self.read_own(object).await?.ok_or_else(|| {
                Problem::new(format!("{address} was deleted before it became ready"))
                    .hint("run `plumb up` again to create it")
            })?;
            let verdict = match (rule(&live), &slices) {
                (Verdict::Ready, Some(slices)) if service::needs_endpoints(&live) => {
                    self.endpoints(&address, slices).await?
                }
                (verdict, _) => verdict,
            };
            match verdict {
                Verdict::Ready => Ok(Look::Done(live)),
                Verdict::Waiting(reason) => Ok(Look::Waiting(reason)),
                Verdict::Failed(reason) => {
                    Err(Problem::new(format!("{address} did not become ready"))
                        .detail(format!("Last seen: {reason}."))
                        .detail("It exists and is recorded.")
                        .hint(format!("`kubectl describe {}` may say more", address.for_kubectl()))
                        .into())
                }
            }
        };
        let live = self.until(&address, slices.as_ref(), look).await?;
        seen(object, live)
    }

    pub(super) async fn wait_removed(&self, object: &Object) -> Result<(), Problem> {
        let look = || async {
            let live = self.read_own(object).await?;
            Ok(live.map_or(Look::Done(()), |live| Look::Waiting(what_holds(&live))))
        };
        self.until(&Address::of(&object.inputs)?, None, look).await
    }

    /// Looks now, and again at each change of the object or of what is `related` to it.
    async fn until<T, F>(
        &self,
        address: &Address,
        related: Option<&(Collection, String)>,
        look: impl Fn() -> F,
    ) -> Result<T, Problem>
    where
        F: Future<Output = Result<Look<T>, Failure>>,
    {
        let watches = &self.cluster.watches;
        let collection = self.cluster.discovery.any_collection(address).await.ok().flatten();
        let mut own =
            collection.map(|it| watches.subscribe(&it, Topic::Name(address.name.clone())));
        let mut related =
            related.map(|(of, label)| watches.subscribe(of, Topic::Label(label.clone())));
        loop {
            let turn = watches.turn().await;
            match look().await {
                Ok(Look::Done(value)) => return Ok(value),
                Ok(Look::Waiting(reason)) | Err(Failure::NotYet { reason, .. }) => {
                    self.cx.waiting(reason)
                }
                Err(failure) => return Err(failure.into_problem()),
            }
            drop(turn);
            tokio::select! {
                Some(()) = OptionFuture::from(own.as_mut().map(|it| it.changed())) => {}
                Some(()) = OptionFuture::from(related.as_mut().map(|it| it.changed())) => {}
                () = tokio::time::sleep(RECHECK) => {}
            }
        }
    }

    async fn endpoints(
        &self,
        service: &Address,
        (slices, label): &(Collection, String),
    ) -> Result<Verdict, Failure> {
        match self.cluster.api.list(slices, label).await {
            Ok(list) => Ok(service::endpoints_verdict(&list)),
            Err(error) if error.class() == Class::Forbidden => {
                self.cx.warn(format!("its endpoints were not waited for: {error}"));
                Ok(Verdict::Ready)
            }
            Err(error) => Err(self.read_failure(service, &error)),
        }
    }
}

/// Where a Service's EndpointSlices are, and the label that they bear.
fn endpoint_slices(service: &Address) -> (Collection, String) {
    let kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");
    let slices = Collection::new(kind, "endpointslices", service.namespace.clone());
    (slices, format!("kubernetes.io/service-name={}", service.name))
}

/// Why an object that is being deleted is still there.
fn what_holds(live: &Json) -> String {
    let finalizers = live["metadata"]["finalizers"].as_array().into_iter().flatten();
    match &finalizers.filter_map(Json::as_str).collect::<Vec<_>>()[..] {
        [] if live["kind"] == "Namespace" => "its contents are being deleted".into(),
        [] => "it is being deleted".into(),
        ["foregroundDeletion"] => "what it owns is being deleted".into(),
        names => format!("it is held by the finalizers `{}`", names.join("`, `")),
    }
}
