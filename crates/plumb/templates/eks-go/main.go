// A VPC, and an EKS cluster whose nodes are in its private subnets.
package main

import (
	"cmp"

	"github.com/pulumi/pulumi-awsx/sdk/v3/go/awsx/ec2"
	"github.com/pulumi/pulumi-eks/sdk/v4/go/eks"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(deploy)
}

func deploy(ctx *pulumi.Context) error {
	subnets, authentication := ec2.SubnetAllocationStrategyAuto, eks.AuthenticationModeApi

	vpc, err := ec2.NewVpc(ctx, "main", &ec2.VpcArgs{
		NumberOfAvailabilityZones: pulumi.IntRef(2),
		NatGateways:               &ec2.NatGatewayConfigurationArgs{Strategy: ec2.NatGatewayStrategySingle},
		SubnetStrategy:            &subnets,
		EnableDnsHostnames:        pulumi.Bool(true),
	})
	if err != nil {
		return err
	}

	cluster, err := eks.NewCluster(ctx, "main", &eks.ClusterArgs{
		VpcId:                        vpc.VpcId,
		PublicSubnetIds:              vpc.PublicSubnetIds,
		PrivateSubnetIds:             vpc.PrivateSubnetIds,
		AuthenticationMode:           &authentication,
		NodeAssociatePublicIpAddress: pulumi.BoolRef(false),
		InstanceType:                 pulumi.String(cmp.Or(config.Get(ctx, "instanceType"), "t3.medium")),
		MinSize:                      pulumi.Int(2),
		DesiredCapacity:              pulumi.Int(2),
		MaxSize:                      pulumi.Int(4),
	})
	if err != nil {
		return err
	}

	ctx.Export("vpcId", vpc.VpcId)
	ctx.Export("kubeconfig", cluster.KubeconfigJson)
	return nil
}
