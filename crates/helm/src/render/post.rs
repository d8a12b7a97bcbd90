//! A program that edits a render.

use std::path::Path;

use plumb_core::{Problem, yaml};
use plumb_tools::process;
use tokio::process::Command;

use crate::{Document, document};

/// A program that reads manifests, and prints them as they are to be.
#[derive(Clone, Debug, PartialEq)]
pub struct PostRenderer {
    /// Its path, or its name on `PATH`.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Whether it gets the objects of `crds/` folders too.
    pub with_crds: bool,
}

impl PostRenderer {
    /// It runs every time, since nothing tells what else it reads. As in Helm 3, it gets no hooks.
    pub(super) async fn run(
        &self,
        root: &Path,
        all: Vec<Document>,
    ) -> Result<Vec<Document>, Problem> {
        let is_given = |it: &Document| it.hooks().is_empty() && (self.with_crds || !it.from_crds);
        let (given, mut documents): (Vec<_>, Vec<_>) = all.into_iter().partition(is_given);
        let mut input = String::new();
        for Document { source, object, .. } in &given {
            input += &format!("---\n# Source: {source}\n{}", yaml::write(object));
        }
        let name = &self.command;
        let mut command =
            Command::new(if name.contains('/') { root.join(name) } else { name.into() });
        command.args(&self.args).current_dir(root);
        let output = process::output(command, input.as_bytes()).await;
        let output = output
            .map_err(|it| Problem::caused(format!("cannot run the post-renderer `{name}`"), &it))?;

        let text = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() || (text.trim().is_empty() && !given.is_empty()) {
            let how = if output.status.success() {
                "printed nothing".into()
            } else {
                format!("ended with {}", output.status)
            };
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(
                Problem::new(format!("the post-renderer `{name}` {how}")).detail(stderr.trim())
            );
        }
        let mut edited = document::parse(name, false, &text)?;
        let hooks = documents.extract_if(.., |it| !it.from_crds).collect::<Vec<_>>();
        documents.append(&mut edited);
        documents.extend(hooks);
        Ok(documents)
    }
}
