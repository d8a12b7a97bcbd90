// A web server, in a namespace of its own.
package main

import (
	"cmp"
	"errors"

	appsv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(deploy)
}

func deploy(ctx *pulumi.Context) error {
	replicas, err := config.TryInt(ctx, "replicas")
	if errors.Is(err, config.ErrMissingVar) {
		replicas = 2
	} else if err != nil {
		return err
	}
	image := cmp.Or(config.Get(ctx, "image"), "nginx:1.29")
	labels := pulumi.StringMap{"app": pulumi.String("web")}

	namespace, err := corev1.NewNamespace(ctx, "web", nil)
	if err != nil {
		return err
	}
	metadata := &metav1.ObjectMetaArgs{Namespace: namespace.Metadata.Name()}

	deployment, err := appsv1.NewDeployment(ctx, "web", &appsv1.DeploymentArgs{
		Metadata: metadata,
		Spec: &appsv1.DeploymentSpecArgs{
			Replicas: pulumi.Int(replicas),
			Selector: &metav1.LabelSelectorArgs{MatchLabels: labels},
			Template: &corev1.PodTemplateSpecArgs{
				Metadata: &metav1.ObjectMetaArgs{Labels: labels},
				Spec: &corev1.PodSpecArgs{Containers: corev1.ContainerArray{
					&corev1.ContainerArgs{Name: pulumi.String("web"), Image: pulumi.String(image)},
				}},
			},
		},
	})
	if err != nil {
		return err
	}

	service, err := corev1.NewService(ctx, "web", &corev1.ServiceArgs{
		Metadata: metadata,
		Spec: &corev1.ServiceSpecArgs{
			Selector: labels,
			Ports:    corev1.ServicePortArray{&corev1.ServicePortArgs{Port: pulumi.Int(80)}},
		},
	})
	if err != nil {
		return err
	}

	ctx.Export("namespace", namespace.Metadata.Name())
	ctx.Export("deployment", deployment.Metadata.Name())
	ctx.Export("service", service.Metadata.Name())
	return nil
}
