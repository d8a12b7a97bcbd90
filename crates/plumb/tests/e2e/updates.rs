//! Changes that a plain server-side apply gets wrong, and those that must not happen.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster, until};

#[test]
fn nothing_of_the_old_form_stays() {
    let program = |strategy, account, key, port| {
        format!(
            r#"
            account = k8s.core.v1.ServiceAccount("a", metadata=named("a"))
            spec = pods(strategy={strategy})
            spec["template"]["spec"]["service_account_name"] = {account}
            Deployment("web", metadata=named("web"), spec=spec)
            Secret("s", metadata=named("s"), string_data={{"{key}": "v"}})
            Service("s", metadata=named("s"), spec={{"ports": [{{"name": "http", "port": {port}}}]}})"#
        )
    };
    let project = Project::python("reformed", &program("None", "account.metadata.name", "old", 80));
    project.up().ok();
    project.edit(&program("{'type': 'Recreate'}", "None", "new", 81));
    project.plumb("up --sandbox -y").says(&["3 updated", "spec.strategy"]);

    assert_eq!(
        project.live("deployments", "web").unwrap()["spec"]["strategy"],
        json!({"type": "Recreate"})
    );
    let pods =
        cluster::get("/api/v1/namespaces/default/pods?labelSelector=app%3Dreformed").unwrap();
    assert_eq!(
        (&pods["items"][0]["spec"]["serviceAccountName"], &pods["items"][1]),
        (&json!("default"), &Json::Null)
    );
    assert_eq!(project.live("secrets", "s").unwrap()["data"], json!({"new": "dg=="}));
    let port = json!({"name": "http", "port": 81, "protocol": "TCP", "targetPort": 81});
    assert_eq!(project.live("services", "s").unwrap()["spec"]["ports"], json!([port]));
    project.assert_settled();
}

#[test]
fn a_stateful_set_keeps_its_name_and_claims() {
    let program = |size| {
        format!(
            r#"
            claim = {{"metadata": {{"name": "data"}}, "spec": {{"access_modes": ["ReadWriteOnce"], "resources": {{"requests": {{"storage": "{size}"}}}}}}}}
            db = k8s.apps.v1.StatefulSet("db", spec=pods(service_name="db", volume_claim_templates=[claim]))
            pulumi.export("name", db.metadata.name)"#
        )
    };
    let project = Project::python("stateful", &program("1Gi"));
    project.up().ok();
    let name = project.outputs()["name"].clone();
    let path = format!(
        "/api/v1/namespaces/default/persistentvolumeclaims/data-{}-0",
        name.as_str().unwrap()
    );
    let claim = until("it has a claim", || cluster::get(&path));
    project.audit();

    project.edit(&program("2Gi"));
    project.up().fails(&["updates to statefulset spec", "keep its claims", "--replace"]);
    assert_eq!(project.writes(), [""; 0]);
    project
        .plumb("up --sandbox -y --replace **::db")
        .says(&["keeps its name and its volume claims"]);
    assert_eq!(project.outputs()["name"], name);
    assert_eq!(cluster::get(&path).unwrap()["metadata"]["uid"], claim["metadata"]["uid"]);
}

#[test]
fn new_data_in_a_named_map_restarts_the_workloads_that_depend_on_it_and_use_it() {
    let program = |value, fail| {
        format!(
            r#"
            config = ConfigMap("c", metadata=named("c"), data={{"k": "{value}"}})
            if {fail}:
                config.id.apply(lambda _: pulumi.log.error("halfway"))
            else:
                for name, source in [("both", config.metadata.name), ("uses", NAME + "-c"), ("depends", None)]:
                    spec = pods(NAME + name)
                    spec["template"]["spec"]["containers"][0]["env_from"] = None if source is None else [{{"config_map_ref": {{"name": source}}}}]
                    Deployment(name, metadata=named(name), spec=spec, opts=ResourceOptions(depends_on=[config] if source is None else []))"#
        )
    };
    let project = Project::python("restarted", &program("one", "False"));
    project.up().ok();
    // The run that changes the map ends before it comes to the workloads, and deletes none of them.
    project.edit(&program("two", "True"));
    project.up().fails(&["halfway"]);
    project.edit(&program("two", "False"));
    project
        .plumb("up --sandbox -y")
        .says(&["restarts its pods for the new data of ConfigMap default/restarted-c"]);
    let generation =
        |name| project.live("deployments", name).unwrap()["metadata"]["generation"].clone();
    assert_eq!(["both", "uses", "depends"].map(generation), [2, 1, 1]);
    project.assert_settled();
}

#[test]
fn a_finished_job_that_was_cleaned_up_does_not_run_again() {
    let program = r#"
        spec = pods()["template"]
        spec["spec"]["restart_policy"] = "Never"
        k8s.batch.v1.Job("once", metadata=named("once"), spec={"template": spec})"#;
    let project = Project::python("finished", program);
    let path = "/apis/batch/v1/namespaces/default/jobs/finished-once";
    project.up().ok();
    until("the Job is complete", || {
        cluster::get(path)?["status"]["completionTime"].as_str().map(drop)
    });
    project.assert_settled();
    cluster::delete(path);
    until("the Job is gone", || cluster::get(path).is_none().then_some(()));
    project.plumb("up --sandbox -y --refresh --expect-no-changes").ok();
}

#[test]
fn what_an_update_fails_to_declare_after_its_preview_is_not_deleted() {
    let program = "ConfigMap('a', metadata=named('a'), data={'k': os.urandom(4).hex()})\n\
                   if pulumi.runtime.is_dry_run() or not os.path.exists('forget'): ConfigMap('b', metadata=named('b'))";
    let project = Project::python("forgetful", program);
    project.up().ok();
    project.write("forget", "");
    project
        .plumb("up --sandbox -y")
        .fails(&["no longer declares resources that it declared in the preview"]);
    assert!(project.live("configmaps", "b").is_some());
}
