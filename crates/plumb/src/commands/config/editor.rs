//! What the commands that set values share: all of their changes are saved, or none.

use plumb_core::{Problem, Secret, StackName};
use plumb_state::{Cipher, Encryption};

use crate::{
    context::Context,
    project::{Address, StackFile, Written},
    stacks::{Keys, Stacks},
};

/// A value that is to be set.
pub(super) enum New {
    Clear(Written),
    Secret(Secret<String>),
}

impl New {
    /// Text in clear, which inside a list or map may stand for a boolean or a number.
    pub(super) fn untyped(address: &Address, text: &str) -> Self {
        let inside = !address.path.is_empty();
        Self::Clear(if inside { Written::guessed(text) } else { Written::text(text) })
    }
}

pub(super) async fn set(
    cx: &Context,
    stacks: &Stacks,
    stack: &StackName,
    values: Vec<(Address, New)>,
) -> Result<(), Problem> {
    let _turn = cx.signals.unless_stopped(async { Ok(stacks.project.take_turn().await) }).await?;
    let mut file = stacks.project.stack_file_to_write(stack)?;
    let (mut keys, state) = (Keys::new(cx, &stacks.home), stacks.state(stack));
    let mut cipher = None;
    for (address, new) in values {
        let written = match new {
            New::Clear(_) if stacks.project.declares_secret(&address) => {
                return Err(Problem::new(format!("the project declares `{address}` secret"))
                    .hint("set it with `--secret`"));
            }
            New::Clear(written) => written,
            New::Secret(text) => {
                let cipher = match &mut cipher {
                    Some(cipher) => cipher,
                    none => none.insert(cipher_for(cx, stacks, &mut file, &mut keys).await?),
                };
                Written::secure(&cipher.encrypt(text.expose())?)
            }
        };
        file.set(&address, written)?;
    }
    if !stacks.in_sandbox() && !state.exists().await? && stacks.is_usable(stack).await? {
        stacks.create(cx, &state.lock().await?, &mut file, &mut keys).await.map(drop)?;
    }
    file.save()
}

/// The cipher for new secrets in `file`. With the first, it says if only this machine has the key.
async fn cipher_for(
    cx: &Context,
    stacks: &Stacks,
    file: &mut StackFile,
    keys: &mut Keys<'_>,
) -> Result<Cipher, Problem> {
    let encryption = stacks.state(file.stack()).read().await?.map(|it| it.header.encryption);
    let (key, cipher) = keys.for_writing(file, encryption.as_ref()).await?;
    if matches!(key, Encryption::KeyFile { .. }) && file.ciphertexts().is_empty() {
        cx.ui.note(format!(
            "Only {} opens this stack's secrets. To share them, run \
             `plumb stack change-secrets-provider passphrase`.",
            stacks.home.key_file().display()
        ));
    }
    Ok(cipher)
}
