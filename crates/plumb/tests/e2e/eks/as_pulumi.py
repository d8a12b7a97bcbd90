"""A VPC, a cluster and its nodes as Pulumi's plugins declare them, resource by resource.

It is written from their sources, and uses none of plumb's components.
"""

import base64
import json

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s
from pulumi import ComponentResource, Output

NAME = pulumi.get_project()
ANYWHERE = "0.0.0.0/0"


def under(parent: pulumi.Resource, **more: object) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions(parent=parent, **more)


network = ComponentResource("awsx:ec2:Vpc", "net")
named = {"Name": "net"}
vpc = aws.ec2.Vpc("net", cidr_block="10.0.0.0/16", tags=named, opts=under(network))
aws.ec2.InternetGateway("net", vpc_id=vpc.id, tags=named, opts=under(vpc))
subnets = []
# Not the region's first two zones, nor in its order.
for number, zone, block in [(1, "c", "10.0.0.0/19"), (2, "a", "10.0.128.0/19")]:
    name = f"net-private-{number}"
    common = {"vpc_id": vpc.id, "tags": {"Name": name, "SubnetType": "Private"}}
    place = {"availability_zone": f"us-east-1{zone}", "cidr_block": block}
    subnet = aws.ec2.Subnet(name, map_public_ip_on_launch=False, **place, **common, opts=under(vpc))
    table = aws.ec2.RouteTable(name, **common, opts=under(subnet))
    link = {"route_table_id": table.id, "subnet_id": subnet.id}
    aws.ec2.RouteTableAssociation(name, **link, opts=under(table))
    subnets.append(subnet.id)

top = ComponentResource("eks:index:Cluster", "c")


def service_role(name: str, service: str, policies: dict[str, str], **more: str) -> aws.iam.Role:
    group = ComponentResource("eks:index:ServiceRole", name, opts=under(top))
    principal = {"Service": [f"{service}.amazonaws.com"]}
    statement = {"Action": ["sts:AssumeRole"], "Effect": "Allow", "Principal": principal}
    trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    role = aws.iam.Role(f"{name}-role", assume_role_policy=trust, **more, opts=under(group))
    for digest, policy in policies.items():
        arn = f"arn:aws:iam::aws:policy/{policy}"
        aws.iam.RolePolicyAttachment(
            f"{name}-{digest}", role=role, policy_arn=arn, opts=under(group)
        )
    return role


def security_group(name: str, tags: dict[str, str]) -> Output[str]:
    return aws.ec2.SecurityGroup(
        name, vpc_id=vpc.id, revoke_rules_on_delete=True, tags=tags, opts=under(top)
    ).id


def rule(
    name: str, description: str, group: Output[str], ports: tuple[int, int] = (0, 0), **peer: object
) -> None:
    aws.ec2.SecurityGroupRule(
        f"c-eks{name}Rule",
        description=description,
        type="egress" if "cidr_blocks" in peer else "ingress",
        protocol="-1" if ports == (0, 0) else "tcp",
        from_port=ports[0],
        to_port=ports[1],
        security_group_id=group,
        **peer,
        opts=under(top),
    )


own_role = service_role(
    "c-eksRole",
    "eks",
    {"4b490823": "AmazonEKSClusterPolicy"},
    description="Allows EKS to manage clusters on your behalf.",
)
node_policies = {
    "03516f97": "AmazonEKSWorkerNodePolicy",
    "e1b295bd": "AmazonEKS_CNI_Policy",
    "3eb088f2": "AmazonEC2ContainerRegistryReadOnly",
}
node_role = service_role("c-instanceRole", "ec2", node_policies)
profile = aws.iam.InstanceProfile("c-instanceProfile", role=node_role, opts=under(top))

plane = security_group("c-eksClusterSecurityGroup", {"Name": "c-eksClusterSecurityGroup"})
owned = f"kubernetes.io/cluster/{NAME}"
nodes = security_group("c-nodeSecurityGroup", {"Name": "c-nodeSecurityGroup", owned: "owned"})
rule("ClusterInternetEgress", "Allow internet access.", plane, cidr_blocks=[ANYWHERE])
rule("NodeInternetEgress", "Allow internet access.", nodes, cidr_blocks=[ANYWHERE])
rule("NodeIngress", "Allow nodes to communicate with each other", nodes, self=True)
why = "Allow worker Kubelets and pods to receive communication from the cluster control plane"
rule("NodeClusterIngress", why, nodes, (1025, 65535), source_security_group_id=plane)
why = "Allow pods running extension API servers on port 443 to receive communication from "
why += "cluster control plane"
rule("ExtApiServerClusterIngress", why, nodes, (443, 443), source_security_group_id=plane)
why = "Allow pods to communicate with the cluster API Server"
rule("ClusterIngress", why, plane, (443, 443), source_security_group_id=nodes)

