//! The Cluster Autoscaler reads tags from an Auto Scaling group, and EKS passes none on to it.

use plumb_core::Value;

use super::Host;
use crate::kit::{Halt, Resource, Site, Val, all};

const PREFIX: &str = "k8s.io/cluster-autoscaler/";

/// Puts those of a managed group's `tags` that are for the autoscaler on its Auto Scaling group.
///
/// If the group is not `new`, a tag that is there already is left to whoever put it there.
pub(super) async fn tag(
    site: &Site<'_>,
    host: &Host,
    (nodes, new): (&Resource, bool),
    tags: &Val,
) -> Result<(), Halt> {
    if tags.is_unknown() {
        site.veil();
    }
    let group = nodes.out("resources.0.autoscalingGroups.0.name").or(Value::Unknown);
    let tags = tags.entries().0.into_iter().filter(|(key, _)| key.starts_with(PREFIX));
    let child = |key: &str| site.child("aws:autoscaling/tag:Tag", key);
    let mut tags: Vec<_> = tags.map(|(key, value)| (child(&key), key, value.spelt())).collect();

    if !new && tags.iter().any(|(child, ..)| child.record().is_none()) {
        let (what, function) =
            ("the nodes' Auto Scaling group", "aws:autoscaling/getGroup:getGroup");
        let present = site.ask(what, function, props! { "name": &group }).await?.at("tags").items();
        tags.retain(|(child, key, value)| {
            let is_it = |it: &Val| {
                it.at("key").text() == Some(key) && it.at("value").or("").text() == value.text()
            };
            child.record().is_some() || !present.iter().any(is_it)
        });
    }
    let cluster = host.cluster.out("name");
    let steps = tags.into_iter().map(|(mut child, key, value)| {
        // EKS sets these two itself, so they stay when the program drops them.
        let is_eks_s = [Some("enabled"), cluster.text()].contains(&key.strip_prefix(PREFIX));
        child.options.retain_on_delete = is_eks_s.then_some(true);
        child.options.deleted_with = nodes.urn();
        let tag = props! { "key": key, "value": value, "propagateAtLaunch": is_eks_s };
        child.register(props! { "autoscalingGroupName": &group, "tag": tag })
    });
    all(steps.collect()).await.map(drop)
}
