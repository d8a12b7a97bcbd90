//! A project's stacks: which there are, which one is meant, and the keys to their secrets.

pub(crate) mod backend;
mod creation;
pub(crate) mod graph;
pub(crate) mod pulumi;
mod references;
mod rekey;
mod secrets;
mod selection;

use plumb_core::{Problem, ProjectName, StackName};
use plumb_state::{Lease, Stack, Store, Stored};

use self::backend::Location;
pub(crate) use self::{
    references::{References, parse as parse_reference},
    secrets::{Keys, require_passphrase},
};
use crate::{context::Context, env, home::Home, project::Project};

/// The stack that a project with none gets.
const FIRST: &str = "dev";
/// Pulumi's name for the organization of every self-managed stack.
const ORGANIZATION: &str = "organization";

/// The real stacks of a project or, under `--sandbox`, their rehearsals.
pub(crate) struct Stacks {
    pub(crate) project: Project,
    pub(crate) home: Home,
    /// `None` under `--sandbox` if it is not on this machine, since a rehearsal reaches no account.
    real: Option<Store>,
    rehearsals: Store,
    in_sandbox: bool,
    /// From `--stack`.
    flag: Option<String>,
}

impl Stacks {
    pub(crate) async fn open(cx: &Context) -> Result<Self, Problem> {
        let (project, home, in_sandbox) = (cx.project()?, Home::locate()?, cx.globals.sandbox);
        let real = match Location::of(Some(&project), &home)? {
            location if in_sandbox && !location.is_local() => None,
            location => Some(location.open(cx).await?),
        };
        let rehearsals = Location::of_sandbox(&home).open(cx).await?;
        Ok(Self { real, rehearsals, in_sandbox, flag: cx.globals.stack.clone(), project, home })
    }

    /// The stacks of another stack's project in the same backend, with that stack as the current one.
    pub(crate) fn of_other(&self, cx: &Context, other: &graph::StackId) -> Result<Self, Problem> {
        let mut project = match other.project == self.project.name {
            true => cx.project()?,
            false => Project::absent(&other.project)?,
        };
        project.config_file = None;
        let (real, rehearsals) = (self.real.clone(), self.rehearsals.clone());
        let (home, flag) = (self.home.clone(), Some(other.stack.to_string()));
        Ok(Self { project, home, real, rehearsals, in_sandbox: self.in_sandbox, flag })
    }

    pub(crate) fn in_sandbox(&self) -> bool {
        self.in_sandbox
    }

