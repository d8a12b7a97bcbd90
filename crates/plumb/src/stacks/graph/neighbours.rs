//! The other stacks, as one run of the engine deals with them.

use std::sync::Arc;

use async_trait::async_trait;
use plumb_core::{Events, Map, Problem, event::Severity};
use plumb_engine::Stacks;
use plumb_state::Record;

use super::{Graph, StackId};

pub(crate) struct Neighbours {
    pub(crate) references: Arc<dyn Stacks>,
    pub(crate) graph: Graph,
    pub(crate) events: Events,
    /// A preview relies on nothing, and so notes nothing.
    pub(crate) preview: bool,
}

#[async_trait]
impl Stacks for Neighbours {
    async fn outputs(&self, name: &str) -> Result<Arc<Map>, Problem> {
        let outputs = self.references.outputs(name).await?;
        let Some(owner) = StackId::named(name, &self.graph.own.project) else { return Ok(outputs) };
        if outputs.is_empty() {
            let cause = "it may be destroyed, or not have finished an update yet";
            self.events
                .say(Severity::Warning, format!("the stack {owner} has no outputs; {cause}"));
        }
        if !self.preview {
            self.graph.note(&owner).await?;
        }
        Ok(outputs)
    }

    async fn deleted(&self, record: &Record) -> Result<(), Problem> {
        self.graph.note_deletion(record).await
    }
}
