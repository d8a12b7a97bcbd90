//! `refresh`, `import`, targets, `--continue-on-error`, the history and the event log.

use serde_json::{Value as Json, json};

use crate::support::{Project, cluster};

const CONFIG_MAP: &str = "kubernetes:core/v1:ConfigMap";

fn urn(project: &Project, name: &str) -> String {
    format!("urn:pulumi:dev::{}::{CONFIG_MAP}::{name}", project.name)
}

/// The value that each of these ConfigMaps has in the cluster, or `-` if it is not there.
fn values(project: &Project, names: &str) -> String {
    let value = |name: char| match project.live("configmaps", &name.to_string()) {
        Some(map) => map["data"]["v"].as_str().unwrap().to_owned(),
        None => "-".into(),
    };
    names.chars().map(value).collect()
}

/// `b` depends on `a`.
fn three(value: u8) -> String {
    format!(
        r#"
        def make(name, **options):
            data = {{"v": "{value}"}}
            return ConfigMap(name, metadata=named(name), data=data, opts=ResourceOptions(**options))
        make("b", depends_on=[make("a")])
        make("c", protect=os.path.exists("protect"))"#
    )
}

#[test]
fn a_refresh_records_drift_and_writes_to_no_object() {
    let project = Project::python("refreshed", &three(1));
    project.up().ok();
    project.plumb("refresh --sandbox -y --expect-no-changes").ok();
    cluster::edit(&project.path("configmaps", "a"), &json!({"data": {"v": "9"}}));
    cluster::delete(&project.path("configmaps", "b"));
    project.audit();

    let plan = |flags: &str| project.plumb(&format!("refresh --sandbox --preview-only -j {flags}"));
    assert_eq!(plan("").json()["changeSummary"], json!({"update": 1, "delete": 1, "same": 2}));
    assert_eq!(plan("-t **::b").json()["changeSummary"]["update"], Json::Null);
    assert_eq!(plan("-x **::b").json()["changeSummary"]["delete"], Json::Null);
    project.plumb("refresh --sandbox -y --expect-no-changes").fails(&["no changes were expected"]);
    project.plumb("refresh --sandbox -y --run-program").says(&["1 updated, 1 deleted"]);
    project.plumb("refresh --sandbox -y --expect-no-changes").ok();
    assert_eq!(project.writes(), [""; 0]);
    project.up().ok();
    assert_eq!(values(&project, "abc"), "111");

    cluster::edit(&project.path("configmaps", "c"), &json!({"data": {"v": "9"}}));
    project.write("Pulumi.yaml", "name: refreshed\nruntime: python\noptions: {refresh: always}\n");
    project.plumb("up --sandbox -f --refresh=false").ok();
    assert_eq!(values(&project, "abc"), "119");
    project.plumb("up --sandbox -y").ok();
    assert_eq!(values(&project, "abc"), "111");
}

#[test]
fn an_import_writes_nothing_and_says_what_to_declare() {
    let program = r#"
        group, cluster = pulumi.ComponentResource("my:app:Group", "group"), k8s.Provider("cluster")
        pulumi.export("kept", ConfigMap("own").id)"#;
    let project = Project::python("imported", program);
    project.up().ok();
    for name in ["a", "b"] {
        let map = json!({"metadata": {"name": format!("imported-{name}")}, "data": {"v": "1"}});
        cluster::create("/api/v1/namespaces/default/configmaps", &map);
    }
    project.audit();
    let import = |rest: &str| project.plumb(&format!("import --sandbox {rest}"));
    import(&format!("-y {CONFIG_MAP} a default/absent")).fails(&["does not exist"]);
    import(&format!("--preview-only {CONFIG_MAP} a default/imported-a")).says(&["1 to import"]);
    import(&format!("-y {CONFIG_MAP} a default/imported-a")).says(&["generates no code"]);
    let list = json!({
        "nameTable": {
            "group": "urn:pulumi:dev::imported::my:app:Group::group",
            "cluster": "urn:pulumi:dev::imported::pulumi:providers:kubernetes::cluster",
        },
        "resources": [{
            "type": CONFIG_MAP, "name": "b", "id": "default/imported-b",
            "parent": "group", "provider": "cluster",
        }],
    });
    project.write("list.json", &list.to_string());
    import("-y -f list.json --protect=false --out declare.json").ok();
    let declare: Json = serde_json::from_str(&project.read("declare.json")).unwrap();
    assert_eq!(declare[0]["inputs"]["data"], json!({"v": "1"}));
    assert_eq!(project.writes(), [""; 0]);
    assert!(project.outputs()["kept"].is_string());

    project.edit(&format!(
        r#"{program}
        inputs = __import__("json").load(open("declare.json"))[0]["inputs"]
        options = ResourceOptions(parent=group, provider=cluster)
        ConfigMap("b", metadata=inputs["metadata"], data=inputs["data"], opts=options)
        ConfigMap("a", metadata=named("a"), data={{"v": "1"}}, opts=ResourceOptions(protect=True))"#
    ));
    let plan = project.plumb("preview --sandbox --json").json();
    assert_eq!(plan["changeSummary"], json!({"same": 6}), "{plan:#}");

    project.destroy().fails(&["protected"]);
    project.plumb("destroy --sandbox -y --exclude-protected").ok();
    assert_eq!(values(&project, "ab"), "1-");
}

