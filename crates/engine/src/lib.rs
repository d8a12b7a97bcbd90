//! Turns goals into steps, and schedules them. It knows no Kubernetes, gRPC or terminal.
//!
//! A [`Run`] is the [`Monitor`](plumb_core::Monitor) of one preview or update. Each goal is worked
//! on as it arrives, since the SDK sends a resource only when its dependencies have been answered.
//! [`Run::finish`] then removes what was not declared.

mod alias;
mod blueprint;
mod builtin;
mod component;
mod declare;
mod expansion;
mod external;
mod hidden;
mod hooks;
mod inventory;
mod invoke;
mod ledger;
mod managed;
mod memos;
mod place;
mod providers;
mod refresh;
mod review;
mod run;
mod secret_outputs;
mod selection;
mod settings;
mod shared;
mod standstill;
mod summary;
mod task;
mod teardown;
mod timeline;
mod workshop;
mod write;

#[cfg(test)]
mod tests;

pub use blueprint::{Blueprint, Planning};
pub use run::{Ending, Run};
pub use selection::{Selection, UrnPattern};
pub use settings::{Mode, Purpose, Settings, Stacks};
pub use standstill::Standstill;
pub use summary::{Approval, Summary};
pub use timeline::{Activity, Span, Spent, Timeline};
