// The cluster's add-ons: the load balancer controller with a role of its own, and metrics-server.
import * as aws from "@pulumi/aws";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

const NAMESPACE = "kube-system";
const CONTROLLER = "aws-load-balancer-controller";

const cluster = new pulumi.StackReference(`organization/platform-cluster/${pulumi.getStack()}`);
const provider = new k8s.Provider("cluster", { kubeconfig: cluster.requireOutput("kubeconfig") });
// One repository that has both charts, for where their own can't be reached.
const mirror = new pulumi.Config().get("chartMirror");

/** A role that only the pods of one service account can assume. */
function roleFor(account: string): aws.iam.Role {
  const issuer = cluster.requireOutput("oidcIssuer");
  const claim = (name: string, value: string) => ({
    test: "StringEquals",
    variable: pulumi.interpolate`${issuer}:${name}`,
    values: [value],
  });
  const trust = aws.iam.getPolicyDocumentOutput({
    statements: [
      {
        actions: ["sts:AssumeRoleWithWebIdentity"],
        principals: [{ type: "Federated", identifiers: [cluster.requireOutput("oidcProviderArn")] }],
        conditions: [
          claim("sub", `system:serviceaccount:${NAMESPACE}:${account}`),
          claim("aud", "sts.amazonaws.com"),
        ],
      },
    ],
  });
  return new aws.iam.Role(account, { assumeRolePolicy: trust.json });
}

const role = roleFor(CONTROLLER);
// Kept short. For production, use the narrower policy that the controller's project publishes.
const rights = new aws.iam.RolePolicy(CONTROLLER, {
  role: role.id,
  policy: {
    Version: "2012-10-17",
    Statement: [
      {
        Effect: "Allow",
        Resource: "*",
        Action: [
          "acm:DescribeCertificate",
          "acm:ListCertificates",
          "ec2:*SecurityGroup*",
          "ec2:*Tags",
          "ec2:Describe*",
          "elasticloadbalancing:*",
          "iam:CreateServiceLinkedRole",
        ],
      },
    ],
  },
});

new k8s.helm.v4.Chart(
  CONTROLLER,
  {
    chart: CONTROLLER,
    version: "3.5.0",
    repositoryOpts: { repo: mirror ?? "https://aws.github.io/eks-charts" },
    namespace: NAMESPACE,
    values: {
      clusterName: cluster.requireOutput("clusterName"),
      vpcId: cluster.requireOutput("vpcId"),
      serviceAccount: { name: CONTROLLER, annotations: { "eks.amazonaws.com/role-arn": role.arn } },
    },
  },
  { provider, dependsOn: rights },
);

new k8s.helm.v4.Chart(
  "metrics-server",
  {
    chart: "metrics-server",
    version: "3.13.1",
    repositoryOpts: { repo: mirror ?? "https://kubernetes-sigs.github.io/metrics-server" },
    namespace: NAMESPACE,
  },
  { provider },
);

export const ingressClass = "alb";
export const controllerRoleArn = role.arn;
