//! `aws-auth`, and other lists that are owned entry by entry.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard},
    thread,
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use plumb_core::lock;
use serde_json::{Value as Json, json};

use crate::support::{Project, cluster, plane, setting};

const MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";
const AWS_AUTH: &str = "/api/v1/namespaces/kube-system/configmaps/aws-auth";

/// A cluster has one `aws-auth`, so the tests take turns, each starting without it.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = lock(&TURN);
    cluster::get(AWS_AUTH).inspect(|_| cluster::delete(AWS_AUTH));
    turn
}

fn entry(role: &str) -> String {
    format!(
        "- groups:\n  - {role}s\n  rolearn: arn:aws:iam::111122223333:role/{role}\n  username: {role}\n"
    )
}

fn program(roles: &[&str]) -> String {
    let text: String = roles.iter().map(|role| entry(role)).collect();
    format!(
        "ConfigMap('auth', metadata={{'name': 'aws-auth', 'namespace': 'kube-system'}}, data={{'mapRoles': {text:?}}})"
    )
}

/// The user names in the live `mapRoles`.
fn roles() -> Vec<String> {
    let map = cluster::get(AWS_AUTH).unwrap();
    let list: Vec<Json> =
        plumb_core::yaml::document(map["data"]["mapRoles"].as_str().unwrap()).unwrap();
    list.iter().map(|entry| entry["username"].as_str().unwrap().to_owned()).collect()
}

/// Adds a role as EKS and `kubectl edit` do: it reads, and writes if nothing has changed meanwhile.
fn add_role(manager: &str, role: &str) {
    let (cluster, query) = (plane().cluster(), format!("?fieldManager={manager}"));
    loop {
        let (method, path, mut map) = match cluster.get(AWS_AUTH) {
            Some(map) => ("PUT", AWS_AUTH, map),
            None => ("POST", MAPS, json!({"metadata": {"name": "aws-auth"}})),
        };
        let before =
            map["data"]["mapRoles"].as_str().filter(|it| it.trim() != "[]").unwrap_or_default();
        map["data"]["mapRoles"] = format!("{before}{}", entry(role)).into();
        match cluster.attempt(method, &format!("{path}{query}"), "application/json", &map) {
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
            written => return drop(written.unwrap()),
        }
    }
}

#[test]
fn eks_may_write_aws_auth_before_after_or_between_our_read_and_write() {
    // A hook runs after the plan has read the cluster, and before the write.
    let hook = "def meanwhile(_):\n    \
                    if not pulumi.runtime.is_dry_run(): print('planned', flush=True)\n    \
                    while not os.path.exists('go'): time.sleep(0.02)\n\
                hooks = pulumi.ResourceHookBinding(before_create=[pulumi.ResourceHook('meanwhile', meanwhile)])\n";
    let ours = program(&["admin"]);
    let hooked = format!("{hook}{}, opts=ResourceOptions(hooks=hooks))", &ours[..ours.len() - 1]);
    for order in ["before", "between", "after"] {
        let _turn = turn();
        let project = Project::python(&format!("eks-{order}"), &hooked);
        let eks = |now| (order == now).then(|| add_role("vpcLambda", "node"));
        eks("before");
        let mut up = project.start("up --sandbox -f");
        up.says("planned");
        eks("between");
        project.write("go", "");
        up.wait().ok();
        eks("after");

        assert_eq!(
            BTreeSet::from_iter(roles()),
            ["admin", "node"].map(String::from).into(),
            "{order}"
        );
        project.assert_settled();
        project.destroy().ok();
        assert_eq!(
            cluster::get(AWS_AUTH).unwrap()["data"],
            json!({"mapRoles": entry("node")}),
            "{order}"
        );
    }
}

#[test]
fn hand_added_roles_survive_requoting_edits_and_a_destroy() {
    let _turn = turn();
    let project = Project::python("hand-added", &program(&["admin", "ci"]));
    project.up().ok();
    let uid = cluster::get(AWS_AUTH).unwrap()["metadata"]["uid"].clone();
    add_role("kubectl-edit", "oncall");

    let requoted = program(&["ci", "admin"]).replace("username: admin", "username: 'admin'");
    project.edit(&requoted);
    project.audit();
    project.plumb("up --sandbox -y --refresh --expect-no-changes").ok();
    assert_eq!(project.writes(), [""; 0]);

    project.edit(&program(&["admin", "audit"]));
    let plan =
        project.plumb("up --sandbox -y --diff").says(&["-   username: ci", "+   username: audit"]);
    assert!(!plan.contains("-   username: oncall"), "{plan}");
    assert_eq!(roles(), ["admin", "oncall", "audit"]);

    cluster::edit(AWS_AUTH, &json!({"data": {"mapRoles": entry("oncall") + &entry("audit")}}));
    project.preview().says(&["role/admin", "kubectl-edit"]);
    project.plumb("up --sandbox -f --refresh").ok();
    assert_eq!(roles(), ["oncall", "audit", "admin"]);

    project.destroy().says(&["stays for the entries of others"]);
    assert_eq!(
        (roles(), &cluster::get(AWS_AUTH).unwrap()["metadata"]["uid"]),
        (vec!["oncall".into()], &uid)
    );
}

