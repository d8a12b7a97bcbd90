//! `eks.Cluster`: a control plane with its access, its add-ons and its default nodes.

mod access;
mod addons;
mod args;
mod cni;
mod fargate;
pub(crate) mod kubeconfig;
mod plane;
mod roles;
mod storage;
mod workers;

use self::{args::Args, plane::Plane, workers::Identity};
use crate::{
    facts::{arns, own_security_group},
    kit::{Halt, Props, Resource, Site, Val, maybe, spelt},
    nodes::{Host, firewall::Firewall, own},
};

/// Outputs of the component, and properties of its output `core`.
struct Outputs {
    top: Props,
    core: Props,
}

pub(crate) async fn build(site: &Site<'_>) -> Result<Props, Halt> {
    let args = &Args::read(site)?;
    together! {
        plane = Plane::register(site, args),
        identity = args.workers.identify(site, &args.tags),
    }
    together! {
        outputs = populate(&plane, &identity),
        oidc = maybe(args.has_oidc_provider.then(|| plane.oidc_provider())),
        _proxy = maybe(args.kube_proxy.as_ref().map(|it| it.install(&plane, Vec::new()))),
    }

    let Plane { cluster, security_group, .. } = &plane;
    // A profile is of one machine, and so is left out of what the stack exports.
    let kubeconfig =
        kubeconfig::of(cluster, &props! { "roleArn": args.login.at("roleArn") }.into())?;
    let shared = props! {
        "kubeconfig": kubeconfig::parsed(&kubeconfig),
        "awsProvider": site.aws_provider().as_ref(),
        "clusterSecurityGroup": security_group,
        "instanceRoles": &identity.roles,
        "autoModeNodeRoleName": or_empty(plane.node_role.as_ref().map(|it| it.role.out("name"))),
    };
    let core = outputs.core.and(&shared).and(&props! {
        "cluster": cluster,
        "clusterIamRole": &plane.role.role,
        "endpoint": cluster.out("endpoint"),
        "encryptionConfig": args.passed.get("encryptionConfig"),
        "provider": &plane.provider,
        "oidcProvider": oidc.as_ref(),
        "vpcId": &plane.vpc,
        "subnetIds": &plane.subnets,
        "publicSubnetIds": &args.public_subnets,
        "privateSubnetIds": &args.private_subnets,
        "tags": &args.tags,
        "nodeSecurityGroupTags": &args.workers.security_group_tags,
    });
    let issuer = plane.issuer().or("");
    Ok(outputs.top.and(&shared).and(&props! {
        "core": core,
        "eksCluster": cluster,
        "kubeconfigJson": kubeconfig,
        "clusterSecurityGroupId": security_group.id().or(own_security_group(cluster)),
        "oidcProviderArn": or_empty(oidc.map(|it| it.out("arn"))),
        "oidcIssuer": issuer.map(|url| spelt(url).replacen("https://", "", 1)),
        "oidcProviderUrl": issuer,
    }))
}

/// Registers the access to the cluster, and all that waits for it.
async fn populate(plane: &Plane<'_>, identity: &Identity) -> Result<Outputs, Halt> {
    let Plane { site, args, cluster, .. } = plane;
    let mut host = Host {
        cluster: cluster.clone(),
        vpc: plane.vpc.clone(),
        subnets: plane.subnets.clone(),
        preferred_subnets: args.private_subnets.or(&args.public_subnets),
        security_group: plane.security_group.id().or(own_security_group(cluster)),
        node_tags: Val::merged([&args.workers.security_group_tags, &args.tags]),
        roles: arns(site, &identity.roles)?,
        profile: identity.profile_name.clone(),
        ready: identity.rights().collect(),
    };
    let default_role = identity.role.as_ref().map(|it| it.role.out("arn"));
    together! {
        access = args.access.grant(plane, &host.roles, default_role),
        firewall = maybe(args.makes_security_groups.then(|| Firewall::register(site, &host))),
    }
    together! {
        storage = storage::register(plane, &access.urns),
        cni = maybe(args.cni.as_ref().map(|it| it.register(plane, &access.urns))),
        fargate = maybe(args.fargate.as_ref().map(|it| it.register(plane, &access.urns))),
    }
    host.ready.extend(access.urns.into_iter().chain(cni.iter().filter_map(|(_, it)| it.urn())));
    let group = args.workers.group.clone().map(|mut options| {
        options.profile = host.profile.or(&options.profile);
        own::register(site, &host, options, firewall.clone())
    });
    let group = maybe(group).await?;
    // It is not ready until its pods have somewhere to run.
    let compute = fargate.iter().chain(group.iter().map(|it| &it.group)).filter_map(Resource::urn);
    maybe(args.coredns.as_ref().map(|it| it.install(plane, compute.collect()))).await?;

    let (nodes, rule) = firewall.map(|it| (it.group, it.rule)).unwrap_or_default();
    let of_fargate = |output: fn(&Resource) -> Val| or_empty(fargate.as_ref().map(output));
    let core = props! {
        "accessEntries": access.entries,
        "eksNodeAccess": access.map.as_ref(),
        "storageClasses": storage,
        "vpcCni": cni.as_ref().map(|(component, _)| component),
        "fargateProfile": fargate.as_ref(),
        "nodeGroupOptions": args.workers.given.clone().and(&props! {
            "instanceProfile": identity.profile.as_ref(),
            "nodeSecurityGroup": &nodes,
            "clusterIngressRule": &rule,
        }),
    };
    let top = props! {
        "nodeSecurityGroupId": nodes.id().or(own_security_group(cluster)),
        "nodeSecurityGroup": nodes,
        "clusterIngressRuleId": site.output_of(&rule, "securityGroupRuleId")?.or(""),
        "eksClusterIngressRule": rule,
        "defaultNodeGroupAsgName": or_empty(group.as_ref().map(|it| it.group.out("name"))),
        "defaultNodeGroup": group.map(|it| it.outputs),
        "fargateProfileId": of_fargate(Resource::id),
        "fargateProfileStatus": of_fargate(|it| it.out("status")),
    };
    Ok(Outputs { top, core })
}

fn or_empty(text: Option<Val>) -> Val {
    Val::from(text).or("")
}
