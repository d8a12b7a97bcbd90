//! Whose credentials sign the tokens of an EKS cluster.

use std::sync::Arc;

use plumb_aws::{Choice, Emulator, eks::TokenCommand};
use plumb_core::{Map, Problem, provider::Door};
use plumb_kube::Endpoint;
use plumb_state::Snapshot;

const CLUSTER: &str = "aws:eks/cluster:Cluster";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signer {
    /// For messages.
    pub(super) whose: String,
    pub(super) choice: Choice,
}

/// The AWS provider under which the stack has made a cluster, or reads it.
pub(super) struct Maker {
    name: String,
    settings: Arc<Map>,
}

pub(super) struct Circumstances<'a> {
    pub(super) maker: Option<Maker>,
    /// The stack's `aws:` configuration.
    pub(super) configured: &'a Map,
    pub(super) emulator: Option<Emulator>,
    pub(super) has_ambient_keys: bool,
}

pub(super) fn maker(records: &Snapshot, fingerprint: &str) -> Option<Maker> {
    let mut clusters =
        records.records.values().rev().filter(|it| it.urn.type_token().as_str() == CLUSTER);
    let is_meant =
        |object| Endpoint::made_by(object).iter().any(|it| it.fingerprint() == fingerprint);
    let cluster = clusters.find(|record| record.object().is_some_and(is_meant))?;
    let provider = records.records.get(&cluster.provider()?)?;
    Some(Maker { name: provider.urn.name().to_owned(), settings: provider.inputs()?.clone() })
}

impl Circumstances<'_> {
    /// The cluster's name, and whom to try in turn. `None` leaves it to the command itself.
    pub(super) fn signers(&self, door: &Door) -> Result<Option<(String, Vec<Signer>)>, Problem> {
        let Some(command) = TokenCommand::parse(&door.plugin, self.has_ambient_keys) else {
            return match self.emulator {
                None => Ok(None),
                Some(_) => Err(Problem::new(format!(
                    "this call of `{}` in the kubeconfig cannot be rehearsed",
                    door.plugin.command
                ))
                .detail("plumb does not understand it, and the command might reach a real account.")
                .hint("write it as `aws eks get-token --cluster-name <name>`")),
            };
        };
        let (whose, settings) = self.source();
        let stack_s = self.choice(settings)?;
        let is_preferred = self.emulator.is_some()
            || (!command.names_credentials()
                && (self.maker.is_some() || (door.is_inline && stack_s.names_credentials())));
        let mut signers = Vec::new();
        if is_preferred {
            signers.push(Signer { whose, choice: command.starting_from(stack_s.clone()) });
        }
        if self.emulator.is_none() && (!is_preferred || stack_s.names_credentials()) {
            let whose = if command.names_credentials() { "the kubeconfig" } else { "this machine" };
            signers.push(Signer { whose: whose.into(), choice: command.as_written() });
        }
        Ok(Some((command.cluster, signers)))
    }

    /// Who may be of the cluster's account, when there is no kubeconfig to say.
    pub(super) fn witnesses(&self) -> impl Iterator<Item = Choice> {
        let machine = self.emulator.is_none().then(Choice::default);
        self.choice(self.source().1).into_iter().chain(machine)
    }

    fn source(&self) -> (String, &Map) {
        match &self.maker {
            Some(Maker { name, settings }) => (format!("the AWS provider `{name}`"), settings),
            None => ("the stack's `aws` configuration".into(), self.configured),
        }
    }

    fn choice(&self, settings: &Map) -> Result<Choice, Problem> {
        self.emulator
            .as_ref()
            .map_or_else(|| Choice::of_provider(settings), |it| it.choice(settings))
    }
}

#[cfg(test)]
mod tests {
    use plumb_core::{Secret, provider::CredentialPlugin};

    use super::*;

    fn signers(traits: &str, more: &str) -> Result<Vec<Signer>, Problem> {
        let has = |it| traits.contains(it);
        let profile = |name: &str| Map::from([("profile".into(), name.into())]);
        let configured = if has("configured") { profile("stack") } else { Map::new() };
        let settings = if has("plain") { Map::new() } else { profile("maker") }.into();
        let [endpoint, access_key, secret_key] =
            ["http://127.0.0.1:1", "id", "key"].map(Into::into);
        let circumstances = Circumstances {
            maker: has("made").then(|| Maker { name: "eu".into(), settings }),
            configured: &configured,
            emulator: has("rehearsed").then_some(Emulator { endpoint, access_key, secret_key }),
            has_ambient_keys: false,
        };
        let args = format!("eks get-token --cluster-name c {more}");
        let args = args.split_whitespace().map(Into::into).collect();
        let plugin =
            CredentialPlugin { command: "aws".into(), args, environment: Secret::new([].into()) };
        let door = Door { fingerprint: None, is_inline: has("inline"), plugin };
        Ok(circumstances.signers(&door)?.unwrap_or_default().1)
    }

    #[test]
    fn the_stack_s_credentials_come_first_unless_the_kubeconfig_names_some_or_is_the_machine_s() {
        for (traits, more, profiles) in [
            ("made configured", "", "maker -"),
            ("made plain", "", "-"),
            ("made inline", "--profile own", "own"),
            ("configured inline", "", "stack -"),
            ("configured", "", "-"),
            ("inline", "", "-"),
            ("made inline", "--cluster-id x", ""),
        ] {
            let signers = signers(traits, more).unwrap().into_iter();
            let found: Vec<_> = signers.map(|it| it.choice.profile.unwrap_or("-".into())).collect();
            assert_eq!(found.join(" "), profiles, "{traits} {more}");
        }
    }

    #[test]
    fn a_rehearsal_signs_with_the_emulator_s_keys_or_not_at_all() {
        let [Signer { choice, .. }] = &signers("rehearsed made", "--profile own").unwrap()[..]
        else {
            panic!()
        };
        assert_eq!((choice.keys.as_ref().unwrap().access_key_id(), &choice.profile), ("id", &None));
        assert!(signers("rehearsed", "--cluster-id x").unwrap_err().message.contains("rehearsed"));
    }
}
