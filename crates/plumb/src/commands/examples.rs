//! The examples that end each command's help.

use std::fmt::Write as _;

use clap::Command;

/// Each stands in the help of the command that its first words name, and of the groups above that.
const EXAMPLES: &[&str] = &[
    "new kubernetes-python --dir shop",
    "up --sandbox",
    "up --stack prod --yes --message 'Release 2.4'",
    "up --config replicas=3",
    "up --target '**Deployment::web' --diff",
    "preview --diff",
    "preview --format markdown --report plan.html > plan.md",
    "preview --save-plan plan.json",
    "destroy --stack review-17 --yes --remove",
    "refresh --preview-only",
    "rollback",
    "rollback 12 --diff",
    "drift --diff",
    "why deployment/web",
    "why settings --json",
    "doctor --stack prod",
    "import kubernetes:core/v1:ConfigMap settings default/settings",
    "migrate prod --from s3://state-bucket",
    "cancel prod",
    "install",
    "stack --show-urns",
    "stack init prod --secrets-provider awskms://alias/plumb",
    "stack select prod",
    "stack ls --all",
    "stack rm review-17 --yes",
    "stack rename staging",
    "stack tag get team",
    "stack tag set team payments",
    "stack tag rm team",
    "stack tag ls --json",
    "stack output kubeconfig --show-secrets > kubeconfig",
    "stack history --page-size 30",
    "stack graph | dot -Tsvg > stack.svg",
    "stack graph --format mermaid",
    "stack export --file state.json",
    "stack import --file state.json",
    "stack change-secrets-provider awskms://alias/plumb",
    "config ls --show-secrets",
    "config get replicas",
    "config set replicas 3",
    "config set --secret password < password.txt",
    "config set --path 'hosts[0]' shop.example.com",
    "config set-all --plaintext replicas=3 --plaintext tier=web",
    "config rm replicas",
    "config rm-all replicas tier",
    "config refresh",
    "state delete 'urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::old'",
    "state rename 'urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::old' new",
    "state forget-cluster https://old.example.com",
    "state protect 'urn:pulumi:dev::shop::kubernetes:core/v1:Namespace::shop'",
    "state unprotect --all",
    "plugin install resource command 1.1.0",
    "plugin ls",
    "plugin rm resource command",
    "sandbox start",
    "sandbox stop",
    "sandbox status --json",
    "sandbox kubeconfig > kubeconfig",
    "sandbox env",
    "sandbox reset",
    "link ~/.local/share/plumb/bin",
    "login s3://state-bucket",
    "logout",
    "whoami --verbose",
    "completion bash > ~/.local/share/bash-completion/completions/plumb",
    "completion fish > ~/.config/fish/completions/plumb.fish",
    "version",
];

/// How many examples one help shows.
const MOST: usize = 4;

pub(super) fn add_to(root: Command) -> Command {
    below(root, "")
}

/// `path` is the names of `command` and of those above it, each followed by a space.
fn below(command: Command, path: &str) -> Command {
    let is_own = |example: &&&str| format!("{example} ").starts_with(path);
    let mut help = format!("{0}Examples:{0:#}", command.get_styles().get_header());
    for example in EXAMPLES.iter().filter(is_own).take(MOST) {
        let _ = write!(help, "\n  plumb {example}");
    }
    let command = if help.contains('\n') { command.after_help(help) } else { command };
    command.mut_subcommands(|sub| {
        let path = format!("{path}{} ", sub.get_name());
        below(sub, &path)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory as _;

    use super::{super::Cli, *};

    #[test]
    fn each_command_has_an_example() {
        let root = add_to(Cli::command());
        let mut commands = vec![&root];
        while let Some(command) = commands.pop() {
            assert!(command.get_after_help().is_some(), "`{}` has none", command.get_name());
            commands.extend(command.get_subcommands().filter(|it| !it.is_hide_set()));
        }
    }

    #[test]
    fn each_example_is_a_valid_command() {
        for example in EXAMPLES {
            let words = shlex::split(&format!("plumb {example}")).unwrap().into_iter();
            let own = words.take_while(|word| !["|", "<", ">"].contains(&word.as_str()));
            if let Err(error) = Cli::read(own.map(Into::into)) {
                panic!("{example}: {error}");
            }
        }
    }
}
