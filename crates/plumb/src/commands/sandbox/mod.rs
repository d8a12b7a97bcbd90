mod env;
mod kubeconfig;
mod reset;
mod serve;
mod start;
mod status;
mod stop;

use plumb_core::Problem;

use crate::{context::Context, home::Home};

/// Run a local Kubernetes control plane to rehearse against
///
/// The API server and the controllers are real. The node is simulated: no container runs.
/// For programs that use AWS, it runs an emulator too.
#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    Start(start::Args),
    Stop(stop::Args),
    Status(status::Args),
    Kubeconfig(kubeconfig::Args),
    Env(env::Args),
    Reset(reset::Args),
    #[command(hide = true)]
    Serve(serve::Args),
}

impl Command {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let work = async {
            match self {
                Self::Start(args) => args.run(cx, &Home::locate()?).await,
                Self::Stop(args) => args.run(cx, &Home::locate()?.sandbox()).await,
                Self::Status(args) => args.run(cx, &Home::locate()?.sandbox()).await,
                Self::Kubeconfig(args) => args.run(cx, &Home::locate()?.sandbox()).await,
                Self::Env(args) => args.run(cx, &Home::locate()?).await,
                Self::Reset(args) => args.run(cx, &Home::locate()?.sandbox()).await,
                Self::Serve(args) => args.run().await,
            }
        };
        cx.signals.unless_stopped(work).await
    }
}
