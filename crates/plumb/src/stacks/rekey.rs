//! Giving a stack another key.
//!
//! The state goes first and the file last. Each says which key it is under, and a new passphrase is
//! tried wherever the old one fails, so the same command can take up from any point.

use std::{
    collections::HashMap,
    io::{self, IsTerminal as _},
};

use plumb_core::{Problem, Secret, StackName, event::Severity};
use plumb_state::{Cipher, Encryption};

use super::{
    Keys, Stacks,
    secrets::{Key, passphrase_is_set},
};
use crate::{
    context::Context,
    project::{Keying, SecretsProvider, StackFile},
    prompt,
};

impl Stacks {
    /// Encrypts the secrets of a stack's state, history, rehearsal and file with a new key.
    pub(crate) async fn rekey(
        &self,
        cx: &Context,
        name: &StackName,
        provider: &SecretsProvider,
    ) -> Result<(), Problem> {
        let (lease, stored) = self.lock(cx, name).await?;
        let turn = async { Ok(self.project.take_turn().await) };
        let _turn = cx.signals.unless_stopped(turn).await?;
        let (mut file, mut keys) = (self.project.stack_file(name)?, Keys::new(cx, &self.home));

        let new = new_key(cx, &mut keys, &file, provider).await?;
        self.require_shareable(&new.0)?;
        let mut old = vec![keys.for_state(&stored.header.encryption).await?];
        // After a change that was cut short, the history may still be under the file's key.
        old.extend(keys.for_reading(&file).await.ok());
        if !file.ciphertexts().is_empty() {
            let from = keys.for_reading(&file).await?;
            file.reseal(&resealed(&file, &from, &new.1)?)?;
        }
        file.set_keying(&Keying::Stated(new.0.clone()))?;

        let write = async {
            lease.rekey(&old, new.0.clone(), &new.1).await?;
            if let Err(why) = self.rekey_rehearsal(cx, name, &mut keys, &new).await {
                let notice = format!("the stack's rehearsal keeps its key: {}", why.message);
                cx.ui.events().say(Severity::Warning, notice);
            }
            file.save()
        };
        write.await.map_err(|why| why.hint("the same command, run again, finishes the change"))
    }

    /// A rehearsal that shares the stack's passphrase would be shut for good once that is forgotten.
    async fn rekey_rehearsal(
        &self,
        cx: &Context,
        name: &StackName,
        keys: &mut Keys<'_>,
        new: &Key,
    ) -> Result<(), Problem> {
        if !self.is_rehearsed(name).await {
            return Ok(());
        }
        let rehearsal = self.rehearsals.stack(&self.project.name, name);
        let lease = cx.signals.unless_stopped(rehearsal.lock()).await?;
        let Some(stored) = lease.stored().await? else { return Ok(()) };
        let old = keys.for_state(&stored.header.encryption).await?;
        let (encryption, cipher) = match new {
            (Encryption::Kms { .. }, _) => keys.new_key_file()?,
            shared => shared.clone(),
        };
        lease.rekey(&[old], encryption, &cipher).await
    }
}

async fn new_key(
    cx: &Context,
    keys: &mut Keys<'_>,
    file: &StackFile,
    provider: &SecretsProvider,
) -> Result<Key, Problem> {
    let passphrase = match provider {
        SecretsProvider::Kms(url) => return keys.new_kms(url).await,
        SecretsProvider::Default if passphrase_is_set() => keys.passphrase().await?,
        SecretsProvider::Default => return keys.new_key_file(),
        // As in Pulumi, the environment's is the new one only if it can't be the old one.
        SecretsProvider::Passphrase if file.kms().is_some() && passphrase_is_set() => {
            keys.passphrase().await?
        }
        SecretsProvider::Passphrase => match ask(cx).await? {
            Some(given) => given,
            None if file.salt().is_none() && passphrase_is_set() => keys.passphrase().await?,
            None => {
                return Err(Problem::new("no new passphrase was given")
                    .detail("Nothing was changed.")
                    .hint("run this on a terminal, or give it as a line of standard input"));
            }
        },
    };
    keys.spare = Some(passphrase.clone());
    keys.new_salt(passphrase).await
}

/// The new passphrase, typed twice or piped in.
async fn ask(cx: &Context) -> Result<Option<Secret<String>>, Problem> {
    let Some(prompt) = cx.prompt() else {
        if io::stdin().is_terminal() {
            return Ok(None);
        }
        let piped = prompt::piped(&cx.signals).await?;
        return Ok(piped.lines().next().map(|line| Secret::new(line.trim().to_owned())));
    };
    loop {
        let first = prompt.hidden("New passphrase:").await?;
        if prompt.hidden("The new passphrase again:").await? == first {
            return Ok(Some(first));
        }
        cx.ui.note("The two differ.");
    }
}

/// The new ciphertext for each of the file's. Equal ones stay equal, as an alias needs.
fn resealed(
    file: &StackFile,
    from: &Cipher,
    to: &Cipher,
) -> Result<HashMap<String, String>, Problem> {
    let reseal = |old: &str| {
        let plain = from.decrypt(old).map_err(|why| {
            why.detail(format!("It is in {}. Nothing was changed.", file.path().display()))
                .hint("`plumb config --show-secrets` names it; set it again, or remove it")
        })?;
        Ok((old.to_owned(), to.encrypt(plain.expose())?))
    };
    file.ciphertexts().into_iter().map(reseal).collect()
}
