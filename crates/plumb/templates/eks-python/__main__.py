"""A VPC, and an EKS cluster whose nodes are in its private subnets."""

import pulumi
import pulumi_awsx as awsx
import pulumi_eks as eks

config = pulumi.Config()

vpc = awsx.ec2.Vpc(
    "main",
    number_of_availability_zones=2,
    nat_gateways={"strategy": awsx.ec2.NatGatewayStrategy.SINGLE},
    subnet_strategy=awsx.ec2.SubnetAllocationStrategy.AUTO,
    enable_dns_hostnames=True,
)

cluster = eks.Cluster(
    "main",
    vpc_id=vpc.vpc_id,
    public_subnet_ids=vpc.public_subnet_ids,
    private_subnet_ids=vpc.private_subnet_ids,
    authentication_mode=eks.AuthenticationMode.API,
    node_associate_public_ip_address=False,
    instance_type=config.get("instanceType", "t3.medium"),
    min_size=2,
    desired_capacity=2,
    max_size=4,
)

pulumi.export("vpcId", vpc.vpc_id)
pulumi.export("kubeconfig", cluster.kubeconfig_json)
