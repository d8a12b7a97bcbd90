//! Reading one stack. It needs no lease, even during an update.

use bytes::Bytes;
use futures::{StreamExt as _, TryStreamExt as _, stream};
use plumb_core::{Problem, StackName};
use serde::de::DeserializeOwned;

use crate::{
    Bucket, Stored, Tenant,
    envelope::{self, Unreadable},
    format::Group,
    layout::{Kind, Listing},
};

/// How many files are fetched at once.
pub(crate) const FETCHES: usize = 32;

/// The place of one stack in a [`Store`](crate::Store).
#[derive(Clone, Debug)]
pub struct Stack {
    pub(crate) name: StackName,
    pub(crate) folder: Bucket,
    pub(crate) tenant: Tenant,
    project: Bucket,
}

/// What a stack's files amount to.
#[derive(Debug)]
pub(crate) enum Contents {
    Vacant,
    Stack(Box<Stored>),
    /// With the name of the file at fault.
    Unreadable(String, Unreadable),
}

impl Stack {
    pub(crate) fn new(project: Bucket, name: &StackName, tenant: Tenant) -> Self {
        Self { name: name.clone(), folder: project.within(name.as_str()), tenant, project }
    }

    /// Whether the stack has been created. It goes by the names of its files alone.
    pub async fn exists(&self) -> Result<bool, Problem> {
        let listing = self.list().await?;
        // A stack that has lost its snapshot is damaged, not gone.
        Ok(listing.has_stack() || listing.gap().is_some())
    }

    /// The stack as it stands, or `None` if there is none.
    pub async fn read(&self) -> Result<Option<Stored>, Problem> {
        match self.load().await?.1 {
            Contents::Stack(stored) if !self.is_leftover(&stored).await? => Ok(Some(*stored)),
            Contents::Stack(_) | Contents::Vacant => Ok(None),
            Contents::Unreadable(file, why) => Err(self.unreadable(&file, &why)),
        }
    }

    /// Writes and removes a file beside the stack's, to see that a run could.
    pub async fn probe(&self) -> Result<(), Problem> {
        let name = format!("probe-{}", std::process::id());
        self.folder.put(&name, Bytes::new()).await?;
        self.folder.delete(vec![name]).await
    }

    pub(crate) async fn list(&self) -> Result<Listing, Problem> {
        self.folder.files().await.map(|names| Listing::of(&names))
    }

    /// The stack's files, and what they amount to.
    pub(crate) async fn load(&self) -> Result<(Listing, Contents), Problem> {
        let mut listing = self.list().await?;
        loop {
            let contents = self.assemble(&listing).await?;
            if matches!(contents, Contents::Stack(_)) {
                return Ok((listing, contents));
            }
            // A compaction may have come between. Only what is seen twice is believed.
            let again = self.list().await?;
            if again == listing {
                return Ok((listing, contents));
            }
            listing = again;
        }
    }

    async fn assemble(&self, listing: &Listing) -> Result<Contents, Problem> {
        let (base, end) = (listing.base(), listing.end());
        let snapshot = async {
            match listing.has_stack() {
                true => self.fetch::<Stored>(Kind::Snapshot, base).await.map(Some),
                false => Ok(None),
            }
        };
        let positions = listing.numbers(Kind::Log).filter(|at| *at > base).collect::<Vec<_>>();
        let groups = stream::iter(positions).map(|at| self.fetch::<Group>(Kind::Log, at));
        let (snapshot, groups) =
            futures::try_join!(snapshot, groups.buffered(FETCHES).try_collect())?;

        let snapshot = match (snapshot.transpose(), listing.gap()) {
            (Err(why), _) => return Ok(Contents::Unreadable(Kind::Snapshot.file(base), why)),
            (_, Some(gap)) => {
                let why = "it is missing, and no snapshot holds what it did".into();
                return Ok(Contents::Unreadable(Kind::Log.file(gap), Unreadable::Damaged(why)));
            }
            (Ok(snapshot), None) => snapshot,
        };
        Ok(fold(snapshot, base + 1..=end, groups))
    }

    /// A numbered file that ought to be there.
    pub(crate) async fn fetch<T: DeserializeOwned>(
        &self,
        kind: Kind,
        number: u64,
    ) -> Result<Result<T, Unreadable>, Problem> {
        Ok(match self.folder.get(&kind.file(number)).await? {
            Some(bytes) => envelope::unwrap(&bytes),
            None => Err(Unreadable::Damaged("it is missing".into())),
        })
    }

    /// Whether `stored` is what an interrupted rename has left of a stack that has its new name.
    pub(crate) async fn is_leftover(&self, stored: &Stored) -> Result<bool, Problem> {
        let Some(name) = &stored.renaming else { return Ok(false) };
        let new = Self::new(self.project.clone(), &name.parse()?, self.tenant.clone());
        let (_, contents) = new.load().await?;
        Ok(matches!(contents, Contents::Stack(it) if it.header.owner == stored.header.owner))
    }

    pub(crate) fn unreadable(&self, file: &str, why: &Unreadable) -> Problem {
        let remedy = "restore the stack's folder from a backup, \
                      or replace its state with `plumb stack import --force`";
        why.at(&self.folder.locate(file), remedy)
    }
}

/// Applies the groups of the log, which are at `positions`, to the snapshot before them.
///
/// A holder's last group may be torn, and is then dropped: nothing was done on the strength of it.
fn fold(
    mut stored: Option<Stored>,
    positions: impl Iterator<Item = u64>,
    groups: Vec<Result<Group, Unreadable>>,
) -> Contents {
    let mut groups = positions.zip(groups).peekable();
    while let Some((position, group)) = groups.next() {
        let is_last =
            groups.peek().is_none_or(|(_, next)| next.as_ref().is_ok_and(|it| it.takeover));
        let why = match (group, &mut stored) {
            (Ok(group), Some(stored)) => {
                stored.replay(group);
                continue;
            }
            (Ok(group), None) if group.lines.is_empty() => continue,
            (Err(Unreadable::Torn), _) if is_last => continue,
            (Ok(_), None) => Unreadable::Damaged("the snapshot before it is missing".into()),
            (Err(why), _) => why,
        };
        return Contents::Unreadable(Kind::Log.file(position), why);
    }
    stored.map_or(Contents::Vacant, |it| Contents::Stack(it.into()))
}
