//! The control plane: the `aws.eks.Cluster`, what it needs, and the provider that reaches it.

use plumb_core::Problem;

use super::{
    args::Args,
    kubeconfig,
    roles::{Duty, Role},
};
use crate::{
    kit::{Child, Halt, Resource, Site, Val, maybe},
    security_group,
};

pub(super) struct Plane<'a> {
    pub(super) site: &'a Site<'a>,
    pub(super) args: &'a Args,
    pub(super) vpc: Val,
    pub(super) subnets: Val,
    pub(super) role: Role,
    /// The role of auto mode's nodes.
    pub(super) node_role: Option<Role>,
    pub(super) security_group: Val,
    pub(super) cluster: Resource,
    /// Whether this run gives it another version of Kubernetes.
    pub(super) is_upgraded: bool,
    pub(super) provider: Resource,
}

impl<'a> Plane<'a> {
    pub(super) async fn register(site: &'a Site<'a>, args: &'a Args) -> Result<Self, Halt> {
        let child = site.child("aws:eks/cluster:Cluster", "eksCluster").through(args.creator.urn());
        let (vpc, subnets) = network(site, args, &child).await?;
        let (auto, tags) = (args.auto_mode.as_ref(), &args.tags);
        let role = async {
            match (args.service_role.is_set(), auto) {
                (true, _) => Ok(site.resolve(&args.service_role)?.into()),
                (false, None) => Duty::ControlPlane.register(site, tags).await,
                (false, Some(_)) => Duty::AutoControlPlane.register(site, tags).await,
            }
        };
        let node_role = auto.filter(|it| it.makes_role);
        together! {
            role = role,
            node_role = maybe(node_role.map(|_| Duty::AutoNodes.register(site, tags))),
            security_group = extra_group(site, args, &vpc),
        }

        let compute = auto.map(|auto| {
            let usual = props! {
                "enabled": true,
                "nodePools": list!["general-purpose", "system"],
                "nodeRoleArn": node_role.as_ref().map(|it| it.role.out("arn")),
            };
            Val::merged([&usual.into(), &auto.compute])
        });
        let name = props! { "Name": format!("{}-eksCluster", site.name()) };
        let inputs = props! {
            "roleArn": role.role.out("arn"),
            "computeConfig": compute,
            "tags": Val::merged([&name.into(), &args.cluster_tags, tags]),
            "vpcConfig": args.endpoint.clone().and(&props! {
                "subnetIds": &subnets,
                "securityGroupIds": security_group.then(|it| list![it.id()]),
            }),
        };
        let former = child.recorded_output("version");
        // Both are for its creation alone, and a change would replace it.
        let fixed =
            ["accessConfig.bootstrapClusterCreatorAdminPermissions", "bootstrapSelfManagedAddons"];
        let rights = node_role.iter().chain([&role]).flat_map(|it| it.rights.clone());
        let cluster =
            child.after(rights).ignoring(fixed).register(inputs.and(&args.passed)).await?;
        let is_upgraded = former.is_set() && former.text() != cluster.out("version").text();

        let provider = site.child("pulumi:providers:kubernetes", "eks-k8s").register(props! {
            "kubeconfig": kubeconfig::of(&cluster, &args.login)?,
            "enableConfigMapMutable": args.provider.get("enableConfigMapMutable").spelt(),
        });
        let provider = provider.await?;
        Ok(Self {
            site,
            args,
            vpc,
            subnets,
            role,
            node_role,
            security_group,
            cluster,
            is_upgraded,
            provider,
        })
    }

    /// Lets IAM trust the cluster's service accounts. AWS checks the issuer's certificate itself.
    pub(super) async fn oidc_provider(&self) -> Result<Resource, Halt> {
        let child =
            self.site.child("aws:iam/openIdConnectProvider:OpenIdConnectProvider", "oidcProvider");
        let inputs = props! {
            "url": self.issuer(),
            "clientIdLists": list!["sts.amazonaws.com"],
            "thumbprintLists": child.recorded("thumbprintLists"),
        };
        child.register(inputs).await
    }

    pub(super) fn issuer(&self) -> Val {
        self.cluster.out("identities.0.oidcs.0.issuer")
    }
}

/// The VPC and the subnets, which are the default ones where the program names none.
async fn network(site: &Site<'_>, args: &Args, cluster: &Child<'_>) -> Result<(Val, Val), Problem> {
    let mut region = Val::default();
    if !args.vpc.is_set() {
        let found = site.ask("the region", "aws:index/getRegion:getRegion", props! {}).await?;
        region = found.at("region").or(found.at("name"));
    }
    let default = async {
        let found =
            site.ask("the default VPC", "aws:ec2/getVpc:getVpc", props! { "default": true });
        Ok(found.await.map_err(|it| it.hint("give the cluster a `vpcId`"))?.at("id"))
    };
    // The subnets may be of another VPC, so the cluster's own is of no use here.
    let group = site.child(security_group::GROUP, "eksClusterSecurityGroup");
    let vpc = group.pin("vpcId", region).settle(&args.vpc, default).await?;
    let all = async {
        let filter = props! { "name": "vpc-id", "values": list![&vpc] };
        let (what, function) = ("the default VPC's subnets", "aws:ec2/getSubnets:getSubnets");
        Ok(site.ask(what, function, props! { "filters": list![filter] }).await?.at("ids"))
    };
    let subnets =
        cluster.pin("vpcConfig.subnetIds", vpc.clone()).settle(&args.subnets, all).await?;
    Ok((vpc, subnets))
}

/// A reference to the security group that the cluster has besides EKS's own, or null.
async fn extra_group(site: &Site<'_>, args: &Args, vpc: &Val) -> Result<Val, Halt> {
    if args.security_group.is_set() || !args.makes_security_groups {
        return Ok(args.security_group.clone());
    }
    let tags = Val::merged([&args.security_group_tags, &args.tags]);
    let group = security_group::register(site, "eksClusterSecurityGroup", vpc, &tags).await?;
    security_group::open_outwards(site, "eksClusterInternetEgressRule", &group).await?;
    Ok((&group).into())
}
