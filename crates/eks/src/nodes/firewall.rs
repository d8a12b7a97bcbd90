//! The security group of nodes, and the rules between it and the control plane's.

use plumb_core::Urn;
use serde_json::json;

use super::Host;
use crate::{
    kit::{Halt, Resource, Site, Val, all, spelt},
    security_group::{self, RULE, any_traffic, open_outwards},
};

#[derive(Clone, Default)]
pub(crate) struct Firewall {
    /// A reference, or null where only the id is known.
    pub(crate) group: Val,
    pub(crate) id: Val,
    /// A reference to the rule that lets nodes reach the API server.
    pub(crate) rule: Val,
    /// All the rules.
    pub(crate) rules: Vec<Urn>,
}

impl Firewall {
    pub(crate) async fn register(site: &Site<'_>, host: &Host) -> Result<Self, Halt> {
        let owned = host.ownership_tag().map(|key| json!({ spelt(key): "owned" }));
        let tags = Val::merged([&owned, &host.node_tags]);
        let group = security_group::register(site, "nodeSecurityGroup", &host.vpc, &tags).await?;
        let (nodes, plane) = (&group.id(), &host.security_group);
        let tcp = |from: &Val, to: &Val, ports: (i32, i32)| {
            props! {
                "sourceSecurityGroupId": from, "securityGroupId": to,
                "protocol": "tcp", "fromPort": ports.0, "toPort": ports.1,
            }
        };
        let inwards = [
            (
                "eksClusterIngressRule",
                "Allow pods to communicate with the cluster API Server",
                tcp(nodes, plane, (443, 443)),
            ),
            (
                "eksNodeIngressRule",
                "Allow nodes to communicate with each other",
                any_traffic(nodes).with("self", true),
            ),
            (
                "eksNodeClusterIngressRule",
                "Allow worker Kubelets and pods to receive communication from the cluster control \
                 plane",
                tcp(plane, nodes, (1025, 65535)),
            ),
            (
                "eksExtApiServerClusterIngressRule",
                "Allow pods running extension API servers on port 443 to receive communication \
                 from cluster control plane",
                tcp(plane, nodes, (443, 443)),
            ),
        ];
        let inwards = inwards.map(|(name, description, rule)| {
            let rule = rule.and(&props! { "type": "ingress", "description": description });
            site.child(RULE, name).register(rule)
        });
        together! {
            inwards = all(inwards.into()),
            outwards = open_outwards(site, "eksNodeInternetEgressRule", &group),
        }
        let rules = inwards.iter().chain([&outwards]).filter_map(Resource::urn).collect();
        Ok(Self { group: (&group).into(), id: group.id(), rule: inwards.first().into(), rules })
    }
}
