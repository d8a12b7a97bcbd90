//! The `plumb` command: arguments, project and stack files, display, and the wiring of the rest.

mod checkup;
mod commands;
mod context;
mod deploy;
mod display;
mod dossier;
mod env;
mod globals;
mod home;
mod project;
mod prompt;
mod rehearsal;
mod sandbox;
mod signals;
mod stacks;
mod templates;
mod terminal;

use std::{
    io::{self, Write as _},
    process::ExitCode,
    time::Duration,
};

use tokio_util::task::TaskTracker;

use self::{commands::Cli, context::Context, display::Ui, signals::Signals};

/// Values nest deeply, and reading, comparing and showing them recurses.
const STACK_BYTES: usize = 16 << 20;

/// How long the tasks that are left at the end get to be dropped.
const SHUTDOWN: Duration = Duration::from_millis(500);

fn main() -> ExitCode {
    // It fails only if one is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let cli = Cli::from_args(std::env::args_os());
    let work = std::thread::Builder::new().name("plumb".into()).stack_size(STACK_BYTES);
    let ended =
        work.spawn(|| run(cli)).and_then(|work| work.join().unwrap_or(Ok(ExitCode::FAILURE)));
    terminal::restore();
    ended.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: cannot start: {error}");
        ExitCode::FAILURE
    })
}

fn run(Cli { globals, command }: Cli) -> io::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let ui = Ui::start(globals.color)?;
    let code = runtime.block_on(async {
        let signals = if command.heeds_signals_itself() {
            Signals::default()
        } else {
            Signals::listen(ui.clone())?
        };
        let cx = Context { ui, signals, globals, releases: TaskTracker::new() };
        let work = async {
            let result = command.run(&cx).await;
            cx.releases.close();
            cx.releases.wait().await;
            result
        };
        let result = match cx.signals.abandon.run_until_cancelled(work).await {
            Some(result) => {
                let flushed = cx.ui.flush().await;
                result.and_then(|code| flushed.map(|()| code))
            }
            None => {
                cx.ui.abandon();
                Err(signals::abandoned())
            }
        };
        let mut problem = match result {
            Ok(code) => return Ok(code),
            Err(problem) => problem,
        };
        cx.ui.events().mask(&mut problem);
        cx.ui.problem(&problem);
        let _ = cx.ui.flush().await;
        let interrupted = cx.signals.stop.is_cancelled();
        Ok(if interrupted { signals::EXIT_CODE.into() } else { ExitCode::FAILURE })
    });
    // Dropping a task removes its temporary files, and ends its children.
    runtime.shutdown_timeout(SHUTDOWN);
    code
}
