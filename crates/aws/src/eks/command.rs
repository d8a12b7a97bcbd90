//! Reads a kubeconfig's call of `aws eks get-token`, or of `aws-iam-authenticator token`.

use std::collections::BTreeMap;

use aws_credential_types::Credentials;
use plumb_core::provider::CredentialPlugin;

use crate::Choice;

/// Variables that don't change whose the token is.
const INERT: [&str; 5] = [
    "AWS_DEFAULT_OUTPUT",
    "AWS_PAGER",
    "AWS_SDK_LOAD_CONFIG",
    "AWS_STS_REGIONAL_ENDPOINTS",
    "KUBERNETES_EXEC_INFO",
];

/// A request for a cluster's token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenCommand {
    /// The cluster's name.
    pub cluster: String,
    role: Option<String>,
    choice: Choice,
}

impl TokenCommand {
    /// Whether `plugin` is one of the commands, however it is called.
    pub fn is_meant_by(plugin: &CredentialPlugin) -> bool {
        matches!(plugin.command.rsplit('/').next(), Some("aws" | "aws-iam-authenticator"))
    }

    /// `None` for any other command, and for one with a flag or variable that is not understood.
    ///
    /// `has_ambient_keys` tells whether the environment has keys, which win over a variable's profile.
    pub fn parse(plugin: &CredentialPlugin, has_ambient_keys: bool) -> Option<Self> {
        let (mut words, mut flags) = (Vec::new(), BTreeMap::new());
        let mut args = plugin.args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            if !arg.starts_with('-') {
                words.push(arg);
            } else if arg != "--no-cli-pager" {
                let (flag, value) = arg.split_once('=').or_else(|| Some((arg, args.next()?)))?;
                flags.insert(flag, value.to_owned());
            }
        }
        let mut flag = |names: &[&str]| names.iter().filter_map(|it| flags.remove(*it)).last();
        let (cluster, role, profile) = match (plugin.command.as_str(), &words[..]) {
            ("aws", ["eks", "get-token"]) => {
                flag(&["--output"]);
                (flag(&["--cluster-name"])?, flag(&["--role", "--role-arn"]), flag(&["--profile"]))
            }
            ("aws-iam-authenticator", ["token"]) => {
                (flag(&["-i", "--cluster-id"])?, flag(&["-r", "--role"]), None)
            }
            _ => return None,
        };
        let region = flag(&["--region"]);

        let mut variables = plugin.environment.expose().clone();
        variables.retain(|name, value| !(INERT.contains(&name.as_str()) || value.is_empty()));
        let mut variable =
            |names: &[&str]| names.iter().filter_map(|it| variables.remove(*it)).last();
        let session = variable(&["AWS_SESSION_TOKEN"]);
        let keys = variable(&["AWS_ACCESS_KEY_ID"]).zip(variable(&["AWS_SECRET_ACCESS_KEY"]));
        let keys = keys.map(|(id, key)| Credentials::new(id, key, session, None, "kubeconfig"));
        let weak_profile = variable(&["AWS_PROFILE"]).filter(|_| !has_ambient_keys);
        let choice = Choice {
            keys: keys.filter(|_| profile.is_none()),
            profile: profile.or(weak_profile),
            region: region.or(variable(&["AWS_DEFAULT_REGION", "AWS_REGION"])),
            config_files: variable(&["AWS_CONFIG_FILE"]).into_iter().map(Into::into).collect(),
            credentials_files: variable(&["AWS_SHARED_CREDENTIALS_FILE"])
                .into_iter()
                .map(Into::into)
                .collect(),
            ..Choice::default()
        };
        (flags.is_empty() && variables.is_empty()).then_some(Self { cluster, role, choice })
    }

    /// Whether it says whose credentials to start from.
    pub fn names_credentials(&self) -> bool {
        self.choice.names_credentials()
    }

    /// Who signs when the command is run on this machine.
    pub fn as_written(&self) -> Choice {
        self.starting_from(self.choice.clone())
    }

    /// Who signs if the credentials of `source` take the place of the command's own.
    pub fn starting_from(&self, source: Choice) -> Choice {
        let source = Choice { region: self.choice.region.clone().or(source.region), ..source };
        match &self.role {
            Some(arn) => source.ending_in(arn),
            None => source,
        }
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::Secret;

    use super::*;

    /// From `NAME=value command args`, to `cluster region profile key role`.
    fn read(line: &str, has_ambient_keys: bool) -> Option<String> {
        let words: Vec<_> = line.split(' ').collect();
        let at = words.iter().position(|word| !word.contains('=')).unwrap();
        let variables = words[..at].iter().map(|it| it.split_once('=').unwrap());
        let plugin = CredentialPlugin {
            command: words[at].into(),
            args: words[at + 1..].iter().map(|&it| it.into()).collect(),
            environment: Secret::new(
                variables.map(|(name, it)| (name.into(), it.into())).collect(),
            ),
        };
        let command = TokenCommand::parse(&plugin, has_ambient_keys)?;
        let Choice { region, profile, keys, mut roles, .. } = command.as_written();
        let (key, role) =
            (keys.map(|it| it.access_key_id().into()), roles.pop().map(|it| it.role_arn));
        Some(
            [Some(command.cluster), region, profile, key, role]
                .map(|it| it.unwrap_or("-".into()))
                .join(" "),
        )
    }

    #[test]
    fn the_usual_spellings_are_understood() {
        const KEYS: &str = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=key";
        for (line, meaning) in [
            ("aws --region r eks get-token --cluster-name c --output json", "c r - - -"),
            ("aws eks get-token --cluster-name=c --role a --profile p", "c - p - a"),
            (
                "AWS_PROFILE=p AWS_REGION=r aws eks get-token --cluster-name c --role-arn a",
                "c r p - a",
            ),
            (
                "AWS_PROFILE=q AWS_REGION=s aws eks get-token --cluster-name c --profile p --region r",
                "c r p - -",
            ),
            (&format!("{KEYS} aws eks get-token --cluster-name c"), "c - - id -"),
            (&format!("{KEYS} aws eks get-token --cluster-name c --profile p"), "c - p - -"),
            ("KUBERNETES_EXEC_INFO={} aws-iam-authenticator token -i c -r a", "c - - - a"),
        ] {
            assert_eq!(read(line, false).as_deref(), Some(meaning), "{line}");
        }
        assert_eq!(
            read("AWS_PROFILE=p aws eks get-token --cluster-name c", true).unwrap(),
            "c - - - -"
        );
    }

    #[test]
    fn anything_else_is_left_to_the_command_itself() {
        for line in [
            "aws eks get-token",
            "aws eks get-token --cluster-id c",
            "aws eks get-token --cluster-name c --ca-bundle b",
            "AWS_ROLE_ARN=a aws eks get-token --cluster-name c",
            "./wrappers/aws eks get-token --cluster-name c",
            "aws-vault exec p -- aws eks get-token --cluster-name c",
        ] {
            assert_eq!(read(line, false), None, "{line}");
        }
    }
}
