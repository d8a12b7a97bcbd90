use std::{num::NonZeroUsize, path::PathBuf};

use plumb_core::{Problem, StackName, monitor::STACK_REFERENCE};
use plumb_state::{Backend, Body, Snapshot, Stored};
use serde_json::Value as Json;

use crate::{
    context::Context,
    deploy::{self, Consent, Options, Request, Verb},
    display::text::counted,
    stacks::{
        Keys, Stacks, backend, parse_reference,
        pulumi::{Source, locked, reunite},
    },
};

const PARALLEL: NonZeroUsize = NonZeroUsize::new(32).expect("not zero");

/// Take a stack over from Pulumi, and show its first plan; Pulumi's state is only read
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The stack [default: the current one]
    name: Option<String>,
    /// Pulumi's self-managed backend [default: the current one, Pulumi's login, or file://~]
    #[arg(long, value_name = "URL")]
    from: Option<String>,
    /// Take the state from what `pulumi stack export` has written
    #[arg(long)]
    file: Option<PathBuf>,
    /// Encrypt secret configuration anew, from what `pulumi config --show-secrets --json` prints
    #[arg(long, value_name = "FILE")]
    secrets: Option<PathBuf>,
    /// Take Pulumi's state although plumb has records of the stack; what only those have is kept
    #[arg(long)]
    force: bool,
    /// Only stop checking whether Pulumi still changes the stack
    #[arg(long, conflicts_with_all = ["from", "file", "secrets", "force"])]
    detach: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        if cx.globals.sandbox {
            return Err(Problem::new("a migration cannot be rehearsed")
                .hint("leave out `--sandbox`; `migrate` writes to no cluster"));
        }
        let stacks = Stacks::open(cx).await?;
        let name = stacks.current(self.name.as_deref()).await?;
        if self.detach {
            let (lease, _) = stacks.lock(cx, &name).await?;
            lease
                .edit_header(|it| it.migrated.iter_mut().for_each(|it| it.fingerprint = None))
                .await?;
            cx.ui.note(format!("Runs of '{name}' no longer look at Pulumi's state of it."));
            return Ok(());
        }
        self.migrate(cx, &stacks, &name).await?;
        stacks.select(&name)?;

        let mut cx = cx.clone();
        cx.globals.stack = Some(name.to_string());
        let consent = Consent { preview_only: true, ..Consent::default() };
        let request = Request::new(Verb::Up, consent, Options::only(false, false, PARALLEL));
        let plan = deploy::run(&cx, &request).await;
        plan.map_err(|why| why.hint("the stack is migrated; `plumb preview` tries its plan again"))
    }

    async fn migrate(
        &self,
        cx: &Context,
        stacks: &Stacks,
        name: &StackName,
    ) -> Result<(), Problem> {
        let before =
            stacks.state(name).read().await.or_else(|why| self.force.then_some(None).ok_or(why))?;
        self.require_vacant(name, before.as_ref())?;
        let source = cx.signals.unless_stopped(self.source(stacks, name, before.as_ref())).await?;
        let (document, place) = match (&self.file, &source) {
            (None, Some(it)) => (it.checkpoint.document()?, it.checkpoint.place.clone()),
            (file, _) => {
                let file = file.clone().unwrap_or_default();
                (super::stack::import::read(cx, &file)?, file.display().to_string())
            }
        };
        stacks.require_own(&document, name)?;

        let (mut keys, heritage) = (Keys::new(cx, &stacks.home), document.heritage());
        let file =
            stacks.carried_file(name, document.key(), self.shown(cx)?.as_ref(), &mut keys).await;
        let (arrival, mut obstacles) = (keys.open(document).await, Vec::new());
        if let Some(Source { pulumi, .. }) = &source {
            obstacles.extend(
                pulumi.holders(&stacks.project.name, name).await?.iter().map(|it| locked(it)),
            );
        }
        let migration = source.map(|it| it.migration(name));
        if let Ok(arrival) = &arrival {
            obstacles.extend(stacks.outdated_clusters(name, &arrival.snapshot)?);
            obstacles
                .extend(stacks.unmappable(name, &arrival.snapshot, cx.ui.events().clone()).await?);
            let backends = stacks.pulumi_backends(migration.as_ref());
            arrival.repairs.iter().for_each(|it| cx.ui.note(format!("To be repaired: {it}")));
            stranded(stacks, &arrival.snapshot, &backends)
                .await?
                .iter()
                .for_each(|it| cx.ui.note(it));
        }
        let (mut file, mut arrival) = match (file, arrival) {
            (Ok(file), Ok(arrival)) if obstacles.is_empty() => (file, arrival),
            (file, arrival) => {
                return Err(blocked(file.err().into_iter().chain(arrival.err()).chain(obstacles)));
            }
        };
        if file.is_edited() {
            cx.ui.note(format!(
                "{} gets another key, which an old pipeline may lack.",
                file.path().display()
            ));
        }
        let records = counted(arrival.snapshot.records.len(), "record");
        self.confirm(cx, &format!("Migrate {records} of '{name}' from {place}?")).await?;

        let lease = stacks.take(cx, name, self.force).await?;
        let present = lease.stored().await?;
        self.require_vacant(name, present.as_ref())?;
        if let Some(present) = present {
            let present = present.open(&keys.for_state(&present.header.encryption).await?)?;
            let kept = reunite(&mut arrival.snapshot, &present);
            if kept > 0 {
                cx.ui.note(format!("Kept {} that only plumb had.", counted(kept, "record")));
            }
        }
        let mut header = stacks.header(&lease, &mut file, &mut keys).await?;
        heritage.restore(&mut header);
        header.migrated = migration;
        stacks.install(name, &lease, header, &arrival.snapshot, &mut keys).await?;
        cx.ui.note(format!("Migrated {records} of '{name}' from {place}."));
        Ok(())
    }

    /// `None` only beside a `--file`.
    async fn source(
        &self,
        stacks: &Stacks,
        name: &StackName,
        before: Option<&Stored>,
    ) -> Result<Option<Source>, Problem> {
        let earlier = before.and_then(|it| Some(it.header.migrated.as_ref()?.backend.clone()));
        let backends = match (&self.from, &self.file, &earlier) {
            (None, Some(_), _) => return Ok(None),
            (Some(url), ..) | (.., Some(url)) => vec![backend::parse(url, &stacks.project.root)?],
            (None, None, None) => stacks.likely_sources(),
        };
        let project = &stacks.project.name;
        Source::find(&backends, project, name).await?.map(Some).ok_or_else(|| {
            let places: Vec<_> = backends.iter().map(Backend::to_string).collect();
            Problem::new(format!("Pulumi's state of {project}/{name} is not in {}", places.join(" or ")))
                .hint("name the stack with `--stack`, and its backend with `--from <url>`")
                .hint("for Pulumi Cloud, run `pulumi stack export --show-secrets --file <file>`, and pass `--file <file>`")
        })
    }

    fn shown(&self, cx: &Context) -> Result<Option<Json>, Problem> {
        let Some(path) = &self.secrets else { return Ok(None) };
        let bytes = fs_err::read(cx.path(path))
            .map_err(|error| Problem::caused("cannot read `--secrets`", &error))?;
        serde_json::from_slice(&bytes).map(Some).map_err(|error| {
            Problem::new(format!("{} is not JSON, at line {}", path.display(), error.line()))
        })
    }

    fn require_vacant(&self, name: &StackName, stored: Option<&Stored>) -> Result<(), Problem> {
        match stored.filter(|_| !self.force).map(Stored::open_masked).transpose()? {
            Some(snapshot) if !snapshot.records.is_empty() => {
                Err(Problem::new(format!("plumb already has resources in '{name}'"))
                    .hint("to join Pulumi's records to them, add `--force`"))
            }
            _ => Ok(()),
        }
    }

    async fn confirm(&self, cx: &Context, question: &str) -> Result<(), Problem> {
        let problem = match cx.prompt() {
            _ if self.yes => return Ok(()),
            Some(prompt) if prompt.agrees(question).await? => {
                return Ok(());
            }
            Some(_) => Problem::new("confirmation declined"),
            None => Problem::new("a migration needs confirmation, and there is no terminal")
                .hint("add `--yes`"),
        };
        Err(problem.detail("Nothing was changed."))
    }
}