#[test]
fn a_list_that_does_not_parse_is_an_error_and_nothing_is_written() {
    let _turn = turn();
    let project = Project::python("garbled", &program(&["admin"]));
    project.up().ok();
    project.audit();
    project.edit(&program(&["admin"]).replace("  username", "username"));
    project.up().fails(&["`data.mapRoles` in the program is not a list of entries", "line"]);

    cluster::edit(AWS_AUTH, &json!({"data": {"mapRoles": "- rolearn: a\n username: [b"}}));
    project.edit(&program(&["admin", "ci"]));
    project.up().fails(&["`data.mapRoles` in the cluster is not a list of entries"]);
    project.destroy().fails(&["`data.mapRoles` in the cluster is not a list of entries"]);
    assert_eq!(project.writes(), [""; 0]);

    cluster::edit(AWS_AUTH, &json!({"data": {"mapRoles": entry("admin")}}));
    project.destroy().ok();
    assert_eq!(cluster::get(AWS_AUTH), None);
}

#[test]
fn no_foreign_entry_is_lost_to_a_race() {
    let _turn = turn();
    let (seed, rounds) = (setting("SEED", 1), setting("ROUNDS", 6));
    let draw = |turn: u64| (seed + turn).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    let (project, mut theirs) = (Project::python("raced", ""), BTreeSet::new());
    for round in 0..=rounds {
        let all = ["a", "b", "c", "d", "e"].into_iter().enumerate();
        let drawn = all.filter(|(bit, _)| round < rounds && draw(round) >> bit & 1 == 1);
        let ours: BTreeSet<_> = drawn.map(|(_, role)| role.to_owned()).collect();
        project.edit(&program(&ours.iter().map(String::as_str).collect::<Vec<_>>()));
        let mut run =
            project.start(if round < rounds { "up --sandbox -f" } else { "destroy --sandbox -f" });

        // From here on plumb reads and writes. The pauses only set the pace of the edits.
        run.says("using the cluster");
        for _ in 0..20 {
            let role = format!("theirs{}", theirs.len());
            add_role("kubectl-edit", &role);
            theirs.insert(role);
            thread::sleep(Duration::from_millis(draw(theirs.len() as u64) % 20));
        }
        run.wait().ok();
        assert_eq!(BTreeSet::from_iter(roles()), &theirs | &ours, "seed {seed}, round {round}");
    }
}

#[test]
fn a_renamed_patch_of_aws_auth_keeps_its_entries() {
    let _turn = turn();
    let patch = |name| {
        program(&["admin"])
            .replace("ConfigMap('auth'", &format!("k8s.core.v1.ConfigMapPatch('{name}'"))
    };
    let project = Project::python("repatched", &patch("old"));
    project.up().ok();
    add_role("vpcLambda", "node");
    project.edit(&patch("new"));
    let text =
        project.plumb("up --sandbox -y --diff").says(&["another stack or Patch declares it"]);
    assert!(!text.contains("-   username: admin"), "{text}");
    assert_eq!(roles(), ["admin", "node"]);
    project.destroy().ok();
    let map = cluster::get(AWS_AUTH).unwrap();
    assert_eq!((roles(), &map["metadata"]["annotations"]), (vec!["node".into()], &Json::Null));
}

#[test]
fn two_stacks_share_an_annotated_secret_s_list_and_an_entry_in_it() {
    let program = |name| {
        format!(
            "Secret('s', string_data={{'users': '[{{\"name\": \"{name}\"}}, {{\"name\": \"both\"}}]'}}, \
                 metadata={{'name': 'guest-list', 'annotations': {{'plumb/merge-entries': 'users=name'}}}})"
        )
    };
    let [first, second] =
        ["ann", "bob"].map(|name| Project::python(&format!("list-{name}"), &program(name)));
    let users = || {
        let secret = cluster::get("/api/v1/namespaces/default/secrets/guest-list").unwrap();
        let bytes = BASE64_STANDARD.decode(secret["data"]["users"].as_str().unwrap()).unwrap();
        let users: Vec<Json> = serde_json::from_slice(&bytes).unwrap();
        users.iter().map(|user| user["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    first.up().ok();
    second.up().ok();
    assert_eq!(users(), ["ann", "both", "bob"]);
    first.assert_settled();
    first.destroy().ok();
    assert_eq!(users(), ["both", "bob"]);
    second.assert_settled();

    let theirs = BASE64_STANDARD.encode(r#"[{"name": "both"}, {"name": "bob"}, {"name": "eve"}]"#);
    cluster::edit(
        "/api/v1/namespaces/default/secrets/guest-list",
        &json!({"data": {"users": theirs}}),
    );
    second.edit(&program("bob").replace("plumb/merge-entries", "other"));
    second.up().fails(&["has entries of others, and is no longer to be merged"]);
    second.destroy().ok();
    assert_eq!(users(), ["eve"]);
}
