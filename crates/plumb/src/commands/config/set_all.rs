use std::collections::BTreeMap;

use plumb_core::{Problem, ProjectName, Secret};

use super::{
    Described,
    editor::{self, New},
    pairs,
};
use crate::{
    context::Context,
    project::{Address, Written},
};

/// Set several values: all of them, or none
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A value to store in clear; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    plaintext: Vec<String>,
    /// A value to encrypt; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    secret: Vec<String>,
    /// Read the keys as paths into lists and maps
    #[arg(long)]
    path: bool,
    /// Take the values from JSON, as `config --json --show-secrets` prints it
    #[arg(long, value_name = "JSON", conflicts_with_all = ["plaintext", "secret", "path"])]
    json: Option<String>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (stacks, stack) = super::open(cx).await?;
        let values = match &self.json {
            Some(json) => from_json(json, &stacks.project.name)?,
            None => pairs::read(&self.plaintext, &self.secret, self.path, &stacks.project.name)?,
        };
        editor::set(cx, &stacks, &stack, values).await
    }
}

fn from_json(json: &str, project: &ProjectName) -> Result<Vec<(Address, New)>, Problem> {
    let shape = r#"write it like `{"key": {"value": "text", "secret": false}}`"#;
    let values: BTreeMap<String, Described> = serde_json::from_str(json).map_err(|error| {
        // The reader's own message would quote a value.
        let (line, column) = (error.line(), error.column());
        Problem::new(format!("cannot read `--json` at line {line}, column {column}")).hint(shape)
    })?;
    let read = |(key, Described { value, object_value, secret }): (String, _)| {
        let text = value.ok_or_else(|| {
            Problem::new(format!("`{key}` has no `value` in `--json`"))
                .hint("`config --json` prints secrets only with `--show-secrets`")
        })?;
        let new = match object_value {
            _ if secret => New::Secret(Secret::new(text)),
            Some(structure) => New::Clear(Written::structure(structure)?),
            None => New::Clear(Written::text(&text)),
        };
        Ok((Address::parse(&key, false, project)?, new))
    };
    values.into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_value_is_not_repeated() {
        let problem = from_json(r#"{"a": "hunter2"}"#, &"shop".parse().unwrap()).err().unwrap();
        assert!(!problem.to_string().contains("hunter2"), "{problem}");
    }
}