/// What to do about each reference that plumb could not follow.
async fn stranded(
    stacks: &Stacks,
    snapshot: &Snapshot,
    backends: &[Backend],
) -> Result<Vec<String>, Problem> {
    let mut notes = Vec::new();
    for record in
        snapshot.records.values().filter(|it| it.urn.type_token().as_str() == STACK_REFERENCE)
    {
        let Body::External { object, .. } = &record.body else { continue };
        let remedy = match parse_reference(&object.id, &stacks.project.name) {
            Err(_) => {
                "it is in Pulumi Cloud; migrate it too, and call it `organization/<project>/<stack>` in the program"
            }
            Ok((project, stack))
                if stacks.store().stack(&project, &stack).exists().await?
                    || Source::find(backends, &project, &stack).await?.is_some() =>
            {
                continue;
            }
            Ok(_) => {
                "it is in no known backend; migrate it too, or name Pulumi's backend with `--from`"
            }
        };
        notes.push(format!("The reference to '{}' cannot be followed: {remedy}.", object.id));
    }
    Ok(notes)
}

/// One error that lists all the `obstacles`.
fn blocked(obstacles: impl Iterator<Item = Problem>) -> Problem {
    let mut texts: Vec<_> =
        obstacles.map(|it| format!("- {it}").replace("\nhint:", "\n  hint:")).collect();
    texts.dedup();
    Problem::new("the stack cannot be migrated yet")
        .detail(texts.join("\n"))
        .detail("Nothing was changed.")
}
