//! Which key a stack's secrets are under, and getting it.
//!
//! A stack file and a state each say how they are encrypted, and keep to that. Whichever comes
//! second takes the first one's key, so a stack normally has one.

use std::path::PathBuf;

use plumb_core::{Problem, Secret, event::Severity};
use plumb_state::{Cipher, Encryption};

use crate::{context::Context, env, home::Home, project::StackFile};

/// Makes ciphers. Each is derived once, and the passphrase is asked for once.
pub(crate) struct Keys<'a> {
    cx: &'a Context,
    key_file: PathBuf,
    pub(super) passphrase: Option<Secret<String>>,
    derived: Vec<(String, Cipher)>,
}

/// What new secrets in a stack file are encrypted with.
#[derive(Debug, PartialEq, Eq)]
enum Choice<'a> {
    Salt(&'a str),
    NewSalt,
    /// The key file that the stack file's other secrets are under.
    SameKeyFile,
    KeyFile,
}

fn choose<'a>(
    salt: Option<&'a str>,
    has_secrets: bool,
    state: Option<&'a Encryption>,
    passphrase_is_set: bool,
) -> Choice<'a> {
    match (salt, state) {
        (Some(salt), _) => Choice::Salt(salt),
        _ if has_secrets => Choice::SameKeyFile,
        (_, Some(Encryption::Passphrase { salt })) => Choice::Salt(salt),
        _ if passphrase_is_set => Choice::NewSalt,
        _ => Choice::KeyFile,
    }
}

impl<'a> Keys<'a> {
    pub(crate) fn new(cx: &'a Context, home: &Home) -> Self {
        Self { cx, key_file: home.key_file(), passphrase: None, derived: Vec::new() }
    }

    /// The cipher of a stack's state.
    pub(crate) async fn for_state(&mut self, encryption: &Encryption) -> Result<Cipher, Problem> {
        match encryption {
            Encryption::Passphrase { salt } => self.derive(salt).await,
            Encryption::KeyFile { check } => Cipher::from_key_file(&self.key_file, Some(check)),
        }
    }

    /// Decrypts the secrets that `file` has. If none is `needed`, no key is looked for.
    pub(crate) async fn decrypter(
        &mut self,
        file: &StackFile,
        needed: bool,
    ) -> Result<impl Fn(&str) -> Option<String> + use<>, Problem> {
        let cipher = if needed { Some(self.for_reading(file).await?) } else { None };
        Ok(move |ciphertext: &str| {
            cipher.as_ref()?.decrypt(ciphertext).ok().map(Secret::into_exposed)
        })
    }

    async fn for_reading(&mut self, file: &StackFile) -> Result<Cipher, Problem> {
        if let Some(salt) = file.salt() {
            return self.derive(salt).await;
        }
        let fits = |cipher: &Cipher| file.ciphertexts().iter().any(|it| cipher.decrypt(it).is_ok());
        Cipher::from_key_file(&self.key_file, None).ok().filter(fits).ok_or_else(|| {
            Problem::new(format!("cannot decrypt the secrets in {}", file.path().display()))
                .detail(format!(
                    "It has no `encryptionsalt`, and {} does not hold their key.",
                    self.key_file.display()
                ))
                .hint("if plumb encrypted them on another machine, copy that machine's key file")
                .hint("otherwise remove them, and set them again with `plumb config set --secret`")
        })
    }

    /// The key for new secrets of the stack. `file` gets its salt, and is not saved.
    pub(crate) async fn for_writing(
        &mut self,
        file: &mut StackFile,
        state: Option<&Encryption>,
    ) -> Result<(Encryption, Cipher), Problem> {
        let has_secrets = !file.ciphertexts().is_empty();
        let keyed = |cipher: Cipher| Ok((Encryption::KeyFile { check: cipher.check()? }, cipher));
        let (cipher, salt) = match choose(file.salt(), has_secrets, state, passphrase_is_set()) {
            Choice::KeyFile => {
                // A lost key file must be missed, not made anew.
                return keyed(match state {
                    Some(encryption) => self.for_state(encryption).await?,
                    None => Cipher::new_key_file(&self.key_file)?,
                });
            }
            Choice::SameKeyFile => {
                self.warn_if_passphrase_is_unused("the stack file's secrets are");
                return keyed(self.for_reading(file).await?);
            }
            Choice::Salt(salt) => (self.derive(salt).await?, salt.to_owned()),
            Choice::NewSalt => {
                let (cipher, salt) = self.with_passphrase(|it| Cipher::new_passphrase(&it)).await?;
                self.derived.push((salt.clone(), cipher.clone()));
                (cipher, salt)
            }
        };
        if file.salt().is_none() {
            file.set_salt(&salt)?;
        }
        Ok((Encryption::Passphrase { salt }, cipher))
    }

