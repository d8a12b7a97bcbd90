//! A VPC's endpoints for AWS's services.

use super::{Network, Subnet, layout::Kind};
use crate::{
    kit::{
        Halt, Inputs, Props, Resource,
        Shape::{self, *},
        TAGS, TEXTS, Val,
    },
    security_group::{DESCRIPTION, GROUP, RULE},
};

const PASSED: &[(&str, Shape)] = &[
    ("autoAccept", Flag),
    ("dnsOptions", Map(&Any)),
    ("ipAddressType", Text),
    ("policy", Any),
    ("privateDnsEnabled", Flag),
    ("region", Text),
    ("resourceConfigurationArn", Text),
    ("routeTableIds", TEXTS),
    ("securityGroupIds", TEXTS),
    ("serviceNetworkArn", Text),
    ("serviceRegion", Text),
    ("subnetConfigurations", List(&Record(&[("ipv4", Text), ("ipv6", Text), ("subnetId", Text)]))),
    ("subnetIds", TEXTS),
    ("vpcEndpointType", Text),
];

pub(super) struct Endpoint {
    service: String,
    passed: Props,
    tags: Val,
    wiring: Wiring,
}

/// What the component supplies where the spec does not.
#[derive(PartialEq)]
enum Wiring {
    Nothing,
    RouteTables,
    /// A subnet in each zone, a security group, and private DNS.
    Interfaces,
}

pub(super) fn read(inputs: &mut Inputs<'_>) -> Vec<Endpoint> {
    let strategy = inputs.word("vpcEndpointStrategy", OneOf(&["Legacy", "Auto"]));
    inputs.listed("vpcEndpointSpecs", |inputs| {
        inputs.need("serviceName", Text);
        let service = inputs.word("serviceName", Text).unwrap_or_default();
        let mut wiring = Wiring::Nothing;
        if strategy.as_deref() == Some("Auto") {
            wiring = match inputs.word("vpcEndpointType", Text).map(|it| it.to_lowercase()) {
                None => Wiring::RouteTables,
                Some(kind) if kind == "gateway" => Wiring::RouteTables,
                Some(kind) if kind == "interface" => Wiring::Interfaces,
                Some(_) => Wiring::Nothing,
            };
        }
        Endpoint { service, passed: inputs.pass(PASSED), tags: inputs.take("tags", TAGS), wiring }
    })
}

impl Endpoint {
    pub(super) fn needs_dns(&self) -> bool {
        self.wiring == Wiring::Interfaces
            && self.passed.get("privateDnsEnabled").flag() != Some(false)
    }

    pub(super) async fn register(
        &self,
        network: &Network<'_>,
        subnets: &[Subnet],
    ) -> Result<Resource, Halt> {
        let tags = Val::merged([&network.tags(), &self.tags]);
        let mut supplied = props! {
            "serviceName": self.service.as_str(),
            "vpcId": network.vpc.id(),
            "region": &network.region,
            "tags": if network.predates([2, 22]) { &self.tags } else { &tags },
        };
        if self.wiring == Wiring::RouteTables {
            let tables = subnets.iter().map(|it| it.table.id());
            supplied = supplied.with("routeTableIds", Val::from_iter(tables));
        } else if self.wiring == Wiring::Interfaces {
            supplied = supplied.with("privateDnsEnabled", true);
            if !self.passed.get("subnetConfigurations").is_set() {
                let zones = subnets.chunk_by(|one, other| one.zone == other.zone);
                let inner = |it: &&Subnet| (it.kind == Kind::Public, it.kind);
                let chosen = zones.filter_map(|zone| zone.iter().min_by_key(inner));
                let ids = Val::from_iter(chosen.map(|it| it.subnet.id()));
                supplied = supplied.with("subnetIds", ids);
            }
            if !self.passed.get("securityGroupIds").is_set() {
                let group = self.open_to_vpc(network, &tags).await?;
                supplied = supplied.with("securityGroupIds", list![group.id()]);
            }
        }
        let child = network.site.child_named("aws:ec2/vpcEndpoint:VpcEndpoint", &self.service);
        child.under(&network.vpc).register(supplied.and(&self.passed)).await
    }

    /// A security group that lets the whole VPC in by HTTPS.
    async fn open_to_vpc(&self, network: &Network<'_>, tags: &Val) -> Result<Resource, Halt> {
        let Network { site, vpc, .. } = network;
        let child = |token, end| site.child_named(token, &format!("{}-{end}", self.service));
        let region = self.passed.get("region").or(&network.region);
        let group = child(GROUP, "sg").under(vpc).register(props! {
            "region": &region, "vpcId": vpc.id(), "tags": tags, "description": DESCRIPTION,
        });
        let group = group.await?;
        let family = self.passed.get("ipAddressType");
        let ipv6 = match family.text().map(str::to_lowercase).as_deref() {
            Some("ipv6" | "dualstack") => list![vpc.out("ipv6CidrBlock")],
            _ if family.is_unknown() => family,
            _ => Val::default(),
        };
        let rule = child(RULE, "ingress").under(vpc).register(props! {
            "region": region, "securityGroupId": group.id(),
            "type": "ingress", "protocol": "tcp", "fromPort": 443, "toPort": 443,
            "cidrBlocks": list![vpc.out("cidrBlock")], "ipv6CidrBlocks": ipv6,
        });
        rule.await?;
        Ok(group)
    }
}
