//! Reads `runtime.options`, and notices the ones that nobody read.

use plumb_core::Problem;
use serde_json::{Map, Value};

pub(crate) struct Options<'a> {
    runtime: &'a str,
    given: &'a Map<String, Value>,
    known: Vec<&'static str>,
}

impl<'a> Options<'a> {
    pub(crate) fn new(runtime: &'a str, given: &'a Map<String, Value>) -> Self {
        Self { runtime, given, known: Vec::new() }
    }

    /// An option that is text. An empty one counts as not given.
    pub(super) fn text(&mut self, name: &'static str) -> Result<Option<&'a str>, Problem> {
        Ok(self.typed(name, Value::as_str, "a string")?.filter(|text| !text.is_empty()))
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Result<Option<bool>, Problem> {
        self.typed(name, Value::as_bool, "`true` or `false`")
    }

    /// An option that is one of a few words, each with its meaning.
    pub(super) fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Problem> {
        let Some(given) = self.text(name)? else { return Ok(None) };
        match choices.iter().find(|(word, _)| *word == given) {
            Some((_, meaning)) => Ok(Some(*meaning)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                Err(Problem::unsupported(format_args!("the runtime option `{name}: {given}`"))
                    .detail(format!("The choices are `{}`.", words.join("`, `"))))
            }
        }
    }

    fn typed<T>(
        &mut self,
        name: &'static str,
        read: fn(&'a Value) -> Option<T>,
        expected: &str,
    ) -> Result<Option<T>, Problem> {
        self.known.push(name);
        let given = self.given.get(name).filter(|value| !value.is_null());
        let misread = || invalid(format!("the runtime option `{name}` must be {expected}"));
        given.map(|value| read(value).ok_or_else(misread)).transpose()
    }

    pub(crate) fn refuse_unread(self) -> Result<(), Problem> {
        let Some(name) = self.given.keys().find(|name| !self.known.contains(&name.as_str())) else {
            return Ok(());
        };
        Err(Problem::unsupported(format_args!("the `{}` runtime's option `{name}`", self.runtime))
            .detail(format!("Its options are `{}`.", self.known.join("`, `"))))
    }
}

/// A mistake in the options.
pub(super) fn invalid(message: impl Into<String>) -> Problem {
    Problem::new(message).hint("correct `runtime.options` in Pulumi.yaml")
}
