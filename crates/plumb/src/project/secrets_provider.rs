//! Who keeps a stack's key, as a stack file or the command line names it.

use std::str::FromStr;

use plumb_aws::KmsKey;
use plumb_core::Problem;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SecretsProvider {
    /// A passphrase if one is set, and otherwise the key file.
    Default,
    Passphrase,
    /// With its address, which has been checked.
    Kms(String),
}

impl FromStr for SecretsProvider {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        // The rest of an address may hold credentials.
        match text.split(':').next().unwrap_or_default() {
            _ if text == "default" => Ok(Self::Default),
            _ if text == "passphrase" => Ok(Self::Passphrase),
            "awskms" => text.parse::<KmsKey>().map(|_| Self::Kms(text.into())),
            kind => Err(Problem::new(format!(
                "the secrets provider `{}` is not supported",
                kind.escape_debug()
            ))
            .hint("use `passphrase`, `awskms://<key>` or `default`")
            .hint("`pulumi stack change-secrets-provider` converts a stack that has another")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_provider_is_refused_by_its_name_alone() {
        for kind in ["gcpkms", "azurekeyvault", "hashivault", "service"] {
            for text in [kind.to_owned(), format!("{kind}://hunter2")] {
                let said = text.parse::<SecretsProvider>().unwrap_err().to_string();
                assert!(said.contains(&format!("`{kind}`")) && !said.contains("hunter2"), "{said}");
            }
        }
    }
}
