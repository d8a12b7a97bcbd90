//! The key of an arriving stack, and the secrets of its file.

use plumb_core::{Problem, StackName};
use plumb_state::Encryption;
use serde_json::Value as Json;

use crate::{
    project::{Keying, StackFile},
    stacks::{Keys, Stacks, secrets::passphrase_is_set},
};

impl Stacks {
    /// A stack's file under a key that plumb has. Nothing is saved yet.
    ///
    /// `named` is the key of its state, and `shown` what `pulumi config --show-secrets --json` prints.
    pub(crate) async fn carried_file(
        &self,
        name: &StackName,
        named: Option<Encryption>,
        shown: Option<&Json>,
        keys: &mut Keys<'_>,
    ) -> Result<StackFile, Problem> {
        let mut file = self.project.stack_file_of_pulumi(name)?;
        if let Some(shown) = shown {
            let (encryption, cipher) = match file.keying() {
                Keying::Stated(key) => (key.clone(), keys.for_state(key).await?),
                _ if passphrase_is_set() => {
                    let passphrase = keys.passphrase().await?;
                    keys.new_salt(passphrase).await?
                }
                _ => keys.new_key_file()?,
            };
            file.reseal_from(shown, &cipher)?;
            return file.set_keying(&Keying::Stated(encryption)).map(|()| file);
        }
        if file.ciphertexts().is_empty() {
            return Ok(file);
        }
        if let (Keying::Unstated, Some(key)) = (file.keying(), named) {
            file.set_keying(&Keying::Stated(key))?;
        }
        let cipher = match (keys.for_reading(&file).await, file.keying()) {
            (Err(why), Keying::Stated(_)) => return Err(why),
            (cipher, _) => cipher.ok(),
        };
        if cipher.is_some_and(|key| file.ciphertexts().iter().all(|it| key.decrypt(it).is_ok())) {
            return Ok(file);
        }
        Err(Problem::new(format!(
            "the secrets in {} are under a key that plumb cannot use",
            file.path().display()
        ))
        .hint(
            "save what `pulumi config --show-secrets --json` prints, and pass `--secrets <file>`",
        ))
    }
}
