//! `yaml.v2.ConfigFile` and `yaml.v2.ConfigGroup`, and what they share with the older classes.

use serde_json::{Value as Json, json};

use crate::support::{
    Project, cluster, files,
    objects::{definition, manifest, object, service_and_workload},
    serve,
};

fn config_map(name: &str) -> Json {
    object("v1", "ConfigMap", name, json!({}))
}

#[test]
fn a_group_takes_every_source_and_comes_and_goes_between_its_neighbours_one_call_at_a_time() {
    let program = r#"
        home = Namespace("home", metadata={"name": NAME})
        provider = k8s.Provider("here", namespace=home.metadata.name)
        def label(args):
            if args.type_ == "kubernetes:core/v1:ConfigMap":
                return pulumi.ResourceTransformResult({**args.props, "data": {"by": args.name}}, args.opts)
        first = ConfigMap("first", metadata=named("first"))
        group = k8s.yaml.v2.ConfigGroup("all", files=["parts/*.yaml", os.environ["SITE"] + "/far.yaml?token=hunter2"],
            yaml="{apiVersion: v1, kind: Secret, metadata: {name: text}, stringData: {k: hunter3}}",
            objs=[{"apiVersion": "sources.test/v1", "kind": "Toy", "metadata": {"name": "toy"},
                "spec": {"key": pulumi.Output.secret("hunter4")}}],
            opts=ResourceOptions(provider=provider, depends_on=[first], transforms=[label]))
        ConfigMap("last", ResourceOptions(depends_on=[group]), metadata=named("last"))
        pulumi.export("urns", group.resources.apply(lambda all: [getattr(it, "urn", it) for it in all]))
        pulumi.export("ip", group.resources.apply(lambda all: next(it for it in all if isinstance(it, Service)).spec.cluster_ip))"#;
    let mut project = Project::python("sources", program);
    project.set_env("SITE", serve(&project.folder));
    project.write("far.yaml", &definition("sources.test", "Toy", "Cluster").to_string());
    project.write("parts/a.yaml", &manifest(&service_and_workload("web")));
    let list = "\u{feff}kind: List\r\nitems:\r\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: wide}}";
    let wide: Vec<_> = list.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs_err::write(project.folder.join("parts/b.yaml"), wide).unwrap();

    let said = project.plumb("up --sandbox -y --diff --parallel 1").ok();
    assert!(!said.contains("hunter") && !said.contains("aHVudGVy"), "{said}");
    project.assert_written_in_order(&["-first", "/toys.sources.test", "/toy", "-last"]);
    let outputs = project.outputs();
    let urn =
        |it| format!("urn:pulumi:dev::sources::kubernetes:yaml/v2:ConfigGroup$kubernetes:{it}");
    let urns = [
        "apiextensions.k8s.io/v1:CustomResourceDefinition::all:toys.sources.test",
        "core/v1:ConfigMap::all:sources/wide",
        "core/v1:Secret::all:sources/text",
        "core/v1:Service::all:sources/web",
        "apps/v1:Deployment::all:sources/web",
    ];
    // The SDK has no class for a custom kind, and gives its id.
    assert_eq!(outputs["urns"], json!([&urns.map(urn)[..], &["toy".into()]].concat()));
    let live = |path| cluster::get(&format!("/api/v1/namespaces/sources/{path}")).unwrap();
    assert_eq!(outputs["ip"], live("services/web")["spec"]["clusterIP"]);
    assert_eq!(live("configmaps/wide")["data"], json!({"by": "all:sources/wide"}));
    assert_eq!(cluster::get("/apis/sources.test/v1/toys/toy").unwrap()["spec"]["key"], "hunter4");
    project.assert_settled();

    project.write("parts/a.yaml", "kind: Pod\n---\nkind: Pod\nmetadata: a: b\n");
    project.up().fails(&["`parts/a.yaml`", "document 2, line 4"]);
    assert_eq!(project.writes(), [""; 0]);
    project.plumb("destroy --sandbox -f").ok();
    project.assert_written_in_order(&["-last", "/toy", "/toys.sources.test", "-first"]);
}

