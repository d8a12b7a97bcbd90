//! Objects that were there before the stack.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const EKS_COREFILE: &str = ".:53 {\n    errors\n    cache 30\n}\n";

/// Writes a map as an EKS add-on does, when it is installed or updated.
fn install_add_on(project: &Project, corefile: &str) -> Json {
    let labels = json!({"eks.amazonaws.com/component": "coredns"});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"labels": labels}, "data": {"Corefile": corefile}});
    cluster::apply_as("eks", &project.path("configmaps", "dns"), &map)
}

fn corefile_program(seconds: u8, options: &str) -> String {
    let corefile = format!(".:53 {{\\n    errors\\n    cache {seconds}\\n}}\\n");
    format!(
        "ConfigMap('dns', metadata=named('dns'), data={{'Corefile': '{corefile}'}}, opts=ResourceOptions({options}))"
    )
}

#[track_caller]
fn assert_as_found(now: Option<Json>, found: &Json) {
    let lasting = |mut object: Json| {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.remove("resourceVersion");
        let entries = metadata.get_mut("managedFields").and_then(Json::as_array_mut);
        entries.into_iter().flatten().for_each(|entry| entry["time"] = Json::Null);
        object
    };
    assert_eq!(lasting(now.expect("it was deleted")), lasting(found.clone()));
}

#[test]
fn an_add_on_s_map_is_adopted_in_one_run_and_handed_back() {
    let project = Project::python("adopted", &corefile_program(60, ""));
    let mut found = install_add_on(&project, EKS_COREFILE);
    let plan =
        ["1 to adopt", "takes `data.Corefile` from `eks`", "-     cache 30", "+     cache 60"];
    project.plumb("up --sandbox -y --diff").says(&plan);
    assert_eq!(project.writes(), ["update configmaps"]);
    project.assert_settled();

    let updated = install_add_on(&project, &EKS_COREFILE.replace("errors", "ready"));
    project.preview().says(&["data.Corefile", "eks", "add-on's configuration"]);
    project.edit(&corefile_program(90, ""));
    project.up().ok();
    assert!(project.live("configmaps", "dns").unwrap()["data"].to_string().contains("cache 90"));

    project.destroy().says(&["1 to hand back", "restores `data.Corefile`"]);
    found["data"] = updated["data"].clone();
    assert_as_found(project.live("configmaps", "dns"), &found);
}

#[test]
fn an_add_on_s_map_is_never_deleted_however_it_was_imported() {
    for (name, first) in [("two-runs", ", ignore_changes=['data']"), ("one-run", "")] {
        let import = format!("import_='default/{name}-dns'{first}");
        let project = Project::python(name, &corefile_program(60, &import));
        let found = install_add_on(&project, EKS_COREFILE);
        project.plumb("up --sandbox -y").says(&["1 to import"]);
        project.edit(&corefile_program(60, ""));
        project.up().ok();
        assert_eq!(project.writes(), ["update configmaps"]);
        project.destroy().ok();
        assert_as_found(project.live("configmaps", "dns"), &found);
    }
}

