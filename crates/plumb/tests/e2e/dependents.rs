//! Stacks that depend on each other: the guard, the cascade, and what a reader gets.

use serde_json::json;

use crate::support::{Project, cluster, plane, until};

/// A project that reads `owner` as `it`, and then runs `more`.
fn reader(name: &str, owner: &str, more: &str) -> Project {
    Project::python(
        name,
        &format!("it = pulumi.StackReference('organization/{owner}/dev')\n{more}"),
    )
}

#[test]
fn a_cascade_takes_dependents_down_in_order_and_goes_on_after_a_failure() {
    let inside = "home = it.require_output('home')\npulumi.export('home', home)\n\
                  ConfigMap('a', metadata=named('a', namespace=home))";
    // It does not use the reference, and must keep its stack a dependent all the same.
    let stuck = "ConfigMap('stuck', metadata=named('stuck', finalizers=['example.com/hold']), \
                 opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(delete='2s')))";
    let base = Project::python(
        "tier-base",
        "pulumi.export('home', Namespace('it', metadata={'name': NAME}).metadata.name)",
    );
    let addon = reader("tier-addon", "tier-base", &format!("{inside}\n{stuck}"));
    let app = reader("tier-app", "tier-addon", inside);
    for project in [&base, &addon, &app] {
        project.up().ok();
    }
    addon.plumb("stack --sandbox").says(&["References: tier-base/dev", "Dependents: tier-app/dev"]);
    for project in [&addon, &app] {
        fs_err::remove_dir_all(&project.folder).unwrap();
    }
    let held = || {
        ["/configmaps/tier-app-a", "/configmaps/tier-addon-a", ""]
            .map(|it| cluster::get(&format!("/api/v1/namespaces/tier-base{it}")).is_some())
    };

    base.destroy().fails(&["tier-app/dev, tier-addon/dev", "--cascade", "--keep-dependents"]);
    let order = "1. tier-app/dev\n  2. tier-addon/dev\n  3. tier-base/dev";
    base.plumb("destroy --sandbox --cascade --preview-only").says(&[order]);
    assert_eq!(held(), [true; 3]);

    base.plumb("destroy --sandbox --cascade -y")
        .fails(&["Destroyed: tier-app/dev.", "Still to go: tier-addon/dev, tier-base/dev."]);
    assert_eq!(held(), [false, false, true]);
    cluster::edit(&addon.path("configmaps", "stuck"), &json!({"metadata": {"finalizers": null}}));
    base.plumb("destroy --sandbox --cascade -y --remove").says(&["1. tier-addon/dev", "Removed"]);
    assert_eq!(held(), [false; 3]);
}

#[test]
fn the_guard_follows_renames_and_ends_with_the_reference() {
    let map = "ConfigMap('a', metadata=named('a'))";
    let owner = Project::python("relied-on", "pulumi.export('a', 1)");
    let user = reader("guarding", "relied-on", map);
    owner.up().ok();
    user.preview().ok();
    assert!(!plane().sandbox_file("data/notes/readers/relied-on=dev").exists());
    user.up().ok();

    user.plumb("stack rename blue --sandbox").ok();
    owner.plumb("stack rename green --sandbox").says(&["`StackReference` in: guarding/blue."]);
    owner.destroy().fails(&["depend on relied-on/green", "resources: guarding/blue."]);
    owner.plumb("destroy --sandbox --preview-only").says(&["a destroy needs `--cascade`"]);
    owner.plumb("destroy --sandbox -y --target **::none").says(&["may need what is deleted"]);
    owner.plumb("destroy --sandbox -y --keep-dependents").ok();
    owner.plumb("stack rm --sandbox -y").fails(&["guarding/blue", "--keep-dependents"]);

    // A note that outlives its reference counts for nothing.
    let note = plane().sandbox_file("data/notes/readers/relied-on=dev/guarding=blue.json");
    let text = fs_err::read(&note).unwrap();
    user.edit(map);
    user.up().ok();
    assert!(!note.exists());
    fs_err::write(note, text).unwrap();
    owner.plumb("stack rm --sandbox -y").ok();
}

#[test]
fn a_reader_gets_the_last_complete_outputs_and_is_told_when_they_change() {
    let program = r#"
        version = os.environ["VERSION"]
        pulumi.export("same", "always")
        pulumi.export("token", pulumi.Output.secret(f"hunter{version}"))
        made = ConfigMap("a", metadata=named("a"), data={"version": version})
        def finish(data):
            while os.path.exists("hold"):
                time.sleep(0.02)
            assert version != "2"
            return data["version"]
        pulumi.export("version", made.data.apply(finish))"#;
    let mut owner = Project::python("publishing", program);
    let user =
        reader("subscribing", "publishing", "pulumi.export('read', it.get_output('version'))");
    let seen = |owner: &Project| {
        user.up().ok();
        [owner.outputs()["version"].clone(), user.outputs()["read"].clone()]
    };
    let mut update = |version: &str, meanwhile| {
        owner.set_env("VERSION", version);
        owner.write("hold", "");
        let running = owner.start("up --sandbox -f");
        let written =
            || owner.live("configmaps", "a").filter(|it| it["data"]["version"] == version);
        until("the update is under way", written);
        assert_eq!(json!(seen(&owner)), json!([meanwhile, meanwhile]));
        fs_err::remove_file(owner.folder.join("hold")).unwrap();
        running.wait()
    };
    update("1", json!(null)).ok();
    assert!(!update("2", json!("1")).fails(&[]).contains("subscribing"));
    let said = update("3", json!("1")).says(&["subscribing/dev: token, version\n"]);
    assert!(!said.contains("hunter"), "{said}");
    assert_eq!(seen(&owner), ["3", "3"]);
}