#[test]
fn a_name_stays_when_its_kind_arrives_later_and_a_failed_object_holds_back_the_group_s_users() {
    let program = r#"
        import * as k8s from "@pulumi/kubernetes";
        const early = new k8s.yaml.v2.ConfigFile("early", { file: "early.yaml", resourcePrefix: "" });
        const kinds = new k8s.yaml.v2.ConfigFile("kinds", { file: "kinds.yaml", skipAwait: true });
        const late = new k8s.yaml.v2.ConfigFile("late", { file: "late.yaml" }, { dependsOn: [kinds],
            transforms: [({ props, opts, custom }) => custom ? { props: { ...props, size: 2 }, opts } : undefined] });
        new k8s.core.v1.ConfigMap("user", { metadata: { name: "later-user" } }, { dependsOn: [late] });
        export const ids = [early.resources[0], late.resources[0]];"#;
    let project = Project::node("later");
    project.write("index.ts", program);
    let toy = |kind: &str, name: &str| object("later.test/v1", kind, name, json!({})).to_string();
    project.write("early.yaml", &toy("Toy", "early"));
    project.write("kinds.yaml", &definition("later.test", "Game", "Cluster").to_string());
    project.write("late.yaml", &toy("Game", "Not Valid"));
    let mut up = project.start("up --sandbox -f --continue-on-error");
    up.says("Toy default/early: ");
    let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    cluster::create(definitions, &definition("later.test", "Toy", "Cluster"));
    up.wait().fails(&["Not Valid"]);
    assert_eq!(project.live("configmaps", "user"), None);

    project.write("late.yaml", &toy("Game", "late"));
    project.up().says(&["Game late:late"]);
    assert_eq!(project.outputs()["ids"], json!(["early", "late"]));
    project.plumb("stack --sandbox --show-urns").says(&["Toy::default/early"]);
    assert_eq!(cluster::get("/apis/later.test/v1/games/late").unwrap()["size"], 2);
    let kind = cluster::get(&format!("{definitions}/games.later.test")).unwrap();
    assert_eq!(kind["metadata"]["annotations"]["pulumi.com/skipAwait"], "true");
}

/// It does what the SDK's `yaml/v2` does, since that package takes minutes to compile.
#[test]
fn a_go_program_reads_a_group_s_resources() {
    let program = r#"package main
        import (
            core "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
            "github.com/pulumi/pulumi/sdk/v3/go/pulumi"
        )
        type group struct { pulumi.ResourceState; Resources pulumi.ArrayOutput `pulumi:"resources"` }
        func main() { pulumi.Run(func(ctx *pulumi.Context) error {
            file, inputs := &group{}, pulumi.Map{"file": pulumi.String("a.yaml")}
            err := ctx.RegisterRemoteComponentResource("kubernetes:yaml/v2:ConfigFile", "all", inputs, file)
            ctx.Export("uid", file.Resources.ApplyT(func(all []any) pulumi.StringPtrOutput {
                return all[0].(*core.ConfigMap).Metadata.Uid()
            }))
            return err
        }) }"#;
    let project = Project::go("go-group");
    project.write("main.go", program);
    project.write("a.yaml", &config_map("go-group-a").to_string());
    project.plumb("up --sandbox -y").ok();
    assert_eq!(
        project.outputs()["uid"],
        project.live("configmaps", "a").unwrap()["metadata"]["uid"]
    );
}

#[test]
fn the_objects_of_a_text_that_is_not_known_yet_are_not_planned_as_deleted() {
    let program = |version: &str| {
        format!(
            r#"
            source = ConfigMap("source-{version}", metadata=named("source-{version}"))
            def text(name):
                head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: veiled-" + name + "}}\ndata: {{uid: u"
                return source.metadata.uid.apply(lambda uid: head + uid + "}}")
            k8s.yaml.v2.ConfigGroup("new", yaml=text("new"))"#
        )
    };
    let project = Project::python("veiled", &program("1"));
    project.up().ok();
    project.audit();
    project.edit(&program("2"));
    project.plumb("up --sandbox -y").says(&["1 to delete", "1 not known yet"]);
    assert_eq!(project.writes(), ["create configmaps", "update configmaps", "delete configmaps"]);
}

