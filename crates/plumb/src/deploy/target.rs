//! A stack that is ready to be run: its state, configuration, program and providers.

use std::sync::Arc;

use plumb_core::{Config, Problem, ProjectName, StackName};
use plumb_engine::{Ending, Mode, Planning, Run, Settings, Summary};
use plumb_host::{Launch, Prepared};
use plumb_state::{Cipher, Header, Snapshot};

use super::{
    Request,
    import::Goals,
    providers::Providers,
    rollback::Course,
    writer::{Provenance, Writer},
};
use crate::{
    context::Context,
    stacks::{
        References,
        graph::{Graph, Neighbours},
    },
};

pub(super) struct Target {
    pub(super) project: ProjectName,
    pub(super) stack: StackName,
    pub(super) config: Config,
    pub(super) source: Source,
    pub(super) prior: Snapshot,
    pub(super) graph: Graph,
    /// `None` for a preview.
    pub(super) writer: Option<Writer>,
    pub(super) providers: Arc<Providers>,
    pub(super) references: Arc<References>,
    pub(super) refresh_first: bool,
    /// Whether a provider's recorded settings no longer work.
    pub(super) stale_credentials: bool,
    /// Shared by a preview and its update, so that they draw the same names.
    pub(super) seed: u64,
    /// `None` in the preview of a stack that is yet to be made.
    pub(super) keyed: Option<(Header, Cipher)>,
    pub(super) planning: Planning,
    pub(super) provenance: Provenance,
}

/// Where a run's goals come from.
pub(super) enum Source {
    /// A destroy or a refresh needs none.
    Nothing,
    Program(Box<Prepared>),
    Import(Goals),
    Rollback(Box<Course>),
}

impl Target {
    /// Runs the engine once. Returns its summary, and the program's failure if there was one.
    pub(super) async fn run(
        &self,
        cx: &Context,
        request: &Request,
        mode: Mode,
    ) -> (Summary, Option<Problem>) {
        let events = cx.ui.events();
        let stop = self.writer.as_ref().map_or(&cx.signals.stop, |writer| &writer.stop);
        let kubeconfig = self.providers.kubeconfig.iter();
        let launch = Launch {
            project: self.project.clone(),
            stack: self.stack.clone(),
            config: self.config.clone(),
            dry_run: matches!(mode, Mode::Preview),
            parallel: request.options.parallel.get(),
            env: kubeconfig.map(|path| ("KUBECONFIG".into(), path.into())).collect(),
        };
        let Launch { project, stack, config, .. } = launch.clone();
        let settings = Settings {
            project,
            stack,
            config,
            parallel: request.options.parallel,
            seed: self.seed,
            planning: self.planning.clone(),
            mode,
            purpose: request.verb.purpose(),
            selection: request.selection.clone(),
            continue_on_error: request.continue_on_error,
            stacks: Arc::new(Neighbours {
                references: self.references.clone(),
                graph: self.graph.clone(),
                events: events.clone(),
                preview: launch.dry_run,
            }),
        };
        let providers =
            self.providers.for_run(launch.clone(), events.clone(), request.renewal.upgrade);
        let run = Run::new(settings, self.prior.clone(), providers, events.clone(), stop);
        self.providers.eks.follow(run.records());
        if self.refresh_first {
            run.refresh_first(self.stale_credentials).await;
        }
        let failure = match &self.source {
            Source::Nothing => None,
            Source::Program(program) => {
                program.run(launch, Arc::new(run.clone()), events, stop.clone()).await.err()
            }
            Source::Rollback(course) => {
                course.follow(&run).await;
                None
            }
            Source::Import(goals) => {
                goals.register(&run).await;
                None
            }
        };
        let ending = if failure.is_some() { Ending::Incomplete } else { Ending::Complete };
        (run.finish(ending).await, failure)
    }
}
