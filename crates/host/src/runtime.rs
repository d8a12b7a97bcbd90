//! The `runtime` of `Pulumi.yaml`.

use plumb_core::Problem;
use serde_json::{Map, Value};

use crate::{
    install::Installer,
    language::{Executable, go::Go, node::Node, options::Options, python::Python},
    program::Location,
};

/// A language, with its options.
#[derive(Clone, Debug)]
pub struct Runtime(Language);

#[derive(Clone, Debug)]
enum Language {
    Python(Python),
    Node(Node),
    Go(Go),
}

impl Runtime {
    /// Reads a runtime's name and options, and refuses any that would not be honoured.
    pub fn parse(name: &str, options: &Map<String, Value>) -> Result<Self, Problem> {
        let mut options = Options::new(name, options);
        let language = match name {
            "python" => Language::Python(Python::parse(&mut options)?),
            "nodejs" => Language::Node(Node::parse(&mut options)?),
            "go" => Language::Go(Go::parse(&mut options)?),
            _ => {
                return Err(Problem::unsupported(format_args!("the runtime `{name}`"))
                    .detail("plumb runs `python`, `nodejs` and `go` programs."));
            }
        };
        options.refuse_unread()?;
        Ok(Self(language))
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        match &self.0 {
            Language::Python(python) => python.ready(location, installer).await,
            Language::Node(node) => node.ready(location, installer).await,
            Language::Go(go) => go.ready(location, installer).await,
        }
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
        ];
        for (name, options) in cases {
            assert!(parse(name, &options).is_ok(), "{name} {options}");
        }
    }

    #[test]
    fn what_would_not_be_honoured_is_refused_by_name() {
        let cases = [
            ("dotnet", json!({}), "the runtime `dotnet` is not supported"),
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
