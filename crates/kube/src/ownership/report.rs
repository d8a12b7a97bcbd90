//! Puts a draft into words.

use plumb_core::{
    Map, Problem, PropertyPath, Segment, Value,
    diff::{Change, Drift},
};
use serde_json::Value as Json;

use super::{
    claim::{self, Keeper},
    draft::{Draft, Manner, Note, Stray, Taken},
    managers::Holder,
};
use crate::object::{address::Address, annotations::PATCH_FORCE};

/// How many fields are named for one holder.
const NAMED: usize = 8;

/// A draft, and the inputs that tell which of its parts are secret.
pub(crate) struct Report<'a> {
    pub(crate) draft: &'a Draft,
    pub(crate) inputs: &'a Map,
}

impl Report<'_> {
    pub(crate) fn drift(&self) -> Vec<Drift> {
        let drift = |Stray { at, entry, declared, live, holder, yields }: &Stray| {
            let is_secret = self.is_secret(at)?;
            let value = |json: &Json| match Value::from(json.clone()) {
                value if is_secret => value.into_secret(),
                value => value,
            };
            let holder = holder.as_ref().filter(|it| !it.is_nobody());
            let mut path = at.clone();
            path.0.extend(entry.clone().filter(|_| !is_secret).map(Segment::Key));
            Some(Drift {
                change: Change { path, old: Some(value(declared)), new: live.as_ref().map(value) },
                by: holder.map(|it| it.manager.clone()),
                at: holder.and_then(|it| it.time.clone()),
                advice: holder.and_then(|holder| advice(holder, *yields)),
            })
        };
        self.draft.drift.iter().filter_map(drift).collect()
    }

    /// Whom fields are taken from, and what else the changes don't say.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let mut groups: Vec<(&Taken, Vec<&PropertyPath>)> = Vec::new();
        for taken in self.draft.taken.iter().filter(|it| self.is_secret(&it.at).is_some()) {
            let is_alike = |it: &&mut (&Taken, _)| {
                (&it.0.holder, it.0.manner) == (&taken.holder, taken.manner)
            };
            match groups.iter_mut().find(is_alike) {
                Some((_, paths)) => paths.push(&taken.at),
                None => groups.push((taken, vec![&taken.at])),
            }
        }
        let taken = groups.iter().flat_map(|(taken, paths)| {
            paths.chunks(NAMED).map(move |paths| {
                let paths =
                    paths.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ");
                match (taken.manner, &taken.holder) {
                    (Manner::SetBack, Some(holder)) => {
                        format!("sets back {paths}, changed by {}", who(holder))
                    }
                    (Manner::Evicted, Some(holder)) => {
                        format!("removes what {} has set in place of {paths}", who(holder))
                    }
                    (_, Some(holder)) => format!("takes {paths} from {}", who(holder)),
                    (_, None) => format!("sets back {paths}"),
                }
            })
        });
        taken.chain(self.draft.notes.iter().map(|note| self.note(note))).collect()
    }

    fn note(&self, note: &Note) -> String {
        let entry = |key: &str, id: &str| {
            let at = PropertyPath(["data", key].map(|it| Segment::Key(it.into())).into());
            match self.is_secret(&at) {
                Some(false) => format!("the entry `{id}` in `{at}`"),
                _ => format!("an entry in `{at}`"),
            }
        };
        match note {
            Note::LetGo(at, manager) => {
                format!("lets go of `{at}`, which stays since `{manager}` holds it too")
            }
            // A list's key is a value, and may be a secret one.
            Note::Restored(_)
                if self.inputs.iter().any(|(key, it)| key != "data" && it.contains_secret()) =>
            {
                "restores a field to what it was before this stack".into()
            }
            Note::Restored(path) => {
                format!("restores `{path}` to what it was without this resource")
            }
            Note::Patched(at) => format!("leaves `{at}` to the Patch of this stack that sets it"),
            Note::Replicas(count) => format!(
                "`spec.replicas` stays at {count} if an autoscaler targets the workload when the \
                 program has ended, and is reset then if none does"
            ),
            Note::Displaced(key, id) => {
                format!("replaces {}, and keeps the old one to put back", entry(key, id))
            }
            Note::Shared(key, id) => {
                format!("{} stays, since another stack or Patch declares it", entry(key, id))
            }
            Note::Reinstated(key, id) => format!(
                "{} was there before this stack, so it stays as it was then; `kubectl edit` removes it",
                entry(key, id)
            ),
        }
    }

    /// The error, if the draft would take a field from somebody who does not yield.
    pub(crate) fn refusal(
        &self,
        address: &Address,
        other_stack: Option<String>,
    ) -> Option<Problem> {
        let refused: Vec<_> =
            self.draft.taken.iter().filter(|it| it.manner == Manner::Refused).collect();
        let force = format!("set the annotation `{PATCH_FORCE}: \"true\"`");
        if let Some(stack) =
            other_stack.filter(|_| refused.iter().any(|it| it.path == claim::mark()))
        {
            return Some(
                Problem::new(format!("cannot update {address}: {stack} has taken it over"))
                    .detail("The object was not changed.")
                    .hint("remove the resource from this program; the object then stays")
                    .hint(format!("to take it back, {force}")),
            );
        }
        let held =
            |it: &&Taken| Some(format!("`{}` is held by {}", it.at, who(it.holder.as_ref()?)));
        let lines: Vec<_> = refused.iter().filter_map(held).collect();
        Some(
            Problem::new(format!("cannot update {address}: {}", lines.first()?))
                .detail(lines[1..].join("\n"))
                .detail("Its holder does not yield to this stack. The object was not changed.")
                .hint(format!("to leave it to its holder, add `{}` to `ignoreChanges`, or remove it from the program", refused[0].at))
                .hint(format!("to take it over, {force}")),
        )
    }

    /// `None` if the inputs have no such field, as for one that plumb adds.
    fn is_secret(&self, at: &PropertyPath) -> Option<bool> {
        let (Segment::Key(first), rest) = at.0.split_first()? else { return None };
        let (mut value, mut is_secret) = (self.inputs.get(first)?, false);
        for segment in rest {
            is_secret |= matches!(value, Value::Secret(_));
            value = match (value.exposed(), segment) {
                (Value::Array(items), Segment::Index(index)) => items.get(*index)?,
                (value, Segment::Key(key)) => value.get(key)?,
                _ => return None,
            };
        }
        Some(is_secret || value.contains_secret())
    }
}

fn who(holder: &Holder) -> String {
    format!("`{}`", holder.manager)
}

fn advice(holder: &Holder, yields: bool) -> Option<String> {
    if holder.manager == "eks" {
        return Some(
            "EKS resets this whenever it updates the add-on; for a lasting fix, set it in the \
             add-on's configuration values"
                .into(),
        );
    }
    (!yields).then(|| {
        format!("{} is never fought, not even by `--refresh`; add the field to `ignoreChanges`, or remove it from the program", who(holder))
    })
}

impl Keeper {
    pub(crate) fn reason(&self, is_patch: bool) -> String {
        match self {
            Self::Host if is_patch => "the object stays, without this Patch's fields".into(),
            Self::Host => {
                "this stack did not create it, so it stays, without the stack's fields".into()
            }
            Self::Stack(stack) => format!("it stays as it is, since {stack} has taken it over"),
            Self::Eks => "it stays, since it is one of EKS's own".into(),
            Self::Sharers => "it stays for the entries of others, and only this stack's go".into(),
        }
    }
}
