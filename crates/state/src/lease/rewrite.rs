//! Changes that reach every file of a stack, its history included: a new name, and a new key.

use plumb_core::Problem;

use super::Lease;
use crate::{
    Cipher, Encryption, Entry, Header, Setting, Snapshot, Stored, Update, envelope, format::Line,
    layout::Kind,
};

/// What is done to each file.
struct Rewrite<'a> {
    /// The keys that a file may be under.
    from: &'a [Cipher],
    to: (Encryption, &'a Cipher),
    edit: &'a (dyn Fn(&Snapshot) -> Vec<Entry> + Sync),
}

impl Lease {
    /// Moves the stack to the place that `target` holds, with `edit` made to its records.
    ///
    /// At every moment it is whole under one name: once it is there, it is a leftover here.
    pub async fn rename(
        self,
        target: &Self,
        cipher: &Cipher,
        edit: &(dyn Fn(&Snapshot) -> Vec<Entry> + Sync),
    ) -> Result<(), Problem> {
        self.copy_to(target, cipher, edit).await?;
        self.remove().await
    }

    pub(crate) async fn copy_to(
        &self,
        target: &Self,
        cipher: &Cipher,
        edit: &(dyn Fn(&Snapshot) -> Vec<Entry> + Sync),
    ) -> Result<(), Problem> {
        target.make_vacant().await?;
        let stored = self.existing().await?;
        let rewrite = Rewrite {
            from: std::slice::from_ref(cipher),
            to: (stored.header.encryption.clone(), cipher),
            edit,
        };
        let renamed = rewrite.stored(&stored)?;
        self.rewrite_history(target, &rewrite).await?;
        self.log().await?.append(vec![Line::Renaming(Some(target.stack.name.to_string()))]).await?;
        target.replace(renamed).await
    }

    /// Encrypts every secret anew, with the key `to` that `encryption` names.
    ///
    /// The records change in one step, and the history after them. If that is cut short, its files
    /// are under two keys, so each is opened with whichever of `from` fits.
    pub async fn rekey(
        &self,
        from: &[Cipher],
        encryption: Encryption,
        to: &Cipher,
    ) -> Result<(), Problem> {
        let rewrite = Rewrite { from, to: (encryption, to), edit: &|_| Vec::new() };
        self.replace(rewrite.stored(&self.existing().await?)?).await?;
        self.rewrite_history(self, &rewrite).await
    }

    /// What can't be read is left out.
    async fn rewrite_history(&self, target: &Self, rewrite: &Rewrite<'_>) -> Result<(), Problem> {
        let (stack, listing) = (&self.stack, self.stack.list().await?);
        for kind in [Kind::Update, Kind::Deployed] {
            for version in listing.numbers(kind) {
                let rewritten = if kind == Kind::Update {
                    let update = stack.fetch(kind, version).await?.ok();
                    update.map(|it| envelope::wrap(&rewrite.update(it)))
                } else {
                    let stored = stack.fetch(kind, version).await?.ok();
                    stored.and_then(|it| rewrite.stored(&it).ok()).map(|it| envelope::wrap(&it))
                };
                target.confirm().await?;
                let (folder, name) = (&target.stack.folder, kind.file(version));
                match rewritten {
                    Some(bytes) => folder.put(&name, bytes?).await?,
                    None => folder.delete(vec![name]).await?,
                }
            }
        }
        Ok(())
    }
}

impl Rewrite<'_> {
    fn stored(&self, old: &Stored) -> Result<Stored, Problem> {
        let mut snapshot = self.with_any_key(|key| old.open(key))?;
        (self.edit)(&snapshot).into_iter().for_each(|entry| snapshot.apply(entry));
        let header = Header { encryption: self.to.0.clone(), ..old.header.clone() };
        let mut new = Stored::seal(header, &snapshot, self.to.1)?;
        new.deployed = old.deployed;
        Ok(new)
    }

    fn with_any_key<T>(&self, open: impl Fn(&Cipher) -> Result<T, Problem>) -> Result<T, Problem> {
        let none = Err(Problem::new("there is no key to open the state with"));
        self.from.iter().fold(none, |opened, key| opened.or_else(|_| open(key)))
    }

    fn update(&self, mut update: Update) -> Update {
        update.config.retain(|_, setting| {
            let Setting::Sealed(sealed) = setting else { return true };
            let resealed = self
                .with_any_key(|key| key.decrypt(sealed))
                .and_then(|it| self.to.1.encrypt(it.expose()));
            resealed.map(|it| *sealed = it).is_ok()
        });
        update
    }
}
