// Command app puts a web service behind an Ingress, with a certificate and a DNS record.
package main

import (
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/acm"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/lb"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/route53"
	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(deploy)
}

func deploy(ctx *pulumi.Context) error {
	cluster, err := pulumi.NewStackReference(ctx, "organization/platform-cluster/"+ctx.Stack(), nil)
	if err != nil {
		return err
	}
	addons, err := pulumi.NewStackReference(ctx, "organization/platform-addons/"+ctx.Stack(), nil)
	if err != nil {
		return err
	}
	zone := cluster.GetStringOutput(pulumi.String("zoneId"))
	host := pulumi.Sprintf("shop.%s", cluster.GetStringOutput(pulumi.String("domain")))

	provider, err := kubernetes.NewProvider(ctx, "cluster", &kubernetes.ProviderArgs{
		Kubeconfig: cluster.GetStringOutput(pulumi.String("kubeconfig")),
	})
	if err != nil {
		return err
	}
	certificate, err := certify(ctx, zone, host)
	if err != nil {
		return err
	}
	class := addons.GetStringOutput(pulumi.String("ingressClass"))
	balancer, err := serve(ctx, class, host, certificate, pulumi.Provider(provider))
	if err != nil {
		return err
	}

	record, err := route53.NewRecord(ctx, "shop", &route53.RecordArgs{
		ZoneId: zone,
		Name:   host,
		Type:   route53.RecordTypeA,
		Aliases: route53.RecordAliasArray{route53.RecordAliasArgs{
			Name:                 balancer,
			ZoneId:               lb.GetHostedZoneIdOutput(ctx, lb.GetHostedZoneIdOutputArgs{}).Id(),
			EvaluateTargetHealth: pulumi.Bool(true),
		}},
	})
	if err != nil {
		return err
	}
	ctx.Export("url", pulumi.Sprintf("https://%s", record.Fqdn))
	ctx.Export("balancer", record.Aliases.Index(pulumi.Int(0)).Name())
	return nil
}

// certify gets a certificate for the host, and returns its ARN once it has been issued.
func certify(ctx *pulumi.Context, zone, host pulumi.StringOutput) (pulumi.StringInput, error) {
	certificate, err := acm.NewCertificate(ctx, "shop", &acm.CertificateArgs{
		DomainName:       host,
		ValidationMethod: pulumi.String("DNS"),
	})
	if err != nil {
		return nil, err
	}
	challenge := certificate.DomainValidationOptions.Index(pulumi.Int(0))
	answer, err := route53.NewRecord(ctx, "shop-validation", &route53.RecordArgs{
		ZoneId:  zone,
		Name:    challenge.ResourceRecordName().Elem(),
		Type:    challenge.ResourceRecordType().Elem(),
		Records: pulumi.StringArray{challenge.ResourceRecordValue().Elem()},
		Ttl:     pulumi.Int(300),
	})
	if err != nil {
		return nil, err
	}
	issued, err := acm.NewCertificateValidation(ctx, "shop", &acm.CertificateValidationArgs{
		CertificateArn:        certificate.Arn,
		ValidationRecordFqdns: pulumi.StringArray{answer.Fqdn},
	})
	if err != nil {
		return nil, err
	}
	return issued.CertificateArn, nil
}