    /// What follows a stack's name in a message.
    pub(crate) fn suffix(&self) -> &'static str {
        if self.in_sandbox() { " in the sandbox" } else { "" }
    }

    /// The flags that make another command mean the same stack.
    pub(crate) fn flags(&self, name: &StackName) -> String {
        format!("{}--stack {name}", if self.in_sandbox() { "--sandbox " } else { "" })
    }

    async fn is_rehearsed(&self, name: &StackName) -> bool {
        self.rehearsals.stack(&self.project.name, name).exists().await == Ok(true)
    }

    pub(crate) fn store(&self) -> &Store {
        self.real.as_ref().filter(|_| !self.in_sandbox).unwrap_or(&self.rehearsals)
    }

    pub(crate) async fn names(&self) -> Result<Vec<StackName>, Problem> {
        self.store().stacks(&self.project.name).await
    }

    /// The stacks of the backend's other projects, by their qualified names.
    pub(crate) async fn foreign(&self) -> Result<Vec<(String, Stack)>, Problem> {
        let (store, mut found) = (self.store(), Vec::new());
        for project in store.projects().await?.iter().filter(|it| **it != self.project.name) {
            found.extend(store.stacks(project).await?.iter().map(|name| {
                (format!("{ORGANIZATION}/{project}/{name}"), store.stack(project, name))
            }));
        }
        Ok(found)
    }

    /// A stack's state, which need not exist.
    pub(crate) fn state(&self, name: &StackName) -> Stack {
        self.store().stack(&self.project.name, name)
    }

    /// A stack's place, which must exist.
    pub(crate) async fn existing(&self, name: &StackName) -> Result<Stack, Problem> {
        let state = self.state(name);
        if state.exists().await? { Ok(state) } else { Err(self.not_found(name).await) }
    }

    /// A stack's state, which must exist.
    pub(crate) async fn read(&self, name: &StackName) -> Result<Stored, Problem> {
        self.found(name, self.state(name).read().await?).await
    }

    /// The right to write a stack that must exist, and its state from then on.
    pub(crate) async fn lock(
        &self,
        cx: &Context,
        name: &StackName,
    ) -> Result<(Lease, Stored), Problem> {
        let lease = cx.signals.unless_stopped(self.existing(name).await?.lock()).await?;
        let stored = self.found(name, lease.stored().await?).await?;
        Ok((lease, stored))
    }

    /// The right to replace or remove a stack's state. With `force`, also one that is damaged.
    pub(crate) async fn take(
        &self,
        cx: &Context,
        name: &StackName,
        force: bool,
    ) -> Result<Lease, Problem> {
        let state = self.state(name);
        cx.signals
            .unless_stopped(async { if force { state.seize().await } else { state.lock().await } })
            .await
    }

    async fn found(&self, name: &StackName, stored: Option<Stored>) -> Result<Stored, Problem> {
        match stored {
            Some(stored) => Ok(stored),
            None => Err(self.not_found(name).await),
        }
    }

    /// Reads a stack's name, which may be qualified.
    pub(crate) fn parse(&self, text: &str) -> Result<StackName, Problem> {
        parse(text, &self.project.name)
    }

    /// The stack that the user names by an argument, by `--stack` or in the environment.
    pub(crate) fn named(&self, argument: Option<&str>) -> Result<Option<StackName>, Problem> {
        let parse = |text: &str| self.parse(text);
        match (argument.map(parse).transpose()?, self.flag.as_deref().map(parse).transpose()?) {
            (Some(one), Some(other)) if one != other => {
                Err(Problem::new(format!("both '{one}' and '{other}' are named as the stack"))
                    .hint("give the name or `--stack`, not both"))
            }
            (Some(name), _) | (_, Some(name)) => Ok(Some(name)),
            _ => {
                env::text(env::STACK)?.as_deref().filter(|it| !it.is_empty()).map(parse).transpose()
            }
        }
    }

    /// The stack that a command is about. It need not exist.
    pub(crate) async fn current(&self, argument: Option<&str>) -> Result<StackName, Problem> {
        if let Some(name) = self.named(argument)? {
            return Ok(name);
        }
        for sandbox in self.in_sandbox().then_some(true).into_iter().chain([false]) {
            if let Some(name) = self.selection(sandbox).get()? {
                return Ok(name);
            }
        }
        let mut names =
            self.real.as_ref().unwrap_or(&self.rehearsals).stacks(&self.project.name).await?;
        if names.is_empty() && self.in_sandbox {
            names = self.names().await?;
        }
        match &names[..] {
            [] => FIRST.parse(),
            [sole] => Ok(sole.clone()),
            several => Err(Problem::new("no stack selected")
                .detail(format!("The project has {}.", listed(several)))
                .hint("run `plumb stack select <name>`, or pass `--stack <name>`")),
        }
    }

    /// Whether `name` exists, or is made on first use: as a rehearsal, or as a project's first.
    pub(crate) async fn is_usable(&self, name: &StackName) -> Result<bool, Problem> {
        Ok(self.in_sandbox
            || self.state(name).exists().await?
            || name.as_str() == FIRST && self.names().await?.is_empty())
    }

    /// Fails unless the stack is usable, rehearsed, or known by its file alone.
    pub(crate) async fn require_known(&self, name: &StackName) -> Result<(), Problem> {
        let has_file = self.project.stack_path(name)?.exists();
        let known = has_file || self.is_rehearsed(name).await || self.is_usable(name).await?;
        if known { Ok(()) } else { Err(self.not_found(name).await) }
    }

    pub(crate) async fn not_found(&self, name: &StackName) -> Problem {
        let mut problem = Problem::new(format!("no stack named '{name}' found"));
        let (place, hint) = match self.in_sandbox() {
            true => ("sandbox", format!("`plumb up --sandbox --stack {name}` rehearses it")),
            false => ("project", format!("`plumb stack init {name}` creates it")),
        };
        if let Some(names) = self.names().await.ok().filter(|names| !names.is_empty()) {
            problem = problem.detail(format!("The {place} has {}.", listed(&names)));
        }
        problem.hints.extend(self.rehearsal_hint(name).await);
        problem.hint(hint)
    }

    /// For a user who may have meant the stack's rehearsal.
    pub(crate) async fn rehearsal_hint(&self, name: &StackName) -> Option<String> {
        let is_rehearsed = !self.in_sandbox && self.is_rehearsed(name).await;
        is_rehearsed.then(|| "add `--sandbox` for its rehearsal".into())
    }
}

/// Where state is kept, also outside a project.
pub(crate) fn location(cx: &Context) -> Result<Location, Problem> {
    let home = Home::locate()?;
    match cx.globals.sandbox {
        true => Ok(Location::of_sandbox(&home)),
        false => Location::of(cx.project().ok().as_ref(), &home),
    }
}

/// Reads `stack`, `organization/stack` or `organization/project/stack`.
pub(crate) fn parse(text: &str, project: &ProjectName) -> Result<StackName, Problem> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [name] | [ORGANIZATION, name] => name.parse(),
        [ORGANIZATION, owner, name] if owner == project.as_str() => name.parse(),
        [ORGANIZATION, owner, _] => Err(Problem::new(format!(
            "'{text}' is a stack of `{owner}`, and this project is `{project}`"
        ))
        .hint("name that project's folder with `-C <dir>`")),
        _ => Err(Problem::new(format!("`{text}` is not a valid stack name"))
            .hint(format!("write `<stack>`, or `{ORGANIZATION}/{project}/<stack>`"))),
    }
}

fn listed(names: &[StackName]) -> String {
    names.iter().map(|name| format!("'{name}'")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_qualified_name_must_be_of_this_project() {
        let parse = |text| parse(text, &"shop".parse().unwrap());
        for text in ["prod", "organization/prod", "organization/shop/prod"] {
            assert_eq!(parse(text).unwrap().as_str(), "prod");
        }
        for text in
            ["", "acme/shop/prod", "organization/blog/prod", "organization/shop/..", "a/b/c/d"]
        {
            assert!(parse(text).is_err(), "{text:?} was accepted");
        }
    }
}
