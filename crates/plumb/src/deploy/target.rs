//! A stack that is ready to be run: its state, configuration, program and providers.

use std::{
    hash::{BuildHasher as _, RandomState},
    sync::Arc,
};

use plumb_core::{Config, Problem, ProjectName, StackName, event::Severity};
use plumb_engine::{Ending, Mode, Planning, Run, Settings, Summary};
use plumb_host::{Launch, Prepared};
use plumb_kube::Policy;
use plumb_state::{Cipher, Encryption, Header, Snapshot};

use super::{
    Allowances, Dependents, Request, Verb,
    import::Goals,
    providers::{Grounds, Providers},
    rollback::Course,
    timings::Timings,
    writer::{Provenance, Writer},
};
use crate::{
    commands::sandbox,
    context::Context,
    home,
    project::{StackFile, settings},
    rehearsal,
    stacks::{
        Keys, References, Stacks,
        graph::{Graph, Neighbours},
        pulumi,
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
    references: Arc<References>,
    pub(super) refresh_first: bool,
    /// Whether a provider's recorded settings no longer work.
    stale_credentials: bool,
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
    /// What can be refused cheaply is refused before anything is started, stored or installed.
    pub(super) async fn open(
        cx: &Context,
        stacks: &Stacks,
        request: &Request,
        timings: &mut Timings,
    ) -> Result<Self, Problem> {
        let (project, stack) = (&stacks.project, stacks.current(None).await?);
        let (state, adds) = (stacks.state(&stack), request.verb.adds());
        if !(adds && stacks.is_usable(&stack).await?) {
            stacks.existing(&stack).await?;
        }
        let refresh_first = request.refreshes_first(project.always_refreshes)?;
        let mut keys = Keys::new(cx, &stacks.home);
        let find_program = || match &request.options.client {
            Some(address) => Ok((Source::Program(project.inline_program(address)?.into()), None)),
            None => project.program().map(|program| (Source::Nothing, Some(program))),
        };
        let (mut source, mut program) = match &request.verb {
            Verb::Import(it) => (Source::Import(it.goals(&project.name, &stack)?), None),
            _ if request.needs_program() => find_program()?,
            _ => (Source::Nothing, None),
        };
        let configured = adds || request.needs_program();
        let mut file = configured.then(|| project.stack_file(&stack)).transpose()?;
        let mut config = match &file {
            Some(file) => configuration(cx, stacks, file, &mut keys).await?,
            None => Config::default(),
        };
        // A damaged file must not keep a stack from being destroyed.
        let readable = file.is_none().then(|| project.stack_file(&stack).ok()).flatten();
        let Allowances { allow_cascade, allow_move } = request.allowances;
        let policy = project.policy(file.as_ref().or(readable.as_ref()))?;
        let after_others = request.dependents == Dependents::Destroy;
        let policy = Policy { allow_cascade, allow_move, after_others, ..policy };
        timings.lap("configuration");
        if stacks.in_sandbox() {
            cx.signals.unless_stopped(sandbox::start::ensure(cx, &stacks.home)).await?;
            timings.lap("sandbox");
        }

        let (stored, lease) = if request.consent.preview_only {
            (cx.signals.unless_stopped(state.read()).await?, None)
        } else {
            let lease = cx.signals.unless_stopped(state.lock()).await?;
            (lease.stored().await?, Some(lease))
        };
        let stored = match (stored, &lease, file.as_mut().filter(|_| adds)) {
            (None, Some(lease), Some(file)) => {
                Some(stacks.create(cx, lease, file, &mut keys).await?)
            }
            (None, _, None) => return Err(stacks.not_found(&stack).await),
            (Some(stored), ..) => {
                if matches!(stored.header.encryption, Encryption::KeyFile { .. }) {
                    keys.warn_if_passphrase_is_unused("the stack's state is");
                }
                Some(stored)
            }
            (None, None, _) => None,
        };
        let mut keyed = None;
        let migrated = stored.as_ref().and_then(|it| it.header.migrated.clone());
        let (mut prior, owner, writer) = if let Some(stored) = stored {
            pulumi::guard(cx, stacks, &stack, &stored.header).await?;
            let cipher = keys.for_state(&stored.header.encryption).await?;
            keyed = Some((stored.header.clone(), cipher.clone()));
            (
                stored.open(&cipher)?,
                stored.header.owner,
                lease.map(|lease| Writer::new(cx, lease, cipher)),
            )
        } else {
            // A preview of a stack that is yet to be made stores nothing, so it needs no key.
            let unused = Encryption::KeyFile { check: String::new() };
            (Snapshot::default(), Header::new(&project.name, &stack, unused)?.owner, None)
        };

        let events = cx.ui.events();
        if stacks.in_sandbox() {
            let (sandbox, journal) = (stacks.home.sandbox(), writer.as_ref().map(Writer::journal));
            rehearsal::forget_losses(&sandbox, &owner, &mut prior, journal, events).await?;
        }
        let (cache, renewal) = (home::cache()?, request.renewal.resolve(&prior)?);
        // Without a program, the keys to a cluster may be nowhere but in the configuration.
        let has_aws =
            |file: &&StackFile| file.keys().any(|key| key.to_string().starts_with("aws:"));
        let aws = match readable.as_ref().filter(has_aws) {
            Some(file) => configuration(cx, stacks, file, &mut keys)
                .await
                .unwrap_or_default()
                .namespace("aws"),
            None => config.namespace("aws"),
        };
        let grounds = Grounds { stack: &stack, owner, prior: &prior, aws, policy, renewal };
        let providers = Providers::new(stacks, grounds, events)?;
        let stale = || async { Ok(providers.stale_credentials(&prior).await) };
        let stale = match request.may_need_program() || refresh_first {
            true => cx.signals.unless_stopped(stale()).await?,
            false => None,
        };
        if request.may_need_program()
            && let Some(Problem { message, .. }) = &stale
            && let Ok(found) = find_program()
        {
            let remedy = "running the program for its providers' present settings";
            events.say(Severity::Warning, format!("{message}; {remedy}"));
            config = configuration(cx, stacks, &project.stack_file(&stack)?, &mut keys).await?;
            (source, program) = found;
        }
        timings.lap("state");
        if let Some(program) = program {
            let prepared = cx.signals.unless_stopped(program.prepare(&cache, cx.ui.events()));
            source = Source::Program(prepared.await?.into());
            timings.lap("install and build");
        }
        Ok(Self {
            project: project.name.clone(),
            providers,
            references: Arc::new(stacks.references(cx, &keys, migrated.as_ref())),
            graph: stacks.graph(&stack),
            keyed,
            planning: Planning::Free,
            provenance: Provenance::default(),
            seed: RandomState::new().hash_one(()),
            stack,
            config,
            source,
            refresh_first,
            stale_credentials: stale.is_some(),
            prior,
            writer,
        })
    }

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

/// The stack's configuration. Its secrets are masked in everything that is said afterwards.
pub(super) async fn configuration(
    cx: &Context,
    stacks: &Stacks,
    file: &StackFile,
    keys: &mut Keys<'_>,
) -> Result<Config, Problem> {
    let decrypt = keys.decrypter(file, !file.ciphertexts().is_empty()).await?;
    let settings = settings::all(&stacks.project, file, &decrypt)?;
    let events = cx.ui.events();
    settings.secrets.iter().for_each(|secret| events.conceal(secret));
    settings.warnings.into_iter().for_each(|warning| events.say(Severity::Warning, warning));
    Ok(settings.config)
}
