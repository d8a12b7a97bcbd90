//! Kubeconfigs for the sandboxes, as different people would have them.

use std::{net::TcpListener, thread};

use serde_json::{Value as Json, json};

use super::{Home, Project, cluster};

/// One cluster, user and context.
#[derive(Clone)]
pub(crate) struct Kubeconfig {
    name: String,
    cluster: Json,
    pub(crate) user: Json,
    namespace: Option<String>,
}

impl Kubeconfig {
    /// The administrator of `home`'s sandbox, under a context called `name`.
    pub(crate) fn of(home: &Home, name: &str) -> Self {
        let read =
            json!(kube::config::Kubeconfig::read_from(home.sandbox_file("kubeconfig")).unwrap());
        let (cluster, user) = (&read["clusters"][0]["cluster"], &read["users"][0]["user"]);
        Self { name: name.into(), cluster: cluster.clone(), user: user.clone(), namespace: None }
    }

    pub(crate) fn server(&self) -> &str {
        self.cluster["server"].as_str().unwrap()
    }

    /// With the server of another kubeconfig, such as a gate's.
    pub(crate) fn through(mut self, kubeconfig: &str) -> Self {
        let read = json!(kube::config::Kubeconfig::from_yaml(kubeconfig).unwrap());
        self.cluster = read["clusters"][0]["cluster"].clone();
        self
    }

    /// With another's server, and its own authority still.
    pub(crate) fn at(mut self, other: &Self) -> Self {
        self.cluster["server"] = other.server().into();
        self
    }

    /// With a server that hangs up on everyone.
    pub(crate) fn silenced(mut self) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        self.cluster["server"] = json!(format!("https://{}", listener.local_addr().unwrap()));
        thread::spawn(move || listener.incoming().for_each(drop));
        self
    }

    pub(crate) fn with_user(self, user: Json) -> Self {
        Self { user, ..self }
    }

    pub(crate) fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// As a new ServiceAccount of the shared cluster, with rights in a new `namespace` alone.
    pub(crate) fn confined_to(self, namespace: &str) -> Self {
        let named = |name: &str| json!({"metadata": {"name": name}});
        cluster::create("/api/v1/namespaces", &named(namespace));
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        cluster::create(&accounts, &named("deployer"));
        let binding = json!({
            "metadata": {"name": "deployer"},
            "roleRef": {"kind": "ClusterRole", "name": "edit"},
            "subjects": [{"kind": "ServiceAccount", "name": "deployer", "namespace": namespace}],
        });
        let rbac = "/apis/rbac.authorization.k8s.io/v1";
        cluster::create(&format!("{rbac}/namespaces/{namespace}/rolebindings"), &binding);
        super::until("the account has its rights", || {
            let review = json!({"spec": {
                "user": format!("system:serviceaccount:{namespace}:deployer"),
                "resourceAttributes": {"namespace": namespace, "verb": "patch", "resource": "services"},
            }});
            let review =
                cluster::create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review);
            (review["status"]["allowed"] == true).then_some(())
        });
        let issued = cluster::create(&format!("{accounts}/deployer/token"), &json!({"spec": {}}));
        self.with_user(json!({"token": issued["status"]["token"]})).in_namespace(namespace)
    }

    pub(crate) fn text(&self) -> String {
        Self::merged(&[self])
    }

    /// The first one's context is the current one.
    pub(crate) fn merged(all: &[&Self]) -> String {
        let each = |key: &str, of: fn(&Self) -> Json| -> Json {
            all.iter().map(|it| json!({"name": it.name, key: of(it)})).collect()
        };
        let context =
            |it: &Self| json!({"cluster": it.name, "user": it.name, "namespace": it.namespace});
        let kubeconfig = json!({
            "current-context": all[0].name,
            "contexts": each("context", context),
            "clusters": each("cluster", |it| it.cluster.clone()),
            "users": each("user", |it| it.user.clone()),
        });
        kubeconfig.to_string()
    }
}

impl Project {
    /// Makes `kubeconfig` the ambient one, in a file that is named after its context.
    pub(crate) fn use_kubeconfig(&mut self, kubeconfig: &Kubeconfig) {
        let file = format!("{}.kubeconfig", kubeconfig.name);
        self.write(&file, &kubeconfig.text());
        self.set_env("KUBECONFIG", self.folder.join(file));
    }

    /// The stack's newest snapshot, outside the sandbox.
    pub(crate) fn stored_state(&self) -> String {
        super::newest_snapshot(&self.home.path.join("state").join(&self.name))
    }
}
