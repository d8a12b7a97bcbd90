//! Managed nodes with Elastic Fabric Adapters, which sit close together in one zone.

use plumb_core::Problem;

use super::Host;
use crate::{
    facts::own_security_group,
    kit::{Halt, Inputs, Resource, Shape::Text, Site, Val},
};

pub(super) struct Efa {
    zone: Val,
    instance_type: Val,
}

pub(super) struct Fabric {
    pub(super) group: Resource,
    pub(super) subnets: Val,
    pub(super) interfaces: Val,
}

impl Efa {
    pub(super) fn read(inputs: &mut Inputs<'_>) -> Option<Self> {
        if inputs.switch("enableEfaSupport") != Some(true) {
            inputs.idle("placementGroupAvailabilityZone", "it needs `enableEfaSupport`");
            return None;
        }
        let instance_type = inputs.peek("instanceTypes").at("0").or("t3.medium");
        Some(Self { zone: inputs.need("placementGroupAvailabilityZone", Text), instance_type })
    }

    pub(super) async fn register(
        &self,
        site: &Site<'_>,
        host: &Host,
        (subnets, tags): (&Val, Val),
    ) -> Result<Fabric, Halt> {
        let (subnets, interfaces) =
            futures::try_join!(self.in_zone(site, subnets), self.interfaces(site, host))?;
        let group = site.child_named("aws:ec2/placementGroup:PlacementGroup", site.name());
        let group = group.register(props! { "strategy": "cluster", "tags": tags }).await?;
        Ok(Fabric { group, subnets, interfaces })
    }

    async fn in_zone(&self, site: &Site<'_>, subnets: &Val) -> Result<Val, Problem> {
        let filters = list![
            props! { "name": "availability-zone", "values": list![&self.zone] },
            props! { "name": "subnet-id", "values": subnets },
        ];
        let args = props! { "filters": filters };
        let found = site.ask("the nodes' subnets", "aws:ec2/getSubnets:getSubnets", args).await?;
        found.at("ids").derive(|ids: Option<Vec<String>>| {
            let none = || Problem::new("no subnet is in the `placementGroupAvailabilityZone`");
            ids.filter(|it| !it.is_empty()).ok_or_else(none)
        })
    }

    /// One for each network card. Only the first has an IP address.
    async fn interfaces(&self, site: &Site<'_>, host: &Host) -> Result<Val, Problem> {
        let args = props! { "instanceType": &self.instance_type };
        let found = site.ask("the instance type", "aws:ec2/getInstanceType:getInstanceType", args);
        let found = found.await?;
        if found.is_unknown() {
            return Ok(found);
        }
        if found.at("efaSupported").flag() != Some(true) {
            return Err(Problem::new("the first of the `instanceTypes` does not support EFA"));
        }
        let interface = |card| {
            props! {
                "networkCardIndex": card,
                "deviceIndex": i32::from(card > 0),
                "interfaceType": if card == 0 { "efa" } else { "efa-only" },
                "deleteOnTermination": "true",
                "securityGroups": list![own_security_group(&host.cluster)],
            }
        };
        Ok((0..found.at("maximumNetworkCards").known().unwrap_or(1).max(1))
            .map(interface)
            .collect())
    }
}
