//! What programs pass and get besides plain data: assets, resources, and objects that they read.

use serde_json::json;

use crate::support::{Project, cluster};

#[test]
fn a_change_to_a_file_in_an_archive_is_a_change_and_a_missing_file_is_an_error() {
    let program = r#"
        site = pulumi.AssetArchive({"www": pulumi.FileArchive("site"), "a": pulumi.FileAsset("a")})
        ConfigMap("a", opts=ResourceOptions(replacement_trigger=site))
        pulumi.export("text", pulumi.StringAsset("abc"))"#;
    let project = Project::python("assets", program);
    project.write("site/deep/index.html", "one");
    project.up().fails(&["cannot read the asset or archive", "assets/a`", "No such file"]);
    project.write("a", "");
    project.up().ok();
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(project.outputs()["text"]["hash"], abc);
    project.write("site/deep/index.html", "one");
    project.assert_settled();
    project.write("site/deep/index.html", "two");
    project.up().ok();
    assert_eq!(project.writes(), ["create configmaps", "delete configmaps"]);
}

#[test]
fn a_resource_that_is_passed_as_a_value_comes_back_as_a_resource() {
    let python = r#"
        def copy(args):
            props = {**args.props, "data": args.props["data"].data}
            return pulumi.ResourceTransformResult(props, args.opts)

        source = ConfigMap("source", data={"a": "b"})
        props = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": named("copy"), "data": source}
        pulumi.CustomResource("kubernetes:core/v1:ConfigMap", "copy", props,
            ResourceOptions(transforms=[copy]))"#;
    let node = Project::node("node-references");
    node.write(
        "index.js",
        r#"const pulumi = require("@pulumi/pulumi"), k8s = require("@pulumi/kubernetes");
        const copy = ({ props, opts }) => ({ props: { ...props, data: props.data.data }, opts });
        const data = new k8s.core.v1.ConfigMap("source", { data: { a: "b" } });
        new k8s.core.v1.ConfigMap("copy", { metadata: { name: "node-references-copy" }, data },
            { transforms: [copy] });"#,
    );
    for project in [Project::python("python-references", python), node] {
        project.plumb("up --sandbox -y").ok();
        assert_eq!(project.live("configmaps", "copy").unwrap()["data"], json!({"a": "b"}));
        project.assert_settled();
    }
}

#[test]
fn an_object_that_is_read_with_get_is_never_written() {
    let python = r#"
        theirs = ConfigMap.get("theirs", f"default/{NAME}-theirs")
        pulumi.export("colour", theirs.data["colour"])"#;
    let node = Project::node("node-get");
    node.write(
        "index.js",
        r#"const { ConfigMap } = require("@pulumi/kubernetes").core.v1;
        exports.colour = ConfigMap.get("theirs", "default/node-get-theirs").data.colour;"#,
    );
    for project in [Project::python("python-get", python), node] {
        let name = format!("{}-theirs", project.name);
        project.up().fails(&[&name]);
        let object = json!({"metadata": {"name": name}, "data": {"colour": "plum"}});
        cluster::create("/api/v1/namespaces/default/configmaps", &object);
        project.up().ok();
        assert_eq!(project.outputs()["colour"], "plum");
        project.assert_settled();
        project.destroy().ok();
        assert_eq!(project.writes(), [""; 0]);
        assert!(project.live("configmaps", "theirs").is_some());
    }
}

#[test]
fn a_malformed_option_is_refused_at_its_resource() {
    let program = "ConfigMap('odd', opts=ResourceOptions(ignore_changes=['data[']))";
    let project = Project::python("malformed-option", program);
    project.up().fails(&["odd", "in `ignoreChanges`, `data[` is not a property path"]);
    assert_eq!(project.writes(), [""; 0]);
}
