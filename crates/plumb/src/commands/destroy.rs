use plumb_core::Problem;
use plumb_engine::Selection;

use crate::{
    context::Context,
    deploy::{self, Allowances, Consent, Dependents, Options, Request, Scope, Switch as _, Verb},
};

/// Delete everything that the stack has made
///
/// Works from the stack's state alone, unless --run-program is given or a recorded kubeconfig no
/// longer works. The stack and its configuration stay, unless --remove is given. It is refused while
/// stacks that read its outputs have resources.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    allowances: Allowances,
    /// Keep the protected resources and what they need, and delete the rest
    #[arg(long, conflicts_with = "target")]
    exclude_protected: bool,
    /// Bring the state up to date with the real objects first
    #[arg(short, switch = "refresh")]
    refresh: Option<bool>,
    /// Run the program first, for its hooks and its providers' present settings
    #[arg(switch = "run-program")]
    run_program: Option<bool>,
    /// After a failure, go on deleting what the failed resource does not need
    #[arg(long)]
    continue_on_error: bool,
    /// First destroy the stacks that depend on this one
    #[arg(long, conflicts_with_all = ["target", "exclude", "exclude_protected", "json", "event_log", "timings"])]
    cascade: bool,
    /// Go ahead although other stacks depend on this one, and leave them as they are
    #[arg(long, conflicts_with = "cascade")]
    keep_dependents: bool,
    /// Then remove the stack and its configuration file
    #[arg(long, conflicts_with = "preview_only")]
    remove: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let dependents = match (self.cascade, self.keep_dependents) {
            (true, _) => Dependents::Destroy,
            (_, true) => Dependents::Keep,
            _ => Dependents::Refuse,
        };
        let request = Request {
            dependents,
            selection: Selection { exclude_protected: self.exclude_protected, ..self.scope.into() },
            allowances: self.allowances,
            refresh: self.refresh,
            run_program: self.run_program,
            continue_on_error: self.continue_on_error,
            ..Request::new(Verb::Destroy, self.consent, self.options)
        };
        deploy::run(cx, &request).await?;
        if self.remove {
            super::stack::rm::Args::confirmed(self.keep_dependents).run(cx).await
        } else {
            Ok(())
        }
    }
}
