// A program that declares whatever goal.json lists, and starts in a few milliseconds.
package main

import (
	"encoding/json"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

type declaration struct {
	Name   string
	Token  string
	Inputs map[string]any
}

type object struct {
	pulumi.CustomResourceState
	Metadata pulumi.MapOutput `pulumi:"metadata"`
}

// resolve puts an earlier object's name wherever a text is "$" and its resource's name.
func resolve(value any, names map[string]pulumi.Input) pulumi.Input {
	switch value := value.(type) {
	case map[string]any:
		fields := pulumi.Map{}
		for key, field := range value {
			fields[key] = resolve(field, names)
		}
		return fields
	case []any:
		items := pulumi.Array{}
		for _, item := range value {
			items = append(items, resolve(item, names))
		}
		return items
	case string:
		if name, found := names[value]; found {
			return name
		}
	}
	return pulumi.Any(value)
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		text, err := os.ReadFile("goal.json")
		if err != nil {
			return err
		}
		var declarations []declaration
		if err := json.Unmarshal(text, &declarations); err != nil {
			return err
		}
		names := map[string]pulumi.Input{}
		for _, it := range declarations {
			var made object
			if err := ctx.RegisterResource(it.Token, it.Name, resolve(it.Inputs, names), &made); err != nil {
				return err
			}
			names["$"+it.Name] = made.Metadata.MapIndex(pulumi.String("name"))
		}
		return nil
	})
}
