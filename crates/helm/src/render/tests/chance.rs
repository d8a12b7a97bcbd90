//! What is kept, and what is drawn anew.

use super::*;

#[tokio::test]
async fn every_function_keeps_its_result_and_its_type() {
    for tool in HELMS {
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
        let lines = calls
            .iter()
            .enumerate()
            .map(|(at, call)| format!("  k{at}: {{{{ {call} | toJson }}}}\n"));
        let data = format!(
            "{{{{- $key := genPrivateKey `ecdsa` }}}}\ndata:\n{}",
            lines.collect::<String>()
        );
        let mut bench = Bench::of(&object("ConfigMap", "a", &data));
        bench.tool = tool;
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
async fn a_hashed_value_stays_in_its_field_when_another_comes_before_it() {
    let keys = "data:\n{{- range .Values.keys }}\n  {{ . }}: {{ randAlphaNum 32 | sha256sum | b64enc }}\n{{- end }}";
    let mut bench = Bench::of(&object("Secret", "a", keys));
    let first = bench.with(json!({"keys": ["b"]})).await["a"]["data"].clone();
    let second = bench.with(json!({"keys": ["a", "b"]})).await["a"]["data"].clone();
    assert_eq!(second["b"], first["b"]);
    assert_ne!(second["a"], first["b"]);
}