    /// Says that something was under the key file before there was a passphrase, and stays there.
    pub(crate) fn warn_if_passphrase_is_unused(&self, what_is: &str) {
        if passphrase_is_set() {
            let key = self.key_file.display();
            let message = format!("a passphrase is set, but {what_is} encrypted with {key}");
            self.cx.ui.events().say(Severity::Warning, message);
        }
    }

    async fn derive(&mut self, salt: &str) -> Result<Cipher, Problem> {
        if let Some((_, cipher)) = self.derived.iter().find(|(known, _)| known == salt) {
            return Ok(cipher.clone());
        }
        let owned = salt.to_owned();
        let cipher = self.with_passphrase(move |it| Cipher::from_passphrase(&it, &owned)).await?;
        self.derived.push((salt.to_owned(), cipher.clone()));
        Ok(cipher)
    }

    /// Runs a derivation, which is slow on purpose, off the async threads.
    async fn with_passphrase<T: Send + 'static>(
        &mut self,
        derive: impl FnOnce(Secret<String>) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let passphrase = match self.passphrase.take() {
            Some(known) => known,
            None => passphrase(self.cx).await?,
        };
        self.passphrase = Some(passphrase.clone());
        let derived = async {
            let derived = tokio::task::spawn_blocking(|| derive(passphrase)).await;
            derived.map_err(|error| Problem::caused("cannot derive the stack's key", &error))?
        };
        self.cx.signals.unless_stopped(derived).await
    }
}

/// Fails unless the environment has a passphrase.
pub(crate) fn require_passphrase() -> Result<(), Problem> {
    if passphrase_is_set() { Ok(()) } else { Err(no_passphrase()) }
}

fn no_passphrase() -> Problem {
    let hint = format!("set {} or {}", env::PASSPHRASE, env::PASSPHRASE_FILE);
    Problem::new("the stack's secrets need a passphrase").hint(hint)
}

fn passphrase_is_set() -> bool {
    env::text(env::PASSPHRASE) != Ok(None) || env::path(env::PASSPHRASE_FILE).is_some()
}

async fn passphrase(cx: &Context) -> Result<Secret<String>, Problem> {
    // As in Pulumi, an empty passphrase gives way to a file.
    match (env::text(env::PASSPHRASE)?, env::path(env::PASSPHRASE_FILE), cx.prompt()) {
        (Some(text), file, _) if !text.is_empty() || file.is_none() => Ok(Secret::new(text)),
        (_, Some(path), _) => match fs_err::read_to_string(path) {
            Ok(text) => Ok(Secret::new(text.trim().to_owned())),
            Err(error) => {
                Err(Problem::caused(format!("cannot read {}", env::PASSPHRASE_FILE), &error))
            }
        },
        (.., Some(prompt)) => prompt.hidden("Passphrase of the stack's secrets:").await,
        (.., None) => Err(no_passphrase()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_keeps_its_key_and_else_takes_the_state_s_salt() {
        let salted = Encryption::Passphrase { salt: "state".into() };
        let keyed = Encryption::KeyFile { check: String::new() };
        assert_eq!(choose(Some("file"), true, Some(&salted), false), Choice::Salt("file"));
        assert_eq!(choose(None, true, Some(&salted), true), Choice::SameKeyFile);
        assert_eq!(choose(None, false, Some(&salted), false), Choice::Salt("state"));
        assert_eq!(choose(None, false, Some(&keyed), true), Choice::NewSalt);
        assert_eq!(choose(None, false, None, true), Choice::NewSalt);
        assert_eq!(choose(None, false, None, false), Choice::KeyFile);
    }
}
