//! After any sequence of edits, an object equals one that is freshly created from the same input.
//! One that was adopted is handed back as it was found.
//!
//! For a long run, set `PLUMB_TEST_SEED`, `PLUMB_TEST_ROUNDS` and `PLUMB_TEST_COPIES` (of each kind).

mod dice;
mod kinds;
mod pods;

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use self::dice::Dice;
use crate::support::{Project, plane, setting};

/// The annotations that plumb and controllers stamp on an object.
const STAMPS: [&str; 3] = [
    "plumb/owner",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

#[test]
fn an_updated_object_equals_a_freshly_created_one() {
    let (seed, copies) = (setting("SEED", 1), setting("COPIES", 3));
    let project = Project::of_objects("edits", plane());
    let inputs = |round| -> Vec<Json> {
        (0..copies).flat_map(|copy| kinds::all(&Dice::new(seed, round), copy)).collect()
    };
    for round in 0..=setting("ROUNDS", 4) {
        let (before, now) = (inputs(round.saturating_sub(1)), inputs(round));
        let place = format!("seed {seed}, {copies} copies, round {round}");
        project.declare(&now);
        let up = project.plumb("up --sandbox -f --continue-on-error");
        let faults: String =
            before.iter().zip(&now).filter_map(|(old, new)| fault(&project, old, new)).collect();
        assert!(up.code == Some(0), "{place}: {faults}\n{up}");
        assert!(faults.is_empty(), "{place}: {faults}");

        project.audit();
        let again = project.plumb("up --sandbox -f --refresh --expect-no-changes");
        assert!(again.code == Some(0), "{place}: the next `up` is not idle:\n{again}");
        assert_eq!(project.writes(), [""; 0], "{place}");
    }
    plane().cluster().delete("/api/v1/namespaces/edits");
}

#[test]
fn an_adopted_object_is_handed_back_as_it_was_found() {
    let (seed, copies) = (setting("SEED", 1), setting("COPIES", 3));
    let project = Project::of_objects("borrowings", plane());
    let inputs = |round| -> Vec<Json> {
        (0..copies).flat_map(|copy| kinds::all(&Dice::new(seed, round), copy)).collect()
    };
    let create =
        |it: &Json| plane().cluster().create(&project.collection(it), &project.completed(it));
    let found: Vec<_> = inputs(0).iter().map(create).collect();
    for round in 1..=setting("ROUNDS", 2) {
        project.declare(&inputs(round));
        // Some are refused: a Secret with other data, an immutable field, halves that don't fit.
        drop(project.plumb("up --sandbox -f --continue-on-error"));
    }
    let is_adopted =
        |it: &&Json| project.served(it)["metadata"]["annotations"][STAMPS[0]].is_string();
    assert!(found.iter().filter(is_adopted).count() > found.len() / 2, "seed {seed}");

    project.plumb("destroy --sandbox -f --continue-on-error").ok();
    let fault = |it: &Json| {
        let name = it["metadata"]["name"].as_str().unwrap();
        differences(name, &comparable(project.served(it)), &comparable(it.clone())).concat()
    };
    let faults: String = found.iter().map(fault).collect();
    assert!(faults.is_empty(), "seed {seed}, {copies} copies:\n{faults}");
    plane().cluster().delete("/api/v1/namespaces/borrowings");
}

/// How the live object differs from the server's dry run of creating `new`.
fn fault(project: &Project, old: &Json, new: &Json) -> Option<String> {
    let mut twin = project.completed(new);
    twin["metadata"]["name"] = json!("fresh");
    let dry_run = format!("{}?dryRun=All&fieldValidation=Strict", project.collection(new));
    let fresh = plane().cluster().create(&dry_run, &twin);
    let paths = differences("", &comparable(project.served(new)), &comparable(fresh)).concat();
    let name = &new["metadata"]["name"];
    (!paths.is_empty())
        .then(|| format!("\n{name}\n{paths}  old input: {old}\n  new input: {new}\n"))
}

/// Without what the server stamps, and with only the presence of what it allocates.
fn comparable(mut object: Json) -> Json {
    object["status"].take();
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| ["labels", "annotations", "finalizers"].contains(&key.as_str()));
    metadata["annotations"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !STAMPS.contains(&key.as_str()));
    let addresses = ["/spec/clusterIP", "/spec/clusterIPs/0", "/spec/healthCheckNodePort"];
    let node_ports = (0..kinds::MAX_PORTS).map(|index| format!("/spec/ports/{index}/nodePort"));
    for path in addresses.map(String::from).into_iter().chain(node_ports) {
        if let Some(value) = object.pointer_mut(&path).filter(|value| **value != "None") {
            *value = json!("allocated");
        }
    }
    object
}

fn differences(path: &str, updated: &Json, fresh: &Json) -> Vec<String> {
    match (updated, fresh) {
        (Json::Object(ours), Json::Object(theirs)) => {
            let keys: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
            let inside = |key| differences(&format!("{path}.{key}"), &updated[key], &fresh[key]);
            keys.into_iter().flat_map(inside).collect()
        }
        (Json::Array(ours), Json::Array(theirs)) if ours.len() == theirs.len() => {
            let inside = |at| differences(&format!("{path}[{at}]"), &ours[at], &theirs[at]);
            (0..ours.len()).flat_map(inside).collect()
        }
        _ if updated == fresh => Vec::new(),
        _ => vec![format!("  {path}: updated {updated}, fresh {fresh}\n")],
    }
}
