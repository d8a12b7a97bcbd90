//! A cluster that the stack which owns it has deleted, as its other users see it.

use crate::support::{Gate, Project, Running, files, plane, second_plane, until};

const OWNER: &str = r#"
    from pulumi import dynamic
    class Clusters(dynamic.ResourceProvider):
        def diff(self, id, olds, news):
            changed = ["source"] if olds["source"] != news["source"] else []
            return dynamic.DiffResult(changes=bool(changed), replaces=changed)
        def create(self, props):
            outputs = {**props, "kubeconfig": open(props["source"]).read()}
            return dynamic.CreateResult(props["source"], outputs)
        def read(self, id, props):
            return dynamic.ReadResult("" if os.path.exists("gone") else id, props)
        def delete(self, id, props):
            while os.path.exists("hold"):
                open("gone", "w").close()
                time.sleep(0.02)
    class Cluster(dynamic.Resource): pass
    source, retain = open("wanted").read().split()
    options = ResourceOptions(retain_on_delete=retain == "retained", additional_secret_outputs=["kubeconfig"])
    cluster = Cluster(Clusters(), "main", {"source": source, "kubeconfig": None}, options)
    pulumi.export("kubeconfig", cluster.kubeconfig)"#;

const USER: &str = r#"
    owner = pulumi.StackReference("organization/cluster-owner/dev")
    provider = k8s.Provider("it", kubeconfig=owner.require_output("kubeconfig"))
    ConfigMap("a", metadata=named("a"), opts=ResourceOptions(provider=provider))"#;

const WRONG: &str = "reaches another cluster";
const PROOF: &str = "the stack cluster-owner/dev has deleted its resource `main`";

#[test]
fn records_are_dropped_only_once_the_owner_has_deleted_their_cluster_and_it_is_silent() {
    let (first, second) = (Gate::new(), Gate::before(second_plane()));
    let (owner, user) =
        (Project::python("cluster-owner", OWNER), Project::python("cluster-user", USER));
    owner.write("first", &first.kubeconfig);
    owner.write("second", &second.kubeconfig);
    let make = |wanted| {
        owner.write("wanted", wanted);
        owner.plumb("up -f").ok()
    };
    make("first retained");
    user.plumb("up -f").ok();

    // The owner lets go of the first cluster, and exports another kubeconfig.
    assert!(make("second retained").contains("cluster-user/dev: kubeconfig"));
    first.set_dropping(true);
    user.plumb("up -f").fails(&[WRONG, "forget-cluster"]);

    // It says that it has deleted it, and yet the cluster answers.
    make("first deleted");
    make("second deleted");
    first.set_dropping(false);
    user.plumb("up -f").fails(&[WRONG]);

    first.set_dropping(true);
    user.plumb("up -y").says(&["1 to create", PROOF]);
    assert!(second_plane().cluster().get(&user.path("configmaps", "a")).is_some());

    // A cluster that is made again in the same place is not the deleted one.
    owner.plumb("destroy -f --keep-dependents").ok();
    make("second deleted");
    second.set_dropping(true);
    user.plumb("destroy -f").fails(&["cannot reach the cluster"]);

    // The owner is killed between the deletion and its record, and is then removed altogether.
    owner.write("hold", "");
    let running = owner.start("destroy -f --keep-dependents");
    until("the cluster is deleted", || owner.folder.join("gone").exists().then_some(()));
    drop(running);
    owner.plumb("refresh -f").says(&["1 deleted"]);
    owner.plumb("destroy -f --keep-dependents --remove").ok();
    user.plumb("refresh --preview-only").says(&["1 to delete"]);
    // Its kubeconfig is now missing, which is no reason to go to the current context.
    owner.plumb("stack init dev").ok();
    user.edit(&USER.replace("require_output", "get_output"));
    let mut adrift = user.command("up -f");
    adrift.env("KUBECONFIG", plane().sandbox_file("kubeconfig"));
    user.audit();
    Running::start(adrift).wait().fails(&["no longer names a cluster", "--allow-move"]);
    assert_eq!(user.writes(), [""; 0]);
    // Another cluster has the address now, and the recorded credentials don't trust it.
    second.follow(plane());
    second.set_dropping(false);
    user.plumb("destroy -y").says(&[PROOF]);
    assert!(!user.stored_state().contains("ConfigMap"));
    for note in files(&plane().path.join("notes/deleted-clusters")) {
        let text = fs_err::read_to_string(note).unwrap();
        assert!(!text.contains("token") && !text.contains("127.0.0.1"), "{text}");
    }
}
