//! The three servers: how each is started.
//!
//! They share a working directory and name their files relative to it, because a socket's path
//! may be only about 100 bytes long.

use std::{io, path::PathBuf};

use plumb_core::Problem;
use plumb_tools::{Tool, Toolbox};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    credentials::{CA_CERT, Identity, SERVER_CERT, SERVER_KEY, SIGNING_KEY, TOKENS, VERIFYING_KEY},
    egress,
    failure::cannot,
    layout::{self, Layout},
    server::Server,
};

pub(crate) const AUDIT_LOG: &str = "audit";
pub(crate) const CONTROLLERS_KUBECONFIG: &str = "controllers.kubeconfig";
const AUDIT_POLICY: &str = "audit-policy.json";
const EGRESS: &str = "egress.json";
const AUTHENTICATOR: &str = "authenticate.kubeconfig";
const AUTHORIZER: &str = "authorize.kubeconfig";

// etcd insists on a port, which becomes part of the socket's file name.
const ETCD_CLIENTS: &str = "unix://etcd.sock:0";
const ETCD_PEERS: &str = "unix://etcd-peers.sock:0";

/// Where the servers' programs are.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Programs {
    etcd: PathBuf,
    api_server: PathBuf,
    controllers: PathBuf,
}

impl Programs {
    pub(crate) async fn find(toolbox: &Toolbox) -> Result<Self, Problem> {
        let kubernetes = async {
            let api_server = toolbox.path(Tool::KubeApiserver).await?;
            Ok((api_server, toolbox.path(Tool::KubeControllerManager).await?))
        };
        let (etcd, (api_server, controllers)) =
            tokio::try_join!(toolbox.path(Tool::Etcd), kubernetes)?;
        Ok(Self { etcd, api_server, controllers })
    }
}

/// How a control plane's servers are run.
#[derive(Clone)]
pub(crate) struct Setup {
    programs: Programs,
    /// Whether admission webhooks are called.
    pub(crate) webhooks: bool,
    /// For an EKS cluster, the URL under which `authenticate` and `authorize` judge its callers.
    pub(crate) judge: Option<String>,
}

impl Setup {
    /// What the command that started the sandbox has chosen.
    pub(crate) fn read(layout: &Layout) -> Result<Self, Problem> {
        let programs = layout::read_json(&layout.programs())
            .map_err(cannot("start"))?
            .ok_or_else(|| Problem::new("only `plumb sandbox start` can start the supervisor"))?;
        Ok(Self { programs, webhooks: layout.webhooks().exists(), judge: None })
    }

    pub(crate) fn etcd(&self, layout: &Layout) -> io::Result<Server> {
        // One that was killed leaves its sockets, and the next would find their addresses in use.
        for socket in [ETCD_CLIENTS, ETCD_PEERS].map(|url| url.trim_start_matches("unix://")) {
            layout::if_present(fs_err::remove_file(layout.cluster().join(socket)))?;
        }
        let flags = [
            ("name", "sandbox"),
            ("data-dir", "etcd"),
            ("listen-client-urls", ETCD_CLIENTS),
            ("advertise-client-urls", ETCD_CLIENTS),
            ("listen-peer-urls", ETCD_PEERS),
            ("initial-advertise-peer-urls", ETCD_PEERS),
            ("initial-cluster", &format!("sandbox={ETCD_PEERS}")),
            // A restart waits out one election, which a lone member cannot lose.
            ("heartbeat-interval", "50"),
            ("election-timeout", "250"),
        ];
        Server::spawn(Tool::Etcd, &self.programs.etcd, &flags, layout)
    }

