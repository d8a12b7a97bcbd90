//! Small charts through the real helm, with a cluster that is only a list of objects.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex},
};

use jiff::SignedDuration;
use plumb_core::{Events, Problem, lock, provider::Memo};
use serde_json::json;
use tempfile::TempDir;

use super::*;

/// One release of a chart, from one command to the next.
struct Bench {
    folder: TempDir,
    memos: Mutex<BTreeMap<String, Secret<Arc<str>>>>,
    live: Vec<Json>,
    values: Json,
    rotate: Pick,
    keep: Pick,
    revision: Option<u32>,
    days_passed: i64,
    post_renderer: Option<PostRenderer>,
    /// Whether the last command has started helm.
    ran_helm: bool,
    remarks: String,
}

impl Memos for Bench {
    fn starting_with(&self, prefix: &str) -> Vec<Memo> {
        let all = lock(&self.memos).clone().into_iter().filter(|(key, _)| key.starts_with(prefix));
        all.map(|(key, text)| Memo { key, text, settled: false }).collect()
    }

    fn keep(&self, key: &str, text: Secret<Arc<str>>) {
        lock(&self.memos).insert(key.into(), text);
    }
}

#[async_trait]
impl Cluster for Bench {
    async fn version(&self) -> Result<Json, Failure> {
        Ok(json!({"major": "1", "minor": "33+", "gitVersion": "v1.33.1-eks-1"}))
    }

    async fn apis(&self) -> Result<Vec<String>, Failure> {
        let document =
            |it: &Json| Document { source: String::new(), from_crds: false, object: it.clone() };
        let defined = self.live.iter().flat_map(|it| document(it).defined_apis());
        Ok(defined.chain(["v1".into(), "v1/Secret".into()]).collect())
    }

    async fn serves(&self, api: &str) -> Result<bool, Failure> {
        Ok(self.apis().await?.iter().any(|it| it == api))
    }

    async fn look_up(&self, id: &ObjectId) -> Result<Option<Json>, Failure> {
        if id.kind == "Forbidden" {
            return Err(Problem::new("not allowed").into());
        }
        Ok(self.live.iter().find(|it| ObjectId::of(it, "n").is_like(id)).cloned())
    }
}

/// A template's text for an object with these further lines.
fn object(kind: &str, name: &str, rest: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}\n")
}

fn only(kind: &str, name: &str) -> Pick {
    Pick::Objects(vec![ObjectId::of(&json!({"kind": kind, "metadata": {"name": name}}), "n")])
}

/// The objects by name.
type Objects = BTreeMap<String, Json>;

impl Bench {
    fn new(files: &[(&str, &str)]) -> Self {
        let none = Pick::Objects(Vec::new());
        let bench = Self {
            folder: tempfile::tempdir().unwrap(),
            memos: Mutex::default(),
            live: Vec::new(),
            values: json!({}),
            rotate: none.clone(),
            keep: none,
            revision: None,
            days_passed: 0,
            post_renderer: None,
            ran_helm: false,
            remarks: String::new(),
        };
        bench.write("Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}");
        files.iter().for_each(|(path, text)| bench.write(path, text));
        bench
    }

    fn of(template: &str) -> Self {
        Self::new(&[("templates/a.yaml", template)])
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.folder.path().join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, text).unwrap();
    }

    /// A command that renders, and applies nothing.
    async fn attempt(&mut self) -> Result<Render, String> {
        let cache = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tmp/plumb");
        let mut helm = Helm::new(self.folder.path().into(), cache, false, Events::discard());
        helm.now += SignedDuration::from_hours(24 * self.days_passed);
        let none = || Pick::Objects(Vec::new());
        let request = Request {
            source: &Source { chart: ".".into(), ..Source::default() },
            release: "r",
            namespace: "n",
            home: "n",
            place: "p",
            values: Secret::new(self.values.clone()),
            crds: true,
            kube_version: None,
            api_versions: Vec::new(),
            revision: self.revision,
            post_renderer: self.post_renderer.clone(),
            rotate: std::mem::replace(&mut self.rotate, none()),
            keep: std::mem::replace(&mut self.keep, none()),
            urn_of: &|id| id.name.clone(),
        };
        let render = helm.render(&request, &*self, &*self).await;
        self.ran_helm = helm.program.initialized();
        let render = render.map_err(|failure| failure.into_problem().to_string())?;
        self.remarks = render.remarks.join("\n");
        Ok(render)
    }

    async fn up(&mut self) -> Objects {
        let render = self.attempt().await.unwrap_or_else(|problem| panic!("{problem}"));
        let name = |it: &Json| it["metadata"]["name"].as_str().unwrap().to_owned();
        let count = render.documents.len();
        let objects: Objects =
            render.documents.into_iter().map(|it| (name(&it.object), it.object)).collect();
        assert_eq!(objects.len(), count);
        self.live.retain(|it| !objects.contains_key(&name(it)));
        self.live.extend(objects.values().cloned());
        objects
    }

    async fn with(&mut self, values: Json) -> Objects {
        self.values = values;
        self.up().await
    }
}