#[test]
fn objects_with_no_namespace_reach_a_new_one_by_provider_transformation_or_transform() {
    let program = r#"
        home = Namespace("home", metadata={"name": NAME})
        def move(obj, opts=None):
            if obj.get("kind") == "ConfigMap":
                obj["metadata"]["namespace"] = NAME
        def transform(args):
            move(args.props)
            return pulumi.ResourceTransformResult(args.props, args.opts)
        provider = k8s.Provider("here", namespace=home.metadata.name)
        k8s.yaml.ConfigGroup("a", files=["a.yaml"], opts=ResourceOptions(provider=provider))
        k8s.yaml.ConfigGroup("b", files=["b.yaml"], transformations=[move])
        k8s.yaml.ConfigGroup("c", files=["c.yaml"], opts=ResourceOptions(transforms=[transform]))
        k8s.yaml.v2.ConfigGroup("d", files=["d.yaml"], opts=ResourceOptions(transforms=[transform]))"#;
    let (project, names) = (Project::python("homed", program), ["a", "b", "c", "d"]);
    for name in names {
        let role = object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            &format!("homed-{name}"),
            json!({}),
        );
        project.write(&format!("{name}.yaml"), &manifest(&[config_map(name), role]));
    }
    project.plumb("up --sandbox -y").ok();
    for name in names {
        assert!(
            cluster::get(&format!("/api/v1/namespaces/homed/configmaps/{name}")).is_some(),
            "{name}"
        );
    }
    project.assert_settled();
}

#[test]
fn a_definition_s_status_may_be_stripped_by_the_program_or_left_alone() {
    let program = r#"
        def strip(obj, opts):
            del obj["status"]
        k8s.yaml.ConfigFile("stripped", file="stripped.yaml", transformations=[strip])
        k8s.yaml.ConfigFile("kept", file="kept.yaml")"#;
    let project = Project::python("statuses", program);
    for name in ["stripped", "kept"] {
        let toy = definition(&format!("{name}.test"), "Toy", "Namespaced");
        project.write(&format!("{name}.yaml"), &manifest(&[toy]));
    }
    project.plumb("up --sandbox -y").ok();
    assert!(
        ["stripped", "kept"]
            .iter()
            .all(|it| cluster::get(&format!("/apis/{it}.test/v1/toys")).is_some())
    );
    project.assert_settled();
}

#[test]
fn groups_and_kustomizations_are_rendered_to_files() {
    let program = r#"
        opts = ResourceOptions(provider=k8s.Provider("files", render_yaml_to_directory="out", namespace="shop"))
        k8s.yaml.v2.ConfigFile("file", file="a.yaml", opts=opts)
        k8s.kustomize.v2.Directory("new", directory="base", namespace="other", opts=opts)
        k8s.kustomize.Directory("old", directory="base", opts=opts)"#;
    let project = Project::python("groups-to-files", program);
    let toy = object("a.test/v1", "Toy", "toy", json!({}));
    project.write(
        "a.yaml",
        &manifest(&[config_map("a"), toy, definition("a.test", "Toy", "Namespaced")]),
    );
    project.write("base/kustomization.yaml", "resources: [b.yaml]");
    project.write("base/b.yaml", &manifest(&[config_map("b")]));
    project.plumb("up -y").ok();
    let written = files(&project.folder.join("out"));
    let mut names: Vec<_> = written.iter().filter_map(|it| it.file_stem()?.to_str()).collect();
    names.sort();
    let expected = [
        "a.test_v1-toy-shop-toy",
        "apiextensions.k8s.io_v1-customresourcedefinition-default-toys.a.test",
        "v1-configmap-other-b",
        "v1-configmap-shop-a",
        "v1-configmap-shop-b",
    ];
    assert_eq!(names, expected);
}