cluster = aws.eks.Cluster(
    "c-eksCluster",
    name=NAME,
    role_arn=own_role.arn,
    vpc_config={"security_group_ids": [plane], "subnet_ids": subnets},
    tags={"Name": "c-eksCluster"},
    opts=under(top),
)
endpoint, authority = cluster.endpoint, cluster.certificate_authority.data
arguments = ["--region", "us-east-1", "eks", "get-token", "--cluster-name", NAME]
login = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws", "args": arguments}
server = {"server": endpoint, "certificate-authority-data": authority}
kubeconfig = {
    "apiVersion": "v1",
    "clusters": [{"cluster": server, "name": "kubernetes"}],
    "contexts": [{"context": {"cluster": "kubernetes", "user": "aws"}, "name": "aws"}],
    "current-context": "aws",
    "kind": "Config",
    "users": [{"name": "aws", "user": {"exec": login}}],
}
inside = k8s.Provider("c-eks-k8s", kubeconfig=Output.json_dumps(kubeconfig), opts=under(top))
NODE_ENTRY = """
  username: system:node:{{EC2PrivateDNSName}}
  groups:
    - system:bootstrappers
    - system:nodes
"""
force = {"pulumi.com/patchForce": "true"}
access = k8s.core.v1.ConfigMap(
    "c-nodeAccess",
    immutable=False,
    metadata={"name": "aws-auth", "namespace": "kube-system", "annotations": force},
    data={"mapRoles": Output.concat("- rolearn: ", node_role.arn, NODE_ENTRY)},
    opts=under(top, provider=inside),
)
for addon in ["kube-proxy", "coredns"]:
    aws.eks.Addon(
        f"c-{addon}",
        cluster_name=cluster.name,
        addon_name=addon,
        addon_version="v1.0.0-eksbuild.1",
        preserve=True,
        resolve_conflicts_on_create="OVERWRITE",
        resolve_conflicts_on_update="OVERWRITE",
        opts=under(top),
    )

USER_DATA = """MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="BOUNDARY"

--BOUNDARY
Content-Type: application/node.eks.aws

---
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster:
    name: {}
    apiServerEndpoint: {}
    certificateAuthority: >-
      {}
    cidr: {}

--BOUNDARY--
"""
services = cluster.kubernetes_network_config.service_ipv4_cidr
user_data = Output.format(USER_DATA, NAME, endpoint, authority, services)
# Not the one that is the newest now.
image = aws.ec2.get_ami(owners=["amazon"], most_recent=True, name_regex="ubuntu").id
template = aws.ec2.LaunchTemplate(
    "c-launchTemplate",
    image_id=image,
    instance_type="t3.medium",
    iam_instance_profile={"name": profile.name},
    network_interfaces=[{"associate_public_ip_address": "true", "security_groups": [nodes]}],
    user_data=user_data.apply(lambda text: base64.b64encode(text.encode()).decode()),
    opts=under(top),
)
tags = {owned: "owned", "Name": f"{NAME}-worker"}
aws.autoscaling.Group(
    "c",
    min_size=1,
    max_size=2,
    desired_capacity=2,
    launch_template={"name": template.name, "version": template.latest_version.apply(str)},
    vpc_zone_identifiers=subnets,
    instance_refresh={"strategy": "Rolling", "preferences": {"min_healthy_percentage": 50}},
    tags=[{"key": key, "value": it, "propagate_at_launch": True} for key, it in tags.items()],
    opts=under(top, depends_on=[access]),
)

LABEL = "k8s.io/cluster-autoscaler/node-template/label/pool"
managed = aws.eks.NodeGroup(
    "managed",
    cluster_name=cluster.name,
    node_role_arn=node_role.arn,
    version=cluster.version,
    subnet_ids=subnets,
    scaling_config={"desired_size": 2, "min_size": 1, "max_size": 2},
    tags={LABEL: "big"},
    opts=under(ComponentResource("eks:index:ManagedNodeGroup", "managed"), depends_on=[access]),
)
aws.autoscaling.Tag(
    "by-hand",
    autoscaling_group_name=managed.resources[0].autoscaling_groups[0].name,
    tag={"key": LABEL, "value": "big", "propagate_at_launch": True},
)
