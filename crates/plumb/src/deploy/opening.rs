//! The steps from a request to a [`Target`].

use std::{
    hash::{BuildHasher as _, RandomState},
    sync::Arc,
};

use plumb_core::{Config, Map, Problem, StackName, event::Severity};
use plumb_engine::Planning;
use plumb_host::Program;
use plumb_kube::Policy;
use plumb_state::{Cipher, Encryption, Header, Lease, Snapshot, Stored};

use super::{
    Allowances, Dependents, Request, Verb,
    providers::{Grounds, Providers},
    target::{Source, Target},
    timings::Timings,
    writer::{Provenance, Writer},
};
use crate::{
    context::Context,
    home,
    project::{StackFile, settings},
    rehearsal, sandbox,
    stacks::{Keys, Stacks, pulumi},
};

/// What the steps share.
struct Opening<'a> {
    cx: &'a Context,
    stacks: &'a Stacks,
    request: &'a Request,
    stack: StackName,
    keys: Keys<'a>,
}

/// What the project's and the stack's files say.
struct Configured {
    /// The stack's file, if the request needs it.
    file: Option<StackFile>,
    /// The same if it is not needed, but can be read.
    readable: Option<StackFile>,
    config: Config,
    policy: Policy,
}

/// The stack's state, in clear.
struct Unsealed {
    prior: Snapshot,
    owner: String,
    keyed: Option<(Header, Cipher)>,
    writer: Option<Writer>,
}

