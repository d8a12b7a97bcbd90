// A VPC, and an EKS cluster whose nodes are in its private subnets.

import * as awsx from "@pulumi/awsx";
import * as eks from "@pulumi/eks";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const vpc = new awsx.ec2.Vpc("main", {
  numberOfAvailabilityZones: 2,
  natGateways: { strategy: "Single" },
  subnetStrategy: "Auto",
  enableDnsHostnames: true,
});

const cluster = new eks.Cluster("main", {
  vpcId: vpc.vpcId,
  publicSubnetIds: vpc.publicSubnetIds,
  privateSubnetIds: vpc.privateSubnetIds,
  authenticationMode: "API",
  nodeAssociatePublicIpAddress: false,
  instanceType: config.get("instanceType") ?? "t3.medium",
  minSize: 2,
  desiredCapacity: 2,
  maxSize: 4,
});

export const vpcId = vpc.vpcId;
export const kubeconfig = cluster.kubeconfigJson;
