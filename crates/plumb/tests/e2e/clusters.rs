//! Which cluster a stack's objects are in: wrong ones, new ones, and ones that are gone.

use crate::support::{Gate, Kubeconfig, Project, cluster, plane, second_plane};

const ONE: &str = "ConfigMap('a', metadata=named('a'))";
const WRONG: &str = "reaches another cluster";

fn both() -> (Kubeconfig, Kubeconfig) {
    (Kubeconfig::of(plane(), "first"), Kubeconfig::of(second_plane(), "second"))
}

/// Whether the first and the second cluster have the ConfigMap `name`.
fn held(project: &Project, name: &str) -> [bool; 2] {
    let path = project.path("configmaps", name);
    [cluster::get(&path).is_some(), second_plane().cluster().get(&path).is_some()]
}

/// A project whose [`ONE`] object is in the first cluster, which is the ambient one.
fn deployed(name: &str) -> Project {
    let mut project = Project::python(name, ONE);
    project.use_kubeconfig(&Kubeconfig::of(plane(), "first"));
    project.plumb("up -f").ok();
    project
}

#[test]
fn another_current_context_stops_every_write_until_the_move_is_confirmed() {
    let ((first, second), mut project) = (both(), deployed("wrong-cluster"));
    let plan = project.plumb("destroy --preview-only --json").json();
    assert!(plan["diagnostics"].to_string().contains(first.server()), "{plan}");

    project.use_kubeconfig(&second);
    project.edit(&format!("ConfigMap('new', metadata=named('new'))\n{ONE}"));
    for command in ["up -f --continue-on-error", "destroy -f", "refresh -f"] {
        project.plumb(command).fails(&[
            WRONG,
            "`first`",
            first.server(),
            "`second`",
            second.server(),
        ]);
    }
    assert_eq!([held(&project, "a"), held(&project, "new")], [[true, false], [false, false]]);

    project.plumb("up -y --allow-move").says(&["moves from the cluster `first`", "left running"]);
    assert_eq!([held(&project, "a"), held(&project, "new")], [[true, true], [false, true]]);
    project.plumb("destroy -y").says(&["using the cluster `second`"]);
    assert_eq!(held(&project, "a"), [true, false]);
}

#[test]
fn a_move_by_the_providers_settings_deletes_from_the_old_cluster() {
    let program = r#"
        provider = k8s.Provider("it", context=os.environ["CONTEXT"], cluster_identifier=os.environ["ID"])
        home = Namespace("home", metadata={"name": NAME}, opts=ResourceOptions(provider=provider))
        ConfigMap("a", metadata={"name": "a", "namespace": home.metadata.name}, opts=ResourceOptions(provider=provider))"#;
    let ((first, second), mut project) = (both(), Project::python("moving", program));
    project.write("both", &Kubeconfig::merged(&[&first, &second]));
    project.set_env("KUBECONFIG", project.folder.join("both"));
    let mut run = |context, identifier, command| {
        project.set_env("CONTEXT", context);
        project.set_env("ID", identifier);
        project.plumb(command)
    };
    let held = || {
        let path = "/api/v1/namespaces/moving/configmaps/a";
        [cluster::get(path).is_some(), second_plane().cluster().get(path).is_some()]
    };
    run("first", "blue", "up -f").ok();
    run("second", "blue", "up -f").fails(&[WRONG, "--allow-move"]);
    // The refused settings were not recorded.
    run("second", "blue", "refresh -f --expect-no-changes").says(&["using the cluster `first`"]);
    assert_eq!(held(), [true, false]);

    run("second", "blue", "up -y --allow-move").says(&["3 to replace"]);
    assert_eq!(held(), [false, true]);
    run("first", "green", "up -f").says(&["3 replaced"]);
    assert_eq!(held(), [true, false]);
}

