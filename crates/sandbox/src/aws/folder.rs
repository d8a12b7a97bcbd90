//! The emulator's files, through which commands learn about it.

use std::{io, path::PathBuf};

use plumb_core::Problem;
use serde::{Deserialize, Serialize};

use crate::layout::{self, Layout, if_present};

/// What the emulator of AWS is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AwsStatus {
    /// Nobody has asked for it since the sandbox started, or it is not ready yet.
    Stopped,
    /// It did not start, or has died.
    Failed(Problem),
    /// It answers.
    Running {
        /// Its address, which holds while the sandbox runs.
        endpoint: String,
        /// Those of every account and region, by ARN.
        clusters: Vec<EksCluster>,
    },
}

/// A cluster that the emulator's EKS has made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EksCluster {
    /// Its name, which is unique in its account and region.
    pub name: String,
    /// Its ARN.
    pub arn: String,
    /// Its API server's URL.
    pub endpoint: String,
    /// What its servers are doing. To AWS's clients it is active from the start.
    #[serde(flatten)]
    pub state: EksState,
    /// The kubeconfig of an administrator who needs no AWS credentials.
    pub kubeconfig: PathBuf,
    /// The API server's log of its users' requests, as one JSON event a line.
    pub audit_log: PathBuf,
}

/// What an EKS cluster's servers are doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", content = "failure", rename_all = "lowercase")]
pub enum EksState {
    /// Its endpoint still refuses connections.
    Starting,
    /// It answers.
    Running,
    /// A server did not start or has died, for this reason.
    Failed(String),
}

/// The supervisor's last word about the emulator.
#[derive(Serialize, Deserialize)]
#[serde(tag = "phase", rename_all = "lowercase")]
pub(super) enum Record {
    Running { endpoint: String },
    Failed { message: String, details: Vec<String>, hints: Vec<String> },
}

#[derive(Clone, Debug)]
pub(super) struct Folder(PathBuf);

impl Folder {
    pub(super) fn of(layout: &Layout) -> Self {
        Self(layout.data().join("aws"))
    }

    /// How to run moto, from the command to the supervisor.
    pub(super) fn program(&self) -> PathBuf {
        self.0.join("program.json")
    }

    pub(super) fn record(&self) -> PathBuf {
        self.0.join("status.json")
    }

    /// What one run of the emulator has made.
    pub(super) fn live(&self) -> PathBuf {
        self.0.join("live")
    }

    pub(super) fn authorities(&self) -> PathBuf {
        self.live().join("authorities")
    }

    pub(super) fn cluster(&self, port: u16) -> Layout {
        Layout { root: self.clusters().join(port.to_string()) }
    }

    fn clusters(&self) -> PathBuf {
        self.live().join("clusters")
    }

    /// Exists once a cluster has had this port, and holds that cluster's generation.
    pub(super) fn endpoint(&self, port: u16) -> PathBuf {
        self.0.join("endpoints").join(port.to_string())
    }

    /// Holds the generation in which a stack last ran.
    pub(super) fn stack(&self, owner: &str) -> PathBuf {
        self.0.join("stacks").join(hex::encode(owner))
    }

    /// How often the emulator has lost all that it held.
    pub(super) fn generation(&self) -> io::Result<u64> {
        Ok(layout::read_json(&self.0.join("generation"))?.unwrap_or_default())
    }

    /// Removes what an emulator that has ended left behind, and counts the loss.
    pub(super) fn clear(&self) -> io::Result<()> {
        if self.live().exists() {
            layout::write_json(&self.0.join("generation"), &(self.generation()? + 1))?;
            fs_err::remove_dir_all(self.live())?;
        }
        if_present(fs_err::remove_file(self.record())).map(drop)
    }

    /// It can be believed only while the supervisor runs.
    pub(super) fn status(&self) -> io::Result<AwsStatus> {
        Ok(match layout::read_json(&self.record())? {
            None => AwsStatus::Stopped,
            Some(Record::Failed { message, details, hints }) => {
                AwsStatus::Failed(Problem { message, details, hints })
            }
            Some(Record::Running { endpoint }) => {
                let mut clusters = Vec::<EksCluster>::new();
                for entry in if_present(fs_err::read_dir(self.clusters()))?.into_iter().flatten() {
                    let layout = Layout { root: entry?.path() };
                    clusters.extend(layout::read_json(&layout.record())?);
                }
                clusters.sort_by(|a, b| a.arn.cmp(&b.arn));
                AwsStatus::Running { endpoint, clusters }
            }
        })
    }
}

/// Writes a file, and makes its folder first.
pub(super) fn put(path: &std::path::Path, value: &impl Serialize) -> io::Result<()> {
    path.parent().map(fs_err::create_dir_all).transpose()?;
    layout::write_json(path, value)
}
