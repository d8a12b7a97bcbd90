//! A stack that is ready to be run: its state, configuration, program and providers.

use std::{
    hash::{BuildHasher as _, RandomState},
    num::NonZeroUsize,
    path::PathBuf,
    sync::Arc,
};

use plumb_core::{Config, Events, Problem, ProjectName, StackName, event::Severity};
use plumb_engine::{Ending, Mode, Run, Settings, Summary};
use plumb_host::{Launch, Prepared};
use plumb_kube::Kubernetes;
use plumb_state::{Cipher, Encryption, Header, Journal, Lease, Snapshot};

use super::{Request, Verb, providers::BuiltIn};
use crate::{
    commands::sandbox,
    context::Context,
    home,
    project::{StackFile, settings},
    stacks::{Keys, Stacks},
};

pub(super) struct Target {
    project: ProjectName,
    pub(super) stack: StackName,
    config: Config,
    /// `None` for a destroy.
    program: Option<Prepared>,
    prior: Snapshot,
    /// `None` for a preview.
    pub(super) writer: Option<Writer>,
    providers: Arc<BuiltIn>,
    /// The sandbox's, under `--sandbox`.
    kubeconfig: Option<PathBuf>,
    parallel: NonZeroUsize,
    /// Shared by a preview and its update, so that they draw the same names.
    seed: u64,
}

/// The stack's lock, held from before the preview, and its key.
pub(super) struct Writer {
    lease: Lease,
    cipher: Cipher,
}

impl Target {
    /// What can be refused cheaply is refused before anything is started, stored or installed.
    pub(super) async fn open(
        cx: &Context,
        stacks: &Stacks,
        request: &Request,
    ) -> Result<Self, Problem> {
        let (project, stack) = (&stacks.project, stacks.current(None)?);
        let (state, destroy) = (stacks.state(&stack), request.verb == Verb::Destroy);
        if !state.exists() && (destroy || !stacks.is_usable(&stack)?) {
            // State that is there but damaged says so.
            stacks.read(&stack)?;
        }
        let mut keys = Keys::new(cx, &stacks.home);
        let program = (!destroy).then(|| project.program()).transpose()?;
        let mut file = (!destroy).then(|| project.stack_file(&stack)).transpose()?;
        let config = match &file {
            Some(file) => configuration(cx, stacks, file, &mut keys).await?,
            None => Config::default(),
        };
        if stacks.in_sandbox() {
            cx.signals.unless_stopped(sandbox::start::ensure(cx, &stacks.home)).await?;
        }

        let lease = (request.verb != Verb::Preview).then(|| state.lock()).transpose()?;
        let stored = match (state.read()?, &lease, &mut file) {
            (None, Some(lease), Some(file)) => {
                Some(stacks.create(cx, lease, file, &mut keys).await?)
            }
            (None, _, None) => return Err(stacks.not_found(&stack)),
            (Some(stored), ..) => {
                if matches!(stored.header.encryption, Encryption::KeyFile { .. }) {
                    keys.warn_if_passphrase_is_unused("the stack's state is");
                }
                Some(stored)
            }
            (None, None, _) => None,
        };
        let (prior, owner, writer) = if let Some(stored) = stored {
            let cipher = keys.for_state(&stored.header.encryption).await?;
            (
                stored.open(&cipher)?,
                stored.header.owner,
                lease.map(|lease| Writer { lease, cipher }),
            )
        } else {
            // A preview of a stack that is yet to be made stores nothing, so it needs no key.
            let unused = Encryption::KeyFile { check: String::new() };
            (Snapshot::default(), Header::new(&project.name, &stack, unused)?.owner, None)
        };

        let program = match program {
            Some(it) => {
                Some(cx.signals.unless_stopped(it.prepare(&home::cache()?, cx.ui.events())).await?)
            }
            None => None,
        };
        let kubeconfig = stacks.in_sandbox().then(|| stacks.home.sandbox().kubeconfig_path());
        let kubernetes = Kubernetes::new(&owner, kubeconfig.clone(), cx.ui.events().clone());
        Ok(Self {
            project: project.name.clone(),
            providers: Arc::new(BuiltIn { kubernetes }),
            parallel: request.options.parallel,
            seed: RandomState::new().hash_one(()),
            stack,
            config,
            program,
            prior,
            writer,
            kubeconfig,
        })
    }

    /// Runs the engine once. Returns its summary, and the program's failure if there was one.
    pub(super) async fn run(&self, cx: &Context, mode: Mode) -> (Summary, Option<Problem>) {
        let (events, stop) = (cx.ui.events(), &cx.signals.stop);
        let launch = Launch {
            project: self.project.clone(),
            stack: self.stack.clone(),
            config: self.config.clone(),
            dry_run: matches!(mode, Mode::Preview),
            parallel: self.parallel.get(),
            env: self.kubeconfig.iter().map(|path| ("KUBECONFIG".into(), path.into())).collect(),
        };
        let Launch { project, stack, config, .. } = launch.clone();
        let settings =
            Settings { project, stack, config, parallel: self.parallel, seed: self.seed, mode };
        let providers = self.providers.clone();
        let run = Run::new(settings, self.prior.clone(), providers, events.clone(), stop);
        let failure = match &self.program {
            Some(program) => {
                program.run(launch, Arc::new(run.clone()), events, stop.clone()).await.err()
            }
            None => None,
        };
        let ending = if failure.is_some() { Ending::Incomplete } else { Ending::Complete };
        (run.finish(ending).await, failure)
    }
}

impl Writer {
    pub(super) fn journal(&self) -> Result<Arc<dyn Journal>, Problem> {
        Ok(Arc::new(self.lease.journal(self.cipher.clone())?))
    }

    /// A failure loses nothing: the journal stays, and is read with the snapshot.
    pub(super) fn compact(&self, events: &Events) {
        if let Err(problem) = self.lease.compact() {
            events.say(Severity::Warning, problem.to_string());
        }
    }
}

/// The stack's configuration. Its secrets are masked in everything that is said afterwards.
async fn configuration(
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
