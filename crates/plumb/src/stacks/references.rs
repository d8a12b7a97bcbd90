//! The outputs of other stacks, for `StackReference`.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use plumb_core::{Map, Problem, ProjectName, Secret, StackName, Value};
use plumb_state::{Backend, Migration, Store};
use tokio::sync::Mutex;

use super::{Keys, ORGANIZATION, Stacks, listed, pulumi::Source};
use crate::{context::Context, home::Home};

/// Reads each stack once, so that a preview and its update see the same outputs.
pub(crate) struct References {
    cx: Context,
    home: Home,
    store: Store,
    /// Where a stack that is not in the store may still be under Pulumi.
    pulumi: Vec<Backend>,
    project: ProjectName,
    /// The one that the user has typed for this stack, if any.
    passphrase: Option<Secret<String>>,
    read: Mutex<HashMap<(ProjectName, StackName), Arc<Map>>>,
}

impl Stacks {
    /// The stacks of every project in the same backend or, under `--sandbox`, their rehearsals.
    pub(crate) fn references(
        &self,
        cx: &Context,
        keys: &Keys<'_>,
        migrated: Option<&Migration>,
    ) -> References {
        let mut cx = cx.clone();
        // No question can be asked while a run is on screen.
        cx.globals.non_interactive = true;
        References {
            cx,
            home: self.home.clone(),
            store: self.store().clone(),
            pulumi: self.pulumi_backends(migrated),
            project: self.project.name.clone(),
            passphrase: keys.passphrase.clone(),
            read: Mutex::default(),
        }
    }
}

#[async_trait]
impl plumb_engine::Stacks for References {
    async fn outputs(&self, name: &str) -> Result<Arc<Map>, Problem> {
        let key = parse(name, &self.project)?;
        let mut read = self.read.lock().await;
        if let Some(outputs) = read.get(&key) {
            return Ok(outputs.clone());
        }
        let outputs = self.load(&key.0, &key.1).await?;
        self.cx.ui.events().conceal_all(&outputs);
        read.insert(key, outputs.clone());
        Ok(outputs)
    }
}

impl References {
    async fn load(&self, project: &ProjectName, stack: &StackName) -> Result<Arc<Map>, Problem> {
        let mut keys = Keys::new(&self.cx, &self.home);
        keys.passphrase = self.passphrase.clone();
        let Some(stored) = self.store.stack(project, stack).read().await? else {
            let Some(source) = Source::find(&self.pulumi, project, stack).await? else {
                return Err(self.missing(project, stack).await);
            };
            let document = source.checkpoint.document()?;
            return match document.outputs(None) {
                Ok(plain) => Ok(plain.into()),
                Err(_) => {
                    document.outputs(keys.for_document(&document).await?.as_ref()).map(Arc::new)
                }
            };
        };
        let masked = stored.outputs(None)?;
        if !masked.values().any(Value::contains_secret) {
            return Ok(masked);
        }
        let cipher = keys.for_state(&stored.header.encryption).await.map_err(|why| Problem {
            message: format!(
                "cannot read the secret outputs of {project}/{stack}: {}",
                why.message
            ),
            ..why
        })?;
        stored.outputs(Some(&cipher))
    }

    /// Not worded as [`Stacks::not_found`], which scripts take to mean the stack that they run.
    async fn missing(&self, project: &ProjectName, stack: &StackName) -> Problem {
        let (place, flag) = match self.cx.globals.sandbox {
            true => ("the sandbox", " --sandbox"),
            false => ("this backend", ""),
        };
        let name = format!("{ORGANIZATION}/{project}/{stack}");
        let mut problem = Problem::new(format!("the referenced stack '{name}' is not in {place}"));
        if let Some(names) = self.store.stacks(project).await.ok().filter(|names| !names.is_empty())
        {
            problem = problem.detail(format!("`{project}` has {}.", listed(&names)));
            problem = problem.hint("if it has been renamed, give the reference its new name");
        }
        problem
            .hint(format!("run `plumb up{flag} --stack {stack}` in the project `{project}` first"))
    }
}

pub(crate) fn parse(text: &str, own: &ProjectName) -> Result<(ProjectName, StackName), Problem> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [stack] | [ORGANIZATION, stack] => Ok((own.clone(), stack.parse()?)),
        [ORGANIZATION, project, stack] => Ok((project.parse()?, stack.parse()?)),
        _ => Err(Problem::new(format!("`{text}` is not a valid stack reference")).hint(format!(
            "write `{ORGANIZATION}/<project>/<stack>`, with the word `{ORGANIZATION}` as it stands"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_to_this_project_unless_it_names_another() {
        let parse = |text| parse(text, &"shop".parse().unwrap()).map(|(p, s)| format!("{p} {s}"));
        assert_eq!(parse("prod").unwrap(), "shop prod");
        assert_eq!(parse("organization/prod").unwrap(), "shop prod");
        assert_eq!(parse("organization/net/prod").unwrap(), "net prod");
        for text in ["", "net/prod", "acme/net/prod", "organization/../prod"] {
            assert!(parse(text).is_err(), "{text:?} was accepted");
        }
    }
}
