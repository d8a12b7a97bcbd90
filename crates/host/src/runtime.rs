//! The `runtime` of `Pulumi.yaml`.

use plumb_core::Problem;
use serde_json::{Map, Value};

use crate::{
    hosted::Foreign,
    install::{Installer, When},
    language::{
        Executable, dotnet::Dotnet, go::Go, java::Java, node::Node, options::Options,
        python::Python,
    },
    prepared::Runner,
    program::Location,
    run::Launched,
};

/// A language, with its options.
#[derive(Clone, Debug)]
pub struct Runtime(Language);

#[derive(Clone, Debug)]
enum Language {
    Python(Python),
    Node(Node),
    Go(Go),
    Java(Java),
    Dotnet(Dotnet),
    Foreign(Foreign),
}

/// What runs other code in a program's environment.
pub(crate) enum Interpreter {
    Python(Executable),
    Node(Executable),
}

impl Runtime {
    /// Reads a runtime's name and options, and refuses any that would not be honoured.
    pub fn parse(name: &str, given: &Map<String, Value>) -> Result<Self, Problem> {
        let mut options = Options::new(name, given);
        let language = match name {
            "python" => Language::Python(Python::parse(&mut options)?),
            "nodejs" => Language::Node(Node::parse(&mut options)?),
            "go" => Language::Go(Go::parse(&mut options)?),
            "java" => Language::Java(Java::parse(&mut options)?),
            "dotnet" => Language::Dotnet(Dotnet::parse(&mut options)?),
            _ => return Ok(Self(Language::Foreign(Foreign::parse(name, given)?))),
        };
        options.refuse_unread()?;
        Ok(Self(language))
    }

    /// `None` for a language that has no interpreter.
    pub(crate) async fn interpreter(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Option<Interpreter>, Problem> {
        Ok(match &self.0 {
            Language::Python(it) => {
                Some(Interpreter::Python(it.interpreter(location, installer).await?))
            }
            Language::Node(it) => Some(Interpreter::Node(it.ready(location, installer).await?)),
            _ => None,
        })
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Runner, Problem> {
        let executable = match &self.0 {
            Language::Python(python) => python.ready(location, installer).await,
            Language::Node(node) => node.ready(location, installer).await,
            Language::Go(go) => go.ready(location, installer).await,
            Language::Java(java) => java.ready(location, installer).await,
            Language::Dotnet(dotnet) => dotnet.ready(location, installer).await,
            Language::Foreign(foreign) => {
                let host = foreign.host(location)?;
                // Nothing tells whether its dependencies are in place.
                if installer.when == When::Always {
                    host.install(installer.events).await?;
                }
                return Ok(Runner::Stock(host));
            }
        }?;
        Ok(Runner::Launched(Launched { location: location.clone(), executable }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(name: &str, options: &Value) -> Result<Runtime, Problem> {
        Runtime::parse(name, options.as_object().unwrap())
    }

    #[test]
    fn pulumis_options_are_accepted() {
        let cases = [
            ("python", json!({"toolchain": "uv", "virtualenv": "venv", "typechecker": "mypy"})),
            ("python", json!({"toolchain": "auto", "virtualenv": null})),
            (
                "nodejs",
                json!({"typescript": false, "nodeargs": "-a 'b c'", "packagemanager": "pnpm"}),
            ),
            ("nodejs", json!({"tsconfig": "tsconfig.infra.json"})),
            ("go", json!({"binary": "app"})),
            ("go", json!({"buildTarget": "bin/app"})),
            ("java", json!({"binary": "target/app.JAR"})),
            ("java", json!({"use-executor": "/opt/bin/mvnd"})),
            ("dotnet", json!({"binary": "app.dll", "use-executor": "dotnet8"})),
            ("lua", json!({"anything": [1, {"at": "all"}]})),
        ];
        for (name, options) in cases {
            assert!(parse(name, &options).is_ok(), "{name} {options}");
        }
    }

    #[test]
    fn what_would_not_be_honoured_is_refused_by_name() {
        let cases = [
            ("yaml", json!({}), "the runtime `yaml` is not supported"),
            ("../lua", json!({}), "`../lua` is not the name of a runtime"),
            ("java", json!({"binary": "main.java"}), "`binary: main.java` is not supported"),
            ("java", json!({"use-executor": "mvn/sbt"}), "`use-executor: mvn/sbt` is not"),
            ("java", json!({"binary": "a.jar", "use-executor": "mvn"}), "exclude each other"),
            ("go", json!({"virtualenv": "v"}), "the `go` runtime's option `virtualenv` is not"),
            ("go", json!({"binary": "a", "buildTarget": "b"}), "`binary` and `buildTarget`"),
            ("nodejs", json!({"packagemanager": "bun"}), "`packagemanager: bun` is not supported"),
            ("nodejs", json!({"typescript": "no"}), "`typescript` must be `true` or `false`"),
            ("nodejs", json!({"nodeargs": "'open"}), "`nodeargs` has an unclosed quote"),
            ("python", json!({"virtualenv": 3}), "`virtualenv` must be a string"),
        ];
        for (name, options, refusal) in cases {
            let problem = parse(name, &options).unwrap_err();
            assert!(problem.message.contains(refusal), "{problem}");
        }
    }
}
