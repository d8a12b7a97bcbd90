//! Plugins that are source code: those with a manifest, and the SDKs' dynamic providers.

use std::{collections::BTreeMap, path::Path};

use plumb_core::{
    Problem,
    package::{DYNAMIC_NODE, DYNAMIC_PYTHON, is_dynamic},
    yaml,
};
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::process::Command;

use super::{Name, Setting};
use crate::{Program, Runtime, language::Executable, runtime::Interpreter};

pub(super) const MANIFEST: &str = "PulumiPlugin.yaml";

/// Starts the SDK's module that the first argument names, as the folder in the second finds it.
/// The module then sees its own name, and the arguments that follow those two.
const NODE_STARTER: &str = "const [folder] = process.argv.splice(2, 1);\
    require(require.resolve(`@pulumi/pulumi/cmd/${process.argv[1]}`, { paths: [folder] }))";

#[derive(Deserialize)]
struct Manifest {
    runtime: Language,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`runtime` must be a name, or hold `name` and `options`")]
enum Language {
    Name(String),
    Full {
        name: String,
        #[serde(default)]
        options: BTreeMap<String, Json>,
    },
}

/// The command for the plugin whose manifest is in `folder`, with its dependencies in place.
pub(super) async fn plugin(folder: &Path, setting: &Setting) -> Result<Command, Problem> {
    let path = folder.join(MANIFEST);
    let unreadable = |error: &dyn std::error::Error| {
        Problem::caused(format!("cannot read `{}`", path.display()), error)
    };
    let text = fs_err::read_to_string(&path).map_err(|error| unreadable(&error))?;
    let manifest: Manifest = yaml::document(&text).map_err(|error| unreadable(&error))?;
    let (language, options) = match manifest.runtime {
        Language::Name(name) => (name, serde_json::Map::new()),
        Language::Full { name, options } => (name, options.into_iter().collect()),
    };
    let program = Program::new(folder.to_owned(), None, Runtime::parse(&language, &options)?)?;
    let mut command = match interpreter(&program, setting).await? {
        Some(Interpreter::Python(it)) => python(&it, &[], setting),
        Some(Interpreter::Node(it)) => node(&it, "run-plugin", folder, setting),
        None => {
            return Err(Problem::unsupported(format_args!("a plugin in `{language}` source code"))
                .hint("build it, and put the executable in the plugin's folder"));
        }
    };
    command.arg(folder);
    Ok(command)
}

/// The command for `name`, if that is one of the providers that run a program's own code.
pub(super) async fn dynamic_provider(
    name: &Name,
    setting: &Setting,
) -> Result<Option<Command>, Problem> {
    if !is_dynamic(name.as_str()) {
        return Ok(None);
    }
    let program = setting.workspace.program.as_ref().map_err(Problem::clone)?;
    match (name.as_str(), interpreter(program, setting).await?) {
        (DYNAMIC_PYTHON, Some(Interpreter::Python(it))) => {
            Ok(Some(python(&it, &["-m", "pulumi.dynamic"], setting)))
        }
        (DYNAMIC_NODE, Some(Interpreter::Node(it))) => {
            Ok(Some(node(&it, "dynamic-provider", program.folder(), setting)))
        }
        _ => Err(Problem::unsupported(format_args!(
            "the dynamic provider `{name}` in a project of another language"
        ))),
    }
}

async fn interpreter(program: &Program, setting: &Setting) -> Result<Option<Interpreter>, Problem> {
    program.interpreter(&setting.workspace.cache, &setting.events).await
}

fn python(python: &Executable, args: &[&str], setting: &Setting) -> Command {
    let mut command = python.command(&setting.launch.env);
    // Unbuffered, or the port would never arrive.
    command.arg("-u").args(args);
    command
}

fn node(node: &Executable, module: &str, folder: &Path, setting: &Setting) -> Command {
    let mut command = node.command(&setting.launch.env);
    command
        .args(["--eval", NODE_STARTER, module])
        .arg(folder)
        .env("PULUMI_NODEJS_PROJECT", setting.launch.project.as_str())
        .env("PULUMI_NODEJS_STACK", setting.launch.stack.as_str());
    command
}
