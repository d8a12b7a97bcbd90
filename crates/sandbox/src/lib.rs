//! A local Kubernetes control plane with a simulated node.
//!
//! A detached supervisor owns real `etcd`, `kube-apiserver` and `kube-controller-manager`
//! processes and plays the node. Commands learn about it from files in the sandbox's folder, and
//! stop it with a signal. On demand, it also runs an emulator of AWS.

mod aws;
mod control;
mod credentials;
mod egress;
mod failure;
mod layout;
mod node;
mod plane;
mod server;
mod setup;
mod status;
mod supervisor;

pub use aws::{AwsStatus, EksCluster, EksState, Losses, administrator};
pub use control::Sandbox;
pub use status::{Running, Status};
