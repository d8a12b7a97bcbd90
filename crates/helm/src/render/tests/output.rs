//! Errors, secrets and post-renderers.

use super::*;

#[tokio::test]
async fn an_error_is_the_chart_s_own_and_a_failed_lookup_is_the_cluster_s() {
    for tool in HELMS {
        for (template, phrases) in [
            (
                "\n{{ randAlpha 3 }}{{ required `name a host` .Values.host }}",
                &["templates/a.yaml:2", "name a host"][..],
            ),
            ("\n\n{{ randAlpha `three` }}", &["templates/a.yaml:3", "expected int"]),
            ("{{ tpl `{{ fail (print 7 7) }}` . }}", &["templates/a.yaml:1", "7 7"]),
            ("a: b: c", &["`c/templates/a.yaml` does not render to valid YAML"]),
            ("{{ lookup `v1` `Forbidden` `` `a` }}", &["not allowed"]),
        ] {
            let problem = Bench { tool, ..Bench::of(template) }.attempt().await.err().unwrap();
            assert!(
                phrases.iter().all(|it| problem.contains(it)) && !problem.contains("plumb"),
                "{problem}"
            );
        }
    }
}

#[tokio::test]
async fn drawn_and_borrowed_secrets_are_marked_wherever_they_land() {
    let secret = object("Secret", "a", "{{- $pw := randAlpha 9 }}\nstringData: {pw: {{ $pw }} }");
    let uses = "data: {url: 'db:{{ $pw }}@', theirs: {{ (lookup `v1` `Secret` `n` `b`).data.k | b64dec }}, id: {{ randAlpha 9 }} }";
    let mut bench = Bench::of(&(secret + &object("ConfigMap", "c", uses)));
    bench
        .live
        .push(json!({"kind": "Secret", "metadata": {"name": "b"}, "data": {"k": "aHVudGVyMg=="}}));
    let render = bench.attempt().await.unwrap();
    let mut map = plumb_core::Value::from(render.documents[1].object.clone());
    render.secrets.mark(map.as_object_mut().unwrap());
    let masked = map.to_masked_json();
    assert_eq!(
        ["url", "theirs", "id"].map(|key| masked["data"][key] == "[secret]"),
        [true, true, false]
    );
}

#[tokio::test]
async fn a_post_renderer_edits_all_but_hooks() {
    let hook = object("Pod", "old-hook", "  annotations: {helm.sh/hook: pre-install}");
    let mut bench = Bench::of(&(hook + &object("Pod", "old", "")));
    let sed = |script: &str| PostRenderer {
        command: "sed".into(),
        args: vec![script.into()],
        with_crds: true,
    };
    bench.post_renderer = Some(sed("s/old/new/"));
    assert_eq!(Vec::from_iter(bench.up().await.keys()), ["new", "old-hook"]);
    bench.post_renderer = Some(sed("d"));
    assert!(bench.attempt().await.err().unwrap().contains("printed nothing"));
}

#[tokio::test]
async fn the_end_of_a_file_s_last_text_is_the_same_in_every_render() {
    let mut bench = Bench::of(&object("ConfigMap", "a", "data:\n  k: |+\n    text \n"));
    for round in 0..8 {
        assert_eq!(bench.with(json!({"round": round})).await["a"]["data"]["k"], "text \n\n\n");
    }
}
