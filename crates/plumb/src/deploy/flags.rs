//! The flags that several commands share.

use std::{num::NonZeroUsize, path::PathBuf};

use plumb_core::Problem;
use plumb_engine::{Selection, UrnPattern};

use super::{Request, Verb, renewal::Renewal};
use crate::display::Detail;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Show old and new values, and not only the paths that change
    #[arg(long)]
    pub(super) diff: bool,
    /// Print the result as one JSON document
    #[arg(short, long)]
    pub(super) json: bool,
    /// How many calls to providers may be under way at once
    #[arg(short, long, value_name = "N", default_value = "32", value_parser = at_least_one)]
    pub(super) parallel: NonZeroUsize,
    /// A note for the stack's history
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) message: Option<String>,
    /// Do not print the stack's outputs
    #[arg(long)]
    pub(super) suppress_outputs: bool,
    /// Show where the time went, with the run's critical path
    #[arg(long)]
    pub(super) timings: bool,
    /// Write the plan, its diffs, the dependency graph and the timeline to one HTML page
    #[arg(long, value_name = "FILE")]
    pub(super) report: Option<PathBuf>,
    /// Write the run's events to a file, or to a listener at tcp://HOST:PORT
    #[arg(long, value_name = "TARGET")]
    pub(super) event_log: Option<String>,
    /// The address of the Automation API's server for an inline program
    #[arg(long, hide = true)]
    pub(super) client: Option<String>,
    #[arg(long, hide = true)]
    pub(super) exec_kind: Option<String>,
    #[arg(long, hide = true)]
    pub(super) exec_agent: Option<String>,
    /// It silences dots that plumb never prints.
    #[arg(long = "suppress-progress", hide = true)]
    _suppress_progress: bool,
    /// It silences a link that plumb never prints.
    #[arg(switch = "suppress-permalink", hide = true)]
    _suppress_permalink: Option<bool>,
    #[command(flatten)]
    refused: Refused,
}

/// What the Automation API can ask for, and plumb can't do.
#[derive(Debug, Default, clap::Args)]
struct Refused {
    #[arg(long, hide = true)]
    import_file: Option<String>,
    #[arg(long, hide = true)]
    import_pending_creates: Vec<String>,
    #[arg(long, hide = true)]
    policy_pack: Vec<String>,
    #[arg(long, hide = true)]
    policy_pack_config: Vec<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "")]
    attach_debugger: Option<String>,
}

impl Options {
    /// For a command that has only these of the flags.
    pub(crate) fn only(diff: bool, json: bool, parallel: NonZeroUsize) -> Self {
        Self {
            diff,
            json,
            parallel,
            message: None,
            suppress_outputs: false,
            timings: false,
            report: None,
            event_log: None,
            client: None,
            exec_kind: None,
            exec_agent: None,
            _suppress_progress: false,
            _suppress_permalink: None,
            refused: Refused::default(),
        }
    }

    /// How much a plan says.
    pub(super) fn detail(&self) -> Detail {
        if self.diff { Detail::Values } else { Detail::Paths }
    }

    pub(super) fn refuse_unsupported(&self) -> Result<(), Problem> {
        let it = &self.refused;
        refuse(&[
            ("--import-file", it.import_file.is_some()),
            ("--import-pending-creates", !it.import_pending_creates.is_empty()),
            ("--policy-pack", !it.policy_pack.is_empty()),
            ("--policy-pack-config", !it.policy_pack_config.is_empty()),
            ("--attach-debugger", it.attach_debugger.is_some()),
        ])
    }
}

/// Refuses the first of `flags` that is given.
pub(crate) fn refuse(flags: &[(&str, bool)]) -> Result<(), Problem> {
    let given = flags.iter().find(|(_, given)| *given);
    given.map_or(Ok(()), |(flag, _)| Err(Problem::unsupported(format!("`{flag}`"))))
}

pub(crate) fn at_least_one(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "it must be a whole number, at least 1")
}

/// Makes a flag take `=true` or `=false`, and mean the first when it stands alone.
pub(crate) trait Switch {
    fn switch(self, name: &'static str) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self, name: &'static str) -> Self {
        let optional = self.long(name).value_name("BOOL").num_args(0..=1).require_equals(true);
        optional.default_missing_value("true").hide_possible_values(true)
    }
}

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Consent {
    /// Go ahead without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// Go ahead without a plan, and so without asking
    #[arg(short = 'f', long)]
    pub(crate) skip_preview: bool,
    /// Show the plan, and change nothing
    #[arg(long, conflicts_with = "skip_preview")]
    pub(crate) preview_only: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Scope {
    /// Touch only this resource. Repeatable; `*` matches within a part of the URN, `**` anything
    #[arg(short, long, value_name = "URN")]
    target: Vec<UrnPattern>,
    /// Also touch what depends on a target
    #[arg(long)]
    target_dependents: bool,
    /// Leave this resource alone. Repeatable, with the same wildcards
    #[arg(short = 'x', long, value_name = "URN")]
    exclude: Vec<UrnPattern>,
    /// Also leave alone what depends on an excluded resource
    #[arg(long)]
    exclude_dependents: bool,
}

impl From<Scope> for Selection {
    fn from(Scope { target, target_dependents, exclude, exclude_dependents }: Scope) -> Self {
        let (targets, excludes) = (target, exclude);
        Self { targets, target_dependents, excludes, exclude_dependents, ..Self::default() }
    }
}

/// What a run is refused unless the user says so.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct Allowances {
    /// Let a Namespace, CRD or volume claim go although objects of others would go with it
    #[arg(long)]
    pub(super) allow_cascade: bool,
    /// Confirm that a provider is meant to reach another cluster than the one its objects are in
    #[arg(long)]
    pub(super) allow_move: bool,
}

/// The flags of `up`, which `preview` shares so that it can show the same plan.
#[derive(Debug, clap::Args)]
pub(crate) struct Update {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    allowances: Allowances,
    #[command(flatten)]
    renewal: Renewal,
    /// Replace this resource, although nothing calls for it. Repeatable, with wildcards
    #[arg(long, value_name = "URN")]
    replace: Vec<UrnPattern>,
    /// Short for --target URN --replace URN
    #[arg(long, value_name = "URN")]
    target_replace: Vec<UrnPattern>,
    /// Bring the state up to date with the real objects first
    #[arg(short, switch = "refresh")]
    refresh: Option<bool>,
    #[arg(switch = "run-program", hide = true)]
    run_program: Option<bool>,
    /// After a failure, go on with whatever does not depend on it
    #[arg(long)]
    continue_on_error: bool,
    /// Fail if anything is to change: before any write, or afterwards with --skip-preview
    #[arg(long)]
    expect_no_changes: bool,
}

impl Update {
    pub(crate) fn request(self, consent: Consent) -> Request {
        let mut selection = Selection { replace: self.replace, ..self.scope.into() };
        selection.targets.extend(self.target_replace.iter().cloned());
        selection.replace.extend(self.target_replace);
        Request {
            selection,
            allowances: self.allowances,
            renewal: self.renewal,
            refresh: self.refresh,
            run_program: self.run_program,
            continue_on_error: self.continue_on_error,
            expect_no_changes: self.expect_no_changes,
            ..Request::new(Verb::Up, consent, self.options)
        }
    }
}
