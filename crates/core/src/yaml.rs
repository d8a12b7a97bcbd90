//! The one YAML reader. It reads as `kubectl` does: `0644` is octal, and `yes` and `on` are true.

mod node;
mod scalar;
mod stream;

use std::{borrow::Cow, fmt::Write as _};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Options, UserMessageFormatter};

pub use self::stream::{Document, stream};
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
    /// One of several documents is at fault.
    #[error("document {document}, line {line}: {reason}")]
    Malformed {
        /// Its [`Document::number`].
        document: usize,
        /// In the whole text, from 1.
        line: usize,
        /// What is wrong there.
        reason: String,
    },
}

/// The text of a file: UTF-16 if it starts with that byte order mark, and else UTF-8.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let undecodable = |before: &str, encoding: &str| {
        let line = before.split('\n').count();
        Error::Invalid(format!("line {line} is not valid {encoding}"))
    };
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => {
            return str::from_utf8(bytes).map(Cow::Borrowed).map_err(|error| {
                undecodable(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]), "UTF-8")
            });
        }
    };
    let ((pairs, odd), mut text) = (rest.as_chunks(), String::new());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let character = character.map_err(|_| undecodable(&text, "UTF-16"))?;
        text.push(character);
    }
    if odd.is_empty() { Ok(text.into()) } else { Err(undecodable(&text, "UTF-16")) }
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

/// As [`document`], for the first that is not empty. Of a key that stands twice the last value counts.
pub fn first_document<T: DeserializeOwned>(text: &str) -> Result<Option<T>, Error> {
    let mut options = options(text)?;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    let documents: Vec<T> =
        serde_saphyr::from_str_multiple_with_options(text, options).map_err(invalid)?;
    Ok(documents.into_iter().next())
}

/// The values of a [`stream`], and the first key that stands twice.
pub fn documents<T: From<Json>>(text: &str) -> Result<(Vec<T>, Option<Error>), Error> {
    let documents = stream(text).collect::<Result<Vec<_>, _>>()?;
    let repeated = documents.iter().find_map(Document::repeated_key);
    Ok((documents.into_iter().map(|it| it.value.into()).collect(), repeated))
}

/// Writes one document, in block style.
pub fn write(data: &Json) -> String {
    // The library leaves a few texts unquoted that `kubectl` would take for numbers.
    let means_it =
        |text: &String| stream(text).next().is_some_and(|it| it.is_ok_and(|it| it.value == *data));
    serde_saphyr::to_string(data).ok().filter(means_it).unwrap_or_else(|| from_json(data) + "\n")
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
    Error::Invalid(node::plainly(&error.render_with_formatter(&UserMessageFormatter)))
}

fn expansion_limit(text: &str) -> usize {
    (text.len() + 64) * MAX_EXPANSION
}

fn options(text: &str) -> Result<Options, Error> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Error::TooLarge);
    }
    // The library's fixed budgets are too small for CRD bundles, so they follow the input's size.
    let expanded = expansion_limit(text);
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
        assert!(documents::<Json>(&text).unwrap_err().to_string().contains("100 times"));
    }

    #[test]
    fn utf_16_is_read_in_both_byte_orders_and_broken_text_is_refused() {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<_> = "\u{feff}a: 1\nb: é😀".encode_utf16().flat_map(unit).collect();
            assert_eq!(text(&bytes).unwrap(), "a: 1\nb: é😀");
            for cut in [1, 2] {
                let error = text(&bytes[..bytes.len() - cut]).unwrap_err();
                assert_eq!(error.to_string(), "line 2 is not valid UTF-16");
            }
        }
        assert_eq!(text(b"a:\n\n \xe9").unwrap_err().to_string(), "line 3 is not valid UTF-8");
    }

    #[test]
    fn what_is_written_reads_back_the_same() {
        for word in ["y", "on", "0644", "089", "1_000", "0X1F", "1e3", "~", "<<", "a\n", "1__0"] {
            let data = json!({word: [word]});
            assert_eq!(documents::<Json>(&write(&data)).unwrap().0, [data]);
        }
    }
}
