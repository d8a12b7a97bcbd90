//! `eks.NodeGroupV2`: nodes in an Auto Scaling group of the stack's own.

use plumb_core::Problem;

use super::{Host, LAUNCH_TEMPLATE, firewall::Firewall, options::Options, subnets, user_data};
use crate::kit::{Halt, Props, Resource, Shape::Any, Site, Val, maybe, spelt};

pub(crate) struct Nodes {
    pub(crate) group: Resource,
    pub(crate) outputs: Props,
}

pub(crate) async fn build(site: &Site<'_>) -> Result<Props, Halt> {
    let mut inputs = site.inputs();
    let cluster = inputs.need("cluster", Any);
    let mut options = Options::read(site, &mut inputs);
    inputs.finish()?;
    let host = Host::of(site, &cluster)?;
    options.profile = options.profile.or(&host.profile);
    if !options.profile.is_set() {
        return Err(Problem::new("the nodes have no instance profile, and their cluster has none")
            .hint("give them an `instanceProfile` or an `instanceProfileName`")
            .into());
    }
    let none = Val::from_iter(None::<Val>);
    let outputs = register(site, &host, options, None).await?.outputs;
    Ok(props! { "extraNodeSecurityGroups": none }.and(&outputs))
}

/// The nodes are behind `firewall`, or else the program's, or else one that is made for them.
pub(crate) async fn register(
    site: &Site<'_>,
    host: &Host,
    options: Options,
    firewall: Option<Firewall>,
) -> Result<Nodes, Halt> {
    let firewall = match firewall.or(options.firewall.clone()) {
        Some(firewall) => firewall,
        None => Firewall::register(site, host).await?,
    };
    let template = template(site, host, &options, &firewall).await?;

    let group = site.child_named("aws:autoscaling/group:Group", site.name());
    let (path, given) = ("vpcZoneIdentifiers", options.subnets.or(&host.preferred_subnets));
    let inputs = props! {
        "launchTemplate": props! {
            "name": template.out("name"), "version": template.out("latestVersion").spelt(),
        },
        "vpcZoneIdentifiers": subnets::inner(site, &group, path, &given, &host.subnets).await?,
        "tags": tags(host, &options.tags),
    };
    let group = group
        .after(host.ready.iter().chain(&firewall.rules).cloned())
        .ignoring(options.ignores_scaling.then_some("desiredCapacity"));
    let group = group.register(inputs.and(&options.scaling)).await?;
    let outputs = props! {
        "autoScalingGroup": &group,
        "nodeSecurityGroup": firewall.group,
        "nodeSecurityGroupId": firewall.id,
        "extraNodeSecurityGroups": options.extra_groups,
    };
    Ok(Nodes { group, outputs })
}

async fn template(
    site: &Site<'_>,
    host: &Host,
    options: &Options,
    firewall: &Firewall,
) -> Result<Resource, Halt> {
    let (child, image) = (site.child(LAUNCH_TEMPLATE, "launchTemplate"), &options.image);
    let user_data = user_data::of(&child, host, (image.os, &options.boot), &options.own_user_data)?;
    let id = image.id(site, host, &child).await?;
    let mut volumes = Vec::new();
    if !options.volume.0.is_empty() {
        let pin = child.pin("blockDeviceMappings.0.deviceName", id.clone());
        let pin = pin.outdated(child.recorded("imageId").text() != id.text());
        let device = pin.settle(&Val::default(), image.data_device(site, &id)).await?;
        volumes.push(props! { "deviceName": device, "ebs": options.volume.clone() });
    }
    let key = options.public_key.is_set().then(|| {
        let key = site.child("aws:ec2/keyPair:KeyPair", "keyPair");
        key.register(props! { "publicKey": &options.public_key })
    });
    let extra_groups = options.extra_groups.each(|it| Ok::<_, Problem>(it.id()))?;
    let inputs = props! {
        "imageId": id,
        "userData": user_data,
        "iamInstanceProfile": props! { "name": &options.profile },
        "keyName": maybe(key).await?.map(|it| it.out("keyName")),
        "blockDeviceMappings": Val::from_iter(volumes),
        "networkInterfaces": list![props! {
            "associatePublicIpAddress": options.has_public_address.spelt(),
            "securityGroups": Val::joined([&list![&firewall.id], &extra_groups]),
        }],
    };
    child.register(inputs.and(&options.template)).await
}

fn tags(host: &Host, given: &Val) -> Val {
    let tag =
        |key: Val, value: Val| props! { "key": key, "value": value, "propagateAtLaunch": true };
    let listed = given.entries().0.into_iter().map(|(key, it)| tag(key.into(), it.spelt()));
    let listed =
        if given.is_unknown() { given.clone() } else { given.part(Val::from_iter(listed).value) };
    let name = host.cluster.out("name").map(|name| spelt(name) + "-worker");
    Val::joined([
        &listed,
        &list![tag(host.ownership_tag(), "owned".into()), tag("Name".into(), name)],
    ])
}
