//! A stack's state on its way from and to Pulumi.

mod components;
mod config;
mod reunion;
mod source;
mod terraform;
mod translation;

use plumb_core::{Problem, StackName};
use plumb_state::pulumi::{Arrival, Document};

pub(crate) use self::{
    reunion::reunite,
    source::{Source, guard, locked},
    translation::export,
};
use super::{Keys, Stacks};

impl Keys<'_> {
    /// The records of a document, mended and as plumb's providers need them.
    pub(crate) async fn open(&mut self, document: Document) -> Result<Arrival, Problem> {
        let cipher = self.for_document(&document).await?;
        translation::arrive(document.open(cipher.as_ref())?)
    }

    pub(super) async fn for_document(
        &mut self,
        document: &Document,
    ) -> Result<Option<plumb_state::Cipher>, Problem> {
        let Some(key) = document.needed_key()? else { return Ok(None) };
        self.for_state(&key).await.map(Some)
    }
}

impl Stacks {
    /// Fails if the document has a resource of another stack.
    pub(crate) fn require_own(&self, document: &Document, name: &StackName) -> Result<(), Problem> {
        let prefix = format!("urn:pulumi:{name}::{}::", self.project.name);
        let Some(urn) = document.urns().find(|it| !it.as_str().starts_with(&prefix)) else {
            return Ok(());
        };
        Err(Problem::new(format!(
            "the state is of another stack than {}/{name}",
            self.project.name
        ))
        .detail(format!("It has {urn}. Nothing was changed."))
        .hint("name its stack with `--stack`, in the folder of its project"))
    }
}
