use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Scope, Switch as _, Verb},
};

/// Make the stack's state match the real objects
///
/// Only the state changes: an update is a record that takes the object's values, and a delete is the
/// record of an object that is gone. The next `up` then brings the objects back to the program.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    scope: Scope,
    /// Run the program first, for its providers' present settings
    #[arg(switch = "run-program")]
    run_program: Option<bool>,
    /// Fail if the state is out of date: before it is changed, or afterwards with --skip-preview
    #[arg(long)]
    expect_no_changes: bool,
    /// Every run settles interrupted creations by itself.
    #[arg(long = "clear-pending-creates", hide = true)]
    _clear_pending_creates: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let request = Request {
            selection: self.scope.into(),
            run_program: self.run_program,
            expect_no_changes: self.expect_no_changes,
            ..Request::new(Verb::Refresh, self.consent, self.options)
        };
        deploy::run(cx, &request).await
    }
}