#[tokio::test]
async fn every_function_keeps_its_result_and_its_type() {
    let calls = [
        "bcrypt `a`",
        "encryptAES `k` `a`",
        "htpasswd `u` `p`",
        "(genCAWithKey `a` 9 $key).Cert",
        "(genSelfSignedCert `a` nil nil 9).Key",
        "(genSelfSignedCertWithKey `a` (list) (list `b`) 9 $key).Cert",
        "(genSignedCertWithKey `a` nil nil 9 (genCAWithKey `b` 9 $key) $key).Cert",
        "now | dateModify `1h` | date `15:04:05.000000000`",
        "now.UnixNano",
        "randAlpha 9",
        "9 | randAlphaNum",
        "randAscii 40",
        "randBytes 9",
        "add (randInt 1 999999999) 1",
        "randNumeric 9",
        "shuffle `abcdefghijk`",
        "default uuidv4 .Values.none",
        "tpl (print (repeat 40000 ` `) `{{ randAlpha 9 }}`) . | trim",
        "keys (dict `a` 1 `b` 1 `c` 1 `d` 1 `e` 1 `f` 1) | join ``",
    ];
    let lines =
        calls.iter().enumerate().map(|(at, call)| format!("  k{at}: {{{{ {call} | toJson }}}}\n"));
    let data =
        format!("{{{{- $key := genPrivateKey `ecdsa` }}}}\ndata:\n{}", lines.collect::<String>());
    let mut bench = Bench::of(&object("ConfigMap", "a", &data));
    let first = bench.up().await;
    let values = first["a"]["data"].as_object().unwrap().values();
    assert_eq!(values.filter(|it| it.to_string().len() > 4).count(), calls.len(), "{first:?}");

    assert_eq!((bench.up().await, bench.ran_helm), (first.clone(), false));
    assert_eq!((bench.with(json!({"other": 1})).await, bench.ran_helm), (first.clone(), true));
    assert!(
        bench.remarks.starts_with("kept 20 generated values\nin ConfigMap `a`"),
        "{}",
        bench.remarks
    );

    bench.rotate = Pick::All;
    let rotated = bench.up().await;
    let same = (0..calls.len()).map(|at| format!("k{at}"));
    let same: Vec<_> =
        same.filter(|key| first["a"]["data"][key] == rotated["a"]["data"][key]).collect();
    assert_eq!(same, ["k18"]);
}

#[tokio::test]
async fn passwords_stay_with_their_users_through_edits_and_a_new_version() {
    let users =
        "data:\n{{- range .Values.users }}\n  {{ . }}: {{ randAlphaNum 12 | b64enc }}\n{{- end }}";
    let mut bench = Bench::of(&object("Secret", "a", users));
    let first = bench.with(json!({"users": ["bo", "di"]})).await["a"]["data"].clone();
    assert_ne!(first["bo"], first["di"]);

    bench.write("templates/_h.tpl", "{{ define `pw` }}{{ randAlphaNum 12 }}{{ end }}");
    bench.write("templates/a.yaml", "");
    bench.write(
        "templates/b.yaml",
        &object("Secret", "a", &users.replace("randAlphaNum 12", "include `pw` .")),
    );
    let second = bench.with(json!({"users": ["al", "cy", "di"]})).await["a"]["data"].clone();
    assert_eq!(second["di"], first["di"]);
    assert!(["al", "cy"].iter().all(|user| ![&first["bo"], &first["di"]].contains(&&second[user])));
}

