mod delete;
mod forget_cluster;
mod protect;
mod rename;

use plumb_core::Problem;
use plumb_state::{Entry, Snapshot, edit::Scope};

use crate::{
    context::Context,
    display::text::counted,
    stacks::{Keys, Stacks},
};

/// Edit a stack's state; nothing in the cluster is touched
#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    #[command(aliases = ["rm", "remove"])]
    Delete(delete::Args),
    Rename(rename::Args),
    ForgetCluster(forget_cluster::Args),
    /// Keep resources from being deleted, until an `up` in which the program does not protect them
    Protect(protect::Args),
    /// Allow protected resources to be deleted
    Unprotect(protect::Args),
}

impl Command {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        match self {
            Self::Delete(args) => args.run(cx).await,
            Self::Rename(args) => args.run(cx).await,
            Self::ForgetCluster(args) => args.run(cx).await,
            Self::Protect(args) => args.run(cx, true).await,
            Self::Unprotect(args) => args.run(cx, false).await,
        }
    }
}

#[derive(Debug, clap::Args)]
struct Consent {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    /// Stores what `edit` makes of the current stack, and returns how many records that changed.
    async fn edit(
        &self,
        cx: &Context,
        edit: impl FnOnce(&Snapshot) -> Result<Vec<Entry>, Problem>,
    ) -> Result<usize, Problem> {
        let stacks = Stacks::open(cx).await?;
        let stack = stacks.current(None).await?;
        let (lease, stored) = stacks.lock(cx, &stack).await?;
        let cipher = Keys::new(cx, &stacks.home).for_state(&stored.header.encryption).await?;
        let snapshot = stored.open(&cipher)?;
        let entries = edit(&snapshot)?;
        let count = entries.len();
        if count > 0 && !self.yes {
            let prompt = cx.prompt().ok_or_else(|| {
                Problem::new("editing the state needs confirmation, and there is no terminal")
                    .hint("add `--yes`")
            })?;
            let ids = entries.iter().filter_map(|entry| match entry {
                Entry::Put(id, _) | Entry::Remove(id) => Some(id),
                Entry::Memo(..) => None,
            });
            ids.filter_map(|id| snapshot.records.get(id))
                .for_each(|it| cx.ui.note(it.urn.as_str()));
            let question = format!("Edit {} in the state of '{stack}'?", counted(count, "record"));
            if !prompt.agrees(&question).await? {
                return Err(Problem::new("confirmation declined; the state was not changed"));
            }
        }
        lease.commit(&entries, &cipher).await.map(|()| count)
    }
}

/// The resources that a command is about.
#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Chosen {
    /// The resources; put each URN in single quotes
    #[arg(value_name = "URN")]
    urns: Vec<String>,
    /// Every resource of the stack
    #[arg(long)]
    all: bool,
}

impl Chosen {
    fn scope(&self) -> Result<Scope, Problem> {
        let urns = self.urns.iter().map(|urn| urn.parse()).collect::<Result<_, _>>()?;
        Ok(if self.all { Scope::All } else { Scope::Named(urns) })
    }
}
