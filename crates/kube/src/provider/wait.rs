//! Waits for an object to become ready, or to go.

use std::time::Duration;

use futures::future::OptionFuture;
use plumb_core::{
    Map, Problem, Value,
    provider::{Failure, Object},
};
use serde_json::{Value as Json, json};

use super::{Session, diagnose::Case, seen, uid};
use crate::{
    cluster::{Class, Collection, Fact, Topic},
    diagnosis::removal::what_holds,
    object::{
        address::{Address, Kind},
        annotations::{self, HOOK, REPLACE_UNREADY},
        replacement,
    },
    readiness::{Criterion, Verdict, claim, job, secret, service},
};

/// How soon a read that has failed is tried again.
pub(super) const RETRY: Duration = Duration::from_secs(2);

/// What one look found.
enum Look<T> {
    Done(T),
    Waiting(String),
}

impl Session<'_> {
    /// Whether the server's answer to a write leaves nothing to wait for.
    pub(super) fn is_ready_as_written(&self, address: &Address, object: &Object) -> bool {
        match Criterion::of(&object.inputs, self.settings) {
            Ok(None) => true,
            Ok(Some(criterion)) => {
                let live = as_recorded(object);
                criterion.verdict(&live) == Verdict::Ready
                    && !(self.is_new_service(address) && service::needs_endpoints(&live))
            }
            Err(_) => false,
        }
    }

    pub(super) async fn wait_ready(&self, object: &Object) -> Result<Object, Problem> {
        let (address, case) = (Address::of(&object.inputs)?, Case::default());
        let Some(criterion) = Criterion::of(&object.inputs, self.settings)? else {
            return Ok(object.clone());
        };
        let by_kind = matches!(criterion, Criterion::Rule(_));
        let slices = (by_kind && self.is_new_service(&address)).then(|| endpoint_slices(&address));
        let look = || async {
            let Some(live) = self.read_own(object).await? else { return Ok(Look::Done(None)) };
            let verdict = match (criterion.verdict(&live), &slices) {
                (Verdict::Ready, Some(slices)) if service::needs_endpoints(&live) => {
                    self.endpoints(&address, slices).await?
                }
                (Verdict::Waiting(reason), _)
                    if by_kind && address.kind.is("", "PersistentVolumeClaim") =>
                {
                    self.unbound(&address, &live, reason).await?
                }
                (verdict, _) => verdict,
            };
            Ok(match verdict {
                Verdict::Ready => Look::Done(Some((live, None))),
                Verdict::Failed(reason) => Look::Done(Some((live, Some(reason)))),
                Verdict::Waiting(reason) => Look::Waiting(case.note(live, reason)),
            })
        };
        match self.diagnosing(&address, &case, self.until(&address, slices.as_ref(), look)).await? {
            Some((live, None)) => seen(object, live),
            Some((live, Some(reason))) => Err(self.failed(&address, &live, &reason).await),
            None => self.vanished(&address, object).await,
        }
    }

    pub(super) async fn wait_removed(&self, object: &Object) -> Result<(), Problem> {
        let (address, case) = (Address::of(&object.inputs)?, Case::default());
        // A successor may need its name.
        let is_replaced = self.cluster.knows(&Fact::Replaced(address.to_string()));
        if !is_replaced && annotations::skips_removal_wait(&address.kind, &object.inputs) {
            return Ok(());
        }
        let look = || async {
            let Some(live) = self.read_own(object).await? else { return Ok(Look::Done(())) };
            let reason = what_holds(&live);
            Ok(Look::Waiting(case.note(live, reason)))
        };
        self.diagnosing(&address, &case, self.until(&address, None, look)).await
    }

    /// Only then do its endpoints count. Later, the fix for its pods may itself be waiting for it.
    fn is_new_service(&self, address: &Address) -> bool {
        address.kind.is("", "Service") && self.cluster.knows(&Fact::Created(address.to_string()))
    }

    async fn failed(&self, address: &Address, live: &Json, reason: &str) -> Problem {
        let mut problem = Problem::new(format!("{address} did not become ready"))
            .detail(format!("Last seen: {reason}."));
        problem.details.extend(self.findings(address, live).await);
        let describe = format!("`kubectl describe {}` may say more", address.for_kubectl());
        if live["metadata"]["annotations"][HOOK].is_string() {
            return problem.hint(describe);
        }
        problem = problem.detail("It exists and is recorded.");
        if replacement::can_finish(&address.kind) {
            problem = problem.hint(format!("to run it again, add `--replace '{}'`", self.cx.urn()));
        }
        if address.kind.is("batch", "Job") {
            problem = problem.hint(format!(
                "to have `up` do that by itself, set the annotation `{REPLACE_UNREADY}: \"true\"`"
            ));
        }
        problem.hint(describe)
    }

    /// An object went while it was awaited. That is a failure, unless it is a Job that completed.
    async fn vanished(&self, address: &Address, object: &Object) -> Result<Object, Problem> {
        let mut last = as_recorded(object);
        let mut problem = Problem::new(format!("{address} was deleted before it became ready"));
        if secret::is_for_token(&last) {
            problem = problem.hint("Kubernetes deletes a token whose ServiceAccount is missing, so add that to `dependsOn`");
        }
        if address.kind.is("batch", "Job") && !last["spec"]["ttlSecondsAfterFinished"].is_null() {
            match self.epitaph(address, uid(object)?).await {
                Some(Verdict::Ready) => {
                    last["status"] =
                        json!({"conditions": [{"type": "Complete", "status": "True"}]});
                    return seen(object, last);
                }
                Some(Verdict::Failed(reason)) => {
                    problem = problem.detail(format!("It had failed: {reason}."))
                }
                _ => {
                    problem = problem
                        .detail("No Event tells whether it completed.")
                        .hint("raise its `ttlSecondsAfterFinished`")
                }
            }
        }
        Err(problem.hint("run `plumb up` again to create it"))
    }

    /// Events are posted in the background, so the last may come after the Job has gone.
    async fn epitaph(&self, job: &Address, uid: &str) -> Option<Verdict> {
        for pause in [0, 100, 400, 1500] {
            tokio::time::sleep(Duration::from_millis(pause)).await;
            let events = self.cluster.evidence.events_of(job.namespace.as_deref()?, uid).await;
            if let Some(verdict) = job::epitaph(&events) {
                return Some(verdict);
            }
        }
        None
    }

    /// Judges an unbound claim by its class. If that may not be read, waiting could be for ever.
    async fn unbound(
        &self,
        address: &Address,
        live: &Json,
        reason: String,
    ) -> Result<Verdict, Failure> {
        let Some(name) = claim::deciding_class(live) else { return Ok(Verdict::Waiting(reason)) };
        let classes =
            Collection::new(Kind::new("storage.k8s.io/v1", "StorageClass"), "storageclasses", None);
        match self.cluster.api.get(&classes, name).await {
            Ok(Some(class)) if claim::binds_on_first_use(&class) => Ok(Verdict::Ready),
            Ok(Some(_)) => Ok(Verdict::Waiting(reason)),
            Ok(None) => {
                Ok(Verdict::Waiting(format!("{reason}, and there is no StorageClass `{name}`")))
            }
            Err(error) if error.class() == Class::Forbidden => Ok(Verdict::Ready),
            Err(error) => Err(self.read_failure(address, &error)),
        }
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
            let (reason, is_informed) = match look().await {
                Ok(Look::Done(value)) => return Ok(value),
                Ok(Look::Waiting(reason)) => (reason, own.is_some()),
                Err(Failure::NotYet { reason, .. }) => (reason, false),
                Err(failure) => return Err(failure.into_problem()),
            };
            self.cx.waiting(reason);
            drop(turn);
            tokio::select! {
                Some(()) = OptionFuture::from(own.as_mut().map(|it| it.changed())) => {}
                Some(()) = OptionFuture::from(related.as_mut().map(|it| it.changed())) => {}
                () = watches.recheck() => {}
                () = tokio::time::sleep(RETRY), if !is_informed => {}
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

/// The object as the server last gave it.
fn as_recorded(object: &Object) -> Json {
    Value::Object(Map::clone(&object.outputs)).to_exposed_json().unwrap_or_default()
}
