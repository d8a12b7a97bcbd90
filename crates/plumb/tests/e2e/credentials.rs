//! The ways to give a kubeconfig, and credentials that change.

use std::{fs::Permissions, os::unix::fs::PermissionsExt as _};

use serde_json::json;

use crate::support::{Kubeconfig, Project, cluster, plane};

#[test]
fn a_kubeconfig_works_in_every_form_and_a_broken_one_is_not_passed_over() {
    let program = r#"
        import json
        text = open("kubeconfig").read()
        forms = {
            "home": {"kubeconfig": "~/.kube/config", "context": "right"},
            "list": {"kubeconfig": "missing:kubeconfig"},
            "json": {"kubeconfig": text, "kube_client_settings": {"qps": 20, "burst": 2, "timeout": 60}},
            "yaml": {"kubeconfig": "\n".join(f"{k}: {json.dumps(v)}" for k, v in json.loads(text).items())},
            "object": {"kubeconfig": json.loads(text)},
            "secret": {"kubeconfig": pulumi.Output.secret(text)},
        }
        for name, settings in forms.items():
            ConfigMap(name, metadata=named(name), opts=ResourceOptions(provider=k8s.Provider(name, **settings)))"#;
    let (mut project, right) =
        (Project::python("forms", program), Kubeconfig::of(plane(), "right"));
    let wrong = Kubeconfig::of(plane(), "wrong").silenced();
    project.write("kubeconfig", &right.text());
    project.write("home/.kube/config", &Kubeconfig::merged(&[&wrong, &right]));
    project.set_env("HOME", project.folder.join("home"));
    project.use_kubeconfig(&wrong);
    project.plumb("up -f").ok();
    assert_eq!(project.writes(), ["create configmaps"; 6]);

    project.use_kubeconfig(&right);
    project.write("home/.kube/config", "users: [{user: {token: hunter2");
    let said = project.plumb("up -f").fails(&["cannot use the kubeconfig", "home/.kube/config"]);
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn a_run_with_no_kubeconfig_says_where_it_looked_and_leaves_the_state_alone() {
    let project = Project::python("nowhere", "ConfigMap('a')");
    project.plumb("stack init dev").ok();
    let before = project.stored_state();
    let places = ["`kubeconfig` setting", "KUBECONFIG", "no-kubeconfig", "service account"];
    let said = project.plumb("up -y").fails(&places);
    assert!(said.contains("no kubeconfig was found") && said.contains("--sandbox"), "{said}");
    assert_eq!(project.stored_state(), before);
}

/// Hands out the lines of the file `answers` in turn, and fails when there are no more.
const PLUGIN: &str = r#"#!/bin/sh
cd "$(dirname "$0")" && echo >> calls
answer=$(sed -n "$(wc -l < calls)p" answers)
[ -n "$answer" ] || { echo "$PASSWORD"; echo "the session of $PASSWORD is over" >&2; exit 1; }
echo "{\"status\": $answer}"
"#;

#[test]
fn a_plugins_token_is_fetched_again_when_it_expires_or_is_rejected() {
    let mut project =
        Project::python("exec", "Deployment('web', metadata=named('web'), spec=pods())");
    let admin = Kubeconfig::of(plane(), "sso");
    let (valid, rejected) = (admin.user.clone(), json!({"token": "revoked"}));
    let expired = json!({"token": valid["token"], "expirationTimestamp": "2020-01-01T00:00:00Z"});
    let exec = json!({"command": "./login", "env": [{"name": "PASSWORD", "value": "hunter2"}]});
    project.write("auth/login", PLUGIN);
    fs_err::set_permissions(project.folder.join("auth/login"), Permissions::from_mode(0o755))
        .unwrap();
    project.write("auth/config", &admin.with_user(json!({"exec": exec})).text());
    project.set_env("KUBECONFIG", project.folder.join("auth/config"));
    let run = |answers: &[&serde_json::Value], command| {
        project
            .write("auth/answers", &answers.iter().map(|it| format!("{it}\n")).collect::<String>());
        project.write("auth/calls", "");
        (project.plumb(command), project.read("auth/calls").len())
    };

    let (outcome, calls) = run(&[&expired, &expired, &expired, &rejected, &valid], "up -f");
    outcome.ok();
    assert_eq!((calls, project.writes()), (5, vec!["create deployments".into()]));
    // It fails at once, and then in the middle of a run.
    for answers in [&[][..], &[&expired, &expired]] {
        let said = run(answers, "destroy -f").0.fails(&["auth/", "login` failed", "is over"]);
        assert!(!said.contains("hunter2") && !said.contains("does not answer"), "{said}");
    }
}

#[test]
fn rotated_credentials_replace_nothing_and_a_destroy_finds_the_new_ones() {
    let program = r#"
        provider = k8s.Provider("it", kubeconfig=os.environ["FILE"])
        ConfigMap("a", metadata=named("a"), data={"k": "ours"}, opts=ResourceOptions(provider=provider))
        ConfigMap("b", metadata=named("b"))"#;
    let (mut project, admin) = (Project::python("rotated", program), Kubeconfig::of(plane(), "it"));
    let revoked = admin.clone().with_user(json!({"token": "revoked"}));
    project.use_kubeconfig(&admin);
    let rotate = |project: &mut Project, old: &str, new: &str| {
        project.write(old, &revoked.text());
        project.write(new, &admin.text());
        project.set_env("FILE", new);
        project.plumb(&format!("config set kubernetes:kubeconfig {new}")).ok();
    };
    rotate(&mut project, "none", "january");
    project.plumb("up -f").ok();
    project.audit();

    rotate(&mut project, "january", "february");
    project.plumb("up -y --expect-no-changes").ok();
    project.plumb("refresh -f --run-program=false").ok();

    rotate(&mut project, "february", "leap-day");
    cluster::edit(&project.path("configmaps", "a"), &json!({"data": {"k": "theirs"}}));
    project.plumb("up -f --refresh").says(&["sets back `data.k`"]);
    project.audit();

    rotate(&mut project, "leap-day", "march");
    project.plumb("destroy -f --run-program=false").fails(&["are rejected"]);
    assert_eq!(project.writes(), [""; 0]);
    project.plumb("destroy -y").says(&["running the program"]);
    assert_eq!(project.writes(), ["delete configmaps"; 2]);
}
