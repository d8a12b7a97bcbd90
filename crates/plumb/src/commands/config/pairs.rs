//! Values that are given as `key=value`.

use plumb_core::{Problem, ProjectName, Secret, Segment};

use super::editor::{self, New};
use crate::{context::Context, project::Address};

/// The values that a run is given on its command line.
#[derive(Debug, clap::Args)]
pub(crate) struct Assignments {
    /// Save this value in the stack's file, in clear, before the run; may be repeated
    #[arg(short, long, value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// Read the keys of --config as paths into lists and maps
    #[arg(long, requires = "config")]
    config_path: bool,
}

impl Assignments {
    pub(crate) async fn save(&self, cx: &Context) -> Result<(), Problem> {
        if self.config.is_empty() {
            return Ok(());
        }
        let (stacks, stack) = super::open(cx).await?;
        let values = read(&self.config, &[], self.config_path, &stacks.project.name)?;
        editor::set(cx, &stacks, &stack, values).await
    }
}

/// With `as_paths`, the keys lead into lists and maps.
pub(super) fn read(
    clear: &[String],
    secret: &[String],
    as_paths: bool,
    project: &ProjectName,
) -> Result<Vec<(Address, New)>, Problem> {
    let clear = clear.iter().map(|pair| (pair, false));
    let read = |(pair, secret): (&String, bool)| {
        let (key, text) = split(pair)?;
        let address = Address::parse(key, as_paths, project)?;
        let new = match secret {
            true => New::Secret(Secret::new(text.to_owned())),
            false => New::untyped(&address, text),
        };
        Ok((address, new))
    };
    let secret = secret.iter().map(|pair| (pair, true));
    let mut values = clear.chain(secret).map(read).collect::<Result<Vec<_>, Problem>>()?;
    // A list grows one item at a time, whatever order its items are given in.
    values.sort_by_cached_key(|(address, _)| {
        address.path.iter().filter_map(index).collect::<Vec<_>>()
    });
    Ok(values)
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
    parts.ok_or_else(|| Problem::new("a value to set has no `=`").hint("write each as `key=value`"))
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
    fn a_value_that_lacks_its_key_is_not_repeated() {
        let problem = split("hunter2").unwrap_err();
        assert!(!problem.to_string().contains("hunter2"), "{problem}");
    }
}
