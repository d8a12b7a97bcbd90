//! Transforms: the program's own functions, which edit resources and invokes on their way.

use serde_json::json;

use crate::{plugins, support::Project};

#[track_caller]
fn assert_password_is_still_secret(project: &Project) {
    let state = project.stored();
    assert!(state.contains("ConfigMap") && !state.contains("hunter2"), "{state}");
}

#[test]
fn python_transforms_run_from_the_resource_outwards_and_keep_secrets_and_dependencies() {
    let program = r#"
        def stamp(word):
            def transform(args):
                if args.custom:
                    args.props["data"]["trail"] += f" {word}"
                    return pulumi.ResourceTransformResult(args.props, args.opts)
            return transform

        pulumi.runtime.register_resource_transform(stamp("stack"))
        base = ConfigMap("base", data={"trail": "base"})
        outer = pulumi.ComponentResource("my:index:Outer", "outer", None,
            ResourceOptions(transforms=[stamp("outer")]))
        inner = pulumi.ComponentResource("my:index:Inner", "inner", None,
            ResourceOptions(parent=outer, transforms=[stamp("inner")]))
        ConfigMap("leaf", metadata=named("leaf", labels={"base": base.metadata.uid}),
            data={"trail": "leaf", "password": pulumi.Output.secret("hunter2")},
            opts=ResourceOptions(parent=inner, transforms=[stamp("own")]))"#;
    let project = Project::python("python-transforms", program);
    assert!(!project.preview().says(&["leaf own inner outer stack"]).contains("hunter2"));
    project.up().ok();
    let data = json!({"trail": "leaf own inner outer stack", "password": "hunter2"});
    assert_eq!(project.live("configmaps", "leaf").unwrap()["data"], data);
    assert_password_is_still_secret(&project);
    let base = "urn:pulumi:dev::python-transforms::kubernetes:core/v1:ConfigMap::base";
    project.plumb(&format!("destroy --sandbox -y --target {base}")).fails(&["depends", "::leaf"]);
    project.assert_settled();
}

#[test]
fn a_node_transform_sets_options_and_keeps_those_that_are_inherited() {
    let project = Project::node("node-transforms");
    let program = |value: &str, children: &str| {
        let program = format!(
            r#"const pulumi = require("@pulumi/pulumi"), k8s = require("@pulumi/kubernetes");
            pulumi.runtime.registerResourceTransform(({{ custom, props, opts }}) => custom ? {{
                props: {{ ...props, data: {{ ...props.data, added: "yes" }} }},
                opts: {{ ...opts, ignoreChanges: ["data.value"] }},
            }} : undefined);
            const parent = new pulumi.ComponentResource("my:index:Group", "g", {{}}, {{ protect: true }});
            const data = {{ value: "{value}", password: pulumi.secret("hunter2") }};
            for (const name of {children}) new k8s.core.v1.ConfigMap(name,
                {{ metadata: {{ name: `node-transforms-${{name}}` }}, data }}, {{ parent }});"#
        );
        project.write("index.js", &program);
    };
    program("first", "['a']");
    project.up().ok();
    let data = json!({"value": "first", "added": "yes", "password": "hunter2"});
    assert_eq!(project.live("configmaps", "a").unwrap()["data"], data);
    assert_password_is_still_secret(&project);
    program("second", "['a']");
    project.assert_settled();
    program("second", "[]");
    project.up().fails(&["protected"]);
}

#[test]
fn transforms_reach_the_children_of_a_plugins_component() {
    let program = "
        def stamp(word):
            def transform(args):
                text = pulumi.Output.concat(args.props.get('text', ''), word)
                result = pulumi.ResourceTransformResult({**args.props, 'text': text}, args.opts)
                return result if args.custom else None
            return transform
        pulumi.runtime.register_resource_transform(stamp(' stack'))
        options = ResourceOptions(transforms=[stamp(' own')])
        pulumi.ComponentResource('depot:index:Shelf', 's', {'text': 'tea'}, options, remote=True)";
    let project = plugins::project("remote-transforms", "");
    project.edit(program);
    project.plumb("up -f").ok();
    assert_eq!(project.read("boxes/s-top"), "tea own stack");
}

#[test]
fn a_failing_transform_fails_its_resource_and_nothing_is_removed() {
    let project = Project::python("failing-transform", "ConfigMap('old', metadata=named('old'))");
    project.up().ok();
    project.audit();
    project.edit("ConfigMap('new', opts=ResourceOptions(transforms=[lambda args: 1 / 0]))");
    project.up().fails(&["a transform failed", "division by zero"]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn an_invoke_transform_edits_the_arguments() {
    let program = r#"
        def rename(args):
            text = args.args["text"].replace("before", "after")
            return pulumi.InvokeTransformResult({**args.args, "text": text}, args.opts)

        pulumi.runtime.register_invoke_transform(rename)
        text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: before}}"
        decoded = pulumi.runtime.invoke("kubernetes:yaml:decode", {"text": text}).value
        pulumi.export("name", decoded["result"][0]["metadata"]["name"])"#;
    let project = Project::python("invoke-transform", program);
    project.up().ok();
    assert_eq!(project.outputs()["name"], "after");
}

#[test]
fn a_go_program_has_transforms_and_hooks() {
    let project = Project::go("go-callbacks");
    let program = |names: &str| {
        let program = r#"package main
        import ("context"; "fmt"; "github.com/pulumi/pulumi/sdk/v3/go/pulumi")
        type object struct { pulumi.CustomResourceState }
        func fill(_ context.Context, args *pulumi.ResourceTransformArgs) *pulumi.ResourceTransformResult {
            args.Props["data"] = pulumi.StringMap{"added": pulumi.String("yes")}
            return &pulumi.ResourceTransformResult{Props: args.Props, Opts: args.Opts}
        }
        func main() { pulumi.Run(func(ctx *pulumi.Context) error {
            hook, err := ctx.RegisterResourceHook("bye", func(args *pulumi.ResourceHookArgs) error {
                fmt.Println("farewell to", args.Name)
                return nil
            }, nil)
            hooks := &pulumi.ResourceHookBinding{AfterDelete: []*pulumi.ResourceHook{hook}}
            for _, name := range []string{NAMES} {
                inputs := pulumi.ToMap(map[string]any{"apiVersion": "v1", "kind": "ConfigMap",
                    "metadata": map[string]any{"name": "go-callbacks-" + name}})
                err = ctx.RegisterResource("kubernetes:core/v1:ConfigMap", name, inputs, &object{},
                    pulumi.Transforms([]pulumi.ResourceTransform{fill}), pulumi.ResourceHooks(hooks))
            }
            return err
        }) }"#;
        project.write("main.go", &program.replace("NAMES", names));
    };
    program(r#""a", "b""#);
    project.up().ok();
    assert_eq!(project.live("configmaps", "a").unwrap()["data"], json!({"added": "yes"}));
    program(r#""b""#);
    project.up().says(&["farewell to a"]);
    assert_eq!(project.live("configmaps", "a"), None);
}
