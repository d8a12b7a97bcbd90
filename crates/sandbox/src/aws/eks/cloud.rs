//! What EKS does in its caller's account: the calls to EC2 and Auto Scaling.

use serde_json::{Value as Json, json};

use super::{
    Outcome,
    parts::{self, items, text},
};
use crate::aws::{
    answer::{Refusal, element},
    images,
    keys::{self, Principal},
    moto::Moto,
};

/// The account and region of one request.
pub(in crate::aws) struct Cloud<'a> {
    pub(in crate::aws) moto: &'a Moto,
    pub(in crate::aws) caller: &'a Principal,
    pub(in crate::aws) region: &'a str,
}

impl Cloud<'_> {
    pub(super) fn arn(&self, resource: &str) -> String {
        format!("arn:aws:eks:{}:{}:{resource}", self.region, self.caller.account())
    }

    pub(super) async fn ec2(&self, action: &str, parameters: &[(&str, &str)]) -> Outcome<String> {
        self.call("ec2", action, parameters).await
    }

    async fn call(
        &self,
        service: &str,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Outcome<String> {
        let account = self.caller.account();
        let scope = [&keys::administrator_key(account), self.region, service];
        self.moto.query(scope, Some(account), &[&[("Action", action)], parameters].concat()).await
    }

    /// The VPC of these subnets, which must all exist in it.
    pub(super) async fn vpc_of(&self, subnets: &Json) -> Outcome<String> {
        let mut vpcs = Vec::new();
        for subnet in items(subnets) {
            let found = self.ec2("DescribeSubnets", &[("SubnetId.1", text(subnet))]).await?;
            vpcs.push(needed(&found, "vpcId")?);
        }
        vpcs.dedup();
        let [vpc] =
            vpcs.try_into().map_err(|_| Refusal::invalid("Subnets of one VPC are required"))?;
        Ok(vpc)
    }

    pub(super) async fn create_security_group(&self, cluster: &str, vpc: &str) -> Outcome<String> {
        let name = format!("eks-cluster-sg-{cluster}-{}", &parts::random_id()[..8]);
        let group = [
            ("GroupName", name.as_str()),
            ("GroupDescription", "The control plane and the managed nodes of an EKS cluster"),
            ("VpcId", vpc),
            ("TagSpecification.1.ResourceType", "security-group"),
            ("TagSpecification.1.Tag.1.Key", "Name"),
            ("TagSpecification.1.Tag.1.Value", &name),
            ("TagSpecification.1.Tag.2.Key", &format!("kubernetes.io/cluster/{cluster}")),
            ("TagSpecification.1.Tag.2.Value", "owned"),
            ("TagSpecification.1.Tag.3.Key", "aws:eks:cluster-name"),
            ("TagSpecification.1.Tag.3.Value", cluster),
        ];
        needed(&self.ec2("CreateSecurityGroup", &group).await?, "groupId")
    }

    /// Completes a reference to a launch template, which has its id or its name.
    pub(super) async fn launch_template(&self, reference: &Json) -> Outcome {
        let wanted = match reference["id"].as_str() {
            Some(id) => ("LaunchTemplateId.1", id),
            None => ("LaunchTemplateName.1", text(&reference["name"])),
        };
        let found = self.ec2("DescribeLaunchTemplates", &[wanted]).await?;
        let Some(id) = element(&found, "launchTemplateId") else {
            return Err(Refusal::invalid(format!(
                "Launch template {} could not be found",
                wanted.1
            )));
        };
        let version = match reference["version"].as_str() {
            None | Some("$Default") => needed(&found, "defaultVersionNumber")?,
            Some("$Latest") => needed(&found, "latestVersionNumber")?,
            Some(number) => number.into(),
        };
        Ok(json!({"id": id, "name": needed(&found, "launchTemplateName")?, "version": version}))
    }

    /// As in EKS, it has a launch template of its own, and none of the node group's tags.
    pub(super) async fn create_scaling_group(&self, name: &str, group: &Json) -> Outcome<()> {
        let template = [
            ("LaunchTemplateName", name),
            ("LaunchTemplateData.ImageId", images::IMAGE),
            (
                "LaunchTemplateData.InstanceType",
                group["instanceTypes"][0].as_str().unwrap_or("t3.medium"),
            ),
        ];
        self.ec2("CreateLaunchTemplate", &template).await?;

        let subnets: Vec<_> = items(&group["subnets"]).iter().map(text).collect();
        let mut parameters = vec![
            ("LaunchTemplate.LaunchTemplateName".to_owned(), name.to_owned()),
            ("LaunchTemplate.Version".into(), "1".into()),
            ("VPCZoneIdentifier".into(), subnets.join(",")),
        ];
        let cluster = text(&group["clusterName"]);
        let tags = [
            ("eks:cluster-name", cluster),
            ("eks:nodegroup-name", text(&group["nodegroupName"])),
            ("k8s.io/cluster-autoscaler/enabled", "true"),
            (&format!("k8s.io/cluster-autoscaler/{cluster}"), "owned"),
            (&format!("kubernetes.io/cluster/{cluster}"), "owned"),
        ];
        for (number, (key, value)) in (1..).zip(tags) {
            let fields = [("Key", key), ("Value", value), ("PropagateAtLaunch", "true")];
            let fields =
                fields.map(|(it, text)| (format!("Tags.member.{number}.{it}"), text.into()));
            parameters.extend(fields);
        }
        self.scale("CreateAutoScalingGroup", name, &group["scalingConfig"], parameters).await
    }

    pub(super) async fn resize(&self, name: &str, sizes: &Json) -> Outcome<()> {
        self.scale("UpdateAutoScalingGroup", name, sizes, Vec::new()).await
    }

    async fn scale(
        &self,
        action: &str,
        name: &str,
        sizes: &Json,
        mut parameters: Vec<(String, String)>,
    ) -> Outcome<()> {
        parameters.push(("AutoScalingGroupName".into(), name.into()));
        let names =
            [("MinSize", "minSize"), ("MaxSize", "maxSize"), ("DesiredCapacity", "desiredSize")];
        parameters.extend(names.map(|(theirs, ours)| (theirs.into(), sizes[ours].to_string())));
        let parameters: Vec<_> = parameters.iter().map(|(key, it)| (&**key, &**it)).collect();
        self.call("autoscaling", action, &parameters).await.map(drop)
    }

    /// `None` if somebody has deleted the group.
    pub(super) async fn desired_size(&self, name: &str) -> Outcome<Option<u64>> {
        let wanted = [("AutoScalingGroupNames.member.1", name)];
        let found = self.call("autoscaling", "DescribeAutoScalingGroups", &wanted).await?;
        Ok(element(&found, "DesiredCapacity").and_then(|it| it.parse().ok()))
    }

    /// Somebody may have deleted either already.
    pub(super) async fn delete_scaling_group(&self, name: &str) {
        let group = [("AutoScalingGroupName", name), ("ForceDelete", "true")];
        let _ = self.call("autoscaling", "DeleteAutoScalingGroup", &group).await;
        let _ = self.ec2("DeleteLaunchTemplate", &[("LaunchTemplateName", name)]).await;
    }
}

fn needed(xml: &str, name: &str) -> Outcome<String> {
    element(xml, name)
        .map(Into::into)
        .ok_or_else(|| Refusal::internal(format!("moto gave no {name}")))
}
