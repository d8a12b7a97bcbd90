//! Runs as a user who has few rights in the shared cluster.

use kube::config::Kubeconfig;
use serde_json::json;

use super::{Project, cluster, plane};

impl Project {
    /// Points later runs without `--sandbox` at the shared cluster, as its administrator.
    pub(crate) fn act_as_admin(&mut self) {
        self.set_env("KUBECONFIG", plane().sandbox_file("kubeconfig"));
    }

    /// The same, as a user who has only these `verbs` on these core `resources`.
    pub(crate) fn act_with_only(&mut self, verbs: &[&str], resources: &[&str]) {
        let (name, api) = (&self.name, "/apis/rbac.authorization.k8s.io/v1");
        let rules = json!([{"apiGroups": [""], "resources": resources, "verbs": verbs}]);
        cluster::create(
            &format!("{api}/clusterroles"),
            &json!({"metadata": {"name": name}, "rules": rules}),
        );
        let binding = json!({
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "User", "name": name}],
        });
        cluster::create(&format!("{api}/clusterrolebindings"), &binding);
        let asked = json!({"spec": {"user": name, "resourceAttributes": {"verb": verbs[0], "resource": resources[0]}}});
        super::until("the rights are in force", || {
            let review =
                cluster::create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &asked);
            (review["status"]["allowed"] == true).then_some(())
        });

        let kubeconfig = Kubeconfig::read_from(plane().sandbox_file("kubeconfig")).unwrap();
        let mut written = serde_json::to_value(kubeconfig).unwrap();
        written["users"][0]["user"]["as"] = json!(name);
        self.write("limited.json", &written.to_string());
        self.set_env("KUBECONFIG", self.folder.join("limited.json"));
    }
}
