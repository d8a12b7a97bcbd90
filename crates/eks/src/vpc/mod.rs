//! `awsx.ec2.Vpc`: a VPC with the same subnets in each zone, their routes, and NAT gateways.

mod args;
mod endpoints;
mod layout;
mod zones;

use serde_json::{Value as Json, json};

use self::{
    args::{Args, Nat, Trim},
    layout::{Kind, Spec},
};
use crate::kit::{Halt, Props, Resource, Site, Val, all, maybe, predates, spelt};

const SUBNET: &str = "aws:ec2/subnet:Subnet";

/// The VPC, once it is there.
struct Network<'a> {
    site: &'a Site<'a>,
    args: &'a Args,
    region: Val,
    vpc: Resource,
}

/// A subnet that is yet to be registered.
struct Plot<'a> {
    spec: &'a Spec,
    trim: &'a Trim,
    zone: usize,
    zone_name: Val,
    block: Val,
    /// The number of its IPv6 block.
    number: usize,
}

struct Subnet {
    name: String,
    kind: Kind,
    zone: usize,
    subnet: Resource,
    table: Resource,
    association: Resource,
}

struct Gateway {
    nat: Resource,
    /// Unless the program brought its own.
    address: Option<Resource>,
}

pub(crate) async fn build(site: &Site<'_>) -> Result<Props, Halt> {
    let args = &Args::read(site)?;
    let given = args.vpc.get("cidrBlock");
    let early = given.is_set().then(|| carve(args, &given)).transpose()?;

    let vpc = site.child_named("aws:ec2/vpc:Vpc", site.name());
    let vpc = vpc.register(args.vpc.clone().with("tags", tags(args, site.name()))).await?;
    let carved = early.map_or_else(|| carve(args, &vpc.out("cidrBlock")), Ok)?;
    let network = &Network { site, args, region: args.vpc.get("region"), vpc };
    let plots = plots(args, &network.zones().await?, &carved.at("blocks"));

    let internet = site.child_named("aws:ec2/internetGateway:InternetGateway", site.name());
    together! {
        internet = internet.under(&network.vpc).register(props! {
            "region": &network.region, "vpcId": network.vpc.id(), "tags": network.tags(),
        }),
        subnets = all(plots.iter().map(|plot| network.subnet(plot)).collect()),
    }
    let hosts = (0..args.layout.zones).filter(|zone| args.nat.is_in(*zone));
    let hosts = hosts
        .filter_map(|zone| subnets.iter().find(|it| (it.zone, it.kind) == (zone, Kind::Public)));
    together! {
        gateways = all(hosts.map(|host| network.gateway(host, &internet)).collect()),
        endpoints = all(args.endpoints.iter().map(|it| it.register(network, &subnets)).collect()),
    }
    let routes = subnets.iter().filter_map(|subnet| {
        let gateway = gateways.get(if args.nat == Nat::Single { 0 } else { subnet.zone });
        let target = match subnet.kind {
            Kind::Public => props! { "gatewayId": internet.id() },
            Kind::Private => props! { "natGatewayId": gateway?.nat.id() },
            Kind::Isolated | Kind::Unused => return None,
        };
        let route = site.child_named("aws:ec2/route:Route", &subnet.name).under(&subnet.table);
        Some(route.register(target.and(&props! {
            "region": &network.region,
            "routeTableId": subnet.table.id(),
            "destinationCidrBlock": "0.0.0.0/0",
        })))
    });
    let routes = all(routes.collect()).await?;

    let mut outputs = props! {
        "vpc": &network.vpc,
        "vpcId": network.vpc.id(),
        "internetGateway": &internet,
        "subnetLayout": carved.at("layout"),
        "subnets": Val::from_iter(subnets.iter().map(|it| &it.subnet)),
        "routeTables": Val::from_iter(subnets.iter().map(|it| &it.table)),
        "routeTableAssociations": Val::from_iter(subnets.iter().map(|it| &it.association)),
        "routes": Val::from_iter(&routes),
        "natGateways": Val::from_iter(gateways.iter().map(|it| &it.nat)),
        "eips": Val::from_iter(gateways.iter().flat_map(|it| &it.address)),
        "vpcEndpoints": Val::from_iter(&endpoints),
    };
    for kind in [Kind::Public, Kind::Private, Kind::Isolated] {
        let word = format!("{kind:?}").to_lowercase();
        let of_kind = || subnets.iter().filter(|it| it.kind == kind).map(|it| &it.subnet);
        outputs = outputs
            .with(&format!("{word}Subnets"), Val::from_iter(of_kind()))
            .with(&format!("{word}SubnetIds"), Val::from_iter(of_kind().map(Resource::id)));
    }
    Ok(outputs)
}

fn tags(args: &Args, name: &str) -> Val {
    Val::merged([&props! { "Name": name }.into(), &args.tags])
}

