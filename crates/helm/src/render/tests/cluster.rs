//! What a chart learns from its cluster, and from its own objects there.

use super::*;

/// A Secret that keeps itself by `lookup`, and a checksum of a second call to its definition.
fn looked_up() -> Bench {
    let definition = "{{ define `pw` }}{{ with lookup `v1` `Secret` .Release.Namespace `a` }}{{ .data.pw }}\
                      {{- else }}{{ randAlphaNum 12 | b64enc }}{{ end }}{{ end }}";
    Bench::new(&[
        ("templates/_h.tpl", definition),
        ("templates/a.yaml", &object("Secret", "a", "data: {pw: {{ include `pw` . }} }")),
        ("templates/b.yaml", &object("Pod", "b", "sum: a{{ include `pw` . | sha256sum }}")),
    ])
}

#[tokio::test]
async fn finding_its_own_secret_does_not_change_a_checksum_but_a_new_secret_does() {
    let mut bench = looked_up();
    let first = bench.up().await;
    assert_eq!((bench.up().await, bench.ran_helm), (first.clone(), false));
    assert_eq!(bench.with(json!({"other": 1})).await, first);

    bench.rotate = only("Secret", "a");
    let rotated = bench.up().await;
    assert_eq!(changed(&first, &rotated), ["a", "b"]);

    bench.live[0]["data"]["pw"] = json!("YnkgaGFuZA==");
    let edited = bench.up().await;
    assert_eq!(edited["a"]["data"]["pw"], "YnkgaGFuZA==");
    assert_eq!(changed(&rotated, &edited), ["a", "b"]);

    bench.rotate = Pick::All;
    assert_eq!(changed(&edited, &bench.up().await), ["a", "b"]);
}

#[tokio::test]
async fn a_rotation_that_was_not_applied_is_applied_by_the_next_run() {
    let mut bench = looked_up();
    let first = bench.up().await;
    bench.rotate = Pick::All;
    bench.attempt().await.unwrap();
    assert_eq!(changed(&first, &bench.up().await), ["a", "b"]);
}

#[tokio::test]
async fn a_value_comes_back_only_while_the_cluster_still_has_it() {
    let data = "data: {pw: {{ if .Values.pw }}{{ b64enc .Values.pw }}{{ else }}{{ randAlpha 9 | b64enc }}{{ end }} }";
    let mut bench = Bench::of(&object("Secret", "a", data));
    let first = bench.up().await;
    bench.values = json!({"pw": "typo"});
    bench.attempt().await.unwrap();
    assert_eq!(bench.with(json!({})).await, first);

    bench.with(json!({"pw": "meant"})).await;
    assert_ne!(bench.with(json!({})).await, first);
}

fn definition(kind: &str) -> String {
    let spec = format!("spec: {{group: g, names: {{kind: {kind}}}, versions: [{{name: v1}}]}}");
    object("CustomResourceDefinition", kind, &spec)
}

#[tokio::test]
async fn a_chart_sees_the_cluster_and_its_own_crds_folder() {
    for tool in HELMS {
        let facts = "data: {{ list .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has `g/v1/Own`) \
                 (.Capabilities.APIVersions.Has `g/v1/Off`) (.Capabilities.APIVersions.Has `g/v1/Later`) \
                 (lookup `v1` `Pod` `n` `p`).count | toJson }}";
        let dependency = "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: s, condition: s.enabled}]}";
        let mut bench = Bench::new(&[
            ("Chart.yaml", dependency),
            ("values.yaml", "s: {enabled: false}"),
            ("templates/a.yaml", &object("ConfigMap", "a", facts)),
            ("crds/own.yaml", &definition("Own")),
            ("charts/s/Chart.yaml", "{apiVersion: v2, name: s, version: 1.0.0}"),
            ("charts/s/crds/off.yaml", &definition("Off")),
        ]);
        bench.tool = tool;
        let first = bench.up().await;
        assert_eq!(Vec::from_iter(first.keys()), ["Own", "a"]);
        assert_eq!(first["a"]["data"], json!(["v1.33.1-eks-1", true, false, false, null]));

        bench.live.push(plumb_core::yaml::document(&definition("Unasked")).unwrap());
        assert_eq!((bench.up().await, bench.ran_helm), (first, false));
        bench.live.push(plumb_core::yaml::document(&definition("Later")).unwrap());
        bench.live.push(json!({"kind": "Pod", "metadata": {"name": "p"}, "count": 12345678}));
        assert_eq!(
            bench.up().await["a"]["data"],
            json!(["v1.33.1-eks-1", true, false, true, 12345678])
        );
    }
}

#[tokio::test]
async fn what_a_chart_renders_only_while_it_is_missing_stays() {
    let unless =
        |test: &str, text: String| format!("{{{{ if not ({test}) }}}}\n{text}{{{{ end }}}}");
    let secret = object("Secret", "a", "data: {pw: {{ randAlpha 9 | b64enc }} }");
    let template = unless("lookup `v1` `Secret` `n` `a`", secret)
        + &unless(".Capabilities.APIVersions.Has `g/v1`", definition("Own"))
        + "\n"
        + &object(
            "Pod",
            "b",
            "state: {{ lookup `v1` `Pod` `n` `b` | empty | ternary `new` `existing` }}",
        );
    let mut bench = Bench::of(&template);
    let first = bench.up().await;
    assert_eq!((bench.up().await, bench.ran_helm), (first.clone(), false));
    let second = bench.with(json!({"other": 1})).await;
    assert_eq!((second.len(), changed(&first, &second)), (3, vec!["b".into()]));
}

#[tokio::test]
async fn values_that_are_in_the_cluster_already_are_taken_over() {
    let mut bench = certificates();
    let login = "{{- $pw := randAlphaNum 12 }}\ndata:\n  auth: {{ htpasswd `u` $pw | b64enc }}\n  \
                 ini: {{ printf \"level=%v\\npw=%s\\n\" .Values.level $pw | b64enc }}\n  \
                 cut: {{ randAlphaNum 20 | sha256sum | trunc 9 | b64enc }}";
    bench.write("templates/login.yaml", &object("Secret", "login", login));
    let sum = "sum: a{{ include (print .Template.BasePath `/login.yaml`) . | sha256sum }}\nat: a{{ now.UnixNano }}";
    bench.write("templates/pod.yaml", &object("Pod", "pod", sum));
    let first = bench.up().await;

    bench.memos = Notebook::default();
    assert_eq!(bench.up().await, first);
    assert!(
        bench.remarks.starts_with("took from the cluster 5 generated values"),
        "{}",
        bench.remarks
    );
    assert_eq!(bench.with(json!({"host": "a", "other": 1})).await, first);

    let edited = bench.with(json!({"host": "a", "level": 2})).await;
    assert_eq!(changed(&first, &edited), ["login", "pod"]);
    let same = |key: &str| edited["login"]["data"][key] == first["login"]["data"][key];
    assert_eq!(["auth", "cut", "ini"].map(same), [true, true, false]);

    // The authority's key was in no object, so it can sign nothing more.
    bench.days_passed = 61;
    let renewed = bench.up().await;
    assert_eq!(changed(&edited, &renewed), ["hook", "tls"]);

    bench.memos = Notebook::default();
    bench.days_passed = 0;
    assert_eq!(
        changed(&renewed, &bench.with(json!({"host": "b", "level": 2})).await),
        ["hook", "pod", "tls"]
    );
}
