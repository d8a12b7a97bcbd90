//! Waits for an object to become ready, or to go.

use std::time::Duration;

use futures::future::OptionFuture;
use plumb_core::{
    Problem,
    provider::{Failure, Object},
};
use serde_json::Value as Json;

use super::{Session, diagnose::Case, endpoints::Slices, finished, seen, uid};
use crate::{
    cluster::{Class, Collection, Fact, Topic},
    diagnosis::removal::what_holds,
    object::{
        address::{Address, Kind},
        annotations::{self, HOOK, REPLACE_UNREADY},
        exposed_json, replacement,
    },
    readiness::{Criterion, Verdict, claim, deployment, secret, service},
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
        let (slices, written) =
            (self.slices(&address, object).filter(|_| by_kind), as_recorded(object));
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
                (Verdict::Failed(_), _) if deployment::has_moved_on(&written, &live) => {
                    Verdict::Waiting("its pods are yet to be rolled back".into())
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
            Some((live, Some(reason))) => {
                Err(self.failed(&address, object, &live, &reason, &case).await)
            }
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

    /// An update of a Service does not wait for its endpoints.
    fn is_new_service(&self, address: &Address) -> bool {
        address.kind.is("", "Service") && self.cluster.knows(&Fact::Created(address.to_string()))
    }

    async fn failed(
        &self,
        address: &Address,
        object: &Object,
        live: &Json,
        reason: &str,
        case: &Case,
    ) -> Problem {
        let mut problem = Problem::new(format!("{address} did not become ready"))
            .detail(format!("Last seen: {reason}."));
        problem.details.extend(case.complete(self.findings(address, live).await));
        let describe = format!("`kubectl describe {}` may say more", address.for_kubectl());
        if live["metadata"]["annotations"][HOOK].is_string() {
            return problem.hint(describe);
        }
        problem = problem.detail(match finished::expires(address, object) {
            true => "It is recorded. Once its TTL has removed it, an `up` runs it again.",
            false => "It exists and is recorded.",
        });
        if replacement::can_finish(&address.kind) {
            problem = problem.hint(format!("to run it again, add `--replace '{}'`", self.cx.urn()));
        }
        if address.kind.is("batch", "Job") && !annotations::is_on(&object.inputs, REPLACE_UNREADY) {
            problem = problem.hint(format!(
                "to have `up` do that by itself, set the annotation `{REPLACE_UNREADY}: \"true\"`"
            ));
        }
        problem.hint(describe)
    }

    /// An object went while it was awaited. That is a failure, unless it is a Job that completed.
    async fn vanished(&self, address: &Address, object: &Object) -> Result<Object, Problem> {
        let mut problem = Problem::new(format!("{address} was deleted before it became ready"));
        if secret::is_for_token(&as_recorded(object)) {
            problem = problem.hint("Kubernetes deletes a token whose ServiceAccount is missing, so add that to `dependsOn`");
        }
        if finished::expires(address, object) {
            match self.epitaph(address, uid(object)?).await {
                Some(Verdict::Ready) => return finished::completed(object),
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
        related: Option<&Slices>,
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
}

/// The object as the server last gave it.
pub(super) fn as_recorded(object: &Object) -> Json {
    exposed_json(&object.outputs).unwrap_or_default()
}
