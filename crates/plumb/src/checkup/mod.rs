//! The checks of `plumb doctor`, in the order in which a run would meet them.

mod clusters;
mod machine;

use plumb_aws::{Choice, Session};
use plumb_core::{Problem, StackName};
use plumb_state::Stored;

use crate::{
    context::Context,
    deploy::inspection::{Inspector, Realm},
    sandbox,
    stacks::{self, Stacks},
};

const AWS: &str = "aws";

pub(crate) struct Finding {
    pub(crate) topic: &'static str,
    pub(crate) verdict: Verdict,
}

pub(crate) enum Verdict {
    Fine(String),
    /// A run may work all the same.
    Warning(Problem),
    Failure(Problem),
    /// With the reason.
    Skipped(String),
}

/// Tells of each finding as it is made.
struct Checkup<'a> {
    cx: &'a Context,
    tell: &'a mut dyn FnMut(Finding),
}

pub(crate) async fn run(cx: &Context, tell: &mut dyn FnMut(Finding)) {
    let mut checkup = Checkup { cx, tell };
    let project = checkup.judge("project", cx.project(), "correct Pulumi.yaml", |project| {
        format!("`{}` in {}", project.name, project.root.display())
    });
    match &project {
        Some(project) => checkup.runtime(project).await,
        None => checkup.skip(&["runtime"], "a project"),
    }
    checkup.tools().await;
    match project {
        Some(_) => checkup.stack().await,
        None => checkup.skip(&["backend", "credentials", "cluster", "rights"], "a project"),
    }
}

impl Checkup<'_> {
    async fn stack(&mut self) {
        let fix =
            "check the backend's address and your credentials for it; `plumb whoami -v` prints it";
        let opened = self.judge("backend", self.backend().await, fix, |(.., said)| said.clone());
        let Some((stacks, stack, stored, _)) = opened else {
            return self.skip(&["credentials", "cluster", "rights"], "the backend");
        };
        if let Ok(Some(holder)) = stacks.state(&stack).holder().await {
            let problem = Problem::new(format!("stack '{stack}' is locked by {holder}"));
            let hint = format!(
                "wait for that run, or stop it with `plumb cancel {}`",
                stacks.flags(&stack)
            );
            self.say("backend", Verdict::Warning(problem.hint(hint)));
        }
        if let Err(problem) = stacks.state(&stack).history(0, usize::MAX).await {
            self.say("backend", Verdict::Warning(problem));
        }
        let inspector = Inspector::open(self.cx, &stacks, &stack, stored.as_ref()).await;
        let fix = "correct the stack's configuration, or supply the key to its secrets";
        let said = |_: &_| "the stack's configuration and secrets can be read".into();
        let Some(inspector) = self.judge("credentials", inspector, fix, said) else {
            return self.skip(&["cluster", "rights"], "the stack's configuration and secrets");
        };
        if !stacks.in_sandbox() {
            self.aws(&inspector).await;
        } else if let Err(problem) = sandbox::ensure(self.cx, &stacks.home).await {
            self.fail("cluster", problem, "run `plumb sandbox reset`");
            return self.skip(&["rights"], "the cluster");
        }
        self.clusters(&inspector).await;
    }

    /// Reads the stack, and writes and removes a file.
    async fn backend(&self) -> Result<(Stacks, StackName, Option<Stored>, String), Problem> {
        let stacks = Stacks::open(self.cx).await?;
        let stack = stacks.current(None).await?;
        let stored = stacks.state(&stack).read().await?;
        if stored.is_none() && !stacks.is_usable(&stack).await? {
            return Err(stacks.not_found(&stack).await);
        }
        let (notes, key) = (stacks.store().notes("doctor"), std::process::id().to_string());
        let written = match stored {
            Some(_) => stacks.state(&stack).probe().await,
            // A folder for the stack would outlast the file.
            None => notes.put(&key, &()).await.and(notes.remove(&key).await),
        };
        written.map_err(|why| why.detail("It can be read, which is enough for a preview."))?;
        let has = if stored.is_some() { "is in it" } else { "will be made by the first `up`" };
        let said = format!("{} can be written; stack '{stack}' {has}", stacks::location(self.cx)?);
        Ok((stacks, stack, stored, said))
    }

    /// Only a stack that shows a use for AWS asks it anything.
    async fn aws(&mut self, inspector: &Inspector) {
        let (mut realms, default) = (inspector.realms(AWS), inspector.default_realm(AWS));
        if realms.is_empty() && !default.settings.is_empty() {
            realms.push(default);
        }
        for realm in realms {
            let caller = async {
                let session = Session::load(Choice::of_provider(&realm.settings)?).await;
                let region = session.region().ok_or_else(|| {
                    Problem::new("no AWS region is chosen")
                        .hint("run `plumb config set aws:region <region>`, or set AWS_REGION")
                })?;
                Ok(format!("to AWS in {region} you are {}", session.caller().await?))
            };
            let fix = "log in to AWS again, or set AWS_PROFILE";
            self.judge("credentials", caller.await, fix, |said| format!("{said}{}", under(&realm)));
        }
    }

    /// `fix` is for a problem that has no hint of its own.
    fn judge<T>(
        &mut self,
        topic: &'static str,
        result: Result<T, Problem>,
        fix: &str,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        let found = result.map_err(|problem| self.fail(topic, problem, fix)).ok()?;
        self.say(topic, Verdict::Fine(describe(&found)));
        Some(found)
    }

    fn fail(&mut self, topic: &'static str, problem: Problem, fix: &str) {
        let problem = if problem.hints.is_empty() { problem.hint(fix) } else { problem };
        self.say(topic, Verdict::Failure(problem));
    }

    fn skip(&mut self, topics: &[&'static str], needed: &str) {
        for topic in topics {
            self.say(topic, Verdict::Skipped(format!("it needs {needed}")));
        }
    }

    fn say(&mut self, topic: &'static str, mut verdict: Verdict) {
        match &mut verdict {
            Verdict::Warning(problem) | Verdict::Failure(problem) => {
                self.cx.ui.events().mask(problem)
            }
            Verdict::Fine(text) | Verdict::Skipped(text) => self.cx.ui.events().mask_text(text),
        }
        (self.tell)(Finding { topic, verdict });
    }
}

/// What ends a finding about a provider that the program declares.
fn under(realm: &Realm<'_>) -> String {
    realm.name.map(|name| format!(", under the provider `{name}`")).unwrap_or_default()
}
