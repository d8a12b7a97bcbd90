//! Ends the update of a workload whose `replicas` the program has stopped declaring.

use plumb_core::{
    Value,
    provider::{Failure, Object},
};
use serde_json::Value as Json;

use super::{Session, basis::Goal};
use crate::{
    cluster::{Class, Collection},
    object::{
        address::{Address, Kind},
        at, text_at,
    },
    ownership::{draft::Release, path::FieldPath, tenure::Tenure},
};

pub(super) fn are_held(object: &Object) -> bool {
    Tenure::of(object).is_ok_and(|tenure| tenure.holds_replicas)
}

impl Session<'_> {
    /// Lets go of `replicas` if an autoscaler targets the workload, and else removes the field.
    pub(super) async fn settle_replicas(&self, held: &Object) -> Result<Object, Failure> {
        let Some(live) = self.read_own(held).await? else { return Ok(held.clone()) };
        let (mut object, mut tenure) = (held.clone(), Tenure::of(held)?);
        let is_autoscaled = self.is_autoscaled(&Address::of(&object.inputs)?).await?;
        tenure.holds_replicas = false;
        tenure
            .originals
            .retain(|it| !is_autoscaled || it.path != FieldPath::of(&["spec", "replicas"]));
        tenure.note(&mut object.private);

        let write = self.draft(&object, Goal::Recorded, live)?;
        if !is_autoscaled {
            return self.update(&object, Goal::Recorded, write).await;
        }
        let release = Release::of_all_but(write.draft.body.clone());
        let live = self.release(&object, &write, &release, write.live.clone()).await?;
        Ok(self.written(&write, live))
    }

    /// A user who may not list autoscalers gets the answer that takes no pod away.
    pub(super) async fn is_autoscaled(&self, workload: &Address) -> Result<bool, Failure> {
        let is_target = |reference: &Json| {
            reference["name"] == *workload.name
                && reference["kind"].as_str().is_none_or(|it| it == workload.kind.name)
        };
        // KEDA's objects have the same reference, and their autoscalers may not be there yet.
        let scales_it = |it: &Object| {
            text_at(&it.inputs, &["metadata", "namespace"]) == workload.namespace.as_deref()
                && at(&it.inputs, &["spec", "scaleTargetRef"])
                    .and_then(Value::to_exposed_json)
                    .is_some_and(|it| is_target(&it))
        };
        if !self.cx.recorded(scales_it).is_empty() {
            return Ok(true);
        }
        let kind = Kind::new("autoscaling/v2", "HorizontalPodAutoscaler");
        let autoscalers =
            Collection::new(kind, "horizontalpodautoscalers", workload.namespace.clone());
        match self.cluster.api.list(&autoscalers, "").await {
            Ok(list) => {
                let mut items = list["items"].as_array().into_iter().flatten();
                Ok(items.any(|it| is_target(&it["spec"]["scaleTargetRef"])))
            }
            Err(error) if error.class() == Class::Forbidden => {
                self.cx.warn(format!(
                    "`spec.replicas` keeps its value, in case an autoscaler targets it: {error}"
                ));
                Ok(true)
            }
            Err(error) => Err(self.read_failure(workload, &error)),
        }
    }
}
