//! What the user asks of a run.

use std::path::PathBuf;

use plumb_core::Problem;
use plumb_engine::{Purpose, Selection};

use super::{Allowances, Consent, Dependents, Options, import::Imports, renewal::Renewal};

pub(crate) enum Verb {
    Up,
    Destroy,
    Refresh,
    Drift,
    Import(Imports),
    /// To this version, or else to the last good one.
    Rollback(Option<u64>),
}

/// How a [`Verb`] is spoken of.
pub(super) struct Words {
    pub(super) noun: &'static str,
    pub(super) doing: &'static str,
    /// Pulumi's name for it in a stack's history.
    pub(super) kind: &'static str,
}

impl Verb {
    pub(super) fn words(&self) -> Words {
        let (noun, doing, kind) = match self {
            Self::Up => ("update", "Updating", "update"),
            Self::Destroy => ("destroy", "Destroying", "destroy"),
            Self::Refresh => ("refresh", "Refreshing", "refresh"),
            Self::Drift => ("drift check", "Looking for drift in", "refresh"),
            Self::Import(_) => ("import", "Importing into", "resource-import"),
            Self::Rollback(_) => ("rollback", "Rolling back", "update"),
        };
        Words { noun, doing, kind }
    }

    pub(super) fn purpose(&self) -> Purpose {
        match self {
            Self::Up => Purpose::Update,
            Self::Destroy => Purpose::Destroy,
            Self::Refresh => Purpose::Refresh,
            Self::Drift => Purpose::Drift,
            Self::Import(_) => Purpose::Import,
            Self::Rollback(_) => Purpose::Rollback,
        }
    }

    /// Whether it adds to a stack, and so may be the first thing done to one.
    pub(super) fn adds(&self) -> bool {
        matches!(self, Self::Up | Self::Import(_))
    }
}

/// How the result is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// For a terminal or a log
    Text,
    /// For a comment on a pull request
    Markdown,
    /// The same as --json
    Json,
}

pub(crate) enum PlanFile {
    Save(PathBuf),
    Follow(PathBuf),
}

pub(crate) struct Request {
    pub(crate) verb: Verb,
    pub(crate) consent: Consent,
    pub(crate) options: Options,
    pub(crate) format: Format,
    pub(crate) selection: Selection,
    pub(crate) allowances: Allowances,
    pub(crate) dependents: Dependents,
    pub(crate) renewal: Renewal,
    /// `None` leaves it to the project's `options.refresh`.
    pub(crate) refresh: Option<bool>,
    /// Whether a refresh or a destroy is to have the program's hooks and provider settings.
    /// `None` leaves it to whether the recorded credentials still work.
    pub(crate) run_program: Option<bool>,
    pub(crate) continue_on_error: bool,
    pub(crate) expect_no_changes: bool,
    /// The file that a preview saves its plan in, or that has the plan which an update is held to.
    pub(crate) plan: Option<PlanFile>,
}

impl Request {
    pub(crate) fn new(verb: Verb, consent: Consent, options: Options) -> Self {
        Self {
            verb,
            consent,
            format: if options.json { Format::Json } else { Format::Text },
            options,
            selection: Selection::default(),
            allowances: Allowances::default(),
            dependents: Dependents::default(),
            renewal: Renewal::default(),
            refresh: None,
            run_program: None,
            continue_on_error: false,
            expect_no_changes: false,
            plan: None,
        }
    }

    pub(super) fn needs_program(&self) -> bool {
        self.run_program == Some(true) || matches!(self.verb, Verb::Up)
    }

    /// Whether the program is to be run after all if the recorded credentials don't work.
    pub(super) fn may_need_program(&self) -> bool {
        self.run_program.is_none() && matches!(self.verb, Verb::Destroy | Verb::Refresh)
    }

    /// Whether the state is refreshed first. `always` is the project's wish.
    pub(super) fn refreshes_first(&self, always: bool) -> Result<bool, Problem> {
        let refresh =
            matches!(self.verb, Verb::Up | Verb::Destroy) && self.refresh.unwrap_or(always);
        if refresh && self.run_program == Some(true) && matches!(self.verb, Verb::Up) {
            return Err(Problem::unsupported("`--run-program` together with `--refresh`")
                .hint("run `plumb refresh --run-program` first, and then pass `--refresh=false`"));
        }
        Ok(refresh)
    }
}