#[test]
fn the_error_gives_the_command_that_forgets_a_cluster_and_no_other() {
    let program = r#"
        there = k8s.Provider("there", kubeconfig="second.kubeconfig")
        a = ConfigMap("a", metadata=named("a"), opts=ResourceOptions(protect=True))
        ConfigMap("b", metadata=named("b"), opts=ResourceOptions(provider=there, parent=a, protect=False))"#;
    let ((first, second), mut project) = (both(), Project::python("forgetting", program));
    project.write("second.kubeconfig", &second.text());
    project.use_kubeconfig(&first);
    project.plumb("up -f").ok();
    let uid = || {
        second_plane().cluster().get("/api/v1/namespaces/default/configmaps/forgetting-b").unwrap()
    };
    let before = uid();

    project.use_kubeconfig(&Kubeconfig::of(second_plane(), "rebuilt"));
    let error = project.plumb("preview").fails(&[WRONG]);
    let command = error.split('`').find_map(|it| it.strip_prefix("plumb state ")).unwrap();
    project.plumb("state forget-cluster -y").fails(&["more than one", "`first`", "`second`"]);
    project.plumb(&format!("state {command}")).fails(&["needs confirmation"]);
    project.plumb(&format!("state {command} -y")).says(&["Forgot 1 object in the cluster `first`"]);

    project.plumb("up -f").says(&["1 created"]);
    assert_eq!((held(&project, "a"), uid()), ([true, true], before));
}

#[test]
fn a_cluster_that_does_not_answer_is_gone_only_if_the_user_says_so() {
    let ((first, second), mut project) = (both(), deployed("unreachable"));
    project.use_kubeconfig(&first.clone().silenced());
    project.plumb("destroy -f").fails(&["cannot reach the cluster", "state forget-cluster"]);

    project.set_env("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE", "true");
    project.edit("ConfigMap('a', metadata=named('a'), data={'new': 'data'})");
    project.plumb("up -f --refresh --expect-no-changes").says(&["cannot reach the cluster"]);
    project.set_env("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE", "");

    project.set_env("PULUMI_K8S_DELETE_UNREACHABLE", "true");
    project.plumb("refresh --preview-only").says(&["1 to delete"]);
    project.use_kubeconfig(&first.clone().with_user(serde_json::json!({"token": "expired"})));
    project.plumb("destroy -f").fails(&["are rejected"]);

    project.use_kubeconfig(&second);
    project.plumb("up -y").says(&["1 to create", "is gone", "`deleteUnreachable`"]);
    project.use_kubeconfig(&second.silenced());
    project.plumb("destroy -y").says(&["does not answer"]);
    assert!(!project.stored_state().contains("ConfigMap"));
    assert_eq!(held(&project, "a"), [true, true]);
}

#[test]
fn delete_unreachable_does_not_give_up_a_cluster_that_the_old_settings_reach() {
    let ((_, second), project) = (both(), deployed("still-there"));
    project.write("elsewhere", &second.text());
    project.plumb("config set kubernetes:kubeconfig elsewhere").ok();
    project.plumb("config set kubernetes:deleteUnreachable true").ok();
    project.plumb("up -f").fails(&[WRONG]);
    project.write("elsewhere", &second.silenced().text());
    project.plumb("destroy -f --run-program").fails(&["recorded settings still reach"]);
    assert_eq!(held(&project, "a"), [true, false]);
}

#[test]
fn a_resource_does_not_slip_into_another_cluster_by_changing_its_provider() {
    let ((_, second), project) = (both(), deployed("slipping"));
    project.write("elsewhere", &second.text());
    project.edit(
        "provider = k8s.Provider('it', kubeconfig='elsewhere', delete_unreachable=True)
ConfigMap('a', metadata=named('a'), opts=ResourceOptions(provider=provider))",
    );
    project.plumb("up -f").fails(&[WRONG]);
    assert_eq!(held(&project, "a"), [true, false]);
    project.plumb("up -f --allow-move").ok();
    assert_eq!(held(&project, "a"), [false, true]);
}

