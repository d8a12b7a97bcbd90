//! Secrets reach the cluster, and nothing else.

use base64::{Engine as _, engine::general_purpose::STANDARD};

use crate::support::{Project, files, plane};

const SECRET: &str = "correct-horse";
const ENCODED: &str = "Y29ycmVjdC1ob3JzZQ==";

const PROGRAM: &str = r#"
    password = pulumi.Config().require_secret("password")
    password.apply(lambda text: print("the password is", text))
    secret = Secret("a", metadata=named("a"), string_data={"password": password})
    ConfigMap("b", data={"url": pulumi.Output.concat("db://", password)})
    pulumi.export("encoded", secret.data["password"])"#;

#[track_caller]
fn assert_clean(text: &str) {
    // Within a longer text it has three encodings, by where it starts.
    let encoded = (0..3).map(|skip| STANDARD.encode(&SECRET[skip..][..9]));
    for form in encoded.chain([SECRET.to_owned()]) {
        assert!(!text.contains(&form), "a secret shows as {form} in:\n{text}");
    }
}

#[test]
fn a_secret_is_in_nothing_that_a_saved_plan_or_a_rollback_leaves() {
    let project = Project::python("planted", PROGRAM);
    project.plumb(&format!("config set --secret password {SECRET}")).ok();
    let run = |command: &str| {
        assert_clean(
            &project.plumb(&format!("{command} --sandbox --diff --event-log events")).ok(),
        );
        assert_clean(&project.read("events"));
        assert_clean(&project.stored());
    };
    run("up -f");
    // The second Secret's text is not marked as secret.
    project.edit(&format!(
        "{PROGRAM}
    Secret('c', metadata=named('c'), string_data={{'plain': 'x{SECRET}'}})
    ConfigMap('d', data={{'url': pulumi.Output.concat('d://', password)}})"
    ));
    run("preview --save-plan plan.json");
    assert_clean(&project.read("plan.json"));
    run("up -y --plan plan.json");
    run("rollback -y --json");
    assert_clean(&project.plumb("stack history --sandbox --json").ok());
}

#[test]
fn a_secret_is_in_no_output_and_no_file() {
    let project = Project::python("hidden", PROGRAM);
    project.plumb(&format!("config set --secret password {SECRET}")).ok();
    assert_clean(&project.plumb("preview --sandbox --json").ok());
    assert_clean(&project.plumb("up --sandbox -y --diff").says(&["the password is [secret]"]));
    assert_clean(&project.plumb("stack output --sandbox --json").says(&["[secret]"]));
    assert_eq!(project.live("secrets", "a").unwrap()["data"]["password"], ENCODED);
    assert_eq!(project.outputs()["encoded"], ENCODED);
    project.assert_settled();

    let state = files(&plane().sandbox_file("data/state/hidden"));
    assert!(state.iter().any(|file| file.to_string_lossy().contains("/snapshot-")));
    for file in state.into_iter().chain([project.folder.join("Pulumi.dev.yaml")]) {
        assert_clean(&fs_err::read_to_string(file).unwrap());
    }

    project.plumb("config set --secret password another-one").ok();
    let plan = project.preview().says(&["data.password"]);
    assert_clean(&plan);
    assert!(!plan.contains("another-one"), "{plan}");
}

#[test]
fn the_servers_complaint_about_a_secret_is_masked() {
    let program =
        "ConfigMap('a', metadata={'labels': {'k': pulumi.Output.secret('correct-horse!')}})";
    assert_clean(&Project::python("quoted", program).up().fails(&["Invalid value: \"[secret]\""]));
}

#[test]
fn a_wrong_passphrase_changes_nothing() {
    let mut project = Project::python("passphrase", PROGRAM);
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "right");
    project.plumb(&format!("config set --secret password {SECRET}")).ok();
    assert!(project.read("Pulumi.dev.yaml").contains("encryptionsalt"));
    project.up().ok();
    project.audit();

    project.set_env("PULUMI_CONFIG_PASSPHRASE", "wrong");
    project.up().fails(&["incorrect passphrase"]);
    project.destroy().fails(&["incorrect passphrase"]);
    assert_eq!(project.writes(), [""; 0]);
}

#[test]
fn the_reason_for_a_replacement_quotes_no_secret() {
    let program = |image| {
        format!(
            r#"
            env = [{{"name": "URL", "value": pulumi.Output.secret("db://correct-horse?a=<{image}>&b")}}]
            pod = {{"restart_policy": "Never", "containers": [{{"name": "job", "image": "{image}", "env": env}}]}}
            k8s.batch.v1.Job("job", spec={{"template": {{"spec": pod}}}})
            k8s.core.v1.Pod("pod", spec=pod)"#
        )
    };
    let project = Project::python("requoted", &program("one"));
    project.up().ok();
    project.edit(&program("two"));
    assert_clean(&project.preview().says(&["spec.template: field is immutable", "2 to replace"]));
}
