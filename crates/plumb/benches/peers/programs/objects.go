// Command objects declares as many ConfigMaps as OBJECTS says, in the SHAPE that it is given.
package main

import (
	"fmt"
	"os"
	"strconv"

	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func main() {
	pulumi.Run(declare)
}

func declare(ctx *pulumi.Context) error {
	count, err := strconv.Atoi(os.Getenv("OBJECTS"))
	if err != nil {
		return err
	}
	var made []pulumi.Resource
	for n := range count {
		name, value := fmt.Sprintf("map-%d", n), strconv.Itoa(n)
		if n == count/2 {
			value += os.Getenv("CHANGE")
		}
		object, err := corev1.NewConfigMap(ctx, name, &corev1.ConfigMapArgs{
			Metadata: &metav1.ObjectMetaArgs{
				Name:      pulumi.String(name),
				Namespace: pulumi.String(os.Getenv("NAMESPACE")),
			},
			Data: pulumi.StringMap{"n": pulumi.String(value)},
		}, needs(made, count)...)
		if err != nil {
			return err
		}
		made = append(made, object)
	}
	ctx.Export("objects", pulumi.Int(count))
	return nil
}

// needs says which of those made so far the next object depends on. A fan opens from the first
// object, and closes in the last.
func needs(made []pulumi.Resource, count int) []pulumi.ResourceOption {
	switch shape := os.Getenv("SHAPE"); {
	case shape == "" || len(made) == 0:
		return nil
	case shape == "chain":
		made = made[len(made)-1:]
	case len(made) < count-1:
		made = made[:1]
	}
	return []pulumi.ResourceOption{pulumi.DependsOn(made)}
}
