//! What must be on this machine: the program's runtime, and the tools that plumb runs.

use plumb_core::Problem;
use plumb_tools::{Tool, Toolbox};

use super::{Checkup, Verdict};
use crate::{home, project::Project};

const TOOLS: [(Tool, &str, &str); 2] =
    [(Tool::Helm, "helm", "charts"), (Tool::Kustomize, "kustomize", "Kustomize folders")];

impl Checkup<'_> {
    /// Only installing and compiling shows whether that can be done.
    pub(super) async fn runtime(&mut self, project: &Project) {
        let prepared =
            async { project.program()?.prepare(&home::cache()?, self.cx.ui.events()).await };
        let prepared = prepared.await;
        let fix = "correct that, and run `plumb install`";
        self.judge("runtime", prepared, fix, |prepared| match prepared.executable() {
            Some(path) if !home::cache().is_ok_and(|cache| path.starts_with(cache)) => {
                format!("{} is there to run the program", path.display())
            }
            _ => "the program is built".into(),
        });
    }

    pub(super) async fn tools(&mut self) {
        for (tool, name, purpose) in TOOLS {
            let events = self.cx.ui.events().clone();
            let path = async { Toolbox::new(home::cache()?, events).path(tool).await };
            let path: Result<_, Problem> = path.await;
            let verdict = match path {
                Ok(path) => Verdict::Fine(format!("{name} is {}", path.display())),
                Err(why) => Verdict::Warning(why.detail(format!("Only {purpose} need it."))),
            };
            self.say("tools", verdict);
        }
    }
}
