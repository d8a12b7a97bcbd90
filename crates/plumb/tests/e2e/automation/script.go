// Drives plumb through Go's Automation API. A failed check fails the test.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

const source = `package main
import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"
func main() { pulumi.Run(func(ctx *pulumi.Context) error { %s; return nil }) }`

func check(holds bool, evidence any) {
	if !holds {
		log.Panicf("unexpected: %+v", evidence)
	}
}

func must[T any](value T, err error) T {
	check(err == nil, err)
	return value
}

func program(ctx *pulumi.Context) error {
	ctx.Export("token", config.RequireSecret(ctx, "token"))
	var made struct{ pulumi.CustomResourceState }
	inputs := pulumi.Map{"apiVersion": pulumi.String("v1"), "kind": pulumi.String("ConfigMap")}
	return ctx.RegisterResource("kubernetes:core/v1:ConfigMap", "map", inputs, &made)
}

func inline(ctx context.Context) {
	_, err := auto.SelectStackInlineSource(ctx, "inline", "auto-go", program)
	check(auto.IsSelectStack404Error(err), err)
	stack := must(auto.UpsertStackInlineSource(ctx, "inline", "auto-go", program))
	err = stack.Workspace().CreateStack(ctx, "inline")
	check(auto.IsCreateStack409Error(err), err)
	err = stack.SetConfig(ctx, "token", auto.ConfigValue{Value: "hunter2", Secret: true})
	check(err == nil, err)
	preview := must(stack.Preview(ctx))
	check(preview.ChangeSummary["create"] == 2, preview)

	stream := make(chan events.EngineEvent, 100)
	up := must(stack.Up(ctx, optup.EventStreams(stream)))
	check(up.Outputs["token"] == auto.OutputValue{Value: "hunter2", Secret: true}, up)
	check(up.Summary.Config["auto-go:token"].Secret, up.Summary)
	done := 0
	for event := range stream {
		check(event.Error == nil, event)
		if event.ResOutputsEvent != nil {
			done++
		}
	}
	check(done == 2, done)

	stack.Workspace().SetProgram(func(*pulumi.Context) error {
		_, err := stack.Destroy(ctx)
		check(auto.IsConcurrentUpdateError(err), err)
		return fmt.Errorf("out of cheese")
	})
	_, err = stack.Up(ctx)
	check(auto.IsRuntimeError(err), err)
	destroyed := must(stack.Destroy(ctx))
	check((*destroyed.Summary.ResourceChanges)["delete"] == 2, destroyed)
}

func local(ctx context.Context) {
	stack := must(auto.UpsertStackLocalSource(ctx, "local", "."))
	up := func(body string) (auto.UpResult, error) {
		err := os.WriteFile("main.go", fmt.Appendf(nil, source, body), 0o600)
		check(err == nil, err)
		return stack.Up(ctx)
	}
	result := must(up(`ctx.Export("answer", pulumi.Int(42))`))
	check(result.Outputs["answer"].Value == 42.0, result)
	_, err := up("cheese()")
	check(auto.IsCompilationError(err), err)
}

func rekey(ctx context.Context) {
	outside := auto.EnvVars(map[string]string{"PLUMB_SANDBOX": "false"})
	stack := must(auto.UpsertStackInlineSource(ctx, "keyed", "auto-go", program, outside))
	err := stack.SetConfig(ctx, "token", auto.ConfigValue{Value: "hunter2", Secret: true})
	check(err == nil, err)
	phrase := "sesame"
	err = stack.ChangeSecretsProvider(ctx, "passphrase", &auto.ChangeSecretsProviderOptions{NewPassphrase: &phrase})
	check(err == nil, err)
	_, err = stack.GetConfig(ctx, "token")
	check(err != nil, "the secret opens without the passphrase")
	stack.Workspace().SetEnvVar("PULUMI_CONFIG_PASSPHRASE", phrase)
	token := must(stack.GetConfig(ctx, "token"))
	check(token.Value == "hunter2", token)
}

func main() {
	inline(context.Background())
	local(context.Background())
	rekey(context.Background())
	fmt.Println("the script has ended")
}
