//! `plumb why`.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster, plane};

fn why(project: &Project, query: &str) -> Json {
    project.plumb(&format!("why {query} --sandbox --json")).json()
}

#[test]
fn it_tells_where_a_resource_is_declared_why_it_changed_and_who_holds_its_fields() {
    let program = r#"
        settings = ConfigMap("settings")
        def workload():
            spec = pods(annotations={"of": settings.metadata.name}, replicas=pulumi.Config().get_int("replicas"))
            Deployment("web", metadata=named("web"), spec=spec)
        workload()
        Secret("web")"#;
    let project = Project::python("asked", program);
    project.plumb("config set replicas 1").ok();
    project.up().ok();
    project.plumb("config set replicas 2").ok();
    project.plumb("up --sandbox -f -m Busy").ok();
    // It moves every line, and changes nothing.
    project.edit(&format!("        pass{program}"));
    project.assert_settled();
    cluster::edit(&project.path("deployments", "web"), &json!({"spec": {"minReadySeconds": 1}}));

    let told = why(&project, "deploy/asked-web");
    assert_eq!(
        told["declared"],
        json!({"at": ["__main__.py:6", "__main__.py:7"], "through": null, "version": 3})
    );
    let change = &told["lastChange"];
    assert_eq!(
        json!([
            change["version"],
            change["step"],
            change["message"],
            change["paths"],
            change["config"]
        ]),
        json!([2, "update", "Busy", ["spec.replicas"], [{"key": "asked:replicas", "old": "1", "new": "2"}]])
    );
    let settings = "urn:pulumi:dev::asked::kubernetes:core/v1:ConfigMap::settings";
    assert_eq!(told["dependencies"], json!([{"urn": settings, "inputs": ["spec"]}]));
    let holder = |field: &str| {
        let mut holders = told["holders"].as_array().unwrap().iter();
        let found = holders.find(|it| it["fields"].as_array().unwrap().contains(&json!(field)));
        found.unwrap_or_else(|| panic!("nobody holds {field}: {told}")).clone()
    };
    assert_eq!(holder("spec.template")["own"], true);
    assert_eq!(holder("spec.minReadySeconds")["manager"], "kubectl-edit");
    assert_eq!(holder("status.replicas")["subresource"], "status");

    let text = ["__main__.py:3", "create in version 1", "Needed by:", "Deployment web, for spec"];
    project.plumb(&format!("why {settings} --sandbox")).says(&text);
    project.plumb("why web --sandbox").fails(&["names 2 resources", "Secret::web"]);
    assert_eq!(project.writes(), [""; 0]);
    assert!(!project.plumb("why deploy/web --sandbox").ok().contains("warning"));
    project.plumb("why deploy/web").fails(&["add `--sandbox`"]);

    cluster::delete(&project.path("deployments", "web"));
    project.plumb("why deployment/web --sandbox").says(&["no longer exists", "spec.replicas"]);
    project.destroy().ok();
    project
        .plumb("why deployment/web --sandbox")
        .fails(&["has no resource", "delete in version 4"]);
    project.plumb(&format!("why {settings} --sandbox")).fails(&["delete in version 4"]);
}

#[test]
fn it_goes_by_what_a_failed_update_has_written_and_says_what_the_history_lacks() {
    let program = r#"
        size = pulumi.Config().require("size")
        a = ConfigMap("a", metadata=named("a"), data={"size": size})
        a.id.apply(lambda _: size == "killed" and os.kill(os.getppid(), 9))
        if size == "bad":
            ConfigMap("b", metadata={"name": "Not A Name"}, opts=ResourceOptions(depends_on=a))"#;
    let project = Project::python("asked-later", program);
    let up = |size: &str| project.plumb(&format!("up --sandbox -f -c size={size}"));
    up("1").ok();
    up("bad").fails(&["Not A Name"]);
    up("2").ok();
    let config = json!([{"key": "asked-later:size", "old": "bad", "new": "2"}]);
    assert_eq!(why(&project, "a")["lastChange"]["config"], config);

    assert_eq!(up("killed").code, None);
    project.plumb("why a --sandbox").says(&["written after version 3"]);
    let first = plane().sandbox_file("data/state/asked-later/dev/update-0000000001.json");
    fs_err::write(first, "{}").unwrap();
    project.plumb("why a --sandbox").says(&["the history is left out", "Fields are held by"]);
    project.plumb("doctor --sandbox").says(&["warning  backend", "update-0000000001.json"]);
}

#[test]
fn an_object_from_a_manifest_is_declared_where_its_group_is() {
    let text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: asked-group}}";
    let project =
        Project::python("asked-group", &format!("k8s.yaml.v2.ConfigGroup('all', yaml='{text}')"));
    project.up().ok();
    let declared = &why(&project, "cm/default/asked-group")["declared"];
    assert_eq!(declared["at"], json!(["__main__.py:2"]));
    assert!(declared["through"].as_str().unwrap().ends_with("ConfigGroup::all"));
}
