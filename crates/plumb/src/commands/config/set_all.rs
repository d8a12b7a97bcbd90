use std::collections::BTreeMap;

use plumb_core::{Problem, ProjectName, Secret, Segment};

use super::{
    Described,
    editor::{self, New},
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
            None => self.pairs(&stacks.project.name)?,
        };
        editor::set(cx, &stacks, &stack, values).await
    }

    fn pairs(&self, project: &ProjectName) -> Result<Vec<(Address, New)>, Problem> {
        let clear = self.plaintext.iter().map(|pair| (pair, false));
        let read = |(pair, secret): (&String, bool)| {
            let (key, text) = split(pair)?;
            let address = Address::parse(key, self.path, project)?;
            let new = match secret {
                true => New::Secret(Secret::new(text.to_owned())),
                false => New::untyped(&address, text),
            };
            Ok((address, new))
        };
        let secret = self.secret.iter().map(|pair| (pair, true));
        let mut values = clear.chain(secret).map(read).collect::<Result<Vec<_>, Problem>>()?;
        // A list grows one item at a time, whatever order its items are given in.
        values.sort_by_cached_key(|(address, _)| {
            address.path.iter().filter_map(index).collect::<Vec<_>>()
        });
        Ok(values)
    }
}

fn index(segment: &Segment) -> Option<usize> {
    match segment {
        Segment::Index(index) => Some(*index),
        Segment::Key(_) => None,
    }
}

/// A key that holds `=` is put in quotes.
fn split(pair: &str) -> Result<(&str, &str), Problem> {
    let parts = match pair.chars().next() {
        Some(quote @ ('"' | '\'')) => pair[1..].split_once(&format!("{quote}=")),
        _ => pair.split_once('='),
    };
    // The text is not repeated, since it may be a secret that lacks its key.
    parts.ok_or_else(|| {
        Problem::new("a `--plaintext` or `--secret` has no `=`").hint("write each as `key=value`")
    })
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
    fn a_pair_splits_at_the_first_equals_sign_outside_a_quoted_key() {
        assert_eq!(split("a=b=c").unwrap(), ("a", "b=c"));
        assert_eq!(split("a=").unwrap(), ("a", ""));
        assert_eq!(split("'a=b'=c").unwrap(), ("a=b", "c"));
    }

    #[test]
    fn a_malformed_value_is_not_repeated() {
        let from_json = |json| from_json(json, &"shop".parse().unwrap()).err().unwrap();
        for problem in [split("hunter2").unwrap_err(), from_json(r#"{"a": "hunter2"}"#)] {
            assert!(!problem.to_string().contains("hunter2"), "{problem}");
        }
    }
}