    pub(crate) fn api_server(&self, layout: &Layout, port: u16) -> io::Result<Server> {
        let unheard = [Identity::Controllers.name(), Identity::Node.name(), "system:apiserver"];
        let rules = match self.judge {
            Some(_) => json!([{"level": "None", "users": unheard}, {"level": "Metadata"}]),
            None => json!([{"level": "Metadata", "users": [Identity::User.name()]}]),
        };
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["RequestReceived"],
            "rules": rules,
        });
        layout::write_json(&layout.cluster().join(AUDIT_POLICY), &policy)?;
        layout::write_json(&layout.cluster().join(EGRESS), &egress::configuration())?;
        // No controller would lift a new node's not-ready taint, and no webhook's pod runs.
        let disabled = match self.webhooks {
            true => "TaintNodesByCondition",
            false => "TaintNodesByCondition,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        };
        let flags = [
            ("etcd-servers", ETCD_CLIENTS),
            // Every address that it listens on, and every one that it may dial, is loopback.
            ("bind-address", "127.0.0.1"),
            ("secure-port", &port.to_string()),
            ("advertise-address", "127.0.0.1"),
            ("endpoint-reconciler-type", "none"),
            ("service-cluster-ip-range", "127.77.0.0/16"),
            ("egress-selector-config-file", EGRESS),
            ("tls-cert-file", SERVER_CERT),
            ("tls-private-key-file", SERVER_KEY),
            ("token-auth-file", TOKENS),
            ("anonymous-auth", "false"),
            ("service-account-issuer", "https://kubernetes.default.svc.cluster.local"),
            ("service-account-signing-key-file", SIGNING_KEY),
            ("service-account-key-file", VERIFYING_KEY),
            ("allow-privileged", "true"),
            ("disable-admission-plugins", disabled),
            ("audit-policy-file", AUDIT_POLICY),
            ("audit-log-path", &layout.log(AUDIT_LOG).display().to_string()),
            ("audit-log-mode", "blocking"),
            ("audit-log-maxsize", "200"),
            ("audit-log-maxbackup", "1"),
        ];
        let flags = [&flags[..], self.access_flags(layout)?].concat();
        Server::spawn(Tool::KubeApiserver, &self.programs.api_server, &flags, layout)
    }

    fn access_flags(&self, layout: &Layout) -> io::Result<&[(&str, &str)]> {
        let Some(judge) = &self.judge else { return Ok(&[("authorization-mode", "RBAC")]) };
        for (file, question) in [(AUTHENTICATOR, "authenticate"), (AUTHORIZER, "authorize")] {
            let kubeconfig = json!({
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "eks",
                "contexts": [{"name": "eks", "context": {"cluster": "eks"}}],
                "clusters": [{"name": "eks", "cluster": {"server": format!("{judge}/{question}")}}],
            });
            layout::write_json(&layout.cluster().join(file), &kubeconfig)?;
        }
        // Whatever these say, the server remembers a token that it has accepted for ten seconds.
        Ok(&[
            ("authentication-token-webhook-config-file", AUTHENTICATOR),
            ("authentication-token-webhook-version", "v1"),
            ("authentication-token-webhook-cache-ttl", "0s"),
            ("authorization-mode", "RBAC,Webhook"),
            ("authorization-webhook-config-file", AUTHORIZER),
            ("authorization-webhook-version", "v1"),
            ("authorization-webhook-cache-authorized-ttl", "0s"),
            ("authorization-webhook-cache-unauthorized-ttl", "0s"),
        ])
    }

    pub(crate) fn controllers(&self, layout: &Layout) -> io::Result<Server> {
        let flags = [
            ("kubeconfig", CONTROLLERS_KUBECONFIG),
            ("secure-port", "0"),
            ("leader-elect", "false"),
            ("kube-api-qps", "2000"),
            ("kube-api-burst", "4000"),
            ("root-ca-file", CA_CERT),
            ("service-account-private-key-file", SIGNING_KEY),
            // Without the first, the node needs no heartbeat, and stays ready while a laptop sleeps.
            // The second would make a plugin folder under /usr, and there is nothing to attach.
            (
                "controllers",
                "*,-node-lifecycle-controller,-persistentvolume-attach-detach-controller",
            ),
        ];
        Server::spawn(Tool::KubeControllerManager, &self.programs.controllers, &flags, layout)
    }
}
