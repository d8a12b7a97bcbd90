use super::{engine_events::Translator, *};

fn because(subject: &Arc<Subject>, op: Op, reasons: &[&str]) -> Step {
    let reasons = reasons.iter().map(|&reason| reason.into()).collect();
    Step { reasons, ..step(subject, op, None, None) }
}

/// A run that adopts, hands back, and has something to say of a resource that stays.
fn explained(mut run: Run, adopted: &[&str]) -> Run {
    let [found, left, same] = ["found", "left", "same"].map(|it| run.subject(None, CONFIG_MAP, it));
    run.start(&found, Op::Create);
    run.take(because(&found, Op::Adopt, adopted));
    run.take(because(&left, Op::HandBack, &["it was adopted"]));
    run.take(because(&same, Op::Same, &["it has finished"]));
    run
}

#[test]
fn without_a_plan_each_step_gives_its_reasons() {
    let run = explained(Run::new(false), &["it exists"]);
    insta::assert_snapshot!(plain(&run.piped), @r"
    =  adopted    kubernetes:core/v1:ConfigMap found (0.2s)
         it exists
    <  handed back kubernetes:core/v1:ConfigMap left (0.1s)
         it was adopted
       unchanged  kubernetes:core/v1:ConfigMap same (0.1s)
         it has finished
    ");
    let tree = plain(&report::changes(&run.model, Detail::Reasons, Some(80)));
    assert!(["it exists", "it was adopted", "it has finished"].iter().all(|it| tree.contains(it)));
    assert_eq!(aftermath(&run.model), "2 changes were made and recorded.\nNothing was deleted.");
}

#[test]
fn after_a_plan_only_new_reasons_are_given() {
    let plan = explained(Run::new(true), &["it exists"]).model;
    let update = Run { model: Model::new(false, true).after(&plan), ..Run::new(false) };
    insta::assert_snapshot!(plain(&explained(update, &["it exists", "`a` is taken"]).piped), @r"
    =  adopted    kubernetes:core/v1:ConfigMap found (0.2s)
         `a` is taken
    <  handed back kubernetes:core/v1:ConfigMap left (0.1s)
    ");
}

#[test]
fn json_tells_adopting_from_importing_and_handing_back_from_deleting() {
    let document = json::plan(&explained(Run::new(true), &[]).model, None);
    let steps = document["steps"].as_array().unwrap().iter();
    assert_eq!(
        steps.map(|step| json!([step["op"], step["action"]])).collect::<Json>(),
        json!([["import", "adopt"], ["delete", "hand-back"], ["same", null]])
    );
}

#[test]
fn a_step_that_is_planned_anew_is_logged_once_and_keeps_its_deletion() {
    let (mut run, mut log) = (Run::new(false), Translator::default());
    let subject = run.subject(None, CONFIG_MAP, "map");
    let started = |op| Event::Started(Arc::new(step(&subject, op, None, None)));
    let ended = Event::Ended { subject: subject.clone(), outcome: Outcome::Done, state: None };
    let mut logged = Vec::new();
    for event in [started(Op::Replace), started(Op::Create), ended] {
        logged.extend(log.event(&event));
        run.emit(event);
    }
    assert_eq!(logged.len(), 2);
    assert_eq!(logged[1]["resOutputsEvent"]["metadata"]["op"], "create");
    assert_eq!(aftermath(&run.model), "1 change was made and recorded.");
}
