//! What a run asks of the API server: few requests for many objects, and no stale answers.

use serde_json::json;

use crate::support::{Gate, Project, Running, cluster, until};

/// A namespace with as many ConfigMaps as the file `count` says. If there is a file `hold`, an
/// update waits for it to go.
const MAPS: &str = r#"
    if os.path.exists("hold") and not pulumi.runtime.is_dry_run():
        print("holding", flush=True)
        while os.path.exists("hold"):
            time.sleep(0.02)
    for n in range(int(open("count").read())):
        data = {"v": "2" if os.path.exists(f"edit-{n}") else "1"}
        ConfigMap(f"m{n}", metadata={"name": f"m{n}", "namespace": NAME}, data=data)"#;

fn maps(name: &str, count: usize) -> Project {
    let project = Project::python(name, MAPS);
    cluster::create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
    project.write("count", &count.to_string());
    project
}

fn all(project: &Project) -> String {
    format!("/api/v1/namespaces/{}/configmaps", project.name)
}

fn one(project: &Project, n: usize) -> String {
    format!("{}/m{n}", all(project))
}

/// The requests about ConfigMaps since the last call.
fn asked(project: &Project) -> Vec<String> {
    project.requests().into_iter().filter(|it| it.contains("/configmaps")).collect()
}

fn count(requests: &[String], verb: &str) -> usize {
    requests.iter().filter(|it| it.starts_with(verb)).count()
}

/// An `up` that has made its preview, and whose update is yet to declare anything.
fn held(project: &Project, arguments: &str) -> Running {
    project.write("hold", "");
    let mut up = project.start(arguments);
    up.says("holding");
    up
}

fn release(project: &Project, up: Running) -> String {
    fs_err::remove_file(project.folder.join("hold")).unwrap();
    up.wait().ok()
}

#[test]
fn reads_do_not_grow_with_the_objects_and_still_find_drift() {
    let project = maps("listed", 80);
    project.up().ok();
    let first = asked(&project);
    assert_eq!(count(&first, "patch 201"), 80);
    assert!(first.len() <= 80 + 10, "{first:#?}");

    for n in [0, 79] {
        cluster::edit(&one(&project, n), &json!({"data": {"v": "edited"}}));
    }
    for command in ["preview --sandbox", "up --sandbox -f", "drift --sandbox"] {
        let outcome = project.plumb(command);
        assert_eq!(outcome.stdout.matches("data.v").count(), 2, "{outcome}");
        let idle = asked(&project);
        assert!(idle.len() <= 10 && count(&idle, "patch") == 0, "{command}: {idle:#?}");
    }

    project.write("edit-70", "");
    cluster::delete(&one(&project, 71));
    project.up().says(&["1 created", "1 updated"]);
    let mut writes = project.writes();
    writes.sort();
    assert_eq!(writes, ["create configmaps", "update configmaps"]);

    project.plumb("destroy --sandbox -f").ok();
    let last = asked(&project);
    assert_eq!(count(&last, "delete 200"), 80);
    assert!(last.len() <= 80 + 10, "{last:#?}");
}

#[test]
fn an_update_repeats_neither_the_reads_nor_the_dry_runs_of_its_preview() {
    let project = maps("previewed-once", 40);
    project.up().ok();
    (30..40).for_each(|n| project.write(&format!("edit-{n}"), ""));
    asked(&project);

    project.plumb("up --sandbox -y").says(&["10 updated"]);
    let requests = asked(&project);
    let dry_runs = requests.iter().filter(|it| it.contains("dryRun=All")).count();
    assert_eq!((dry_runs, count(&requests, "patch")), (10, 20), "{requests:#?}");
    assert!(count(&requests, "list") == 2 && count(&requests, "get") <= 14, "{requests:#?}");
}