#[test]
fn a_project_can_rule_out_the_current_context() {
    let program =
        "ConfigMap('a', metadata=named('a'), opts=ResourceOptions(provider=k8s.Provider('it')))";
    let mut project = Project::python("no-ambient", &format!("{program}\nConfigMap('b')"));
    let manifest = project.read("Pulumi.yaml");
    project.write(
        "Pulumi.yaml",
        &format!("{manifest}config:\n  plumb:requireExplicitCluster: true\n"),
    );
    project.use_kubeconfig(&Kubeconfig::of(plane(), "mine"));
    project.plumb("up -f --continue-on-error").fails(&["names no cluster", "2 failed"]);
    assert_eq!(project.writes(), [""; 0]);

    project.edit(ONE);
    project.plumb("config set kubernetes:context mine").ok();
    project.plumb("preview").says(&["using the cluster `mine`"]);
    project.plumb("config set --path pulumi:disable-default-providers[0] kubernetes").ok();
    project.plumb("preview").fails(&["the default provider for `kubernetes` is disabled"]);
}

#[test]
fn a_teammate_with_another_kubeconfig_and_namespace_plans_no_change() {
    let mut project = Project::node("teammate");
    let program = r#"
        const k8s = require("@pulumi/kubernetes");
        const provider = new k8s.Provider("it");
        new k8s.core.v1.ConfigMap("a", {metadata: {name: "teammate-a"}}, {provider});
        new k8s.core.v1.ConfigMap("b", {metadata: {name: "teammate-b"}});"#;
    project.write("index.js", program);
    project.use_kubeconfig(&Kubeconfig::of(plane(), "ann"));
    project.plumb("up -f").ok();
    project.audit();

    // Her file stays, and leads elsewhere, so that using it would show.
    project.write("ann.kubeconfig", &Kubeconfig::of(plane(), "ann").silenced().text());
    let bob = Kubeconfig::of(plane(), "bob").through(&Gate::new().kubeconfig);
    project.use_kubeconfig(&bob.in_namespace("kube-public"));
    project.plumb("refresh -f --run-program=false --expect-no-changes").ok();
    let said = project.plumb("up -f --expect-no-changes").ok();
    assert_eq!(said.matches("stay in `default`").count(), 1, "{said}");
    project.plumb("destroy -f --run-program=false").ok();
    assert_eq!(project.writes(), ["delete configmaps"; 2]);
}

#[test]
fn a_user_with_rights_in_one_namespace_does_all_work_there_in_turns_with_an_administrator() {
    let program = r#"
        Deployment("web", spec=pods(replicas=int(os.environ["REPLICAS"])))
        Service("web", spec={"selector": {"app": NAME}, "ports": [{"port": 80}]})"#;
    let mut project = Project::python("confined", program);
    let admin = Kubeconfig::of(plane(), "admin");
    // The two share no address, so only the objects can show that they share a cluster.
    let user =
        Kubeconfig::of(plane(), "user").through(&Gate::new().kubeconfig).confined_to("confined");
    // Returns the Deployments' replicas, and how many Services there are.
    let mut run = |who: &Kubeconfig, replicas, command| {
        project.use_kubeconfig(who);
        project.set_env("REPLICAS", replicas);
        let said = project.plumb(command).ok();
        assert!(!said.contains("warning"), "{said}");
        let list = |path| cluster::get(path).unwrap()["items"].as_array().unwrap().clone();
        let deployments = list("/apis/apps/v1/namespaces/confined/deployments");
        let ready = deployments.iter().map(|it| it["status"]["readyReplicas"].as_u64().unwrap());
        (ready.collect::<Vec<_>>(), list("/api/v1/namespaces/confined/services").len())
    };
    assert_eq!(run(&user, "1", "up -y"), (vec![1], 1));
    run(&admin, "1", "up -f --expect-no-changes");
    assert_eq!(run(&user, "2", "up -y"), (vec![2], 1));
    run(&user, "2", "refresh -f --expect-no-changes");
    assert_eq!(run(&user, "2", "destroy -y"), (vec![], 0));

    assert_eq!(run(&admin.in_namespace("confined"), "1", "up -f"), (vec![1], 1));
    run(&user, "1", "up -f --expect-no-changes");
    assert_eq!(run(&user, "1", "destroy -f"), (vec![], 0));
}
