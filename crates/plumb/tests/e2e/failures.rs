//! A program or project that goes wrong gets a clear error, and loses nothing.

use crate::support::Project;

/// Runs each broken program against a stack that holds the ConfigMap `kept`, which none declares.
pub(crate) fn assert_nothing_is_lost(
    project: &Project,
    edit: impl Fn(&str),
    cases: &[(&str, &[&str])],
) {
    project.up().ok();
    assert_eq!(project.writes(), ["create configmaps"]);
    for (program, phrases) in cases {
        edit(program);
        project.up().fails(phrases);
        assert_eq!(project.writes(), [""; 0], "{program}");
    }
    project.destroy().ok();
    assert_eq!(project.writes(), ["delete configmaps"]);
}

#[test]
fn a_broken_python_program_deletes_nothing() {
    let project = Project::python("broken-python", r#"ConfigMap("kept")"#);
    let cases: &[(&str, &[&str])] = &[
        ("raise ValueError('no luck')", &["ValueError: no luck", "__main__.py\", line 2"]),
        ("def (", &["SyntaxError", "line 2"]),
        ("sys.exit(0)", &["early"]),
        ("os._exit(0)", &["early"]),
        ("sys.exit(3)", &["3"]),
        ("pulumi.log.error('out of order')", &["out of order"]),
        ("pulumi.Config().require('size')", &["broken-python:size"]),
    ];
    assert_nothing_is_lost(&project, |program| project.edit(program), cases);
}

#[test]
fn a_broken_typescript_program_deletes_nothing() {
    let project = Project::node("broken-node");
    let edit = |program: &str| project.write("index.ts", program);
    edit(r#"import * as k8s from "@pulumi/kubernetes"; new k8s.core.v1.ConfigMap("kept");"#);
    let cases: &[(&str, &[&str])] = &[
        ("throw new Error('no luck');", &["no luck", "index.ts:1"]),
        ("const = ;", &["index.ts(1,"]),
        ("process.exit(0);", &["early"]),
        ("export = () => new Promise(() => {});", &["early"]),
    ];
    assert_nothing_is_lost(&project, edit, cases);
}

#[test]
fn a_broken_go_program_deletes_nothing() {
    let project = Project::go("broken-go");
    let edit = |body: &str| {
        let program = format!(
            "package main\nimport (\"os\"; \"github.com/pulumi/pulumi/sdk/v3/go/pulumi\")\n\
             var _ = os.Args\ntype object struct {{ pulumi.CustomResourceState }}\n\
             func main() {{ pulumi.Run(func(ctx *pulumi.Context) error {{\n{body}\n}}) }}\n"
        );
        project.write("main.go", &program);
    };
    edit(
        r#"inputs := pulumi.Map{"apiVersion": pulumi.String("v1"), "kind": pulumi.String("ConfigMap")}
        return ctx.RegisterResource("kubernetes:core/v1:ConfigMap", "kept", inputs, &object{})"#,
    );
    let cases: &[(&str, &[&str])] = &[
        ("return os.ErrClosed", &["file already closed"]),
        ("panic(\"no luck\")", &["no luck", "main.go:6"]),
        ("return (", &["main.go:7", "syntax error"]),
        ("os.Exit(0); return nil", &["early"]),
    ];
    assert_nothing_is_lost(&project, edit, cases);
}

#[test]
fn a_broken_java_program_deletes_nothing() {
    let project = Project::java("broken-java");
    let edit = |body: &str| {
        let program = format!(
            "package greeter; public class App {{ public static void main(String[] args) {{\n\
             com.pulumi.Pulumi.run(context -> {{ {body} }}); }} }}\n"
        );
        project.write("src/main/java/greeter/App.java", &program);
    };
    edit(r#"new com.pulumi.kubernetes.core.v1.ConfigMap("kept");"#);
    let cases: &[(&str, &[&str])] = &[
        (r#"throw new IllegalStateException("no luck");"#, &["no luck", "App.java:2"]),
        ("int size = ;", &["compiling the program failed", "App.java:[2,"]),
        ("System.exit(0);", &["early"]),
    ];
    assert_nothing_is_lost(&project, edit, cases);
}

#[test]
fn what_was_created_before_a_failure_is_recorded() {
    for (name, then, phrases) in [
        ("throws", "1 / 0", &["ZeroDivisionError"][..]),
        ("exits", "os._exit(0)", &["early"]),
        ("twice", "ConfigMap('first')", &["duplicate resource URN", "`first`"]),
        (
            "rejected",
            "Deployment('web', metadata=named('web'), spec=pods(replicas=-1))",
            &[
                "cannot create Deployment.apps default/rejected-web",
                "spec.replicas",
                "greater than",
            ],
        ),
    ] {
        let first = "first = ConfigMap('first', metadata=named('first'))";
        let project = Project::python(name, &format!("{first}\nfirst.id.apply(lambda _: {then})"));
        project.up().fails(phrases);
        assert!(project.live("configmaps", "first").is_some());

        project.edit(first);
        project.assert_settled();
        project.destroy().ok();
        assert_eq!(project.live("configmaps", "first"), None);
    }
}

#[test]
fn a_missing_or_malformed_project_file_is_explained() {
    let project = Project::empty("no-project");
    project.up().fails(&["Pulumi.yaml", "hint"]);
    for (text, phrases) in [
        ("name: a\nruntime: [python\n", &["Pulumi.yaml", "line"][..]),
        ("runtime: python\n", &["Pulumi.yaml", "name"]),
        ("name: ../a\nruntime: python\n", &["not a valid project name"]),
        ("name: a\nruntime: cobol\n", &["cobol"]),
    ] {
        project.write("Pulumi.yaml", text);
        project.up().fails(phrases);
    }
}

#[test]
fn a_missing_interpreter_is_named() {
    for (runtime, file, tool) in [
        ("python", "__main__.py", "python3"),
        ("nodejs", "index.js", "node"),
        ("go", "go.mod", "go"),
    ] {
        let mut project = Project::with_runtime(&format!("no-{runtime}"), runtime);
        project.write(file, "");
        project.set_env("PATH", project.folder.clone());
        project.up().fails(&[&format!("`{tool}`"), "hint"]);
    }
}

#[test]
fn what_is_unsupported_is_refused_by_name() {
    let program = r#"
        pulumi.ComponentResource("kubernetes:future:Group", "group", remote=True)
        pulumi.ComponentResource("kubernetes:helm.sh/v4:Chart", "chart", {"chart": "c", "shiny": 1}, remote=True)"#;
    let phrases = ["`kubernetes:future:Group` is not supported", "`shiny` is not supported"];
    Project::python("unsupported", program).preview().fails(&phrases);
}
