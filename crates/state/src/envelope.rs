//! What every stored file is wrapped in: the format's version, and a checksum.

use bytes::Bytes;
use plumb_core::Problem;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

/// The version of all files. A change to what they may hold needs a new one, and a migration.
const FORMAT: u32 = 1;

const TAIL: &str = "}\n";

/// Read first, so that a newer file is refused as such and not as malformed.
#[derive(Deserialize)]
struct Preamble {
    format: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    #[serde(rename = "format")]
    _format: u32,
    checksum: String,
    #[serde(borrow)]
    content: &'a RawValue,
}

/// Why stored bytes can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// Another release wrote them.
    #[error("it has format {0}, and this plumb reads format {FORMAT}")]
    OtherFormat(u32),
    /// They end too early.
    #[error("it is cut short")]
    Torn,
    /// They are not what was written.
    #[error("{0}")]
    Damaged(String),
}

impl Unreadable {
    /// The error about the file at `place`. `remedy` is the hint if it is damaged.
    pub fn at(&self, place: &str, remedy: &str) -> Problem {
        let problem = Problem::new(format!("cannot read {place}: {self}"));
        problem.detail("Nothing was changed.").hint(match self {
            Self::OtherFormat(_) => "use the release of plumb that wrote it, or a later one",
            Self::Torn | Self::Damaged(_) => remedy,
        })
    }
}

/// The file for `content`. It is indented, so that it can be searched and compared.
pub fn wrap(content: &impl Serialize) -> Result<Bytes, Problem> {
    // The head is always as long, so the content can be written in its final place.
    let mut file = head("").into_bytes();
    let start = file.len();
    serde_json::to_writer_pretty(&mut file, content)
        .map_err(|error| Problem::caused("cannot encode a file", &error))?;
    let head = head(&file[start..]);
    file[..start].copy_from_slice(head.as_bytes());
    file.extend(TAIL.as_bytes());
    Ok(file.into())
}

/// Reverses [`wrap`].
pub fn unwrap<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    let content = as_written(bytes).map_or_else(|| examine(bytes), Ok)?;
    serde_json::from_str(content)
        .map_err(|error| Unreadable::Damaged(format!("its content is malformed: {error}")))
}

/// The content of a file that is byte for byte as [`wrap`] left it. That is told without parsing.
fn as_written(bytes: &[u8]) -> Option<&str> {
    let (start, content) = bytes.strip_suffix(TAIL.as_bytes())?.split_at_checked(head("").len())?;
    str::from_utf8(content).ok().filter(|_| start == head(content).as_bytes())
}

/// The content of any other file, or what is wrong with it.
fn examine(bytes: &[u8]) -> Result<&str, Unreadable> {
    let damaged = |error: serde_json::Error| match error.is_eof() || !bytes.ends_with(b"\n") {
        true => Unreadable::Torn,
        false => Unreadable::Damaged(format!("it is malformed at line {}", error.line())),
    };
    let Preamble { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    if format != FORMAT {
        return Err(Unreadable::OtherFormat(format));
    }
    let Envelope { checksum: sum, content, .. } = serde_json::from_slice(bytes).map_err(damaged)?;
    if sum != checksum(content.get()) {
        return Err(Unreadable::Damaged("it fails its checksum".into()));
    }
    Ok(content.get())
}

fn head(content: impl AsRef<[u8]>) -> String {
    format!(r#"{{"format": {FORMAT}, "checksum": "{}", "content": "#, checksum(content))
}

fn checksum(content: impl AsRef<[u8]>) -> String {
    format!("{:08x}", crc32fast::hash(content.as_ref()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn content() -> Json {
        json!({"text": "a\n\"é", "list": [1, -2.5, null, true, {}]})
    }

    #[test]
    fn a_file_cut_anywhere_is_torn() {
        let whole = wrap(&content()).unwrap();
        assert_eq!(unwrap(&whole), Ok(content()));
        for cut in 0..whole.trim_ascii_end().len() {
            assert_eq!(unwrap::<Json>(&whole[..cut]), Err(Unreadable::Torn), "cut at {cut}");
        }
    }

    #[test]
    fn any_changed_bit_is_reported() {
        let whole = wrap(&content()).unwrap();
        for (position, bit) in (0..whole.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            let mut damaged = whole.to_vec();
            damaged[position] ^= 1 << bit;
            assert!(unwrap::<Json>(&damaged).is_err(), "byte {position}, bit {bit}");
        }
    }

    #[test]
    fn a_newer_format_is_refused_as_such() {
        let newer = br#"{"format": 2, "shape": "unheard of"}"#;
        assert_eq!(unwrap::<Json>(newer), Err(Unreadable::OtherFormat(2)));
    }
}
