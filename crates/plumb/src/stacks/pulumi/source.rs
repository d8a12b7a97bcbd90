//! The self-managed backend of Pulumi's that a stack comes from, or still is in.

use std::{path::Path, time::Duration};

use plumb_core::{Problem, ProjectName, StackName, event::Severity};
use plumb_state::{
    Backend, Header, Migration,
    pulumi::{Checkpoint, SelfManaged},
};
use serde_json::Value as Json;

use crate::{
    context::Context,
    env,
    stacks::{
        Stacks,
        backend::{self, Location},
    },
};

/// How long a run waits for the backend that its stack has left.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Source {
    pub(crate) backend: Backend,
    pub(crate) pulumi: SelfManaged,
    pub(crate) checkpoint: Checkpoint,
}

impl Source {
    /// The first of `backends` that has the stack.
    pub(crate) async fn find(
        backends: &[Backend],
        project: &ProjectName,
        stack: &StackName,
    ) -> Result<Option<Self>, Problem> {
        for backend in backends {
            let pulumi = SelfManaged::open(backend).await?;
            if let Some(checkpoint) = pulumi.checkpoint(project, stack).await? {
                return Ok(Some(Self { backend: backend.clone(), pulumi, checkpoint }));
            }
        }
        Ok(None)
    }

    pub(crate) fn migration(&self, stack: &StackName) -> Migration {
        let (backend, fingerprint) =
            (self.backend.to_string(), Some(self.checkpoint.fingerprint()));
        Migration { backend, stack: stack.to_string(), fingerprint }
    }
}

impl Stacks {
    /// Where a stack's references may still be under Pulumi. A rehearsal looks nowhere.
    pub(crate) fn pulumi_backends(&self, migration: Option<&Migration>) -> Vec<Backend> {
        let left = migration.and_then(|it| backend::parse(&it.backend, Path::new("/")).ok());
        let current = match Location::of(Some(&self.project), &self.home) {
            Ok(Location::Named(backend, _)) if left.as_ref() != Some(&backend) => Some(backend),
            _ => None,
        };
        left.into_iter().chain(current).filter(|_| !self.in_sandbox()).collect()
    }

    /// Fails if Pulumi has resources under this name in the current backend. A new stack beside
    /// them would make every auto-named object a second time.
    pub(in crate::stacks) async fn require_not_pulumis(
        &self,
        name: &StackName,
    ) -> Result<(), Problem> {
        // Whoever may not read Pulumi's part of a backend can still use plumb's.
        let found = Source::find(&self.pulumi_backends(None), &self.project.name, name).await;
        let Ok(Some(Source { checkpoint, .. })) = found else { return Ok(()) };
        if checkpoint.document().is_ok_and(|it| it.urns().next().is_none()) {
            return Ok(());
        }
        Err(Problem::new(format!("Pulumi has deployed '{name}', and it has not been migrated"))
            .detail(format!("Its state is {}. Nothing was changed.", checkpoint.place))
            .hint(format!("to take it over, run `plumb migrate {name}`")))
    }

    /// The current backend, the one that Pulumi is logged in to, and Pulumi's own default.
    pub(crate) fn likely_sources(&self) -> Vec<Backend> {
        let home = env::path(env::PULUMI_HOME)
            .or_else(|| Some(etcetera::home_dir().ok()?.join(".pulumi")));
        let credentials = home.and_then(|it| fs_err::read(it.join("credentials.json")).ok());
        let credentials: Json =
            credentials.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let addresses = credentials["current"].as_str().into_iter().chain(["file://~"]);
        let mut backends = self.pulumi_backends(None);
        backends.extend(addresses.filter_map(|it| backend::parse(it, &self.project.root).ok()));
        backends.dedup();
        backends
    }
}

pub(crate) fn locked(holder: &str) -> Problem {
    Problem::new(format!("Pulumi has the stack locked, for {holder}"))
        .hint("wait for that run or, if it is dead, run `pulumi cancel`")
}

/// Fails if Pulumi is running the stack, or has stored it since its migration. A source that is gone is no obstacle.
pub(crate) async fn guard(
    cx: &Context,
    stacks: &Stacks,
    name: &StackName,
    header: &Header,
) -> Result<(), Problem> {
    let Some(Migration { backend, stack, fingerprint: Some(known) }) = &header.migrated else {
        return Ok(());
    };
    let look = async {
        let (project, stack) = (&stacks.project.name, stack.parse()?);
        let backends = [backend::parse(backend, Path::new("/"))?];
        let Some(source) = Source::find(&backends, project, &stack).await? else { return Ok(None) };
        Ok(Some((source.pulumi.holders(project, &stack).await?, source)))
    };
    let look = async { Ok(tokio::time::timeout(PATIENCE, look).await) };
    let found = cx.signals.unless_stopped(look).await?;
    let detach = format!("`plumb migrate --detach {}`", stacks.flags(name));
    match found.unwrap_or_else(|_| Err(Problem::new("it does not answer"))) {
        Ok(Some((holders, _))) if !holders.is_empty() => {
            Err(locked(&holders.join(", ")).hint(format!("to go on regardless, run {detach}")))
        }
        Ok(Some((_, Source { checkpoint, .. }))) if checkpoint.fingerprint() != *known => {
            Err(Problem::new("Pulumi has changed this stack's state since it was migrated")
                .detail(format!("It is in {}. Nothing was changed.", checkpoint.place))
                .hint("first stop whatever still runs Pulumi on it")
                .hint(format!(
                    "to take Pulumi's state again, run `plumb migrate --force {}`",
                    stacks.flags(name)
                ))
                .hint(format!("to go on with plumb's, run {detach}")))
        }
        Ok(_) => Ok(()),
        Err(Problem { message, .. }) => {
            let text = format!(
                "cannot tell whether Pulumi still deploys this stack from {backend}: {message}; {detach} ends this check"
            );
            cx.ui.events().say(Severity::Warning, text);
            Ok(())
        }
    }
}
