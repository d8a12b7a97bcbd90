//! What a run is to do.

use std::{num::NonZeroUsize, sync::Arc};

use async_trait::async_trait;
use plumb_core::{Config, Map, Problem, ProjectName, StackName};
use plumb_state::{Journal, Record};

use crate::{Approval, Planning, Selection};

/// What a run is to do.
pub struct Settings {
    /// The project.
    pub project: ProjectName,
    /// The stack.
    pub stack: StackName,
    /// The stack's configuration, which feeds the default providers.
    pub config: Config,
    /// How many provider calls may be under way at once. Waiting does not count.
    pub parallel: NonZeroUsize,
    /// The source of auto-names. Draw it at random, and give a preview and its update the same.
    pub seed: u64,
    /// Whether to write.
    pub mode: Mode,
    /// What the run has to do with a saved plan.
    pub planning: Planning,
    /// What for.
    pub purpose: Purpose,
    /// Which resources may be touched.
    pub selection: Selection,
    /// Whether what does not depend on a failed resource goes on.
    pub continue_on_error: bool,
    /// Where a `StackReference` reads.
    pub stacks: Arc<dyn Stacks>,
}

/// Whether a run writes.
pub enum Mode {
    /// It takes the same path as an update, with the writes left out.
    Preview,
    /// It writes.
    Update {
        /// Where the records' changes go.
        journal: Arc<dyn Journal>,
        /// From the accepted preview, if there was one. Nothing else is then deleted or replaced.
        approval: Option<Approval>,
    },
}

/// What a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To reach the program's goals, and remove the rest.
    Update,
    /// To remove everything. A program, if one runs, gets the recorded state, and supplies hooks
    /// and providers' settings.
    Destroy,
    /// To bring the records up to date with the world. A program is treated as for a destroy.
    Refresh,
    /// To look for drift: a refresh of only those objects that the program last stood for.
    Drift,
    /// To record existing objects as they are. Goals may refer to any recorded resource.
    Import,
    /// As an update, with goals that are made from earlier records. The memos stay as they are.
    Rollback,
}

/// The other stacks.
#[async_trait]
pub trait Stacks: Send + Sync {
    /// The outputs of the stack that a `StackReference` names, with their secrets.
    async fn outputs(&self, name: &str) -> Result<Arc<Map>, Problem>;

    /// Tells them that a record's object has been deleted. The record stays until this succeeds.
    async fn deleted(&self, _record: &Record) -> Result<(), Problem> {
        Ok(())
    }
}
