"""A cluster without components. With `bare`, all that runs in it is left out, and the nodes too."""

import json

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s
from pulumi import Output, ResourceOptions


def role(name: str, service: str) -> aws.iam.Role:
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": service}}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    return aws.iam.Role(name, name=name, assume_role_policy=policy)


def kubeconfig(name: str, endpoint: str, authority: str) -> str:
    login = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "aws",
        "args": ["eks", "get-token", "--cluster-name", name],
    }
    server = {"server": endpoint, "certificate-authority-data": authority}
    return json.dumps(
        {
            "current-context": "eks",
            "contexts": [{"name": "eks", "context": {"cluster": "eks", "user": "aws"}}],
            "clusters": [{"name": "eks", "cluster": server}],
            "users": [{"name": "aws", "user": {"exec": login}}],
        }
    )


vpc = aws.ec2.Vpc("main", cidr_block="10.0.0.0/16")
subnets = [
    aws.ec2.Subnet(
        zone, vpc_id=vpc.id, availability_zone=f"us-east-1{zone}", cidr_block=f"10.0.{at}.0/24"
    ).id
    for at, zone in enumerate("ab")
]
cluster = aws.eks.Cluster(
    "main",
    name="by-hand",
    role_arn=role("control", "eks.amazonaws.com").arn,
    vpc_config={"subnet_ids": subnets},
    access_config={
        "authentication_mode": "API_AND_CONFIG_MAP",
        "bootstrap_cluster_creator_admin_permissions": True,
    },
)
parts = Output.all(cluster.name, cluster.endpoint, cluster.certificate_authority.data)
provider = k8s.Provider("eks", kubeconfig=parts.apply(lambda parts: kubeconfig(*parts)))
inside = ResourceOptions(provider=provider)


def nodes(name: str, *after: pulumi.Resource) -> aws.eks.NodeGroup:
    return aws.eks.NodeGroup(
        name,
        cluster_name=cluster.name,
        node_role_arn=role(name, "ec2.amazonaws.com").arn,
        subnet_ids=subnets,
        scaling_config={"min_size": 1, "desired_size": 1, "max_size": 1},
        opts=ResourceOptions(depends_on=list(after)),
    )


def system(name: str, **more: object) -> dict[str, object]:
    return {"name": name, "namespace": "kube-system", **more}


if not pulumi.Config().get_bool("bare"):
    admins = {"rolearn": "arn:aws:iam::111111111111:role/admins", "groups": ["system:masters"]}
    me = {"userarn": aws.get_caller_identity().arn, "groups": ["system:masters"]}
    access = k8s.core.v1.ConfigMap(
        "aws-auth",
        metadata=system("aws-auth"),
        data={"mapRoles": json.dumps([admins]), "mapUsers": json.dumps([me])},
        opts=inside.merge(ResourceOptions(depends_on=[nodes("early")])),
    )
    aws.eks.AccessEntry(
        "others",
        cluster_name=cluster.name,
        principal_arn=role("others", "ec2.amazonaws.com").arn,
        type="EC2_LINUX",
    )
    nodes("racing")
    nodes("late", access)
    k8s.core.v1.ConfigMap(
        "coredns", metadata=system("coredns"), data={"Corefile": "ours"}, opts=inside
    )

    annotations = {"eks.amazonaws.com/role-arn": role("balancing", "pods.eks.amazonaws.com").arn}
    k8s.core.v1.ServiceAccount(
        "controller", metadata=system("controller", annotations=annotations), opts=inside
    )
    pods = {
        "metadata": {"labels": {"app": "controller"}},
        "spec": {"containers": [{"name": "controller", "image": "controller"}]},
    }
    k8s.apps.v1.Deployment(
        "controller",
        metadata=system("controller"),
        spec={"selector": {"match_labels": {"app": "controller"}}, "template": pods},
        opts=inside,
    )
    k8s.networking.v1.Ingress(
        "web",
        metadata={"name": "web", "finalizers": ["ingress.k8s.aws/resources"]},
        spec={"default_backend": {"resource": {"kind": "Bucket", "name": "pages"}}},
        opts=inside,
    )
