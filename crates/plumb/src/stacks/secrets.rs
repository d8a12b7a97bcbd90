//! Which key a stack's secrets are under, and getting it.
//!
//! A stack file and a state each say how they are encrypted, and keep to that. Whichever comes
//! second takes the first one's key, so a stack normally has one.

use std::path::PathBuf;

use plumb_core::{Problem, Secret, event::Severity};
use plumb_state::{Cipher, Encryption};

use crate::{
    context::Context,
    env,
    home::Home,
    project::{Keying, StackFile},
};

/// A key, and how to get it again.
pub(super) type Key = (Encryption, Cipher);

/// Makes ciphers. Each is derived once, and the passphrase is asked for once.
pub(crate) struct Keys<'a> {
    cx: &'a Context,
    key_file: PathBuf,
    pub(super) passphrase: Option<Secret<String>>,
    /// Tried where that one fails.
    pub(super) spare: Option<Secret<String>>,
    opened: Vec<(Encryption, Cipher)>,
}

/// What new secrets in a stack file are encrypted with.
#[derive(Debug, PartialEq, Eq)]
enum Choice<'a> {
    Known(&'a Encryption),
    NewSalt,
    NewKms(&'a str),
    /// The key of the file's other secrets, which it does not name.
    Unstated,
    KeyFile,
}

fn choose<'a>(
    file: &'a Keying,
    has_secrets: bool,
    state: Option<&'a Encryption>,
    passphrase_is_set: bool,
) -> Choice<'a> {
    match (file, state) {
        (Keying::Stated(key), _) => Choice::Known(key),
        _ if has_secrets => Choice::Unstated,
        (Keying::Wanted(wanted), Some(key @ Encryption::Kms { url, .. })) if url == wanted => {
            Choice::Known(key)
        }
        (Keying::Wanted(url), _) => Choice::NewKms(url),
        (_, Some(key @ (Encryption::Passphrase { .. } | Encryption::Kms { .. }))) => {
            Choice::Known(key)
        }
        _ if passphrase_is_set => Choice::NewSalt,
        _ => Choice::KeyFile,
    }
}

impl<'a> Keys<'a> {
    pub(crate) fn new(cx: &'a Context, home: &Home) -> Self {
        Self { cx, key_file: home.key_file(), passphrase: None, spare: None, opened: Vec::new() }
    }

