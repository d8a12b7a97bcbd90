package main

import (
	appsv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	netv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/networking/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

const (
	image = "ghcr.io/stefanprodan/podinfo:6.7.1"
	port  = 9898
)

// serve runs the service behind an Ingress, and returns the name of its load balancer.
func serve(
	ctx *pulumi.Context,
	class, host, certificate pulumi.StringInput,
	inCluster pulumi.ResourceOption,
) (pulumi.StringInput, error) {
	labels := pulumi.StringMap{"app": pulumi.String("shop")}
	_, err := appsv1.NewDeployment(ctx, "shop", &appsv1.DeploymentArgs{
		Spec: appsv1.DeploymentSpecArgs{
			Replicas: pulumi.Int(2),
			Selector: metav1.LabelSelectorArgs{MatchLabels: labels},
			Template: corev1.PodTemplateSpecArgs{
				Metadata: metav1.ObjectMetaArgs{Labels: labels},
				Spec: corev1.PodSpecArgs{Containers: corev1.ContainerArray{
					corev1.ContainerArgs{Name: pulumi.String("shop"), Image: pulumi.String(image)},
				}},
			},
		},
	}, inCluster)
	if err != nil {
		return nil, err
	}
	service, err := corev1.NewService(ctx, "shop", &corev1.ServiceArgs{
		Spec: corev1.ServiceSpecArgs{
			Selector: labels,
			Ports:    corev1.ServicePortArray{corev1.ServicePortArgs{Port: pulumi.Int(port)}},
		},
	}, inCluster)
	if err != nil {
		return nil, err
	}

	path := netv1.HTTPIngressPathArgs{
		Path:     pulumi.String("/"),
		PathType: pulumi.String("Prefix"),
		Backend: netv1.IngressBackendArgs{Service: netv1.IngressServiceBackendArgs{
			Name: service.Metadata.Name().Elem(),
			Port: netv1.ServiceBackendPortArgs{Number: pulumi.Int(port)},
		}},
	}
	ingress, err := netv1.NewIngress(ctx, "shop", &netv1.IngressArgs{
		Metadata: metav1.ObjectMetaArgs{Annotations: pulumi.StringMap{
			"alb.ingress.kubernetes.io/scheme":          pulumi.String("internet-facing"),
			"alb.ingress.kubernetes.io/target-type":     pulumi.String("ip"),
			"alb.ingress.kubernetes.io/certificate-arn": certificate,
		}},
		Spec: netv1.IngressSpecArgs{
			IngressClassName: class,
			Rules: netv1.IngressRuleArray{netv1.IngressRuleArgs{
				Host: host,
				Http: netv1.HTTPIngressRuleValueArgs{Paths: netv1.HTTPIngressPathArray{path}},
			}},
		},
	}, inCluster)
	if err != nil {
		return nil, err
	}
	return ingress.Status.LoadBalancer().Ingress().Index(pulumi.Int(0)).Hostname().Elem(), nil
}
