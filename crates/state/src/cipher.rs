//! Encryption of secrets: AES-256-GCM, in the text form that Pulumi uses for passphrases.

use std::{io::ErrorKind, num::NonZeroU32, path::Path, sync::Arc};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, Nonce, RandomizedNonceKey},
    pbkdf2,
};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_aws::KmsKey;
use plumb_core::{Problem, Secret};
use serde::{Deserialize, Serialize};

use crate::disk;

const KEY_BYTES: usize = 32;
const SALT_BYTES: usize = 8;
const ROUNDS: NonZeroU32 = NonZeroU32::new(1_000_000).expect("not zero");
/// The text whose encryption proves that a key is the right one.
const CHECK: &str = "pulumi";

/// Where a stack's key comes from. It holds nothing secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Encryption {
    /// From a passphrase.
    Passphrase {
        /// As `encryptionsalt` in a stack file.
        salt: String,
    },
    /// From the key file in plumb's home.
    KeyFile {
        /// From [`Cipher::check`]; tells that key from any other.
        check: String,
    },
    /// From AWS KMS, which alone can decrypt it.
    Kms {
        /// As `secretsprovider` in a stack file.
        url: String,
        /// As `encryptedkey` in a stack file.
        key: String,
    },
}

/// A key, ready to use. Cloning is cheap.
#[derive(Clone)]
pub struct Cipher(Arc<RandomizedNonceKey>);

impl Cipher {
    /// Derives a key from `passphrase` and a fresh salt, and returns it with its salt text.
    ///
    /// Derivation is slow on purpose: keep it off the async threads.
    pub fn new_passphrase(passphrase: &Secret<String>) -> Result<(Self, String), Problem> {
        let salt = random::<SALT_BYTES>()?;
        let cipher = Self::derive(passphrase, &salt)?;
        let text = format!("v1:{}:{}", STANDARD.encode(salt), cipher.check()?);
        Ok((cipher, text))
    }

    /// Derives the key that `salt` was made with, and fails if the passphrase is another.
    ///
    /// Derivation is slow on purpose: keep it off the async threads.
    pub fn from_passphrase(passphrase: &Secret<String>, salt: &str) -> Result<Self, Problem> {
        let parts = salt.strip_prefix("v1:").and_then(|rest| rest.split_once(':'));
        let Some((Ok(salt), check)) = parts.map(|(salt, check)| (STANDARD.decode(salt), check))
        else {
            return Err(Problem::new("the stack's encryption salt is malformed")
                .hint("restore `encryptionsalt` from version control"));
        };
        let cipher = Self::derive(passphrase, &salt)?;
        if !cipher.passes(check) {
            return Err(Problem::new("incorrect passphrase").detail("Nothing was changed.").hint(
                "set PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE to the stack's passphrase",
            ).hint("if `stack change-secrets-provider` was cut short, run it again in the same way"));
        }
        Ok(cipher)
    }

    /// Draws a key, and returns it with its encryption by the KMS key at `url`.
    pub async fn new_kms(url: &str) -> Result<(Self, String), Problem> {
        let drawn = Secret::new(random::<KEY_BYTES>()?.to_vec());
        let key = STANDARD.encode(url.parse::<KmsKey>()?.encrypt(&drawn).await?);
        // Whoever may encrypt but not decrypt learns that before anything is under the key.
        Ok((Self::from_kms(url, &key).await?, key))
    }

    /// Has the KMS key at `url` decrypt `key`.
    pub async fn from_kms(url: &str, key: &str) -> Result<Self, Problem> {
        let key = STANDARD.decode(key).map_err(|_| {
            Problem::new("the stack's encrypted key is malformed")
                .hint("restore `encryptedkey` from version control")
        })?;
        Self::from_key(url.parse::<KmsKey>()?.decrypt(&key).await?.expose())
    }

    /// Reads the key file at `path`, first creating it with mode 0600 if there is none.
    pub fn new_key_file(path: &Path) -> Result<Self, Problem> {
        if !path.exists() {
            let key = format!("{}\n", STANDARD.encode(random::<KEY_BYTES>()?));
            match disk::create(path, key.as_bytes()) {
                // Another plumb was quicker, and its key is as good.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                other => other.map_err(|e| Problem::caused("cannot create the key file", &e))?,
            }
        }
        Self::from_key_file(path, None)
    }

