//! The one YAML reader. It reads as `kubectl` does: `0644` is octal, and `yes` and `on` are true.

use std::fmt::Write as _;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Options, UserMessageFormatter};

use crate::{MAX_DEPTH, MAX_INPUT_BYTES};

/// How many times its own size aliases may make an input.
const MAX_EXPANSION: usize = 100;

/// Why a text could not be read. It gives line and column, and no excerpt: that could hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The text is over [`MAX_INPUT_BYTES`].
    #[error("the text is larger than {} MiB", MAX_INPUT_BYTES >> 20)]
    TooLarge,
    /// The text is not YAML, or not of the expected shape.
    #[error("{0}")]
    Invalid(String),
}

/// Reads a text that holds one document. A key that stands twice is an error.
pub fn document<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_saphyr::from_str_with_options(text, options(text)?).map_err(invalid)
}

/// As [`document`], for a `T` that keeps each scalar's spelling. Numbers beyond a double, such as
/// the commit id `123e456`, reach it as infinite and are no error.
pub fn spelled_document<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let mut options = options(text)?;
    options.non_finite_float_policy = NonFiniteFloatPolicy::PassThrough;
    serde_saphyr::from_str_with_options(text, options).map_err(invalid)
}

/// Reads every document that is not empty. Of a key that stands twice the last value counts, and
/// the first such key is reported beside the documents.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<(Vec<T>, Option<Error>), Error> {
    let read =
        |options| serde_saphyr::from_str_multiple_with_options(text, options).map_err(invalid);
    let strict = match read(options(text)?) {
        Ok(documents) => return Ok((documents, None)),
        Err(error) => error,
    };
    let mut options = options(text)?;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    Ok((read(options)?, Some(strict)))
}

/// Writes one document, in block style.
pub fn write(data: &Json) -> String {
    serde_saphyr::to_string(data).unwrap_or_else(|_| from_json(data) + "\n")
}

/// JSON text that means the same as YAML, which is how the API server and helm read it.
pub fn from_json(data: &Json) -> String {
    let json = data.to_string();
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                let _ = write!(safe, "\\u{:04x}", u32::from(c));
            }
            _ => safe.push(c),
        }
    }
    safe
}

fn invalid(error: serde_saphyr::Error) -> Error {
    Error::Invalid(error.render_with_formatter(&UserMessageFormatter))
}

fn options(text: &str) -> Result<Options, Error> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Error::TooLarge);
    }
    // The library's fixed budgets are too small for CRD bundles, so they follow the input's size.
    let expanded = (text.len() + 64) * MAX_EXPANSION;
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.flow_nesting_limit = MAX_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    for limit in [
        &mut budget.max_events,
        &mut budget.max_nodes,
        &mut budget.max_documents,
        &mut budget.max_aliases,
        &mut budget.max_anchors,
        &mut budget.max_merge_keys,
        &mut budget.max_buffered_comment_events,
        &mut budget.max_total_scalar_bytes,
        &mut budget.max_total_comment_bytes,
    ] {
        *limit = expanded;
    }
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = expanded;
    options.legacy_octal_numbers = true;
    options.with_snippet = false;
    Ok(options)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_mean_what_they_mean_to_kubectl() {
        let read: Json = document("mode: 0644\na: yes\nb: 'on'\nday: 2026-01-02\nc: ~").unwrap();
        assert_eq!(
            read,
            json!({"mode": 420, "a": true, "b": "on", "day": "2026-01-02", "c": null})
        );
    }

    #[test]
    fn empty_documents_a_byte_order_mark_and_crlf_are_passed_over() {
        let text = "\u{feff}---\r\n# note\r\n---\r\na: &x {k: 1}\r\nb: {<<: *x}\r\n---\r\n";
        assert_eq!(documents::<Json>(text).unwrap().0, [json!({"a": {"k": 1}, "b": {"k": 1}})]);
    }

    #[test]
    fn a_repeated_key_is_reported_and_its_last_value_counts() {
        let (read, repeated) = documents::<Json>("a: 1\na: 2\n").unwrap();
        assert_eq!(read, [json!({"a": 2})]);
        assert!(repeated.unwrap().to_string().contains("line 2"));
    }

    #[test]
    fn an_error_has_a_line_and_no_excerpt() {
        let error = document::<Json>("a: 1\npassword: [hunter2\n").unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn characters_that_yaml_would_change_are_escaped() {
        let text = "a\u{85}b \u{2028} 😀/";
        let encoded = from_json(&json!(text)).into_bytes();
        assert_eq!(str::from_utf8(&encoded), Ok("\"a\\u0085b \\u2028 😀/\""));
        assert_eq!(serde_json::from_slice::<String>(&encoded).unwrap(), text);
    }

    #[test]
    fn aliases_cannot_blow_up() {
        let mut text = String::from("l0: &l0 [x, x]\n");
        for level in 1..40 {
            text += &format!("l{level}: &l{level} [*l{0}, *l{0}]\n", level - 1);
        }
        assert!(document::<Json>(&text).is_err());
    }
}
