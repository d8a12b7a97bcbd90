"""One of each component, and a workload in the cluster."""

import pulumi
import pulumi_aws as aws
import pulumi_awsx as awsx
import pulumi_eks as eks
import pulumi_kubernetes as k8s

NAME = pulumi.get_project()


def stamp(args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult | None:
    if args.type_ != "aws:iam/role:Role":
        return None
    return pulumi.ResourceTransformResult({**args.props, "path": "/stamped/"}, args.opts)


west = aws.Provider("west", region="us-west-2")
vpc = awsx.ec2.Vpc(
    NAME,
    number_of_availability_zones=2,
    nat_gateways={"strategy": awsx.ec2.NatGatewayStrategy.NONE},
    subnet_specs=[{"type": awsx.ec2.SubnetType.PRIVATE}],
    opts=pulumi.ResourceOptions(providers=[west, awsx.Provider("own")]),
)
cluster = eks.Cluster(
    NAME,
    name=NAME,
    vpc_id=vpc.vpc_id,
    subnet_ids=vpc.private_subnet_ids,
    authentication_mode=eks.AuthenticationMode.API_AND_CONFIG_MAP,
    user_mappings=[{"user_arn": "arn:aws:iam::1:user/ann", "username": "ann", "groups": ["dev"]}],
    create_oidc_provider=True,
    node_root_volume_size=30,
    storage_classes="gp2",
    opts=pulumi.ResourceOptions(provider=west, transforms=[stamp]),
)
in_west = pulumi.ResourceOptions(providers=[west, eks.Provider("own")])
nodes = eks.ManagedNodeGroup(
    "managed",
    cluster=cluster,
    node_role_arn=cluster.instance_roles[0].arn,
    kubelet_extra_args="--max-pods=50",
    tags={"k8s.io/cluster-autoscaler/node-template/label/pool": "big", "team": "a"},
    opts=in_west,
)
eks.NodeGroupV2(
    "own", cluster=cluster.core, operating_system=eks.OperatingSystem.BOTTLEROCKET, opts=in_west
)
eks.Addon("ebs", cluster=cluster, addon_name="aws-ebs-csi-driver")
repository = awsx.ecr.Repository(NAME)

inside = k8s.Provider("inside", kubeconfig=cluster.kubeconfig_json)
k8s.core.v1.ConfigMap("settings", opts=pulumi.ResourceOptions(provider=inside))

pulumi.export(
    "group", nodes.node_group.apply(lambda it: it.resources)[0].autoscaling_groups[0].name
)
pulumi.export("rolePath", cluster.core.cluster_iam_role.path)
pulumi.export("subnet", vpc.private_subnets[1].cidr_block)
pulumi.export("kubeconfig", cluster.get_kubeconfig(profile_name="ops"))
pulumi.export("repository", repository.repository.name)
