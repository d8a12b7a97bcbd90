//! What both a cluster and its node groups read from AWS's resources.

use plumb_core::Problem;

use crate::kit::{Resource, Site, Val};

/// The id of the security group that EKS makes for a cluster.
pub(crate) fn own_security_group(cluster: &Resource) -> Val {
    cluster.out("vpcConfig.clusterSecurityGroupId")
}

pub(crate) fn region(cluster: &Resource) -> Val {
    cluster
        .out("arn")
        .map(|arn| arn.as_str().and_then(|arn| arn.split(':').nth(3)).map(str::to_owned))
}

/// The ARNs of a list of roles.
pub(crate) fn arns(site: &Site<'_>, roles: &Val) -> Result<Val, Problem> {
    roles.each(|role| site.output_of(role, "arn"))
}
