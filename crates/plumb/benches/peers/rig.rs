//! The control plane that all contenders share, and what it tells of them.

use std::{
    cell::{Cell, OnceCell, RefCell},
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use http::Method;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::{
    Api, Client,
    api::{DeleteParams, ListParams, ObjectMeta, PostParams},
};
use plumb_core::Events;
use plumb_tools::{Tool, Toolbox};
use tokio::runtime::Runtime;

use crate::{
    audit::{Audit, Requests},
    floors, meter,
    s3::SlowS3,
    support::{Home, Result, output},
};

/// Kubernetes puts it in every namespace.
const NOT_A_GIVEN: &str = "metadata.name!=kube-root-ca.crt";

pub(crate) struct Rig {
    pub(crate) home: Home,
    pub(crate) pulumi: Option<PathBuf>,
    /// The process whose tree the control plane is.
    plane: i32,
    audit: RefCell<Audit>,
    serial: Cell<u64>,
    s3: OnceCell<SlowS3>,
    client: Client,
    runtime: Runtime,
}

impl Rig {
    pub(crate) fn start(pulumi: Option<PathBuf>) -> Result<Self> {
        let (home, runtime) = (Home::new()?, Runtime::new()?);
        output(&mut home.plumb("sandbox start"))?;
        let status: serde_json::Value =
            serde_json::from_str(&output(&mut home.plumb("sandbox status --json"))?)?;
        Ok(Self {
            pulumi: pulumi.map(fs_err::canonicalize).transpose()?,
            plane: serde_json::from_value(status["pid"].clone())?,
            audit: Audit::open(home.audit_log())?.into(),
            serial: Cell::default(),
            s3: OnceCell::new(),
            client: runtime.block_on(home.client())?,
            home,
            runtime,
        })
    }

    pub(crate) fn tool(&self, tool: Tool) -> Result<PathBuf> {
        let toolbox = Toolbox::new(self.home.cache.clone(), Events::discard());
        Ok(self.runtime.block_on(toolbox.path(tool))?)
    }

    /// A command that reaches this cluster, and nothing outside this machine on its own account.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let (mut command, home) = (self.home.command(program), self.home.path());
        command
            .current_dir(folder)
            .envs(["KUBECONFIG", "KUBE_CONFIG_PATH"].map(|name| (name, self.home.kubeconfig())))
            .envs(["KUBECACHEDIR", "PULUMI_HOME"].map(|name| (name, home.join(name))))
            .env("CHECKPOINT_DISABLE", "1")
            .env("PULUMI_SKIP_UPDATE_CHECK", "true")
            .env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    pub(crate) fn s3(&self) -> Result<&SlowS3> {
        if let Some(s3) = self.s3.get() {
            return Ok(s3);
        }
        let s3 = SlowS3::start(&self.tool(Tool::Minio)?, &self.home.path().join("s3"))?;
        Ok(self.s3.get_or_init(|| s3))
    }

    /// Makes a namespace with a new name.
    pub(crate) fn namespace(&self) -> Result<String> {
        let name = self.new_name("lane");
        let metadata = ObjectMeta { name: Some(name.clone()), ..ObjectMeta::default() };
        let (api, namespace) =
            (Api::all(self.client.clone()), Namespace { metadata, ..Namespace::default() });
        self.runtime.block_on(api.create(&PostParams::default(), &namespace))?;
        Ok(name)
    }

    /// Puts other people's ConfigMaps in a namespace.
    pub(crate) fn crowd(&self, namespace: &str, objects: usize) -> Result<()> {
        let names = (0..objects).map(|n| format!("foreign-{n}"));
        self.runtime.block_on(floors::write(&self.client, &Method::PATCH, namespace, names))
    }

    /// How many ConfigMaps have been put in a namespace.
    pub(crate) fn count(&self, namespace: &str) -> Result<usize> {
        let (api, options) = (self.maps(namespace), ListParams::default().fields(NOT_A_GIVEN));
        Ok(self.runtime.block_on(api.list_metadata(&options))?.items.len())
    }

    /// Deletes what a contender that was given up has left.
    pub(crate) fn clear(&self, namespace: &str) -> Result<()> {
        let (api, options) = (self.maps(namespace), ListParams::default().fields(NOT_A_GIVEN));
        while self.count(namespace)? > 0 {
            // The server gives up after a minute, with a part done.
            let _ =
                self.runtime.block_on(api.delete_collection(&DeleteParams::default(), &options));
        }
        Ok(())
    }

    /// The requests since the last call.
    pub(crate) fn requests(&self) -> Result<Requests> {
        let mark = self.new_name("mark") + "-end";
        self.runtime.block_on(self.maps("default").get_opt(&mark))?;
        self.audit.borrow_mut().until(&mark)
    }

    /// The control plane's CPU time so far.
    pub(crate) fn cpu(&self) -> f64 {
        meter::cpu_of_tree(self.plane)
    }

    fn maps(&self, namespace: &str) -> Api<ConfigMap> {
        Api::namespaced(self.client.clone(), namespace)
    }

    fn new_name(&self, stem: &str) -> String {
        self.serial.update(|serial| serial + 1);
        format!("{stem}-{}", self.serial.get())
    }
}
