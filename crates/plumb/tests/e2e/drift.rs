//! `plumb drift`.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster, files, plane};

#[test]
fn drift_is_listed_with_its_own_exit_code_and_nothing_is_written() {
    let program = r#"
        for name in "abc":
            ConfigMap(name, metadata=named(name), data={"v": "1"})
        Secret("s", metadata=named("s"), string_data={"password": "hunter2"})
        ConfigMap.get("theirs", "default/surveyed-theirs")"#;
    let project = Project::python("surveyed", program);
    let theirs = json!({"metadata": {"name": "surveyed-theirs"}});
    cluster::create("/api/v1/namespaces/default/configmaps", &theirs);
    project.up().ok();
    project.write("__main__.py", "raise SystemExit(1)");
    cluster::delete(&project.path("configmaps", "theirs"));
    project.plumb("drift --sandbox").says(&["No drift in 4 resources."]);

    cluster::edit(&project.path("configmaps", "a"), &json!({"data": {"v": "9"}}));
    cluster::edit(&project.path("secrets", "s"), &json!({"stringData": {"password": "hunter3"}}));
    cluster::delete(&project.path("configmaps", "b"));
    project.audit();
    let state = || {
        let mut stored = files(&plane().sandbox_file("data/state/surveyed"));
        stored.sort();
        stored.into_iter().map(|path| fs_err::read(path).unwrap()).collect::<Vec<_>>()
    };
    let before = state();

    let listed = project.plumb("drift --sandbox --diff");
    assert_eq!(listed.code, Some(3), "{listed}");
    for phrase in ["3 of 4 resources", r#"data.v: "1" => "9""#, "no longer exists", "[secret]"] {
        assert!(listed.stdout.contains(phrase), "`{phrase}` is not in:\n{listed}");
    }
    assert!(!listed.to_string().contains("hunter") && !listed.to_string().contains("aHVudGVy"));

    let listed = project.plumb("drift --sandbox --json -x **::s");
    let document: Json = serde_json::from_str(&listed.stdout).unwrap();
    let [edited, vanished] = &document["drift"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert_eq!((listed.code, &document["checked"]), (Some(3), &json!(3)));
    assert_eq!(
        (&edited["id"], &edited["fields"][0]["live"]),
        (&json!("default/surveyed-a"), &json!("9"))
    );
    assert_eq!(vanished["vanished"], true);

    project.plumb("drift --sandbox -t **::c").says(&["No drift in 1 resource."]);
    assert_eq!(project.writes(), [""; 0]);
    assert_eq!(state(), before);
}

#[test]
fn a_reader_sees_a_plugin_s_drift_too_and_what_it_cannot_read_is_a_failure() {
    let program = r#"
        from pulumi import dynamic
        class Dials(dynamic.ResourceProvider):
            def create(self, props):
                return dynamic.CreateResult("dial", props)
            def read(self, id, props):
                return dynamic.ReadResult(id, {**props, "level": 11})
        class Dial(dynamic.Resource): pass
        Dial(Dials(), "dial", {"level": 1})
        ConfigMap("a", metadata=named("a"), data={"v": "1"})
        Secret("s", metadata=named("s"))"#;
    let mut project = Project::python("onlooker", program);
    project.act_as_admin();
    project.plumb("up -f").ok();
    cluster::edit(&project.path("configmaps", "a"), &json!({"data": {"v": "9"}}));
    project.act_with_only(&["get"], &["configmaps", "namespaces"]);
    let listed = project.plumb("drift --diff");
    assert_eq!(listed.code, Some(1), "{listed}");
    listed.fails(&["level: 1 => 11", "data.v", "cannot read Secret", "the drift check failed"]);
}
