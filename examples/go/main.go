// Command podinfo deploys the podinfo web service through an explicit provider.
package main

import (
	"errors"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	appsv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

const (
	image = "ghcr.io/stefanprodan/podinfo:6.7.1"
	port  = 9898
)

func main() {
	pulumi.Run(deploy)
}

func deploy(ctx *pulumi.Context) error {
	settings := config.New(ctx, "")
	replicas, err := settings.TryInt("replicas")
	if errors.Is(err, config.ErrMissingVar) {
		replicas = 2
	} else if err != nil {
		return err
	}
	message := settings.Get("message")
	if message == "" {
		message = "Hello from Go"
	}

	// With no settings of its own, the provider uses the current kubeconfig context.
	cluster, err := kubernetes.NewProvider(ctx, "cluster", &kubernetes.ProviderArgs{})
	if err != nil {
		return err
	}
	inCluster := pulumi.Provider(cluster)

	namespace, err := corev1.NewNamespace(ctx, "podinfo", nil, inCluster)
	if err != nil {
		return err
	}
	labels := pulumi.StringMap{"app.kubernetes.io/name": pulumi.String("podinfo")}
	metadata := &metav1.ObjectMetaArgs{Namespace: namespace.Metadata.Name(), Labels: labels}

	// It has no fixed name, so new data makes a new ConfigMap, and that rolls the pods.
	environment, err := corev1.NewConfigMap(ctx, "podinfo", &corev1.ConfigMapArgs{
		Metadata: metadata,
		Data:     pulumi.StringMap{"PODINFO_UI_MESSAGE": pulumi.String(message)},
	}, inCluster)
	if err != nil {
		return err
	}

	deployment, err := appsv1.NewDeployment(ctx, "podinfo", &appsv1.DeploymentArgs{
		Metadata: metadata,
		Spec: &appsv1.DeploymentSpecArgs{
			Replicas: pulumi.Int(replicas),
			Selector: &metav1.LabelSelectorArgs{MatchLabels: labels},
			Template: &corev1.PodTemplateSpecArgs{
				Metadata: &metav1.ObjectMetaArgs{Labels: labels},
				Spec: &corev1.PodSpecArgs{
					Containers: corev1.ContainerArray{container(environment)},
				},
			},
		},
	}, inCluster)
	if err != nil {
		return err
	}

	service, err := corev1.NewService(ctx, "podinfo", &corev1.ServiceArgs{
		Metadata: metadata,
		Spec: &corev1.ServiceSpecArgs{
			Selector: labels,
			Ports: corev1.ServicePortArray{
				&corev1.ServicePortArgs{Port: pulumi.Int(80), TargetPort: pulumi.String("http")},
			},
		},
	}, inCluster)
	if err != nil {
		return err
	}

	ctx.Export("namespace", namespace.Metadata.Name())
	ctx.Export("deployment", deployment.Metadata.Name())
	ctx.Export("service", service.Metadata.Name())
	ctx.Export("clusterIP", service.Spec.ClusterIP())
	return nil
}

func container(environment *corev1.ConfigMap) *corev1.ContainerArgs {
	return &corev1.ContainerArgs{
		Name:  pulumi.String("podinfo"),
		Image: pulumi.String(image),
		Ports: corev1.ContainerPortArray{
			&corev1.ContainerPortArgs{Name: pulumi.String("http"), ContainerPort: pulumi.Int(port)},
		},
		EnvFrom: corev1.EnvFromSourceArray{
			&corev1.EnvFromSourceArgs{
				ConfigMapRef: &corev1.ConfigMapEnvSourceArgs{Name: environment.Metadata.Name()},
			},
		},
		LivenessProbe:  probe("/healthz"),
		ReadinessProbe: probe("/readyz"),
		Resources: &corev1.ResourceRequirementsArgs{
			Requests: pulumi.StringMap{"cpu": pulumi.String("50m"), "memory": pulumi.String("32Mi")},
			Limits:   pulumi.StringMap{"memory": pulumi.String("128Mi")},
		},
	}
}

func probe(path string) *corev1.ProbeArgs {
	return &corev1.ProbeArgs{
		HttpGet: &corev1.HTTPGetActionArgs{Path: pulumi.String(path), Port: pulumi.String("http")},
	}
}