#[test]
fn what_happens_after_the_preview_is_seen_with_its_watch_and_without() {
    let (mut project, gate) = (maps("outdated-lists", 30), Gate::new());
    project.write("kubeconfig", &gate.kubeconfig);
    project.set_env("KUBECONFIG", project.folder.join("kubeconfig"));
    project.plumb("up -f").ok();

    for (is_cut, new) in [(false, 30), (true, 31)] {
        project.write("count", &(new + 1).to_string());
        let up = held(&project, "up -y");
        if is_cut {
            gate.cut();
        }
        let theirs = json!({"metadata": {"name": format!("m{new}")}, "data": {"other": "kept"}});
        cluster::create(&all(&project), &theirs);
        (10..30).for_each(|n| cluster::delete(&one(&project, n)));
        until("watchers have been told", || {
            let cached = cluster::get(&format!("{}?resourceVersion=0", all(&project)))?;
            cached["items"]
                .as_array()?
                .iter()
                .all(|it| it["metadata"]["name"] != "m29")
                .then_some(())
        });
        let report = release(&project, up);
        assert!(report.contains("20 created") && report.contains("1 adopted"), "{report}");
        let adopted = cluster::get(&one(&project, new)).unwrap();
        assert_eq!(adopted["data"], json!({"other": "kept", "v": "1"}));
    }
}

#[test]
fn an_object_that_another_stack_takes_after_the_preview_is_not_deleted() {
    let project = maps("taken-late", 30);
    project.up().ok();
    project.write("count", "0");
    let up = held(&project, "up --sandbox -y");
    let mark = json!({"annotations": {"plumb/owner": "other-dev-1"}});
    let taken = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": mark});
    cluster::apply_as("plumb-other-dev-1", &one(&project, 20), &taken);
    let report = release(&project, up);
    assert!(report.contains("29 deleted") && report.contains("1 handed back"), "{report}");
    assert!(cluster::get(&one(&project, 20)).is_some());
}

#[test]
fn a_small_stack_does_not_list_a_crowd() {
    let project = maps("among-many", 12);
    for n in 0..200 {
        cluster::create(&all(&project), &json!({"metadata": {"name": format!("foreign-{n}")}}));
    }
    for command in ["up --sandbox -y", "up --sandbox -y", "destroy --sandbox -y"] {
        project.plumb(command).ok();
    }
    let requests = asked(&project);
    let lists: Vec<_> = requests.iter().filter(|it| it.starts_with("list")).collect();
    assert!(!lists.is_empty() && lists.iter().all(|it| it.ends_with("?limit=1")), "{lists:#?}");
}

#[test]
fn a_user_who_may_not_list_reads_each_object() {
    let mut project = maps("unlisted", 20);
    project.act_with_only(&["get", "create", "patch"], &["configmaps"]);
    project.plumb("up -f").ok();
    asked(&project);
    project.plumb("up -f --expect-no-changes").ok();
    let requests = asked(&project);
    assert_eq!((count(&requests, "list 403"), count(&requests, "list")), (1, 1));
    assert!(count(&requests, "get 200") >= 20, "{requests:#?}");
}

#[test]
fn a_server_that_is_short_of_room_gets_every_object_all_the_same() {
    let mut project =
        Project::python("throttled", "k8s.yaml.v2.ConfigFile('all', file='all.yaml')");
    project.act_with_only(&["get", "list", "watch", "create", "patch"], &["configmaps"]);
    let object = |n| {
        format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: throttled-{n}}}}}\n")
    };
    project.write("all.yaml", &(0..100).map(object).collect::<String>());

    let (api, name) = ("/apis/flowcontrol.apiserver.k8s.io/v1", json!({"name": "throttled"}));
    let limited = json!({
        "nominalConcurrencyShares": 1, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"},
    });
    let level = json!({"metadata": name, "spec": {"type": "Limited", "limited": limited}});
    cluster::create(&format!("{api}/prioritylevelconfigurations"), &level);
    let maps = json!({"verbs": ["*"], "apiGroups": [""], "resources": ["configmaps"], "namespaces": ["*"]});
    let rules = json!([{"subjects": [{"kind": "User", "user": name}], "resourceRules": [maps]}]);
    let spec =
        json!({"matchingPrecedence": 100, "priorityLevelConfiguration": name, "rules": rules});
    cluster::create(&format!("{api}/flowschemas"), &json!({"metadata": name, "spec": spec}));
    until("the server has taken the schema in", || {
        let schema = cluster::get(&format!("{api}/flowschemas/throttled"))?;
        (schema["status"]["conditions"][0]["status"] == "False").then_some(())
    });

    project.plumb("up -f").ok();
    let requests = asked(&project);
    assert_eq!(count(&requests, "patch 201"), 100);
    assert!(requests.iter().any(|it| it.contains(" 429 ")), "{requests:#?}");
}
