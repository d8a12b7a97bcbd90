//! Managed node groups, each with an Auto Scaling group in moto, and Fargate profiles.

use serde_json::{Value as Json, json};

use super::{
    Cloud, Outcome,
    access::Compute,
    cluster::{Cluster, minor},
    parts::{self, items, merge, required, take, text},
};
use crate::aws::{answer::Refusal, images};

impl Cluster {
    pub(super) async fn add_group(&mut self, mut request: Json, cloud: &Cloud<'_>) -> Outcome {
        let (name, role) = (required(&request, "nodegroupName")?, required(&request, "nodeRole")?);
        let version = request.get("version").unwrap_or(&self.facts["version"]).clone();
        self.check_node_version(&version)?;
        let scaling_group = format!("eks-{name}-{}", parts::random_id());
        let mut defaults = json!({
            "nodegroupArn": self.arn_for("nodegroup", &name),
            "clusterName": self.name(),
            "status": "ACTIVE",
            "version": version,
            "releaseVersion": images::release(text(&version)),
            "capacityType": "ON_DEMAND",
            "amiType": "AL2023_x86_64_STANDARD",
            "scalingConfig": {"minSize": 1, "maxSize": 2, "desiredSize": 2},
            "labels": {},
            "resources": {"autoScalingGroups": [{"name": scaling_group}]},
            "health": {"issues": []},
        });
        if request["updateConfig"].is_null() {
            defaults["updateConfig"] = json!({"maxUnavailable": 1});
        }
        match take(&mut request, "launchTemplate") {
            Json::Null => {
                merge(&mut defaults, json!({"diskSize": 20, "instanceTypes": ["t3.medium"]}))
            }
            _ if !request["diskSize"].is_null() => {
                return Err(Refusal::invalid(
                    "Disk size must be specified within the launch template.",
                ));
            }
            template => defaults["launchTemplate"] = cloud.launch_template(&template).await?,
        }
        let group = self.node_groups.add(&name, defaults, request)?;
        check_sizes(&group["scalingConfig"])?;
        cloud.vpc_of(&group["subnets"]).await?;
        self.admit(&role, Compute::Instances)?;
        cloud.create_scaling_group(&scaling_group, &group).await?;
        Ok(group)
    }

    /// Its desired size is its Auto Scaling group's, which an autoscaler may have changed.
    pub(super) async fn group(&mut self, name: &str, cloud: &Cloud<'_>) -> Outcome<&mut Json> {
        let group = self.node_groups.get(name)?;
        if let Some(size) = cloud.desired_size(scaling_group(group)).await? {
            group["scalingConfig"]["desiredSize"] = size.into();
        }
        Ok(group)
    }

    pub(super) async fn configure_group(
        &mut self,
        name: &str,
        changes: Json,
        cloud: &Cloud<'_>,
    ) -> Outcome {
        let group = self.group(name, cloud).await?;
        configure(group, changes)?;
        cloud.resize(scaling_group(group), &group["scalingConfig"]).await?;
        self.updated("ConfigUpdate")
    }

    pub(super) async fn upgrade_group(
        &mut self,
        name: &str,
        request: Json,
        cloud: &Cloud<'_>,
    ) -> Outcome {
        let version = request.get("version").unwrap_or(&self.facts["version"]).clone();
        self.check_node_version(&version)?;
        let group = self.node_groups.get(name)?;
        if let Some(template) = request.get("launchTemplate") {
            group["launchTemplate"] = cloud.launch_template(template).await?;
        }
        let newest = || images::release(text(&version)).into();
        group["releaseVersion"] = request.get("releaseVersion").cloned().unwrap_or_else(newest);
        group["version"] = version;
        self.updated("VersionUpdate")
    }

    fn check_node_version(&self, version: &Json) -> Outcome<()> {
        match minor(version)? > minor(&self.facts["version"])? {
            true => Err(Refusal::invalid("A node group cannot be newer than its cluster")),
            false => Ok(()),
        }
    }

