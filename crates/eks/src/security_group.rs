//! Security groups and their rules, as clusters, nodes and endpoints have them.

use crate::kit::{Halt, Props, Resource, Site, Val};

pub(crate) const GROUP: &str = "aws:ec2/securityGroup:SecurityGroup";
pub(crate) const RULE: &str = "aws:ec2/securityGroupRule:SecurityGroupRule";
/// The SDKs' default. A group is replaced when its description changes.
pub(crate) const DESCRIPTION: &str = "Managed by Pulumi";

pub(crate) async fn register(
    site: &Site<'_>,
    suffix: &str,
    vpc: &Val,
    tags: &Val,
) -> Result<Resource, Halt> {
    let name = props! { "Name": format!("{}-{suffix}", site.name()) };
    let inputs = props! {
        "vpcId": vpc,
        "description": DESCRIPTION,
        "revokeRulesOnDelete": true,
        "tags": Val::merged([&name.into(), tags]),
    };
    site.child(GROUP, suffix).register(inputs).await
}

pub(crate) async fn open_outwards(
    site: &Site<'_>,
    suffix: &str,
    group: &Resource,
) -> Result<Resource, Halt> {
    let rule = any_traffic(&group.id()).and(&props! {
        "type": "egress", "description": "Allow internet access.", "cidrBlocks": list!["0.0.0.0/0"],
    });
    site.child(RULE, suffix).register(rule).await
}

pub(crate) fn any_traffic(group: &Val) -> Props {
    props! { "securityGroupId": group, "protocol": "-1", "fromPort": 0, "toPort": 0 }
}
