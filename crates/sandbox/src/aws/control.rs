//! What commands ask of the emulator from outside.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use plumb_aws::Emulator;
use plumb_core::{Events, Problem};
use rustix::process::Signal;

use super::{
    AwsStatus, EksCluster, administrator,
    folder::{self, Folder},
    install, journal,
    keys::DEFAULT_ACCOUNT,
};
use crate::{
    Sandbox, Status,
    control::POLL,
    failure::{cannot, unresponsive},
    layout::if_present,
    plane::START_TIMEOUT,
};

impl Sandbox {
    /// What the emulator of AWS is doing now.
    pub fn aws_status(&self) -> Result<AwsStatus, Problem> {
        match Status::read(&self.layout).map_err(cannot("look at"))? {
            Status::Running(_) => Folder::of(&self.layout).status().map_err(cannot("look at")),
            Status::Starting { .. } | Status::Stopped { .. } => Ok(AwsStatus::Stopped),
        }
    }

    /// Starts the emulator in the running sandbox, unless it runs. moto is installed under `cache`.
    pub async fn start_aws(&self, cache: &Path, events: &Events) -> Result<Emulator, Problem> {
        if let AwsStatus::Running { endpoint, .. } = self.aws_status()? {
            return Ok(administrator(endpoint, DEFAULT_ACCOUNT));
        }
        let program = install::find(cache, events).await?;
        let _activity = events.activity("starting the emulator of AWS");
        let _turn = self.take_turn().await.map_err(cannot("start"))?;
        if !matches!(self.aws_status()?, AwsStatus::Running { .. }) {
            self.must_run().await?;
            let folder = Folder::of(&self.layout);
            if_present(fs_err::remove_file(folder.record())).map_err(cannot("start"))?;
            folder::put(&folder.program(), &program).map_err(cannot("start"))?;
            self.signal(Signal::USR1).map_err(cannot("start"))?;
        }
        // The supervisor gives up first, and knows more.
        let deadline = Instant::now() + START_TIMEOUT * 2;
        while Instant::now() < deadline {
            match self.aws_status()? {
                AwsStatus::Running { endpoint, .. } => {
                    return Ok(administrator(endpoint, DEFAULT_ACCOUNT));
                }
                AwsStatus::Failed(problem) => return Err(problem),
                AwsStatus::Stopped => self.must_run().await?,
            }
            tokio::time::sleep(POLL).await;
        }
        Err(unresponsive())
    }

    async fn must_run(&self) -> Result<(), Problem> {
        match self.status().await? {
            Status::Running(_) => Ok(()),
            Status::Stopped { failure: Some(problem) } => Err(problem),
            _ => Err(Problem::new("the sandbox is not running").hint("run `plumb sandbox start`")),
        }
    }

    /// The folder of the authorities that the emulator's OIDC issuers use. It may not exist yet.
    pub fn aws_authorities(&self) -> PathBuf {
        Folder::of(&self.layout).authorities()
    }

    /// The emulator's log of requests, as one JSON object a line.
    pub fn aws_log_path(&self) -> PathBuf {
        self.layout.log(journal::LOG)
    }

    /// The EKS cluster with this name or ARN.
    pub fn eks_cluster(&self, name: &str) -> Result<EksCluster, Problem> {
        match self.aws_status()? {
            AwsStatus::Running { clusters, .. } => choose(&clusters, name),
            AwsStatus::Stopped | AwsStatus::Failed(_) => choose(&[], name),
        }
    }
}

fn choose(clusters: &[EksCluster], name: &str) -> Result<EksCluster, Problem> {
    let named: Vec<_> = clusters.iter().filter(|it| it.name == name || it.arn == name).collect();
    match named[..] {
        [cluster] => Ok(cluster.clone()),
        [] => Err(Problem::new(format!("the sandbox has no EKS cluster `{name}`"))
            .hint("`plumb sandbox status` lists its clusters")),
        _ => {
            let arns: Vec<_> = named.iter().map(|it| it.arn.as_str()).collect();
            Err(Problem::new(format!("the sandbox has several EKS clusters named `{name}`"))
                .detail(arns.join("\n"))
                .hint("name one by its ARN"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EksState;

    #[test]
    fn namesakes_are_told_apart_by_their_arns() {
        let clusters = ["arn:1", "arn:2"].map(|arn| EksCluster {
            name: "shop".into(),
            arn: arn.into(),
            endpoint: String::new(),
            state: EksState::Running,
            kubeconfig: PathBuf::new(),
            audit_log: PathBuf::new(),
        });
        assert_eq!(choose(&clusters, "arn:2").unwrap(), clusters[1]);
        assert_eq!(choose(&clusters, "shop").unwrap_err().details, ["arn:1\narn:2"]);
    }
}