#[test]
fn only_what_is_targeted_is_touched() {
    let project = Project::python("targeted", &three(1));
    let up = |flags: &str| project.plumb(&format!("up --sandbox -f {flags}"));
    up("").ok();
    for (value, flags, expected) in [
        (2, format!("--target {}", urn(&project, "a")), "211"),
        (3, "-t **::a --target-dependents".into(), "331"),
        (4, "--exclude **::a --exclude-dependents".into(), "334"),
    ] {
        project.edit(&three(value));
        up(&flags).ok();
        assert_eq!(values(&project, "abc"), expected, "{flags}");
    }
    up(&format!("--target {}", urn(&project, "typo"))).fails(&["::typo"]);

    let uid = || project.live("configmaps", "c").unwrap()["metadata"]["uid"].clone();
    let before = uid();
    up("--target-replace **::c").says(&["1 replaced"]);
    assert_ne!(uid(), before);
    assert_eq!(values(&project, "abc"), "334");

    let destroy = |flags: &str| project.plumb(&format!("destroy --sandbox {flags}"));
    destroy("--preview-only").says(&["4 to delete"]);
    destroy("-y -t **::a").fails(&["--target-dependents"]);
    destroy("-y -t **::a --target-dependents --remove").fails(&["still has resources"]);
    assert_eq!(values(&project, "abc"), "--4");
    destroy("-y --run-program --remove").says(&["Removed stack"]);
    assert_eq!(values(&project, "abc"), "---");
}

#[test]
fn after_an_error_what_does_not_depend_on_it_can_go_on() {
    let program = r#"
        def make(name, data={"v": "1"}, after=[]):
            return ConfigMap(name, metadata=named(name), data=data, opts=ResourceOptions(depends_on=after))
        make("b", after=[make("a", {"not a key": "1"})])
        make("e", after=[make("d", after=[make("c")])])"#;
    let project = Project::python("continued", program);
    project.plumb("up --sandbox -f --continue-on-error").fails(&["not a key", "1 failed"]);
    assert_eq!(values(&project, "abcde"), "--111");
}

#[test]
fn the_history_and_the_event_log_tell_each_run_and_no_secret() {
    let program = r#"pulumi.export("token", pulumi.Config().require_secret("token"))"#;
    let project = Project::python("historic", program);
    project.plumb("config set --sandbox --secret token hunter2").ok();
    project.plumb("up --sandbox -y -m first --event-log events").ok();
    project.preview().ok();
    project.edit("raise ValueError()");
    project.up().fails(&[]);
    project.destroy().ok();

    let history = |flags: &str| project.plumb(&format!("stack history --sandbox {flags}"));
    let all = history("--json").json();
    let brief = |it: &Json| format!("{} {} {}", it["version"], it["kind"], it["result"]);
    assert_eq!(
        all.as_array().unwrap().iter().map(brief).collect::<Vec<_>>(),
        [r#"3 "destroy" "succeeded""#, r#"2 "update" "failed""#, r#"1 "update" "succeeded""#]
    );
    assert_eq!(all[2]["config"], json!({"historic:token": {"secret": true}}));
    let page = history("--json --show-secrets --page-size 2 --page 2").json();
    assert_eq!(page[0]["config"]["historic:token"]["value"], "hunter2");
    history("").says(&["1 create", "first"]);

    let log = project.read("events");
    let kind = |line| {
        let event: Json = serde_json::from_str(line).unwrap();
        event
            .as_object()
            .unwrap()
            .keys()
            .find_map(|key| Some(key.strip_suffix("Event")?.to_owned()))
    };
    let pass = "prelude resourcePre resOutputs summary";
    assert_eq!(
        log.lines().filter_map(kind).collect::<Vec<_>>().join(" "),
        format!("{pass} {pass} cancel")
    );
    let stored = project.stored();
    assert!(stored.contains("\"sealed\""));
    assert!(!log.contains("hunter2") && !stored.contains("hunter2"));

    project.plumb("stack rm --sandbox -y").ok();
    project.plumb("stack init --sandbox dev").ok();
    assert_eq!(history("--json").json(), json!([]));
}