    pub(super) async fn remove_group(&mut self, name: &str, cloud: &Cloud<'_>) -> Outcome {
        let group = self.node_groups.remove(name)?;
        self.dismiss(text(&group["nodeRole"]))?;
        cloud.delete_scaling_group(scaling_group(&group)).await;
        Ok(parts::deleting(group))
    }

    /// Removes from the account what was made for node groups that are not to be kept.
    pub(super) async fn undo_groups_since(&self, old: &Self, cloud: &Cloud<'_>) {
        for (name, group) in &self.node_groups.all {
            if !old.node_groups.all.contains_key(name) {
                cloud.delete_scaling_group(scaling_group(group)).await;
            }
        }
    }

    pub(super) fn add_profile(&mut self, request: Json) -> Outcome {
        let name = required(&request, "fargateProfileName")?;
        self.admit(&required(&request, "podExecutionRoleArn")?, Compute::Fargate)?;
        let defaults = json!({
            "fargateProfileArn": self.arn_for("fargateprofile", &name),
            "clusterName": self.name(),
            "status": "ACTIVE",
            "subnets": self.facts["resourcesVpcConfig"]["subnetIds"],
        });
        self.fargate_profiles.add(&name, defaults, request)
    }

    pub(super) fn remove_profile(&mut self, name: &str) -> Outcome {
        let profile = self.fargate_profiles.remove(name)?;
        self.dismiss(text(&profile["podExecutionRoleArn"]))?;
        Ok(parts::deleting(profile))
    }
}

fn scaling_group(group: &Json) -> &str {
    text(&group["resources"]["autoScalingGroups"][0]["name"])
}

fn configure(group: &mut Json, mut changes: Json) -> Outcome<()> {
    let (labels, taints) = (take(&mut changes, "labels"), take(&mut changes, "taints"));
    for label in items(&labels["removeLabels"]) {
        take(&mut group["labels"], text(label));
    }
    merge(&mut group["labels"], labels["addOrUpdateLabels"].clone());

    let (added, removed) = (items(&taints["addOrUpdateTaints"]), items(&taints["removeTaints"]));
    let is_named = |old: &Json| {
        added
            .iter()
            .chain(removed)
            .any(|it| it["key"] == old["key"] && it["effect"] == old["effect"])
    };
    let kept = items(&group["taints"]).iter().filter(|it| !is_named(it));
    group["taints"] = kept.chain(added).cloned().collect();

    // Its two limits exclude each other.
    if !changes["updateConfig"].is_null() {
        take(group, "updateConfig");
    }
    merge(group, changes);
    check_sizes(&group["scalingConfig"])
}

fn check_sizes(scaling: &Json) -> Outcome<()> {
    match ["minSize", "desiredSize", "maxSize"].map(|it| scaling[it].as_u64()) {
        [Some(min), Some(desired), Some(max @ 1..)] if min <= desired && desired <= max => Ok(()),
        _ => Err(Refusal::invalid(format!(
            "The desired size must be between the minimum and the maximum: {scaling}"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_edits_labels_and_taints_and_keeps_the_sizes_in_order() {
        let taint = |key, value| json!({"key": key, "value": value, "effect": "NO_SCHEDULE"});
        let mut group = json!({
            "labels": {"a": "1", "b": "1"},
            "taints": [taint("a", "1"), taint("b", "1"), taint("c", "1")],
            "scalingConfig": {"minSize": 1, "desiredSize": 2, "maxSize": 2},
        });
        let changes = json!({
            "labels": {"addOrUpdateLabels": {"c": "1"}, "removeLabels": ["a"]},
            "taints": {"addOrUpdateTaints": [taint("b", "2")], "removeTaints": [taint("a", "1")]},
        });
        configure(&mut group, changes).unwrap();
        assert_eq!(group["labels"], json!({"b": "1", "c": "1"}));
        assert_eq!(group["taints"], json!([taint("c", "1"), taint("b", "2")]));
        assert!(configure(&mut group, json!({"scalingConfig": {"maxSize": 1}})).is_err());
    }
}