    /// Reads the key file at `path`. With a `check`, fails if the key is not the one that made it.
    pub fn from_key_file(path: &Path, check: Option<&str>) -> Result<Self, Problem> {
        let restore = format!("restore {} from the machine that made the stack", path.display());
        let text = fs_err::read_to_string(path)
            .map_err(|e| Problem::caused("cannot read the stack's key file", &e).hint(&restore))?;
        let key = STANDARD.decode(text.trim()).unwrap_or_default();
        Self::from_key(&key).ok().filter(|key| check.is_none_or(|c| key.passes(c))).ok_or_else(
            || {
                Problem::new(format!("{} does not hold this stack's key", path.display()))
                    .detail("Nothing was changed.")
                    .hint(restore)
            },
        )
    }

    /// A text that only this key passes.
    pub fn check(&self) -> Result<String, Problem> {
        self.encrypt(CHECK)
    }

    /// Encrypts under a fresh nonce, as `v1:<nonce>:<ciphertext and tag>`.
    pub fn encrypt(&self, plaintext: &str) -> Result<String, Problem> {
        let mut bytes = plaintext.as_bytes().to_vec();
        let nonce = self
            .0
            .seal_in_place_append_tag(Aad::empty(), &mut bytes)
            .map_err(|_| Problem::new("cannot encrypt a secret"))?;
        Ok(format!("v1:{}:{}", STANDARD.encode(nonce.as_ref()), STANDARD.encode(bytes)))
    }

    /// Reverses [`Self::encrypt`].
    pub fn decrypt(&self, ciphertext: &str) -> Result<Secret<String>, Problem> {
        self.open(ciphertext).map(Secret::new).ok_or_else(|| {
            Problem::new("cannot decrypt a secret")
                .detail("It is damaged, or was encrypted with another key.")
        })
    }

    fn open(&self, ciphertext: &str) -> Option<String> {
        let (nonce, sealed) = ciphertext.strip_prefix("v1:")?.split_once(':')?;
        let nonce = Nonce::try_assume_unique_for_key(&STANDARD.decode(nonce).ok()?).ok()?;
        let mut sealed = STANDARD.decode(sealed).ok()?;
        let plain = self.0.open_in_place(nonce, Aad::empty(), &mut sealed).ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }

    fn passes(&self, check: &str) -> bool {
        self.open(check).as_deref() == Some(CHECK)
    }

    fn derive(passphrase: &Secret<String>, salt: &[u8]) -> Result<Self, Problem> {
        let mut key = [0; KEY_BYTES];
        let passphrase = passphrase.expose().as_bytes();
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, passphrase, &mut key);
        Self::from_key(&key)
    }

    pub(crate) fn from_key(key: &[u8]) -> Result<Self, Problem> {
        let key = RandomizedNonceKey::new(&AES_256_GCM, key);
        key.map(|key| Self(Arc::new(key))).map_err(|_| Problem::new("the key is malformed"))
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Problem> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Problem::new("cannot get random bytes"))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt as _;

    use super::*;

    const SALT: &str = "v1:AAECAwQFBgc=:v1:AAECAwQFBgcICQoL:IS9BCwdVTFTwv8dFK7qxOBnxDBEEUA==";

    fn passphrase(text: &str) -> Secret<String> {
        Secret::new(text.to_owned())
    }

    #[test]
    fn a_secret_in_pulumis_form_opens() {
        let cipher = Cipher::from_passphrase(&passphrase("plumb"), SALT).unwrap();
        let plain = cipher.decrypt("v1:DA0ODxAREhMUFRYX:1QPpzaUDYPOAi+Nbnv+V8MBGlJpBx04=").unwrap();
        assert_eq!(plain.expose(), "hunter2");
    }

    #[test]
    fn a_wrong_passphrase_is_told_from_a_malformed_salt() {
        let message = |salt| Cipher::from_passphrase(&passphrase("x"), salt).err().unwrap().message;
        assert_eq!(message(SALT), "incorrect passphrase");
        assert!(message("v1:!").contains("malformed"));
    }

    #[test]
    fn a_new_salt_opens_with_the_same_passphrase() {
        let (first, salt) = Cipher::new_passphrase(&passphrase("")).unwrap();
        let second = Cipher::from_passphrase(&passphrase(""), &salt).unwrap();
        assert_eq!(second.decrypt(&first.encrypt("é").unwrap()).unwrap().expose(), "é");
    }

    #[test]
    fn a_key_file_is_private_made_once_and_told_from_another() {
        let home = tempfile::tempdir().unwrap();
        let (ours, theirs) = (home.path().join("new/key"), home.path().join("other"));
        let check = Cipher::new_key_file(&ours).unwrap().check().unwrap();
        assert_eq!(ours.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(Cipher::new_key_file(&ours).unwrap().passes(&check));
        Cipher::new_key_file(&theirs).unwrap();
        assert!(Cipher::from_key_file(&theirs, Some(&check)).is_err());
    }
}
