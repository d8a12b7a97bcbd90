//! The emulator of AWS: moto, behind a front that plays EKS itself.
//!
//! A command installs moto and signals the supervisor, whose [`Service`] starts the rest. Each EKS
//! cluster is a control plane of its own. All of it is forgotten when the emulator stops, and
//! [`Losses`] tells the stacks so.

mod answer;
mod call;
mod control;
mod eks;
mod folder;
mod front;
mod images;
mod install;
mod issuer;
mod journal;
mod keys;
mod losses;
mod moto;
mod names;
mod net;
mod repairs;
mod service;

pub(crate) use self::service::Service;
pub use self::{
    folder::{AwsStatus, EksCluster, EksState},
    keys::administrator,
    losses::Losses,
};