fn certificates() -> Bench {
    let secret = "{{- $ca := genCA `ca` 3650 }}\n{{- $leaf := genSignedCert `a` nil (list .Values.host) 90 $ca }}\n\
                  data: {crt: {{ b64enc $leaf.Cert }}, key: {{ b64enc $leaf.Key }} }";
    let bundle = object("Hook", "hook", "bundle: {{ b64enc $ca.Cert }}");
    let other = object("Secret", "other", "data: {pw: {{ randAlpha 9 | b64enc }} }");
    let mut bench = Bench::of(&(object("Secret", "tls", secret) + &bundle + &other));
    bench.values = json!({"host": "a"});
    bench
}

/// The names of the objects that differ.
fn changed(before: &Objects, after: &Objects) -> Vec<String> {
    after.iter().filter(|(name, it)| before.get(*name) != Some(it)).map(|it| it.0.clone()).collect()
}

#[tokio::test]
async fn a_certificate_is_renewed_for_new_names_and_ahead_of_expiry() {
    let mut bench = certificates();
    let first = bench.up().await;
    let renamed = bench.with(json!({"host": "b"})).await;
    assert_eq!(changed(&first, &renamed), ["tls"]);

    bench.days_passed = 59;
    assert_eq!((bench.up().await, bench.ran_helm), (renamed.clone(), false));
    bench.days_passed = 61;
    let renewed = bench.up().await;
    assert_eq!(changed(&renamed, &renewed), ["tls"]);
    assert!(
        bench.remarks.contains("ahead of expiry, 1 generated value\nin Secret `tls`"),
        "{}",
        bench.remarks
    );

    bench.days_passed = 2500;
    assert_eq!(changed(&renewed, &bench.up().await), ["hook", "tls"]);
    bench.up().await;
    assert!(!bench.ran_helm);
}

#[tokio::test]
async fn rotating_an_object_takes_its_set_and_nothing_else() {
    let mut bench = certificates();
    bench.write("templates/b.yaml", &object("ConfigMap", "plain", ""));
    let first = bench.up().await;
    bench.rotate = only("Secret", "tls");
    assert_eq!(changed(&first, &bench.up().await), ["hook", "tls"]);

    bench.rotate = only("ConfigMap", "plain");
    bench.up().await;
    assert!(bench.remarks.contains("holds no generated value"), "{}", bench.remarks);
}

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
async fn a_secret_that_differs_by_no_known_function_needs_a_decision() {
    // Given no time, `date` reads the clock.
    let clock = "{{ date `15:04:05.000000000` `` | quote }}";
    let secret = object("Secret", "a", &format!("stringData: {{at: {clock} }}"));
    let mut bench = Bench::of(&(secret + &object("Pod", "b", &format!("at: {clock}"))));
    let first = bench.up().await;
    assert_eq!(bench.up().await, first);

    bench.values = json!({"other": 1});
    let problem = bench.attempt().await.err().unwrap();
    assert!(problem.contains("--keep 'a'") && problem.contains("--rotate 'a'"), "{problem}");
    bench.keep = only("Secret", "a");
    let kept = bench.up().await;
    assert_eq!(changed(&first, &kept), ["b"]);
    assert!(bench.remarks.contains("`at` of Pod `b` differs in every render"), "{}", bench.remarks);
    bench.rotate = only("Secret", "a");
    assert_eq!(changed(&kept, &bench.up().await), ["a"]);
}

#[tokio::test]
async fn a_revision_is_no_change_and_a_changed_job_gets_a_new_name() {
    let job = object("Job", "j-{{ randAlpha 6 | lower }}", "spec: {image: {{ .Values.image }} }");
    let release =
        object("ConfigMap", "a", "data: {{ list .Release.Revision .Release.IsUpgrade | toJson }}");
    let mut bench = Bench::of(&(job + &release));
    bench.revision = Some(1);
    let first = bench.with(json!({"image": "a"})).await;
    bench.revision = Some(2);
    assert_eq!(bench.up().await, first);

    let second = bench.with(json!({"image": "a", "other": 1})).await;
    assert_eq!(
        (changed(&first, &second), &second["a"]["data"]),
        (vec!["a".into()], &json!([2, true]))
    );
    let third = bench.with(json!({"image": "b"})).await;
    assert!(third.keys().ne(second.keys()));
}

#[tokio::test]
async fn an_error_is_the_chart_s_own_and_a_failed_lookup_is_the_cluster_s() {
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
        let problem = Bench::of(template).attempt().await.err().unwrap();
        assert!(
            phrases.iter().all(|it| problem.contains(it)) && !problem.contains("plumb"),
            "{problem}"
        );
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
