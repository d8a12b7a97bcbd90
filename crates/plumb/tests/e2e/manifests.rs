//! YAML manifests through `yaml.ConfigFile` and `yaml.ConfigGroup`.

use serde_json::json;

use crate::support::Project;

#[test]
fn a_group_takes_files_and_text_of_any_size() {
    let program = r##"
        text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: group-b}, data: {mode: '0644'}}"
        group = k8s.yaml.ConfigGroup("all", files=["a.yaml"], yaml=[text + "\n#" + "x" * 9_000_000])
        pulumi.export("data", group.get_resource("v1/ConfigMap", "group-a").data)"##;
    let project = Project::python("group", program);
    project.write(
        "a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: group-a}\ndata: {k: v}\n",
    );
    project.up().ok();
    assert_eq!(project.outputs()["data"], json!({"k": "v"}));
    assert_eq!(project.live("configmaps", "b").unwrap()["data"]["mode"], "0644");
}

/// A custom resource ahead of its CRD, whose schema nests deeper than protobuf allows by default.
fn write_widget(project: &Project) {
    let group = format!("{}.test", project.name);
    let leaf = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let nest = |inner, _| json!({"type": "object", "properties": {"in": inner}});
    let size = json!({"type": "integer", "default": 3});
    let spec =
        json!({"type": "object", "properties": {"size": size, "deep": (0..20).fold(leaf, nest)}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let widget = json!({"apiVersion": format!("{group}/v1"), "kind": "Widget",
        "metadata": {"name": "w", "namespace": "default"}, "spec": {}});
    let definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]}});
    project.write("widget.yaml", &format!("{widget}\n---\n{definition}"));
}

#[test]
fn python_gets_a_group_s_custom_resource_and_its_sdk_refuses_a_child_that_depends_on_the_group() {
    let program = r#"
        group = k8s.yaml.ConfigFile("all", file="widget.yaml")
        pulumi.export("spec", group.get_resource(f"{NAME}.test/v1/Widget", "w", "default").spec)"#;
    let project = Project::python("python-widget", program);
    write_widget(&project);
    project.up().ok();
    assert_eq!(project.outputs()["spec"], json!({"size": 3}));
    project.assert_settled();

    let child = "ConfigMap('inner', ResourceOptions(parent=group, depends_on=[group]))";
    project.edit(&format!("{program}\n        {child}"));
    project.up().fails(&["circular dependency", "inner"]);
}

#[test]
fn node_gets_a_group_s_custom_resource_even_if_the_group_s_objects_depend_on_the_group() {
    let program = r#"
        const k8s = require("@pulumi/kubernetes");
        const tie = (object, opts) => { if (object.kind === "Widget") opts.dependsOn = [opts.parent]; };
        const group = new k8s.yaml.ConfigFile("all", { file: "widget.yaml", transformations: [tie] });
        exports.spec = group.getCustomResource("node-widget.test/v1/Widget", "default", "w").spec;"#;
    let project = Project::node("node-widget");
    project.write("index.js", program);
    write_widget(&project);
    let said = project.plumb("up --sandbox -y").ok();
    assert!(!said.contains("goes ahead"), "{said}");
    assert_eq!(project.outputs()["spec"], json!({"size": 3}));
}

#[test]
fn a_manifest_that_no_longer_parses_deletes_nothing() {
    let project = Project::python("torn", r#"k8s.yaml.ConfigFile("all", file="a.yaml")"#);
    project.write("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: torn-a}\n");
    project.up().ok();
    project.write("a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: torn-a\n");
    project.up().fails(&["cannot read the YAML of a manifest of 3 lines", "document 1, line 3"]);
    assert_eq!(project.writes(), ["create configmaps"]);
}
