//! Node groups, and what they need to know of their cluster.

mod autoscaler;
mod efa;
pub(crate) mod firewall;
mod image;
pub(crate) mod managed;
pub(crate) mod options;
pub(crate) mod own;
pub(crate) mod subnets;
mod user_data;

use plumb_core::{Problem, Urn, Value};

use crate::{
    CLUSTER,
    facts::{arns, own_security_group},
    kit::{Resource, Site, Val},
};

const LAUNCH_TEMPLATE: &str = "aws:ec2/launchTemplate:LaunchTemplate";

/// The cluster that nodes join.
pub(crate) struct Host {
    pub(crate) cluster: Resource,
    pub(crate) vpc: Val,
    pub(crate) subnets: Val,
    /// The private subnets or else the public ones, if the program has told them apart.
    pub(crate) preferred_subnets: Val,
    /// The id of the control plane's security group.
    pub(crate) security_group: Val,
    /// The tags of the nodes' security groups.
    pub(crate) node_tags: Val,
    /// The ARNs of the roles that `aws-auth` lets in as nodes.
    pub(crate) roles: Val,
    /// The name of the instance profile for nodes that have no other.
    pub(crate) profile: Val,
    /// What nodes need in order to join.
    pub(crate) ready: Vec<Urn>,
}

impl Host {
    /// From the input `cluster`, which is an `eks.Cluster` or its output `core`.
    pub(crate) fn of(site: &Site<'_>, given: &Val) -> Result<Self, Problem> {
        let core = match given.urn() {
            Some(urn) if urn.type_token().as_str() == CLUSTER => site.output_of(given, "core")?,
            _ => given.clone(),
        };
        if !matches!(core.at("cluster").value.exposed(), Value::Reference(_) | Value::Unknown) {
            return Err(Problem::new("the input `cluster` must be an `eks.Cluster` or its `core`")
                .hint("for any other cluster, use the `aws` package's own resources"));
        }
        let (cluster, options) = (site.resolve(&core.at("cluster"))?, core.at("nodeGroupOptions"));
        let profile = site.output_of(&options.at("instanceProfile"), "name")?;
        // To depend on the component is to depend on all its children.
        let ready = core.from.iter().cloned().chain(core.at("eksNodeAccess").urn());
        Ok(Self {
            vpc: core.at("vpcId"),
            subnets: core.at("subnetIds"),
            preferred_subnets: core.at("privateSubnetIds").or(core.at("publicSubnetIds")),
            security_group: core.at("clusterSecurityGroup").id().or(own_security_group(&cluster)),
            node_tags: Val::merged([&core.at("nodeSecurityGroupTags"), &core.at("tags")]),
            roles: arns(site, &core.at("instanceRoles"))?,
            profile: profile.or(options.at("instanceProfileName")),
            ready: ready.collect(),
            cluster,
        })
    }

    /// The tag by which Kubernetes knows what is its cluster's.
    fn ownership_tag(&self) -> Val {
        let key = |name: &_| format!("kubernetes.io/cluster/{}", crate::kit::spelt(name));
        self.cluster.out("name").map(key)
    }
}
