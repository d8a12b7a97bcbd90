//! The IAM roles that a cluster makes for AWS's services.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use plumb_core::Urn;
use serde_json::json;

use crate::kit::{Halt, Resource, Site, Val, all, as_json, spelt};

const TAG_SESSION: &str = "sts:TagSession";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    ControlPlane,
    AutoControlPlane,
    Nodes,
    AutoNodes,
    Fargate,
}

pub(super) struct Role {
    pub(super) role: Resource,
    /// The attachments of its policies, without which it is of no use.
    pub(super) rights: Vec<Urn>,
}

impl From<Resource> for Role {
    fn from(role: Resource) -> Self {
        Self { role, rights: Vec::new() }
    }
}

impl Duty {
    /// The end of its name, the service that assumes it, and its policies.
    fn terms(self) -> (&'static str, &'static str, &'static [&'static str]) {
        match self {
            Self::ControlPlane => ("eksRole", "eks", &["EKSClusterPolicy"]),
            Self::AutoControlPlane => (
                "eksRole",
                "eks",
                &[
                    "EKSClusterPolicy",
                    "EKSComputePolicy",
                    "EKSBlockStoragePolicy",
                    "EKSLoadBalancingPolicy",
                    "EKSNetworkingPolicy",
                ],
            ),
            Self::Nodes => (
                "instanceRole",
                "ec2",
                &["EKSWorkerNodePolicy", "EKS_CNI_Policy", "EC2ContainerRegistryReadOnly"],
            ),
            Self::AutoNodes => {
                ("nodeRole", "ec2", &["EKSWorkerNodeMinimalPolicy", "EC2ContainerRegistryPullOnly"])
            }
            Self::Fargate => {
                ("podExecutionRole", "eks-fargate-pods", &["EKSFargatePodExecutionRolePolicy"])
            }
        }
    }

    pub(super) async fn register(self, site: &Site<'_>, tags: &Val) -> Result<Role, Halt> {
        let (suffix, service, policies) = self.terms();
        let partition = site.ask("the partition", "aws:index/getPartition:getPartition", props! {});
        let partition = partition.await?.at("partition");
        let group = site.child("eks:index:ServiceRole", suffix).open().await?;
        let child = |token, end: &str| site.child(token, &format!("{suffix}-{end}")).under(&group);

        let is_eks = service == "eks";
        let actions: Vec<_> =
            ["sts:AssumeRole"].into_iter().chain(is_eks.then_some(TAG_SESSION)).collect();
        let principal = json!({"Service": [format!("{service}.amazonaws.com")]});
        let statement = json!({"Action": actions, "Effect": "Allow", "Principal": principal});
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        let role = child("aws:iam/role:Role", "role");
        let trust = role.kept("assumeRolePolicy", trust.into(), |text| {
            // Only auto mode needs to tag sessions, which older roles may not.
            let mut policy = as_json(text)?;
            let actions = policy.pointer_mut("/Statement/0/Action")?.as_array_mut()?;
            actions.retain(|it| self != Self::ControlPlane || it != TAG_SESSION);
            Some(policy)
        });
        let description = is_eks.then_some("Allows EKS to manage clusters on your behalf.");
        let inputs = props! { "assumeRolePolicy": trust, "description": description, "tags": tags };
        let role = role.register(inputs).await?;

        let rights = policies.iter().map(|policy| {
            let arn = |partition: &str| format!("arn:{partition}:iam::aws:policy/Amazon{policy}");
            let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, arn("aws").as_bytes());
            let token = "aws:iam/rolePolicyAttachment:RolePolicyAttachment";
            child(token, &hex::encode(hash)[..8]).register(props! {
                "role": role.id(), "policyArn": partition.map(|it| arn(&spelt(it))),
            })
        });
        let rights = all(rights.collect()).await?.iter().filter_map(Resource::urn).collect();
        site.close(&group, props! { "directRole": &role, "resolvedRole": &role }).await;
        Ok(Role { role, rights })
    }
}
