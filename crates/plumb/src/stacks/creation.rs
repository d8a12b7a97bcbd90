//! Making a stack's state, empty or from records that come from elsewhere.

use jiff::Timestamp;
use plumb_core::{Problem, StackName};
use plumb_state::{Encryption, Header, Lease, Snapshot, Stored};

use super::{Keys, Stacks};
use crate::{context::Context, env, project::StackFile};

impl Stacks {
    /// Creates a stack. It shares its key with `file`, which comes to name it unless this is a rehearsal.
    pub(crate) async fn create(
        &self,
        cx: &Context,
        lease: &Lease,
        file: &mut StackFile,
        keys: &mut Keys<'_>,
    ) -> Result<Stored, Problem> {
        self.require_not_pulumis(file.stack()).await?;
        let encryption = self.new_key(file, keys).await?;
        let header = Header::new(&self.project.name, file.stack(), encryption)?;
        let stored = lease.create(header).await?;
        if !self.in_sandbox() {
            file.save()?;
        }
        cx.ui.note(format!("Created stack '{}'{}.", file.stack(), self.suffix()));
        Ok(stored)
    }

    pub(super) fn require_shareable(&self, encryption: &Encryption) -> Result<(), Problem> {
        if self.store().is_local() || !matches!(encryption, Encryption::KeyFile { .. }) {
            return Ok(());
        }
        Err(Problem::new("a stack in a shared backend needs a key that others can have")
            .detail("Without a passphrase, only this machine's key file would open its secrets.")
            .hint(format!("set {} or {}", env::PASSPHRASE, env::PASSPHRASE_FILE))
            .hint("or use AWS KMS: `plumb stack init --secrets-provider awskms://<key>`"))
    }

    /// The key for the state of a new stack that has this `file`.
    async fn new_key(
        &self,
        file: &mut StackFile,
        keys: &mut Keys<'_>,
    ) -> Result<Encryption, Problem> {
        let (encryption, _) = match file.kms() {
            // A rehearsal needs no account.
            Some(_) if self.in_sandbox() => keys.new_key_file()?,
            _ => keys.for_writing(file, None).await?,
        };
        self.require_shareable(&encryption).map(|()| encryption)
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
