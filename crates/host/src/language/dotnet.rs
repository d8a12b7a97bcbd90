//! .NET: C#, F# and Visual Basic projects, which `dotnet` builds and runs alike.

use std::path::{Path, PathBuf};

use plumb_core::Problem;

use super::{Executable, options::Options, prebuilt};
use crate::{
    install::{Installer, tool},
    program::Location,
};

#[derive(Clone, Debug)]
pub(crate) struct Dotnet {
    /// A `.dll` or a self-contained program that the user has built.
    binary: Option<String>,
    /// What to use in place of `dotnet`.
    executor: Option<String>,
}

impl Dotnet {
    pub(crate) fn parse(options: &mut Options) -> Result<Self, Problem> {
        let binary = options.text("binary")?.map(str::to_owned);
        Ok(Self { binary, executor: options.text("use-executor")?.map(str::to_owned) })
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (path, args) = match &self.binary {
            Some(name) if name.ends_with(".dll") => {
                (self.dotnet(location)?, vec![text(&prebuilt(name, location)?)])
            }
            Some(name) => (prebuilt(name, location)?, Vec::new()),
            None => {
                // `main` may name a project file. Otherwise `dotnet` finds the one in the folder.
                let (dotnet, project) =
                    (self.dotnet(location)?, text(&location.dir.join(&location.entry)));
                let build = tool::command(&dotnet, &["build", "-nologo", &project], &location.dir);
                let _lock = installer.lock(&location.dir).await?;
                tool::run("compiling the program", build, installer.events).await?;
                (dotnet, ["run", "--no-build", "--project", &project].map(str::to_owned).into())
            }
        };
        Ok(Executable::over_loopback(path, args, location))
    }

    fn dotnet(&self, location: &Location) -> Result<PathBuf, Problem> {
        match &self.executor {
            Some(name) => super::executor(name, location),
            None => tool::find(&["dotnet"], "install .NET from https://dot.net/download"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::language::testing::commands;

    async fn ran(main: &str, options: serde_json::Value) -> Vec<String> {
        let files = ["dotnet", "App.fsproj", "out/App", "out/App.dll"];
        commands(&files, main, &options, async |options, location, installer| {
            Dotnet::parse(options)?.ready(location, installer).await
        })
        .await
        .unwrap()
    }

    #[tokio::test]
    async fn a_project_is_built_once_and_then_run_without_building() {
        for (main, project) in [(".", "/."), ("App.fsproj", "/App.fsproj")] {
            assert_eq!(
                ran(main, json!({"use-executor": "./dotnet"})).await,
                [
                    format!("dotnet build -nologo {project}"),
                    format!("dotnet run --no-build --project {project}")
                ]
            );
        }
    }

    #[tokio::test]
    async fn a_binary_is_not_built_and_only_a_dll_needs_dotnet() {
        let library = json!({"binary": "out/App.dll", "use-executor": "./dotnet"});
        assert_eq!(ran(".", library).await, ["dotnet /out/App.dll"]);
        assert_eq!(ran(".", json!({"binary": "out/App"})).await, ["App"]);
    }
}
