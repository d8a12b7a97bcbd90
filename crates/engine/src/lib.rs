//! Turns goals into steps, and schedules them. It knows no Kubernetes, gRPC or terminal.
//!
//! A [`Run`] is the [`Monitor`](plumb_core::Monitor) of one preview or update. Each goal is worked
//! on as it arrives, since the SDK sends a resource only when its dependencies have been answered.
//! [`Run::finish`] then removes what was not declared. A destroy is a run with no goals.

mod alias;
mod declare;
mod ledger;
mod managed;
mod order;
mod providers;
mod run;
mod summary;
mod task;
mod teardown;
mod write;

#[cfg(test)]
mod tests;

pub use run::{Ending, Mode, Run, Settings};
pub use summary::{Approval, Summary};