/// The `blocks` by zone and spec, and the `layout` that describes them.
fn carve(args: &Args, vpc: &Val) -> Result<Val, Halt> {
    let sizes = Val::from_iter(args.trims.iter().map(|it| &it.size));
    Ok(list![vpc, sizes].derive(|(vpc, _): (String, Json)| {
        let zones = args.layout.blocks(args::ipv4(&vpc)?)?;
        let written = |zone: &Vec<_>| zone.iter().map(ToString::to_string).collect::<Json>();
        let layout = zones.first().map(|first| args.layout.resolved(first));
        Ok(json!({"blocks": zones.iter().map(written).collect::<Json>(), "layout": layout}))
    })?)
}

fn plots<'a>(args: &'a Args, zone_names: &Val, blocks: &Val) -> Vec<Plot<'a>> {
    let specs = args.layout.specs.iter().zip(&args.trims).enumerate();
    let mut specs: Vec<_> = specs.filter(|(_, (spec, _))| spec.kind != Kind::Unused).collect();
    specs.sort_by_key(|(_, (spec, _))| spec.kind);
    let mut plots = Vec::new();
    for zone in 0..args.layout.zones {
        plots.extend(specs.iter().enumerate().map(|(rank, &(at, (spec, trim)))| Plot {
            spec,
            trim,
            zone,
            zone_name: zone_names.at(&zone.to_string()),
            block: blocks.at(&format!("{zone}.{at}")),
            number: rank * args.layout.zones + zone,
        }));
    }
    plots
}

impl Network<'_> {
    fn tags(&self) -> Val {
        tags(self.args, self.site.name())
    }

    /// Earlier versions of awsx tag less.
    fn predates(&self, version: [u32; 2]) -> bool {
        predates(&self.site.goal.package, version)
    }

    fn subnet_name(&self, spec: &Spec, zone: usize) -> String {
        format!("{}-{}-{}", self.site.name(), spec.label(), zone + 1)
    }

    async fn subnet(&self, plot: &Plot<'_>) -> Result<Subnet, Halt> {
        let (Self { site, args, region, vpc }, Plot { spec, trim, zone, .. }) = (self, plot);
        let name = self.subnet_name(spec, *zone);
        let by_zone = |zone: &Json| {
            format!("{}-{}-{}", site.name(), spec.label(), zones::suffix(&spelt(zone)))
        };
        let own = Val::from(props! {
            "Name": if args.named_by_zone { plot.zone_name.map(by_zone) } else { (&*name).into() },
            "SubnetType": trim.kind.or(format!("{:?}", spec.kind)),
        });
        let ipv6 = trim.ipv6.or(args.vpc.get("assignGeneratedIpv6CidrBlock")).or(false);
        let ipv6_block = match ipv6.flag() {
            Some(true) => {
                let of_vpc = vpc.out("ipv6CidrBlock").or("");
                of_vpc.derive(|it: String| layout::ipv6_block(&it, plot.number))?
            }
            Some(false) => Val::default(),
            None => ipv6.clone(),
        };
        let subnet = site.child_named(SUBNET, &name).under(vpc).register(props! {
            "region": region,
            "vpcId": vpc.id(),
            "availabilityZone": &plot.zone_name,
            "cidrBlock": &plot.block,
            "mapPublicIpOnLaunch": spec.kind == Kind::Public,
            "assignIpv6AddressOnCreation": ipv6,
            "ipv6CidrBlock": ipv6_block,
            "tags": Val::merged([&args.tags, &trim.tags, &own]),
        });
        let subnet = subnet.await?;

        let table = site.child_named("aws:ec2/routeTable:RouteTable", &name).under(&subnet);
        let table = table.register(props! {
            "region": region, "vpcId": vpc.id(), "tags": Val::merged([&args.tags, &own]),
        });
        let table = table.await?;
        let token = "aws:ec2/routeTableAssociation:RouteTableAssociation";
        let association = site.child_named(token, &name).under(&table).register(props! {
            "region": region, "routeTableId": table.id(), "subnetId": subnet.id(),
        });
        let association = association.await?;
        Ok(Subnet { name, kind: spec.kind, zone: *zone, subnet, table, association })
    }

    /// AWS takes no internet gateway off a VPC that has public addresses, so these go first.
    async fn gateway(&self, host: &Subnet, internet: &Resource) -> Result<Gateway, Halt> {
        let name = format!("{}-{}", self.site.name(), host.zone + 1);
        let child =
            |token| self.site.child_named(token, &name).under(&host.subnet).after(internet.urn());
        let tags = Val::merged([&self.args.tags, &props! { "Name": &*name }.into()]);
        let given = self.args.addresses.get(host.zone);
        let address = given.is_none().then(|| {
            let tags = (!self.predates([2, 4])).then_some(&tags);
            child("aws:ec2/eip:Eip").register(props! { "region": &self.region, "tags": tags })
        });
        let address = maybe(address).await?;
        let nat = child("aws:ec2/natGateway:NatGateway").register(props! {
            "region": &self.region,
            "subnetId": host.subnet.id(),
            "allocationId": Val::from(given).or(address.as_ref().map(|it| it.out("allocationId"))),
            "tags": tags,
        });
        Ok(Gateway { nat: nat.await?, address })
    }
}
