//! A stack's state on its way from and to Pulumi.

mod config;
mod reunion;
mod source;
mod translation;

use jiff::Timestamp;
use plumb_core::{Problem, StackName};
use plumb_state::{
    Header, Lease, Snapshot, Stored,
    pulumi::{Arrival, Document},
};

pub(crate) use self::{
    reunion::reunite,
    source::{Source, guard, locked},
    translation::export,
};
use super::{Keys, Stacks};
use crate::{context::Context, project::StackFile};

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

    /// The right to replace a stack's state. With `force`, also one that is damaged.
    pub(crate) async fn take(
        &self,
        cx: &Context,
        name: &StackName,
        force: bool,
    ) -> Result<Lease, Problem> {
        let state = self.state(name);
        cx.signals
            .unless_stopped(async { if force { state.seize().await } else { state.lock().await } })
            .await
    }

    /// The header of the leased stack, or a new one with the key of its `file`, which is saved.
    pub(crate) async fn header(
        &self,
        lease: &Lease,
        file: &mut StackFile,
        keys: &mut Keys<'_>,
    ) -> Result<Header, Problem> {
        let header = match lease.stored().await? {
            Some(stored) => stored.header,
            None => {
                let key = self.new_key(file, keys).await?;
                Header::new(&self.project.name, file.stack(), key)?
            }
        };
        if !self.in_sandbox() {
            file.save()?;
        }
        Ok(header)
    }

    /// Makes `snapshot` the whole of a stack's state, in one step.
    pub(crate) async fn install(
        &self,
        name: &StackName,
        lease: &Lease,
        header: Header,
        snapshot: &Snapshot,
        keys: &mut Keys<'_>,
    ) -> Result<(), Problem> {
        let cipher = keys.for_state(&header.encryption).await?;
        let stored =
            Stored::seal(Header { updated: Some(Timestamp::now()), ..header }, snapshot, &cipher)?;
        self.graph(name).index(snapshot).await?;
        lease.replace(stored).await
    }
}
