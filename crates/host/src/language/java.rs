//! Java: the project's build tool compiles the program and runs it, since only the build knows its
//! class path, main class and JVM options.

use std::path::{Path, PathBuf};

use plumb_core::Problem;

use super::{
    Executable, executor,
    options::{Options, invalid},
    prebuilt,
};
use crate::{
    install::{Installer, tool},
    program::Location,
};

#[derive(Clone, Debug)]
pub(crate) enum Java {
    /// The project's files tell which tool builds it.
    Detected,
    /// The user has named the tool's command.
    Named(&'static BuildTool, String),
    /// The user has built this jar.
    Jar(String),
}

#[derive(Debug)]
pub(crate) struct BuildTool {
    command: &'static str,
    /// The script with which a project pins the tool's version.
    wrapper: &'static str,
    manifests: &'static [&'static str],
    /// They leave only errors and the program's own output.
    flags: &'static [&'static str],
    compile: &'static str,
    run: &'static str,
    fix: &'static str,
}

/// In order of preference.
static BUILD_TOOLS: [BuildTool; 2] = [
    BuildTool {
        command: "mvn",
        wrapper: "mvnw",
        manifests: &["pom.xml"],
        flags: &["--batch-mode", "--quiet"],
        compile: "compile",
        run: "exec:java",
        fix: "install Maven from https://maven.apache.org",
    },
    BuildTool {
        command: "gradle",
        wrapper: "gradlew",
        manifests: &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        flags: &["--console=plain", "--quiet"],
        compile: "classes",
        run: "run",
        fix: "install Gradle from https://gradle.org",
    },
];

impl Java {
    pub(crate) fn parse(options: &mut Options) -> Result<Self, Problem> {
        let unsupported = |option: &str, given: &str, supported: &str| {
            Problem::unsupported(format_args!("the runtime option `{option}: {given}`"))
                .detail(format!("It must name {supported}."))
        };
        match (options.text("binary")?, options.text("use-executor")?) {
            (None, None) => Ok(Self::Detected),
            (Some(jar), None) if jar.to_lowercase().ends_with(".jar") => Ok(Self::Jar(jar.into())),
            (Some(other), None) => Err(unsupported("binary", other, "a `.jar` file")),
            (None, Some(name)) => {
                let file = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
                let tool = BUILD_TOOLS.iter().find(|tool| file.contains(tool.command));
                let tool = tool.ok_or_else(|| unsupported("use-executor", name, "Maven or Gradle"));
                Ok(Self::Named(tool?, name.into()))
            }
            (Some(_), Some(_)) => {
                Err(invalid("the runtime options `binary` and `use-executor` exclude each other"))
            }
        }
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        let (build, path) = match self {
            Self::Detected => detect(location)?,
            Self::Named(build, name) => (*build, executor(name, location)?),
            Self::Jar(name) => {
                let jar = prebuilt(name, location)?.to_string_lossy().into_owned();
                let java = tool::find(&["java"], "install a Java runtime")?;
                return Ok(Executable::over_loopback(java, vec!["-jar".into(), jar], location));
            }
        };
        let with_flags = |task| [&[task], build.flags].concat();
        let compile = tool::command(&path, &with_flags(build.compile), &location.dir);
        let _lock = installer.lock(&location.dir).await?;
        tool::run("compiling the program", compile, installer.events).await?;
        let args = with_flags(build.run).into_iter().map(str::to_owned).collect();
        Ok(Executable::over_loopback(path, args, location))
    }
}

fn detect(location: &Location) -> Result<(&'static BuildTool, PathBuf), Problem> {
    let builds = |tool: &&BuildTool| tool.manifests.iter().any(|it| location.dir.join(it).exists());
    let build = BUILD_TOOLS.iter().find(builds).ok_or_else(|| {
        Problem::new(format!("there is no Maven or Gradle build in `{}`", location.dir.display()))
            .detail("Other build tools, such as sbt, Mill and JBang, are not supported.")
            .hint("add a pom.xml or a build.gradle, or name a jar in the runtime option `binary`")
    })?;
    match location.nearest(build.wrapper) {
        Some(wrapper) => Ok((build, wrapper)),
        None => Ok((build, tool::find(&[build.command], build.fix)?)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::language::testing::commands;

    const MAVEN: [&str; 2] =
        ["mvnw compile --batch-mode --quiet", "mvnw exec:java --batch-mode --quiet"];
    const GRADLE: [&str; 2] =
        ["gradlew classes --console=plain --quiet", "gradlew run --console=plain --quiet"];

    async fn ran(files: &[&str], main: &str, options: Value) -> Result<Vec<String>, Problem> {
        let files = [files, &["mvnw", "gradlew"]].concat();
        commands(&files, main, &options, async |options, location, installer| {
            Java::parse(options)?.ready(location, installer).await
        })
        .await
    }

    #[tokio::test]
    async fn the_projects_own_tool_compiles_and_then_runs() {
        let cases: [(&[&str], _, _, _); 4] = [
            (&["pom.xml", "build.gradle"], ".", json!({}), MAVEN),
            (&["settings.gradle"], ".", json!({}), GRADLE),
            (&["pom.xml", "infra/build.gradle.kts"], "infra", json!({}), GRADLE),
            (&["pom.xml"], ".", json!({"use-executor": "./gradlew"}), GRADLE),
        ];
        for (files, main, options, expected) in cases {
            assert_eq!(ran(files, main, options).await.unwrap(), expected, "{files:?}");
        }
    }

    #[tokio::test]
    async fn a_missing_build_or_jar_is_named() {
        let problem = ran(&["build.sbt"], ".", json!({})).await.unwrap_err();
        assert!(problem.message.starts_with("there is no Maven or Gradle build in "), "{problem}");
        let problem = ran(&[], ".", json!({"binary": "app.jar"})).await.unwrap_err();
        assert!(problem.message.contains("cannot find the binary `app.jar`"), "{problem}");
    }
}
