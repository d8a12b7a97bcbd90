"""A VPC, and an EKS cluster with its nodes and its access."""

import json

import pulumi
import pulumi_aws as aws
import pulumi_awsx as awsx
import pulumi_eks as eks

NODE_POLICIES = [
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKS_CNI_Policy",
    "AmazonEC2ContainerRegistryReadOnly",
]


def role(name: str, principal: dict[str, str]) -> aws.iam.Role:
    """A role that the principal may assume."""
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    return aws.iam.Role(name, assume_role_policy=policy)


vpc = awsx.ec2.Vpc(
    "platform",
    number_of_availability_zones=2,
    nat_gateways={"strategy": awsx.ec2.NatGatewayStrategy.SINGLE},
    subnet_strategy=awsx.ec2.SubnetAllocationStrategy.AUTO,
    # The load balancer controller finds its subnets by these tags.
    subnet_specs=[
        {"type": awsx.ec2.SubnetType.PRIVATE, "tags": {"kubernetes.io/role/internal-elb": "1"}},
        {"type": awsx.ec2.SubnetType.PUBLIC, "tags": {"kubernetes.io/role/elb": "1"}},
    ],
)

node_role = role("nodes", {"Service": "ec2.amazonaws.com"})
node_rights = [
    aws.iam.RolePolicyAttachment(
        f"nodes-{policy}", role=node_role.name, policy_arn=f"arn:aws:iam::aws:policy/{policy}"
    )
    for policy in NODE_POLICIES
]
account = aws.get_caller_identity().account_id
admin_role = role("admins", {"AWS": f"arn:aws:iam::{account}:root"})

cluster = eks.Cluster(
    "platform",
    vpc_id=vpc.vpc_id,
    public_subnet_ids=vpc.public_subnet_ids,
    private_subnet_ids=vpc.private_subnet_ids,
    authentication_mode=eks.AuthenticationMode.API,
    access_entries={
        "admins": eks.AccessEntryArgs(
            principal_arn=admin_role.arn,
            access_policies={
                "all": eks.AccessPolicyAssociationArgs(
                    policy_arn="arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
                    access_scope=aws.eks.AccessPolicyAssociationAccessScopeArgs(type="cluster"),
                )
            },
        )
    },
    create_oidc_provider=True,
    skip_default_node_group=True,
)

nodes = eks.ManagedNodeGroup(
    "workers",
    cluster=cluster,
    node_role=node_role,
    instance_types=["t3.medium"],
    scaling_config={"min_size": 2, "desired_size": 2, "max_size": 4},
    opts=pulumi.ResourceOptions(depends_on=node_rights),
)

zone = aws.route53.Zone("platform", name=pulumi.Config().require("domain"))

pulumi.export("kubeconfig", cluster.kubeconfig_json)
pulumi.export("clusterName", cluster.eks_cluster.name)
pulumi.export("vpcId", vpc.vpc_id)
pulumi.export("oidcProviderArn", cluster.oidc_provider_arn)
pulumi.export("oidcIssuer", cluster.oidc_issuer)
pulumi.export("adminRoleArn", admin_role.arn)
pulumi.export("zoneId", zone.zone_id)
pulumi.export("domain", zone.name)
