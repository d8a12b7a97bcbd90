//! Input past a stated limit is refused, by processes that may not take much memory.

use crate::support::{Outcome, Project};

/// Each process may have 1 GiB, counting what it reserves and never touches.
fn capped(project: &Project, arguments: &str) -> Outcome {
    project.shell(&format!("ulimit -d 1048576\nplumb {arguments}"))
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