    /// The cipher of a stack's state.
    pub(crate) async fn for_state(&mut self, encryption: &Encryption) -> Result<Cipher, Problem> {
        if let Some((_, cipher)) = self.opened.iter().find(|(known, _)| known == encryption) {
            return Ok(cipher.clone());
        }
        let cipher = match encryption {
            Encryption::Passphrase { salt } => self.derive(salt).await?,
            Encryption::KeyFile { check } => Cipher::from_key_file(&self.key_file, Some(check))?,
            Encryption::Kms { url, key } => {
                self.cx.signals.unless_stopped(Cipher::from_kms(url, key)).await?
            }
        };
        Ok(self.keep(encryption.clone(), cipher).1)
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

    pub(super) async fn for_reading(&mut self, file: &StackFile) -> Result<Cipher, Problem> {
        let problem =
            Problem::new(format!("cannot decrypt the secrets in {}", file.path().display()));
        match file.keying() {
            Keying::Stated(key) => return self.for_state(key).await,
            Keying::Wanted(_) => {
                return Err(problem
                    .detail("It has a `secretsprovider`, and no `encryptedkey`.")
                    .hint("restore `encryptedkey` from version control")
                    .hint("if they are under another key, take `secretsprovider` out again, and run `plumb stack change-secrets-provider`"));
            }
            Keying::Unstated => {}
        }
        let fits = |cipher: &Cipher| file.ciphertexts().iter().any(|it| cipher.decrypt(it).is_ok());
        Cipher::from_key_file(&self.key_file, None).ok().filter(fits).ok_or_else(|| {
            problem
                .detail(format!(
                    "It has no `encryptionsalt`, and {} does not hold their key.",
                    self.key_file.display()
                ))
                .hint("if plumb encrypted them on another machine, copy that machine's key file")
                .hint("otherwise remove them, and set them again with `plumb config set --secret`")
        })
    }

    /// The key for new secrets of the stack. `file` comes to name it, and is not saved.
    pub(crate) async fn for_writing(
        &mut self,
        file: &mut StackFile,
        state: Option<&Encryption>,
    ) -> Result<Key, Problem> {
        let has_secrets = !file.ciphertexts().is_empty();
        let (encryption, cipher) =
            match choose(file.keying(), has_secrets, state, passphrase_is_set()) {
                Choice::KeyFile => {
                    // A lost key file must be missed, not made anew.
                    return match state {
                        Some(encryption) => of_key_file(self.for_state(encryption).await?),
                        None => self.new_key_file(),
                    };
                }
                Choice::Unstated => {
                    let cipher = self.for_reading(file).await?;
                    self.warn_if_passphrase_is_unused("the stack file's secrets are");
                    return of_key_file(cipher);
                }
                Choice::Known(key) => (key.clone(), self.for_state(key).await?),
                Choice::NewKms(url) => self.new_kms(url).await?,
                Choice::NewSalt => {
                    let passphrase = self.passphrase().await?;
                    self.new_salt(passphrase).await?
                }
            };
        if !matches!(file.keying(), Keying::Stated(_)) {
            file.set_keying(&Keying::Stated(encryption.clone()))?;
        }
        Ok((encryption, cipher))
    }

    /// The key file's key. The file is made if there is none.
    pub(super) fn new_key_file(&self) -> Result<Key, Problem> {
        of_key_file(Cipher::new_key_file(&self.key_file)?)
    }

    pub(super) async fn new_salt(&mut self, passphrase: Secret<String>) -> Result<Key, Problem> {
        let (cipher, salt) = self.slowly(move || Cipher::new_passphrase(&passphrase)).await?;
        Ok(self.keep(Encryption::Passphrase { salt }, cipher))
    }

    pub(super) async fn new_kms(&mut self, url: &str) -> Result<Key, Problem> {
        let (cipher, key) = self.cx.signals.unless_stopped(Cipher::new_kms(url)).await?;
        Ok(self.keep(Encryption::Kms { url: url.into(), key }, cipher))
    }

    fn keep(&mut self, encryption: Encryption, cipher: Cipher) -> Key {
        self.opened.push((encryption.clone(), cipher.clone()));
        (encryption, cipher)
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
        let (passphrase, spare) = (self.passphrase().await, self.spare.clone());
        let salt = salt.to_owned();
        self.slowly(move || {
            let derive = |passphrase| Cipher::from_passphrase(&passphrase, &salt);
            passphrase
                .and_then(derive)
                .or_else(|why| spare.and_then(|it| derive(it).ok()).ok_or(why))
        })
        .await
    }

    pub(super) async fn passphrase(&mut self) -> Result<Secret<String>, Problem> {
        let passphrase = match self.passphrase.take() {
            Some(known) => known,
            None => passphrase(self.cx).await?,
        };
        Ok(self.passphrase.insert(passphrase).clone())
    }

    /// Runs a derivation, which is slow on purpose, off the async threads.
    async fn slowly<T: Send + 'static>(
        &self,
        derive: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let derived = async {
            let derived = tokio::task::spawn_blocking(derive).await;
            derived.map_err(|error| Problem::caused("cannot derive the stack's key", &error))?
        };
        self.cx.signals.unless_stopped(derived).await
    }
}

fn of_key_file(cipher: Cipher) -> Result<Key, Problem> {
    Ok((Encryption::KeyFile { check: cipher.check()? }, cipher))
}

/// Fails unless the environment has a passphrase.
pub(crate) fn require_passphrase() -> Result<(), Problem> {
    if passphrase_is_set() { Ok(()) } else { Err(no_passphrase()) }
}

fn no_passphrase() -> Problem {
    let hint = format!("set {} or {}", env::PASSPHRASE, env::PASSPHRASE_FILE);
    Problem::new("the stack's secrets need a passphrase").hint(hint)
}

pub(super) fn passphrase_is_set() -> bool {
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
mod tests;
