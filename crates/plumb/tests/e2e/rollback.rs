//! `plumb rollback`.

use crate::support::{Project, cluster};

fn release(number: u8) -> String {
    format!(
        r#"
        config = ConfigMap("rolled-config", data={{"release": "{number}"}})
        secret = Secret("key", metadata=named("key"), string_data={{"key": "key-{number}"}})
        env = [{{"name": "TOKEN", "value": pulumi.Output.secret("token-{number}")}}]
        container = {{"name": "web", "image": "web:{number}", "env": env, "env_from": [{{"config_map_ref": {{"name": config.metadata.name}}}}]}}
        labels = {{"app": "rolled"}}
        template = {{"metadata": {{"labels": labels}}, "spec": {{"containers": [container]}}}}
        k8s.apps.v1.Deployment("web", metadata=named("web"), spec={{"replicas": 0, "selector": {{"match_labels": labels}}, "template": template}})
        unwatched = {{"annotations": {{"pulumi.com/skipAwait": "true"}}}}
        pod = {{"restart_policy": "Never", "containers": [{{"name": "job", "image": "migrate:{number}"}}]}}
        k8s.batch.v1.Job("rolled-migration", metadata=unwatched, spec={{"suspend": True, "template": {{"spec": pod}}}})
        pulumi.export("config", config.metadata.name)
        if {number} > 1:
            ConfigMap("extra", metadata=named("extra"))
            ConfigMap("older", metadata=named("older"), opts=ResourceOptions(import_="default/rolled-older"))
            claim = {{"access_modes": ["ReadWriteOnce"], "resources": {{"requests": {{"storage": "1Mi"}}}}}}
            k8s.core.v1.PersistentVolumeClaim("data", metadata={{"name": "rolled-data", **unwatched}}, spec=claim)"#
    )
}

#[test]
fn workloads_go_back_and_data_jobs_and_secrets_stay() {
    let project = Project::python("rolled", &release(1));
    project.up().ok();
    let first = project.outputs()["config"].as_str().unwrap().to_owned();
    let older = serde_json::json!({"metadata": {"name": "rolled-older"}});
    cluster::create("/api/v1/namespaces/default/configmaps", &older);
    project.edit(&release(2));
    project.up().ok();
    project.edit("raise Exception('a rollback runs no program')");
    project.audit();

    project.plumb("rollback --sandbox -y 7").fails(&["These versions can be had: 2, 1."]);
    let reasons = ["it would run again", "no old secret returns", "deleting it may destroy data"];
    project.plumb("rollback --sandbox --preview-only --diff").says(&reasons);
    assert_eq!(project.writes(), [""; 0]);

    project.plumb("rollback --sandbox -y").says(&["version 1"]);
    let writes = project.writes();
    assert!(
        writes.iter().all(|it| it.ends_with("configmaps") || it.ends_with("deployments")),
        "{writes:?}"
    );
    let container = || {
        project.live("deployments", "web").unwrap()["spec"]["template"]["spec"]["containers"][0]
            .take()
    };
    let web = container();
    assert_eq!(web["image"], "web:1");
    assert_eq!(web["env"][0]["value"], "token-2");
    assert_eq!(web["envFrom"][0]["configMapRef"]["name"], first);
    let config = cluster::get(&format!("/api/v1/namespaces/default/configmaps/{first}")).unwrap();
    assert_eq!(config["data"]["release"], "1");
    assert_eq!(project.outputs()["config"], first);
    assert!(project.live("configmaps", "extra").is_none());
    assert!(project.live("configmaps", "older").is_some());
    project.plumb("stack history --sandbox").says(&["rollback to 1", "RESTORABLE"]);
    project.plumb("rollback --sandbox -y").fails(&["no earlier deployment"]);

    project.plumb("rollback --sandbox -y 2").ok();
    assert_eq!(container()["image"], "web:2");
    project.edit(&release(2));
    project.assert_settled();
}

#[test]
fn after_a_failed_update_the_last_good_one_returns_and_its_program_has_nothing_to_write() {
    let program = |number| {
        format!(
            "ConfigMap('a', metadata=named('a'), data={{'n': '{number}'}})\nConfigMap('relapsed', data={{'n': '{number}'}})"
        )
    };
    let project = Project::python("relapsed", &program(1));
    project.up().ok();
    project.edit(&format!("{}.id.apply(lambda _: 1 / 0)", program(2)));
    project.up().fails(&["division by zero"]);
    project.plumb("rollback --sandbox -f").says(&["version 1"]);
    project.edit(&program(1));
    project.assert_settled();
}
