use plumb_core::diff::{Drift, between};

use super::*;

/// A preview in which `count` unchanged resources have drifted to `size`.
fn drifted(count: usize, size: &str) -> Run {
    let mut run = Run::new(true);
    let side = |conf: &str, size: &str, password: &str| {
        let mut side = map(json!({"conf": conf, "size": size}));
        side.insert("password".into(), Value::from(password).into_secret());
        side
    };
    let changes = between(&side("a\nb\n", "1", "hunter2"), &side("a\nB\n", size, "hunter3"));
    let mut drift: Vec<_> = changes.into_iter().map(Drift::from).collect();
    for drift in &mut drift[..2] {
        (drift.by, drift.at) = (Some("eks".into()), Some("2026-01-02T03:04:05Z".into()));
        drift.advice = Some("set it in the add-on's configuration".into());
    }
    for number in 0..count {
        let subject = run.subject(None, CONFIG_MAP, &format!("map-{number}"));
        run.take(Step { drift: drift.clone(), ..step(&subject, Op::Same, None, None) });
    }
    run
}

#[test]
fn drift_names_its_author_and_is_no_change() {
    let model = drifted(1, "2").model;
    assert_eq!((model.counts().changes(), model.notable().count()), (0, 0));
    insta::assert_snapshot!(plain(&DriftReport::of(&model).lines(Detail::Values, true)), @r#"
    Drift: 1 resource changed outside this stack
        kubernetes:core/v1:ConfigMap map-0
          ~ size: "1" => "2"
          by `eks` at 2026-01-02T03:04:05Z:
            ~ conf:
                a
              - b
              + B
            ~ password: [secret] => [secret]
          hint: set it in the add-on's configuration
    `plumb up --refresh` sets it back.
    "#);
}

#[test]
fn drift_has_a_key_of_its_own_in_json() {
    let document = json::plan(&drifted(1, "2").model, None);
    assert_eq!(document["steps"], json!([]));
    assert_eq!(
        document["drift"][0]["fields"][1],
        json!({
            "path": "password", "kind": "update", "declared": "[secret]", "live": "[secret]",
            "by": "eks", "at": "2026-01-02T03:04:05Z",
            "advice": "set it in the add-on's configuration",
        })
    );
}

#[test]
fn a_plan_lists_some_drifted_resources_and_a_survey_all() {
    let mut model = drifted(500, "2").model;
    let listed = |model: &Model| plain(&DriftReport::of(model).lines(Detail::Paths, true));
    assert_eq!(listed(&model).matches("ConfigMap").count(), 10);
    assert!(listed(&model).contains("and 490 more"));
    model.surveys = true;
    assert_eq!(listed(&model).matches("ConfigMap").count(), 500);
}

#[test]
fn an_update_repeats_only_drift_that_differs_from_its_plan_s() {
    let report = |size| DriftReport::of(&drifted(2, size).model);
    assert!(report("2").since(&report("2")).is_empty());
    assert!(!report("3").since(&report("2")).is_empty());
}