impl Target {
    /// What can be refused cheaply is refused before anything is started, stored or installed.
    pub(super) async fn open(
        cx: &Context,
        stacks: &Stacks,
        request: &Request,
        timings: &mut Timings,
    ) -> Result<Self, Problem> {
        let (project, events) = (&stacks.project, cx.ui.events());
        let mut opening = Opening::begin(cx, stacks, request).await?;
        let refresh_first = request.refreshes_first(project.always_refreshes)?;
        let (mut source, mut program) = opening.source()?;
        let Configured { mut file, readable, mut config, policy } = opening.configure().await?;
        timings.lap("configuration");
        if stacks.in_sandbox() {
            cx.signals.unless_stopped(sandbox::ensure(cx, &stacks.home)).await?;
            timings.lap("sandbox");
        }

        let (stored, lease) = opening.fetch(file.as_mut()).await?;
        let Unsealed { mut prior, owner, keyed, writer } = opening.unseal(stored, lease).await?;
        if stacks.in_sandbox() {
            let (sandbox, journal) = (stacks.home.sandbox(), writer.as_ref().map(Writer::journal));
            rehearsal::forget_losses(&sandbox, &owner, &mut prior, journal, events).await?;
        }
        let (cache, renewal) = (home::cache()?, request.renewal.resolve(&prior)?);
        let aws = opening.aws(&config, readable.as_ref()).await;
        let grounds = Grounds { stack: &opening.stack, owner, prior: &prior, aws, policy, renewal };
        let providers = Providers::new(stacks, grounds, events)?;
        let stale = || async { Ok(providers.stale_credentials(&prior).await) };
        let stale = match request.may_need_program() || refresh_first {
            true => cx.signals.unless_stopped(stale()).await?,
            false => None,
        };
        if request.may_need_program()
            && let Some(Problem { message, .. }) = &stale
            && let Ok(found) = opening.program()
        {
            let remedy = "running the program for its providers' present settings";
            events.say(Severity::Warning, format!("{message}; {remedy}"));
            let file = project.stack_file(&opening.stack)?;
            config = opening.read(&file).await?;
            (source, program) = found;
        }
        timings.lap("state");
        if let Some(program) = program {
            let prepared = cx.signals.unless_stopped(program.prepare(&cache, events));
            source = Source::Program(prepared.await?.into());
            timings.lap("install and build");
        }

        let Opening { stack, keys, .. } = opening;
        let migrated = keyed.as_ref().and_then(|(header, _)| header.migrated.as_ref());
        let references = Arc::new(stacks.references(cx, &keys, migrated));
        Ok(Self {
            project: project.name.clone(),
            providers,
            references,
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
}

impl<'a> Opening<'a> {
    /// Finds the stack, which must exist unless the request may make it.
    async fn begin(
        cx: &'a Context,
        stacks: &'a Stacks,
        request: &'a Request,
    ) -> Result<Self, Problem> {
        let stack = stacks.current(None).await?;
        if !(request.verb.adds() && stacks.is_usable(&stack).await?) {
            stacks.existing(&stack).await?;
        }
        Ok(Self { cx, stacks, request, stack, keys: Keys::new(cx, &stacks.home) })
    }

    /// Where the goals come from, and the program that takes that place once it is prepared.
    fn source(&self) -> Result<(Source, Option<Program>), Problem> {
        match &self.request.verb {
            Verb::Import(imports) => {
                Ok((Source::Import(imports.goals(&self.stacks.project.name, &self.stack)?), None))
            }
            _ if self.request.needs_program() => self.program(),
            _ => Ok((Source::Nothing, None)),
        }
    }

    /// As [`Self::source`], for a run of the program. An inline one needs no preparing.
    fn program(&self) -> Result<(Source, Option<Program>), Problem> {
        let project = &self.stacks.project;
        match &self.request.options.client {
            Some(address) => Ok((Source::Program(project.inline_program(address)?.into()), None)),
            None => project.program().map(|program| (Source::Nothing, Some(program))),
        }
    }

    async fn configure(&mut self) -> Result<Configured, Problem> {
        let (stacks, request) = (self.stacks, self.request);
        let project = &stacks.project;
        let is_needed = request.verb.adds() || request.needs_program();
        let file = is_needed.then(|| project.stack_file(&self.stack)).transpose()?;
        let config = match &file {
            Some(file) => self.read(file).await?,
            None => Config::default(),
        };
        // A damaged file must not keep a stack from being destroyed.
        let readable = file.is_none().then(|| project.stack_file(&self.stack).ok()).flatten();
        let Allowances { allow_cascade, allow_move } = request.allowances;
        let policy = project.policy(file.as_ref().or(readable.as_ref()))?;
        let after_others = request.dependents == Dependents::Destroy;
        let policy = Policy { allow_cascade, allow_move, after_others, ..policy };
        Ok(Configured { file, readable, config, policy })
    }

    async fn read(&mut self, file: &StackFile) -> Result<Config, Problem> {
        configuration(self.cx, self.stacks, file, &mut self.keys).await
    }

    /// The state and, unless only a preview is asked for, its lease, under which a new stack is made.
    async fn fetch(
        &mut self,
        file: Option<&mut StackFile>,
    ) -> Result<(Option<Stored>, Option<Lease>), Problem> {
        let (cx, stacks, adds) = (self.cx, self.stacks, self.request.verb.adds());
        let state = stacks.state(&self.stack);
        let (stored, lease) = if self.request.consent.preview_only {
            (cx.signals.unless_stopped(state.read()).await?, None)
        } else {
            let lease = cx.signals.unless_stopped(state.lock()).await?;
            (lease.stored().await?, Some(lease))
        };
        let stored = match (stored, &lease, file.filter(|_| adds)) {
            (None, Some(lease), Some(file)) => {
                Some(stacks.create(cx, lease, file, &mut self.keys).await?)
            }
            (None, _, None) => return Err(stacks.not_found(&self.stack).await),
            (Some(stored), ..) => {
                if matches!(stored.header.encryption, Encryption::KeyFile { .. }) {
                    self.keys.warn_if_passphrase_is_unused("the stack's state is");
                }
                Some(stored)
            }
            (None, None, _) => None,
        };
        Ok((stored, lease))
    }

    async fn unseal(
        &mut self,
        stored: Option<Stored>,
        lease: Option<Lease>,
    ) -> Result<Unsealed, Problem> {
        let (cx, stacks) = (self.cx, self.stacks);
        let Some(stored) = stored else {
            // A preview of a stack that is yet to be made stores nothing, so it needs no key.
            let unused = Encryption::KeyFile { check: String::new() };
            let owner = Header::new(&stacks.project.name, &self.stack, unused)?.owner;
            return Ok(Unsealed { prior: Snapshot::default(), owner, keyed: None, writer: None });
        };
        pulumi::guard(cx, stacks, &self.stack, &stored.header).await?;
        let cipher = self.keys.for_state(&stored.header.encryption).await?;
        let (prior, owner) = (stored.open(&cipher)?, stored.header.owner.clone());
        let writer = lease.map(|lease| Writer::new(cx, lease, cipher.clone()));
        Ok(Unsealed { prior, owner, keyed: Some((stored.header, cipher)), writer })
    }

    /// Without a program, the keys to a cluster may be nowhere but in a file that is only `readable`.
    async fn aws(&mut self, config: &Config, readable: Option<&StackFile>) -> Map {
        let has_aws =
            |file: &&StackFile| file.keys().any(|key| key.to_string().starts_with("aws:"));
        match readable.filter(has_aws) {
            Some(file) => self.read(file).await.unwrap_or_default().namespace("aws"),
            None => config.namespace("aws"),
        }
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