#[test]
fn what_another_deployer_claims_or_a_secret_with_other_data_is_refused() {
    let program = |more| {
        format!(
            "for name in ['pulumi', 'helm', 'plumb']: ConfigMap(name, metadata=named(name{more}), data={{'k': 'ours'}})\n\
             Secret('s', metadata=named('s'{more}), string_data={{'password': 'hunter2'}})"
        )
    };
    let project = Project::python("claimed", &program(""));
    let other = Project::python(
        "claimant",
        "ConfigMap('a', metadata={'name': 'claimed-plumb'}, data={'k': 'theirs'})",
    );
    other.up().ok();
    let map = |metadata| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"k": "theirs"}});
    let by_pulumi = cluster::apply_as(
        "pulumi-kubernetes-0a1b2c3d",
        &project.path("configmaps", "pulumi"),
        &map(json!({})),
    );
    let release = json!({"annotations": {"meta.helm.sh/release-name": "shop"}});
    cluster::apply_as("helm", &project.path("configmaps", "helm"), &map(release));
    let secret =
        json!({"metadata": {"name": "claimed-s"}, "stringData": {"password": "swordfish"}});
    let secret = cluster::create("/api/v1/namespaces/default/secrets", &secret);

    project.plumb("up --sandbox -f --continue-on-error").fails(&[
        "belongs to a Pulumi stack, as the field manager `pulumi-kubernetes-0a1b2c3d`",
        "belongs to the Helm release `shop`",
        "belongs to the plumb stack `claimant-dev-",
        "has other data from `bystander`, at `password`",
        "`import`",
        "pulumi.com/patchForce",
    ]);
    assert_eq!(project.writes(), [""; 0]);

    project.edit(&program(", annotations={'pulumi.com/patchForce': 'true'}"));
    let text = project.plumb("up --sandbox -y --diff").says(&["4 adopted"]);
    assert!(
        !["hunter2", "aHVudGVyMg", "swordfish", "c3dvcmRmaXNo"].iter().any(|it| text.contains(it)),
        "{text}"
    );
    other.plumb("destroy --sandbox --preview-only").says(&["has taken it over"]);
    project.destroy().ok();
    assert_as_found(project.live("configmaps", "pulumi"), &by_pulumi);
    assert_as_found(project.live("secrets", "s"), &secret);
    other.assert_settled();
    other.destroy().ok();
    assert_eq!(project.live("configmaps", "plumb"), None);
}

#[test]
fn adoption_can_be_turned_off() {
    let project = Project::python("unadopted", "ConfigMap('a', metadata=named('a'))");
    cluster::create(MAPS, &json!({"metadata": {"name": "unadopted-a"}}));
    for (key, named) in [
        ("kubernetes:upsertExistingObjects", "upsertExistingObjects"),
        ("plumb:adopt", "plumb:adopt"),
    ] {
        project.write("Pulumi.dev.yaml", &format!("config:\n  {key}: false\n"));
        project.up().fails(&[&format!("already exists, and `{named}` is false")]);
    }
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn a_namesake_of_a_deleted_object_is_somebody_else_s() {
    let theirs = json!({"metadata": {"name": "namesake-a"}, "data": {"k": "theirs"}});
    let project =
        Project::python("namesake", "ConfigMap('a', metadata=named('a'), data={'k': 'ours'})");
    for adopts in [false, true] {
        project.up().ok();
        cluster::delete(&project.path("configmaps", "a"));
        let successor = cluster::create(MAPS, &theirs);
        if adopts {
            project.up().says(&["1 adopted"]);
        }
        project.destroy().ok();
        assert_as_found(project.live("configmaps", "a"), &successor);
        cluster::delete(&project.path("configmaps", "a"));
    }
}

#[test]
fn an_adopted_object_is_never_replaced_and_a_dropped_field_gets_its_old_value() {
    let program = |body| format!("ConfigMap('a', metadata=named('a'), {body})");
    let project = Project::python("borrowed", &program("data={'a': 'ours', 'b': 'ours'}"));
    cluster::create(
        MAPS,
        &json!({"metadata": {"name": "borrowed-a"}, "data": {"a": "theirs", "c": "theirs"}}),
    );
    project.up().ok();
    project.edit(&program("data={}"));
    project.up().ok();
    assert_eq!(
        project.live("configmaps", "a").unwrap()["data"],
        json!({"a": "theirs", "c": "theirs"})
    );
    project.assert_settled();

    project.plumb("up --sandbox -f --replace **::a").fails(&["not this stack's to delete"]);
    cluster::edit(&project.path("configmaps", "a"), &json!({"immutable": true}));
    project.edit(&program("data={'a': 'ours'}"));
    project.up().fails(&["not this stack's to replace"]);
    assert_eq!(project.writes(), [""; 0]);
}
