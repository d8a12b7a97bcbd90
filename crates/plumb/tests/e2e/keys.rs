//! Secrets providers, and changing from one to another.

use crate::support::{Outcome, Project, Running, files, plane};

const KMS: &str = "awskms://alias/ours?region=eu-west-1&context_team=shop";
const FILE: &str = "Pulumi.dev.yaml";
const PROGRAM: &str = "pulumi.export('token', pulumi.Config().require_secret('token'))";

fn deploy(project: &Project) {
    project.plumb("config set token hunter2 --secret").ok();
    project.plumb("up -f").ok();
}

#[track_caller]
fn assert_opens(project: &Project) {
    for command in ["config get token", "stack output token --show-secrets"] {
        project.plumb(command).says(&["hunter2"]);
    }
}

fn change_passphrase(project: &Project, new: &str) -> Outcome {
    project.write("input", new);
    let input = std::fs::File::open(project.folder.join("input")).unwrap();
    let command = project.command("stack change-secrets-provider passphrase");
    Running::reading(command, input.into()).wait()
}

/// Every ciphertext and salt in the stack's file, state and history.
fn sealed(project: &Project) -> Vec<String> {
    let state = files(&plane().path.join("state").join(&project.name));
    let texts = state.iter().map(|it| fs_err::read_to_string(it).unwrap());
    let text: String = texts.chain([project.read(FILE)]).collect();
    assert!(!text.contains("hunter2"), "{text}");
    text.split(['"', ' ', '\n']).filter(|it| it.starts_with("v1:")).map(Into::into).collect()
}

#[test]
fn a_stack_under_kms_opens_only_with_its_context_and_can_leave() {
    let mut project = Project::python("keys-cloud", PROGRAM);
    project.use_kms();
    let init = |url: &str| project.plumb(&format!("stack init dev --secrets-provider {url}"));
    init(&KMS.replace("ours", "theirs")).fails(&["`alias/theirs`", "NotFoundException"]);
    init(&format!("{KMS}&fips=true")).fails(&["`fips` is not supported"]);
    init(&format!("{KMS}&profile=nobody")).fails(&["no AWS credentials"]);
    init(KMS).ok();
    deploy(&project);
    assert_opens(&project);

    let file = project.read(FILE);
    assert!(file.contains(KMS) && file.contains("encryptedkey: "), "{file}");
    project.write(FILE, &file.replace("team=shop", "team=blog"));
    project.plumb("config get token").fails(&["InvalidCiphertextException", "`context_`"]);
    project.write(FILE, &file);

    project.plumb("stack change-secrets-provider default").ok();
    assert!(!project.read(FILE).contains("kms") && !project.stored_state().contains("kms"));
    assert_opens(&project);
}

#[test]
fn a_change_of_key_that_was_cut_short_is_finished_and_leaves_nothing_under_the_old_one() {
    let mut project = Project::python("keys-change", PROGRAM);
    project.use_kms();
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "old");
    deploy(&project);
    project.up().ok();
    let (file, old) = (project.read(FILE), sealed(&project));
    change_passphrase(&project, "").fails(&["no new passphrase"]);

    // The file is written last, so this is what a crash before that leaves.
    change_passphrase(&project, "new\n").ok();
    project.write(FILE, &file);
    change_passphrase(&project, "new").ok();
    project.plumb("config get token").fails(&["incorrect passphrase"]);
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "new");
    assert_eq!(project.outputs()["token"], "hunter2");

    project.plumb(&format!("stack change-secrets-provider {KMS}")).ok();
    project.set_env("PULUMI_CONFIG_PASSPHRASE", "forgotten");
    assert_opens(&project);
    project.plumb("stack history --json --show-secrets").says(&["hunter2"]);
    assert!(old.len() > 2 && sealed(&project).iter().all(|it| !old.contains(it)));
}
