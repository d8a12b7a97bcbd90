//! What EKS writes inside a cluster, under the names of its own field managers.

use k8s_openapi::api::{core::v1::ConfigMap, rbac::v1::ClusterRoleBinding};
use kube::{
    Api, Client,
    api::{DeleteParams, Patch, PatchParams, PostParams},
};
use serde_json::json;

use super::{access::Compute, aws_auth, catalog::POLICIES};

const ADDON_MANAGER: &str = "eks";
const NODE_MANAGER: &str = "vpcLambda";

const COREFILE: &str = ".:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
    loadbalance
}
";

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug)]
pub(super) enum Chore {
    /// Binds a group to the role of each access policy, so that RBAC can say what one allows.
    BindPolicies,
    Map {
        role: String,
        compute: Compute,
    },
    Unmap {
        role: String,
    },
    CoreDns {
        corefile: Option<String>,
        conflicts: Conflicts,
    },
    RemoveCoreDns,
}

/// What an add-on does about a field that somebody has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conflicts {
    Fail,
    Overwrite,
    Preserve,
}

/// The group that has the rights of a ClusterRole.
pub(super) fn group_for(role: &str) -> String {
    format!("eks:access-policy:{role}")
}

pub(super) fn config_maps(client: &Client) -> Api<ConfigMap> {
    Api::namespaced(client.clone(), "kube-system")
}

impl Chore {
    pub(super) fn stock_coredns() -> Self {
        Self::CoreDns { corefile: None, conflicts: Conflicts::Overwrite }
    }

    pub(super) async fn run(self, client: &Client) -> Result<(), Failure> {
        let api = config_maps(client);
        match self {
            Self::BindPolicies => bind_policies(client).await,
            Self::Map { role, compute } => edit_roles(&api, &role, Some(compute)).await,
            Self::Unmap { role } => {
                // A list that cannot be edited must not keep a node group from being deleted.
                let _ = edit_roles(&api, &role, None).await;
                Ok(())
            }
            Self::CoreDns { corefile, conflicts } => {
                let labels =
                    json!({"eks.amazonaws.com/component": "coredns", "k8s-app": "kube-dns"});
                let object = Patch::Apply(json!({
                    "apiVersion": "v1",
                    "kind": "ConfigMap",
                    "metadata": {"name": "coredns", "labels": labels},
                    "data": {"Corefile": corefile.as_deref().unwrap_or(COREFILE)},
                }));
                let force = conflicts == Conflicts::Overwrite;
                let params = PatchParams { force, ..PatchParams::apply(ADDON_MANAGER) };
                match api.patch("coredns", &params, &object).await {
                    Err(error) if has_code(&error, 409) && conflicts == Conflicts::Preserve => {
                        Ok(())
                    }
                    Err(kube::Error::Api(status)) if status.code == 409 => {
                        Err(format!("ConfigurationConflict: {}", status.message).into())
                    }
                    other => Ok(other.map(drop)?),
                }
            }
            Self::RemoveCoreDns => match api.delete("coredns", &DeleteParams::default()).await {
                Err(error) if !has_code(&error, 404) => Err(error.into()),
                _ => Ok(()),
            },
        }
    }
}

async fn bind_policies(client: &Client) -> Result<(), Failure> {
    let api = Api::<ClusterRoleBinding>::all(client.clone());
    for (_, role) in POLICIES {
        let (name, rbac) = (group_for(role), "rbac.authorization.k8s.io");
        let binding = Patch::Apply(json!({
            "apiVersion": format!("{rbac}/v1"),
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": rbac, "kind": "Group", "name": name}],
        }));
        api.patch(&name, &PatchParams::apply(ADDON_MANAGER), &binding).await?;
    }
    Ok(())
}

/// Reads, merges and writes, and begins again if somebody else wrote in between.
async fn edit_roles(
    api: &Api<ConfigMap>,
    role: &str,
    compute: Option<Compute>,
) -> Result<(), Failure> {
    let params = PostParams { field_manager: Some(NODE_MANAGER.into()), dry_run: false };
    loop {
        let mut object = api.get_opt(aws_auth::NAME).await?.unwrap_or_default();
        let roles = object.data.get_or_insert_default().entry(aws_auth::ROLES.into()).or_default();
        let Some(edited) = aws_auth::edited(roles, role, compute)? else { return Ok(()) };
        *roles = edited;
        let written = match object.metadata.name.replace(aws_auth::NAME.into()) {
            Some(name) => api.replace(&name, &params, &object).await,
            None => api.create(&params, &object).await,
        };
        match written {
            Err(error) if has_code(&error, 409) => {}
            other => return Ok(other.map(drop)?),
        }
    }
}

fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}
