//! Helm charts, in each of the classes that bring one.

mod stability;

use serde_json::{Value as Json, json};

use crate::support::{
    Project, cluster,
    objects::{idle, object},
    second_plane,
    webhook::{Bundle, LABEL, Verdict, Webhook},
};

/// Python for the chart in the folder `chart`, named as the project, with the values `VALUES`.
const V3: &str = "k8s.helm.v3.Chart(NAME, k8s.helm.v3.LocalChartOpts(path='chart', values=VALUES))";
const V4: &str = "k8s.helm.v4.Chart(NAME, chart='chart', values=VALUES)";

fn write_chart(project: &Project, folder: &str, templates: &str) {
    let metadata = format!("{{apiVersion: v2, name: {folder}, version: 1.0.0}}");
    project.write(&format!("{folder}/Chart.yaml"), &metadata);
    project.write(&format!("{folder}/templates/all.yaml"), templates);
}

/// A template for a ConfigMap with the name that the program calls `named('a')`.
fn map_of(data: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}-a\ndata:\n{data}"
    )
}

fn data(project: &Project) -> Json {
    project.live("configmaps", "a").unwrap()["data"].clone()
}

#[test]
fn helm_gets_exactly_the_values_and_no_secret_is_shown() {
    let template = map_of(
        "  all: {{ omit .Values `password` `file` | toJson | quote }}\n  \
           url: db://app:{{ .Values.password }}@db\n  \
           basic: {{ print `app:` .Values.password | b64enc }}\n  \
           file: {{ .Values.file | default `none` | quote }}",
    );
    let values = r#"
from pulumi import Output
other = ConfigMap("other", metadata=named("other"))
VALUES = {"text": "true", "flag": True, "gone": None, "big": 2**53, "dash": "--set $(id) `id`\u0085",
    "output": other.metadata.name, "password": pulumi.Config().require_secret("password")}
"#;
    for (name, class) in [("exact-v3", V3), ("exact-v4", V4)] {
        let project = Project::python(name, &format!("{values}{class}"));
        write_chart(&project, "chart", &template);
        project.write("chart/values.yaml", "gone: default\nkept: default");
        project.plumb("config set --secret password hunter2x").ok();

        let mut shown = project.plumb("up --sandbox -f --diff").ok();
        let all: Json = serde_json::from_str(data(&project)["all"].as_str().unwrap()).unwrap();
        let expected = json!({"text": "true", "flag": true, "big": 1_u64 << 53, "kept": "default",
            "dash": "--set $(id) `id`\u{85}", "output": format!("{name}-other")});
        assert_eq!((all, &data(&project)["url"]), (expected, &json!("db://app:hunter2x@db")));

        project.plumb("config set --secret password hunter3x").ok();
        shown += &project.preview().says(&["data.url", "data.basic"]);
        shown += &project.plumb("preview --sandbox --json").ok();
        shown += &project.stored();
        for leak in ["hunter2x", "hunter3x", "YXBwOmh1bnRlcjJ4", "YXBwOmh1bnRlcjN4"] {
            assert!(!shown.contains(leak), "{leak} in {shown}");
        }
    }
}

#[test]
fn children_that_an_unknown_hides_are_not_shown_as_deleted() {
    let template = "{{ if ne .Values.id `off` }}\n".to_owned()
        + &map_of("  id: {{ quote .Values.id }}\n{{ end }}");
    for (name, class) in [("hidden-v3", V3), ("hidden-v4", V4)] {
        let project = Project::python(name, &format!("VALUES = {{'id': 'first'}}\n{class}"));
        write_chart(&project, "chart", &template);
        project.up().ok();

        let source = "new = ConfigMap('new', metadata=named('new'))";
        project.edit(&format!("{source}\nVALUES = {{'id': new.metadata.uid}}\n{class}"));
        let shown = project.plumb("up --sandbox -y").says(&["1 not known yet"]);
        assert!(!shown.contains("delete"), "{shown}");
        assert_eq!(
            data(&project)["id"],
            project.live("configmaps", "new").unwrap()["metadata"]["uid"]
        );

        project.edit(&format!("{source}\nConfigMap('more')\nVALUES = {{'id': 'off'}}\n{class}"));
        project.preview().says(&["1 to delete"]);
    }
}

