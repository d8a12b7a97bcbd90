//! The command line. Each subcommand is one file, whose argument struct's comment is its help.

mod cancel;
mod completion;
mod config;
mod destroy;
mod doctor;
mod drift;
mod examples;
mod import;
mod install;
mod link;
mod login;
mod migrate;
mod new;
mod plugin;
mod preview;
mod refresh;
mod rollback;
mod sandbox;
mod stack;
mod state;
mod up;
mod version;
mod whoami;
mod why;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory as _, FromArgMatches as _, Parser};
use plumb_core::Problem;

use crate::{context::Context, globals::Globals};

/// Runs Pulumi programs against Kubernetes
#[derive(Debug, Parser)]
#[command(name = "plumb", version, max_term_width = 100, args_override_self = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) globals: Globals,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    New(new::Args),
    #[command(alias = "update")]
    Up(up::Args),
    #[command(alias = "pre")]
    Preview(preview::Args),
    #[command(aliases = ["down", "dn"])]
    Destroy(destroy::Args),
    Refresh(refresh::Args),
    Rollback(rollback::Args),
    Drift(drift::Args),
    Why(why::Args),
    Doctor(doctor::Args),
    Import(import::Args),
    Migrate(migrate::Args),
    Cancel(cancel::Args),
    Install(install::Args),
    Stack(stack::Args),
    Config(config::Args),
    #[command(subcommand)]
    State(state::Command),
    #[command(subcommand)]
    Plugin(plugin::Command),
    #[command(subcommand)]
    Sandbox(sandbox::Command),
    Link(link::Args),
    Login(login::Login),
    Logout(login::Logout),
    Whoami(whoami::Args),
    #[command(alias = "gen-completion")]
    Completion(completion::Args),
    Version(version::Args),
}

impl Cli {
    /// Parses the arguments, or prints the help or a usage error and exits.
    pub(crate) fn from_args(args: impl Iterator<Item = OsString>) -> Self {
        Self::read(args).unwrap_or_else(|error| error.exit())
    }

    fn read(args: impl Iterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut root = examples::add_to(Self::command());
        let args = subcommands_first(&root, args);
        let matches = root.try_get_matches_from_mut(args)?;
        Self::from_arg_matches(&matches).map_err(|error| error.format(&mut root))
    }
}

impl Command {
    pub(crate) async fn run(self, cx: &Context) -> Result<ExitCode, Problem> {
        let result = match self {
            Self::New(args) => args.run(cx).await,
            Self::Up(args) => args.run(cx).await,
            Self::Preview(args) => args.run(cx).await,
            Self::Destroy(args) => args.run(cx).await,
            Self::Refresh(args) => args.run(cx).await,
            Self::Rollback(args) => args.run(cx).await,
            Self::Drift(args) => return args.run(cx).await,
            Self::Why(args) => args.run(cx).await,
            Self::Doctor(args) => args.run(cx).await,
            Self::Import(args) => args.run(cx).await,
            Self::Migrate(args) => args.run(cx).await,
            Self::Cancel(args) => args.run(cx).await,
            Self::Install(args) => args.run(cx).await,
            Self::Stack(args) => args.run(cx).await,
            Self::Config(args) => args.run(cx).await,
            Self::State(command) => command.run(cx).await,
            Self::Plugin(command) => command.run(cx).await,
            Self::Sandbox(command) => command.run(cx).await,
            Self::Link(args) => args.run(cx),
            Self::Login(args) => args.run(cx).await,
            Self::Logout(args) => args.run(cx),
            Self::Whoami(args) => args.run(cx),
            Self::Completion(args) => args.run(cx),
            Self::Version(args) => args.run(cx),
        };
        result.map(|()| ExitCode::SUCCESS)
    }

    pub(crate) fn heeds_signals_itself(&self) -> bool {
        matches!(self, Self::Sandbox(sandbox::Command::Serve(_)))
    }
}

/// Pulumi takes a subcommand's flags before its name too, and clap only after.
fn subcommands_first(
    root: &clap::Command,
    mut args: impl Iterator<Item = OsString>,
) -> Vec<OsString> {
    let (mut command, mut names, mut flags) = (root, Vec::from_iter(args.next()), Vec::new());
    while let Some(arg) = args.next() {
        let text = arg.to_string_lossy().into_owned();
        if let Some(subcommand) = command.find_subcommand(&arg) {
            command = subcommand;
            names.push(arg);
            continue;
        }
        flags.push(arg);
        if text == "--" || !text.starts_with('-') {
            break;
        }
        if awaits_value(root, &text) {
            flags.extend(args.next());
        }
    }
    names.into_iter().chain(flags).chain(args).collect()
}

/// Whether the argument after `flag` is its value, whichever subcommand it turns out to be for.
fn awaits_value(root: &clap::Command, flag: &str) -> bool {
    fn takes_value(root: &clap::Command, is_it: &dyn Fn(&clap::Arg) -> bool) -> bool {
        let (mut commands, mut uses) = (vec![root], Vec::new());
        while let Some(command) = commands.pop() {
            uses.extend(command.get_arguments().filter(|arg| is_it(arg)));
            commands.extend(command.get_subcommands());
        }
        let awaits =
            |arg: &&clap::Arg| arg.get_action().takes_values() && !arg.is_require_equals_set();
        !uses.is_empty() && uses.iter().all(awaits)
    }
    if let Some(long) = flag.strip_prefix("--") {
        return takes_value(root, &|arg| arg.get_long() == Some(long));
    }
    // In `-ys`, the first letter that takes a value takes the rest too, if there is any.
    let mut letters = flag.chars().skip(1);
    letters.any(|short| takes_value(root, &|arg| arg.get_short() == Some(short)))
        && letters.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<String, clap::Error> {
        let args = ["plumb"].into_iter().chain(line.split(' ')).map(OsString::from);
        Cli::read(args).map(|cli| format!("{cli:?}"))
    }

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn flags_come_in_any_position() {
        for (early, late) in [
            ("-y --diff -p 3 --stack=up up", "up -y --diff -p 3 -s up"),
            ("-ys stack up", "up -y -s stack"),
            ("-sup up", "up -s up"),
            ("--refresh --logflow -v=3 up", "up --refresh=true --verbose 3 --logflow"),
            (
                "--json stack -C ls --show-secrets output ls",
                "stack output ls -j --show-secrets -C ls",
            ),
            ("config --secret set set -- -x", "config set --secret -- set -x"),
        ] {
            assert_eq!(parse(early).unwrap(), parse(late).unwrap());
        }
    }

    #[test]
    fn pulumi_s_other_names_mean_the_same() {
        for (other, usual) in [
            ("update", "up"),
            ("pre", "preview"),
            ("down", "destroy"),
            ("stack list", "stack ls"),
            ("stack hist", "stack history"),
        ] {
            assert_eq!(parse(other).unwrap(), parse(usual).unwrap());
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_a_usage_error() {
        for line in [
            "up -p 0",
            "up --refresh=often",
            "refresh -f --preview-only",
            "import a b",
            "preview -y",
            "preview --json --format markdown",
            "config set --secret --plaintext k v",
        ] {
            assert!(parse(line).is_err(), "`{line}` was accepted");
        }
    }
}
