//! A cluster as a bystander sees it: by its own requests, and in the audit log.
//!
//! The functions are for the shared sandbox. [`Home::cluster`] has the same for any other.

use std::{
    io::{BufRead as _, BufReader, Seek as _, SeekFrom},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use kube::{Client, Config, config::Kubeconfig};
use serde_json::Value as Json;
use tokio::runtime::Runtime;

use super::{Home, plane, until};

const AGENT: &str = "bystander";

pub(crate) struct Bystander {
    client: Client,
    runtime: Runtime,
}

impl Bystander {
    pub(super) fn new(kubeconfig: &Path) -> Self {
        // It fails if it has been done before.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(async {
            let config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await;
            Client::try_from(config.unwrap()).unwrap()
        });
        Self { client, runtime }
    }

    /// A request that may be refused.
    pub(crate) fn attempt(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Json,
    ) -> kube::Result<Json> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("user-agent", AGENT)
            .header("content-type", content_type)
            .body(if body.is_null() { Vec::new() } else { body.to_string().into_bytes() })
            .unwrap();
        self.runtime.block_on(self.client.request(request))
    }

    /// `None` for a 404.
    pub(crate) fn request(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Json,
    ) -> Option<Json> {
        match self.attempt(method, path, content_type, body) {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            other => Some(other.unwrap()),
        }
    }

    pub(crate) fn get(&self, path: &str) -> Option<Json> {
        self.request("GET", path, "application/json", &Json::Null)
    }

    pub(crate) fn create(&self, collection: &str, object: &Json) -> Json {
        self.request("POST", collection, "application/json", object).unwrap()
    }

    /// Changes an object as `kubectl edit` would.
    pub(crate) fn edit(&self, path: &str, patch: &Json) {
        let path = format!("{path}?fieldManager=kubectl-edit");
        self.request("PATCH", &path, "application/merge-patch+json", patch).unwrap();
    }

    /// A forced server-side apply under the name of another tool.
    pub(crate) fn apply_as(&self, manager: &str, path: &str, object: &Json) -> Json {
        let mut object = object.clone();
        object["metadata"]["name"] = path.rsplit('/').next().into();
        let path = format!("{path}?fieldManager={manager}&force=true");
        self.request("PATCH", &path, "application/apply-patch+yaml", &object).unwrap()
    }

    pub(crate) fn delete(&self, path: &str) {
        self.request("DELETE", path, "application/json", &Json::Null).unwrap();
    }
}

pub(crate) fn get(path: &str) -> Option<Json> {
    plane().cluster().get(path)
}

pub(crate) fn create(collection: &str, object: &Json) -> Json {
    plane().cluster().create(collection, object)
}

pub(crate) fn edit(path: &str, patch: &Json) {
    plane().cluster().edit(path, patch);
}

/// Changes an object under the name of another tool.
pub(crate) fn edit_as(manager: &str, path: &str, patch: &Json) -> Json {
    let path = format!("{path}?fieldManager={manager}");
    plane().cluster().request("PATCH", &path, "application/merge-patch+json", patch).unwrap()
}

pub(crate) fn apply_as(manager: &str, path: &str, object: &Json) -> Json {
    plane().cluster().apply_as(manager, path, object)
}

/// The names of an object's field managers.
pub(crate) fn managers(object: &Json) -> Vec<&str> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries.map(|entry| entry["manager"].as_str().unwrap()).collect()
}

pub(crate) fn delete(path: &str) {
    plane().cluster().delete(path);
}

/// A request that changed, or tried to change, an object.
#[derive(Debug)]
pub(crate) struct Write {
    /// Such as `create configmaps`. An apply is a `create` or an `update`, by its answer.
    pub(crate) what: String,
    pub(crate) path: String,
}

/// A reader of the audit log, from the moment that it is made.
pub(super) struct Audit {
    cluster: &'static Bystander,
    log: PathBuf,
    offset: u64,
}

impl Audit {
    pub(super) fn new(home: &'static Home) -> Self {
        let mut audit = Self::from_start(home.cluster(), home.sandbox_file("data/logs/audit.log"));
        audit.events();
        audit
    }

    pub(super) fn from_start(cluster: &'static Bystander, log: PathBuf) -> Self {
        Self { cluster, log, offset: 0 }
    }

    /// The writes of `project`'s stacks since the last call, refused ones included.
    pub(super) fn writes(&mut self, project: &str) -> Vec<Write> {
        let ours = format!("({project}-dev-");
        let write = |event: Json| {
            let (uri, agent) = (event["requestURI"].as_str()?, event["userAgent"].as_str()?);
            // A request that hid its stack would escape the count.
            // A test may run helm by hand. plumb's own goes through its connection.
            let is_bystander = agent == AGENT || agent.starts_with("Helm/");
            assert!(is_bystander || agent.contains('('), "an anonymous request: {event}");
            let verb = match (event["verb"].as_str()?, event["responseStatus"]["code"].as_u64()) {
                ("get" | "list" | "watch", _) => return None,
                _ if uri.contains("dryRun=All") || !agent.contains(&ours) => return None,
                (_, Some(400..)) => "refused",
                ("patch", Some(201)) => "create",
                ("patch", _) => "update",
                (other, _) => other,
            };
            let what = format!("{verb} {}", event["objectRef"]["resource"].as_str()?);
            Some(Write { what, path: uri.split('?').next()?.to_owned() })
        };
        self.events().into_iter().filter_map(write).collect()
    }

    /// All the requests of `project`'s stacks since the last call, such as `list 200 /api/v1/pods?limit=1`.
    pub(super) fn requests(&mut self, project: &str) -> Vec<String> {
        let ours = format!("({project}-dev-");
        let request = |event: Json| {
            let (verb, uri) = (event["verb"].as_str()?, event["requestURI"].as_str()?);
            // A watch is logged twice.
            let is_first = (verb == "watch") == (event["stage"] == "ResponseStarted");
            (is_first && event["userAgent"].as_str()?.contains(&ours))
                .then(|| format!("{verb} {} {uri}", event["responseStatus"]["code"]))
        };
        self.events().into_iter().filter_map(request).collect()
    }

    /// Reads up to a request of its own, so that all earlier ones are in.
    fn events(&mut self) -> Vec<Json> {
        static MARKS: AtomicU64 = AtomicU64::new(0);
        let mark = format!("/api/v1/namespaces/mark-{}-end", MARKS.fetch_add(1, Ordering::Relaxed));
        self.cluster.get(&mark);
        let mut log = fs_err::File::open(&self.log).unwrap();
        let mut events = Vec::new();
        until("the audit log has caught up", || {
            log.seek(SeekFrom::Start(self.offset)).unwrap();
            let (mut reader, mut line) = (BufReader::new(&mut log), String::new());
            while reader.read_line(&mut line).unwrap() > 0 && line.ends_with('\n') {
                self.offset += line.len() as u64;
                if line.contains(&mark) {
                    return Some(());
                }
                events.push(serde_json::from_str(&std::mem::take(&mut line)).unwrap());
            }
            None
        });
        events
    }
}
