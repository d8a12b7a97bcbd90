use plumb_core::Problem;
use plumb_sandbox::{Sandbox, Status};

use crate::context::Context;

/// Print the running sandbox's kubeconfig. Each start writes a new one
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print the file's path, and not its contents
    #[arg(long)]
    path: bool,
    /// That of an EKS cluster in the sandbox, by its name or ARN
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context, sandbox: &Sandbox) -> Result<(), Problem> {
        let path = match &self.cluster {
            Some(name) => sandbox.eks_cluster(name)?.kubeconfig,
            None => sandbox.kubeconfig_path(),
        };
        if self.path {
            // Also while it is stopped: an empty KUBECONFIG would send kubectl to a real cluster.
            cx.ui.value(&path.to_string_lossy());
            return Ok(());
        }
        if !matches!(sandbox.status().await?, Status::Running(_)) {
            return Err(
                Problem::new("the sandbox is not running").hint("run `plumb sandbox start`")
            );
        }
        let text = fs_err::read_to_string(path)
            .map_err(|error| Problem::caused("cannot read the sandbox's kubeconfig", &error))?;
        cx.ui.value(text.trim_end());
        Ok(())
    }
}
