//! A local Kubernetes control plane with a simulated node.
//!
//! A detached supervisor owns real `etcd`, `kube-apiserver` and `kube-controller-manager`
//! processes and plays the node. Commands learn about it from files in the sandbox's folder, and
//! stop it with a signal.

mod control;
mod credentials;
mod egress;
mod layout;
mod node;
mod server;
mod status;
mod supervisor;

pub use control::Sandbox;
pub use status::{Running, Status};