#[test]
fn a_chart_in_typescript_takes_files_a_post_renderer_and_its_dependents() {
    let project = Project::node("typed-chart");
    let hook = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: typed-old-{{ .Values.event }}\n  \
                annotations: {helm.sh/hook: {{ .Values.event }} }";
    write_chart(
        &project,
        "chart",
        &map_of("  k: {{ .Values.a }}-{{ .Values.b }}-{{ .Values.gone }}-{{ .Values.text }}"),
    );
    project.write("chart/values.yaml", "gone: default");
    write_chart(&project, "hooked", hook);
    project.write("values.yaml", "a: file\nb: file");
    project.write(
        "index.ts",
        r#"import * as k8s from "@pulumi/kubernetes";
import { asset } from "@pulumi/pulumi";
const chart = new k8s.helm.v4.Chart("web", {
    name: "typed-chart", chart: "./chart", valueYamlFiles: [new asset.FileAsset("values.yaml")],
    values: { b: "own", gone: null, text: new asset.StringAsset("plain") },
    postRenderer: { command: "sed", args: ["s/plain/edited/"] },
});
for (const event of ["post-install", "test"]) {
    new k8s.helm.v3.Chart(event, { path: "hooked", values: { event } }, { dependsOn: chart });
}
export const urns = chart.resources.apply(all => all.map(it => it.urn));
"#,
    );
    project.up().ok();
    assert_eq!(data(&project)["k"], "file-own--edited");
    let urn = "urn:pulumi:dev::typed-chart::kubernetes:helm.sh/v4:Chart$kubernetes:core/v1:ConfigMap::web:default/typed-chart-a";
    assert_eq!(project.outputs()["urns"], json!([urn]));
    let made = project.audit().into_iter().map(|it| it.path.rsplit('/').next().unwrap().to_owned());
    assert_eq!(made.collect::<Vec<_>>(), ["typed-chart-a", "typed-old-post-install"]);
    project.assert_settled();
}

/// A Service that needs its pods, and a Deployment that comes after it.
fn served(name: &str) -> String {
    let spec = json!({"selector": {"app": name}, "ports": [{"port": 80}]});
    let mut pods = idle(name, json!({"name": "app", "image": "nginx"}));
    pods["replicas"] = json!(1);
    let service = object("v1", "Service", name, json!({"spec": spec}));
    format!("{service}\n---\n{}", object("apps/v1", "Deployment", name, json!({"spec": pods})))
        .replace("}}", "} }")
        .replace("}}", "} }")
}

#[test]
fn what_depends_on_a_chart_waits_for_all_of_it_even_one_step_at_a_time() {
    for (name, class) in [("awaited-v3", V3), ("awaited-v4", V4)] {
        let after =
            "ConfigMap('after', ResourceOptions(depends_on=[chart]), metadata=named('after'))";
        let project = Project::python(name, &format!("VALUES = {{}}\nchart = {class}\n{after}"));
        write_chart(&project, "chart", &served(name));
        project.plumb("up --sandbox -f --parallel 1").ok();
        assert_eq!(project.writes().last().unwrap(), "create configmaps");
        let workload =
            cluster::get(&format!("/apis/apps/v1/namespaces/default/deployments/{name}"));
        assert_eq!(workload.unwrap()["status"]["readyReplicas"], 1);
        project.destroy().ok();
        assert_eq!(project.writes()[0], "delete configmaps");
    }
}

#[test]
fn a_second_chart_waits_for_the_kind_and_the_webhook_of_the_first() {
    let name = "chart-webhook";
    let webhook = Webhook::reserve(name);
    webhook.register(Bundle::Right);
    let program = "for it in ['second', 'first']: k8s.helm.v4.Chart(it, chart=it)";
    let project = Project::python(name, program).on(second_plane());
    write_chart(&project, "first", "");
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": "chart.test", "scope": "Namespaced", "names": {"kind": "Issuer", "plural": "issuers"}, "versions": [version]});
    let kind = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "issuers.chart.test",
        json!({"spec": spec, "status": {}}),
    );
    project.write("first/crds/issuer.json", &kind.to_string());
    let issuer = format!(
        "apiVersion: chart.test/v1\nkind: Issuer\nmetadata:\n  name: {name}\n  labels:\n    {LABEL}: {name}"
    );
    write_chart(&project, "second", &issuer);

    let mut up = project.start("up --sandbox -y");
    up.says("failed calling webhook");
    webhook.serve(|_| Verdict::Allow);
    up.wait().ok();
    project.assert_settled();
}

#[test]
fn a_patch_sets_a_key_in_a_chart_s_secret_and_the_two_never_fight() {
    let template = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}-s\n\
                    stringData: {admin: {{ randAlpha 9 }}, other: {{ quote .Values.other }} }";
    let patch = "k8s.core.v1.SecretPatch('patch', metadata=named('s'), string_data={'admin': 'mine', 'more': 'mine'})";
    let project =
        Project::python("patched-chart", &format!("{patch}\nVALUES = {{'other': 'a'}}\n{V4}"));
    write_chart(&project, "chart", template);
    let data = || project.live("secrets", "s").unwrap()["data"].clone();
    project.plumb("up --sandbox -y").ok();
    assert_eq!(data(), json!({"admin": "bWluZQ==", "more": "bWluZQ==", "other": "YQ=="}));
    project.assert_settled();

    project.edit(&format!("{patch}\nVALUES = {{'other': 'b'}}\n{V4}"));
    project.up().ok();
    assert_eq!(data(), json!({"admin": "bWluZQ==", "more": "bWluZQ==", "other": "Yg=="}));

    project.edit(&format!("VALUES = {{'other': 'b'}}\n{V4}"));
    project.up().ok();
    assert_eq!(data()["admin"].as_str().unwrap().len(), 12);
    assert_eq!(data().get("more"), None);
    project.assert_settled();
}
