//! Input past a stated limit is refused, by processes that may not take much memory.

use crate::support::{Outcome, Project, setting, skip};

/// Each process may have 1 GiB, counting what it reserves and never touches.
fn capped(project: &Project, arguments: &str) -> Outcome {
    project.shell(&format!("ulimit -S -d 1048576\nplumb {arguments}"))
}

/// Texts that would fill any memory or stack, each with a part of its refusal.
fn excesses() -> [(String, &'static str); 2] {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let laughs = (1..20).fold("a0: &a0 [ha]\n".to_owned(), |text, n| text + &level(n));
    [(laughs, "large"), (format!("a: {}", "[".repeat(1 << 20)), "deeper than 256")]
}

#[test]
fn a_manifest_or_a_stack_file_that_is_endless_or_explodes_is_refused() {
    let project = Project::python("excess", r#"k8s.yaml.v2.ConfigFile("a", file="a.yaml")"#);
    for (file, command) in [("a.yaml", "preview --sandbox"), ("Pulumi.dev.yaml", "config -s dev")] {
        for (text, refusal) in excesses() {
            project.write(file, &text);
            capped(&project, command).fails(&[file, refusal]);
        }
        project.shell(&format!("ln -sf /dev/zero {file}")).ok();
        capped(&project, command).fails(&[file, "larger than 256 MiB"]);
    }
}

#[test]
fn a_long_expression_is_refused() {
    let program = r#"
        metadata = {"annotations": {"pulumi.com/waitFor": "jsonpath={.a[?" + "(" * 100_000}}
        ConfigMap("waiting", metadata=metadata)"#;
    let project = Project::python("overlong", program);
    capped(&project, "preview --sandbox").fails(&["1024 bytes"]);
}

/// It lifts its own cap, since it has to hold what plumb must refuse.
const GREEDY: &str = r#"package main
import ("fmt"; "os"; "strings"; "syscall"; "github.com/pulumi/pulumi/sdk/v3/go/pulumi")
type object struct{ pulumi.CustomResourceState }
func main() { pulumi.Run(func(ctx *pulumi.Context) error {
    var limit syscall.Rlimit
    syscall.Getrlimit(syscall.RLIMIT_DATA, &limit)
    limit.Cur = limit.Max
    syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
    var value pulumi.Input = pulumi.String("")
    switch os.Getenv("EXCESS") {
    case "depth":
        for range 300 { value = pulumi.Map{"a": value} }
    case "size":
        value = pulumi.String(strings.Repeat("a", 257<<20))
    case "count":
        for n := range 100_001 {
            ctx.RegisterComponentResource("shop:index:Part", fmt.Sprint(n), &pulumi.ResourceState{})
        }
    }
    inputs := pulumi.Map{"apiVersion": pulumi.String("v1"), "kind": pulumi.String("ConfigMap"), "data": pulumi.Map{"a": value}}
    return ctx.RegisterResource("kubernetes:core/v1:ConfigMap", "a", inputs, &object{})
}) }
"#;

#[test]
fn a_program_that_sends_or_needs_too_much_is_refused() {
    let mut project = Project::go("greedy");
    project.write("main.go", GREEDY);
    // The compiler is not under the cap.
    project.preview().ok();
    let mut cases = vec![("depth", "256"), ("size", "268435456 bytes")];
    match setting("SLOW", 0) {
        0 => skip("set PLUMB_TEST_SLOW=1 for the limit on resources"),
        _ => cases.push(("count", "declares over 100000 resources")),
    }
    for (excess, refusal) in cases {
        project.set_env("EXCESS", excess);
        capped(&project, "preview --sandbox").fails(&[refusal]);
    }
    project.write("Pulumi.dev.yaml", &format!("config: {{a: {}}}", "a".repeat(129 << 10)));
    capped(&project, "preview --sandbox").fails(&["only 128 KiB"]);
}
