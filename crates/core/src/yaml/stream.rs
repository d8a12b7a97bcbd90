//! The documents of a manifest: YAML with `---` between them, or JSON objects in a row.

use serde::Deserialize as _;
use serde_json::{Deserializer, Value as Json, value::RawValue};

use super::{
    Error, expansion_limit,
    node::{Fault, Reader, Root, too_deep},
};
use crate::{MAX_DEPTH, MAX_INPUT_BYTES};

const BOM: char = '\u{feff}';

/// A document that is not empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Its place among those that are not empty, from 1.
    pub number: usize,
    /// Where it starts in the whole text, from 1.
    pub line: usize,
    /// Of a key that stands twice, it has the last value.
    pub value: Json,
    repeated: Option<usize>,
}

impl Document {
    /// The first key that stands twice in it.
    pub fn repeated_key(&self) -> Option<Error> {
        let (document, reason) = (self.number, "a key stands twice".into());
        self.repeated.map(|line| Error::Malformed { document, line, reason })
    }
}

/// Reads a text as `kubectl` does. An error is the last item.
pub fn stream(text: &str) -> impl Iterator<Item = Result<Document, Error>> + use<> {
    let (documents, error) = match text.len() > MAX_INPUT_BYTES {
        true => (Vec::new(), Some(Error::TooLarge)),
        false => read(text.trim_start_matches(BOM)).finish(),
    };
    documents.into_iter().map(Ok).chain(error.map(Err))
}

fn read(text: &str) -> Reading {
    let json = text.trim_start().starts_with('{').then(|| Reading::by(read_json, text));
    let Some(json) = json else { return Reading::by(read_yaml, text) };
    if json.fault.is_none() {
        return json;
    }
    // YAML may start with a brace too. If it is neither, it was meant as the one that gets further.
    let yaml = Reading::by(read_yaml, text);
    if json.reach() > yaml.reach() { json } else { yaml }
}

#[derive(Default)]
struct Reading {
    documents: Vec<Document>,
    fault: Option<Fault>,
}

impl Reading {
    fn by(read: fn(&str, &mut Self) -> Result<(), Fault>, text: &str) -> Self {
        let mut reading = Self::default();
        reading.fault = read(text, &mut reading).err();
        reading
    }

    fn add(&mut self, Root { value, line, repeated }: Root, lines_before: usize) {
        if !value.is_null() {
            let (number, line) = (self.documents.len() + 1, line + lines_before);
            let repeated = repeated.map(|line| line + lines_before);
            self.documents.push(Document { number, line, value, repeated });
        }
    }

    fn reach(&self) -> (usize, usize) {
        (self.fault.as_ref().map_or(usize::MAX, |it| it.line), self.documents.len())
    }

    fn finish(self) -> (Vec<Document>, Option<Error>) {
        let document = self.documents.len() + 1;
        let error = |Fault { line, reason }| Error::Malformed { document, line, reason };
        (self.documents, self.fault.map(error))
    }
}

fn read_yaml(text: &str, reading: &mut Reading) -> Result<(), Fault> {
    let mut allowance = expansion_limit(text);
    for (before, part) in parts(text) {
        let mut reader = Reader::new(part.trim_start_matches(BOM), &mut allowance);
        while let Some(root) = reader.root().map_err(|it| Fault { line: it.line + before, ..it })? {
            reading.add(root, before);
        }
    }
    Ok(())
}

/// What lies between the lines of `---`, with the number of lines before each.
fn parts(text: &str) -> Vec<(usize, &str)> {
    let (mut parts, mut before, mut start, mut end) = (Vec::new(), 0, 0, 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let rest = line.trim_start_matches(BOM).strip_prefix("---");
        if let Some(rest) =
            rest.filter(|it| it.is_empty() || it.starts_with([' ', '\t', '\r', '\n', '#']))
        {
            parts.push((before, &text[start..end]));
            let is_bare = matches!(rest.trim_start().chars().next(), None | Some('#'));
            (before, start) = if is_bare { (index + 1, end + line.len()) } else { (index, end) };
        }
        end += line.len();
    }
    parts.push((before, &text[start..]));
    parts
}

fn read_json(text: &str, reading: &mut Reading) -> Result<(), Fault> {
    let fault = |error: serde_json::Error, before: usize| {
        let place = format!(" at line {} column {}", error.line(), error.column());
        Fault { line: error.line() + before, reason: error.to_string().replace(&place, "") }
    };
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut before, mut counted) = (0, 0);
    while let Some(raw) = values.next() {
        let raw = raw.map_err(|error| fault(error, 0))?.get();
        let start = values.byte_offset() - raw.len();
        (before, counted) = (before + text[counted..start].matches('\n').count(), start);
        if depth(raw) > MAX_DEPTH {
            return Err(Fault { line: before + 1, reason: too_deep() });
        }
        let mut reader = Deserializer::from_str(raw);
        reader.disable_recursion_limit();
        let value = Json::deserialize(&mut reader).map_err(|error| fault(error, before))?;
        reading.add(Root { value, line: 1, repeated: None }, before);
    }
    Ok(())
}

/// How deeply valid JSON nests.
fn depth(json: &str) -> usize {
    let (mut bytes, mut is_quoted, mut depth, mut deepest) = (json.bytes(), false, 0, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b'[' | b'{' if !is_quoted => depth += 1,
            b']' | b'}' if !is_quoted => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn values(text: &str) -> Json {
        stream(text).map(|it| it.unwrap().value).collect()
    }

    fn error(text: &str) -> String {
        stream(text).last().unwrap().unwrap_err().to_string()
    }

    /// The expected values are what `kubectl` 1.32 makes of each.
    #[test]
    fn values_and_keys_mean_what_they_mean_to_kubectl() {
        for (text, expected) in [
            (
                "[0644, 0o17, 0x1F, 0X1F, -0b11, 1_000, 089, +1]",
                json!([420, 15, 31, 31, -3, 1000, 89, 1]),
            ),
            ("[1e3, .5, 1., -.5, 1e-999, 1.0]", json!([1000, 0.5, 1, -0.5, 0, 1])),
            (
                "[123e456, 1:30, _1, ._5, inf, nan, 0x, =]",
                json!(["123e456", "1:30", "_1", "._5", "inf", "nan", "0x", "="]),
            ),
            ("[2026-01-02, 2026-01-02T03:04:05Z]", json!(["2026-01-02", "2026-01-02T03:04:05Z"])),
            (
                "[y, N, Off, oN, tRue, NULL, nUll, ~, 'on']",
                json!([true, false, false, "oN", "tRue", null, "nUll", null, "on"]),
            ),
            (
                "[!!str 1, !!int '2', !!float 3, !!binary aGk=, !own 4]",
                json!(["1", 2, 3, "hi", "4"]),
            ),
            (
                "{on: 1, n: 2, 80: 3, 0x10: 4, 'yes': 5}",
                json!({"true": 1, "false": 2, "80": 3, "16": 4, "yes": 5}),
            ),
            (
                "{1.50: 1, 1e3: 2, 1e10: 3, 0.00001: 4, .inf: 5}",
                json!({"1.5": 1, "1000": 2, "1e+10": 3, "1e-05": 4, ".inf": 5}),
            ),
            ("[&x {a: 1}, {a: 2, <<: *x}, {<<: *x, a: 2}]", json!([{"a": 1}, {"a": 1}, {"a": 2}])),
            ("{<<: [{a: 1}, {a: 2, b: 2}], '<<': 3}", json!({"a": 1, "b": 2, "<<": 3})),
            ("a: |\r\n  b\r\n  c\r\nd: >\n  e", json!({"a": "b\nc\n", "d": "e\n"})),
            ("a:\n  b: [\n c\n  ]\nd:\t1\ne:", json!({"a": {"b": ["c"]}, "d": 1, "e": null})),
            ("a:\n  b: \"c\nd\"\n", json!({"a": {"b": "c d"}})),
            (r#"{"a": "\ud83d\ude00\/", "on": 1}"#, json!({"a": "😀/", "on": 1})),
        ] {
            assert_eq!(values(text), json!([expected]), "{text}");
        }
    }

    #[test]
    fn documents_are_told_apart_and_placed() {
        for (text, lines) in [
            ("# none\n---\n\na: 1\n--- # next\n\u{feff}a: 2\n---", [4, 6]),
            ("a: 1\n...\n--- {a: 2}", [1, 3]),
            ("{\"a\": 1}{\"a\": 2}", [1, 1]),
            ("\u{feff}\n{\"a\":\n1}\r\n{\"a\": 2}\n", [2, 4]),
            ("{\"a\": 1}\n---\n{a: 2}", [1, 3]),
        ] {
            assert_eq!(values(text), json!([{"a": 1}, {"a": 2}]), "{text}");
            assert_eq!(stream(text).map(|it| it.unwrap().line).collect::<Vec<_>>(), lines);
        }
    }

    #[test]
    fn a_merged_key_that_is_set_again_is_not_repeated() {
        let repeated = |text| stream(text).last().unwrap().unwrap().repeated;
        assert_eq!(repeated("<<: {a: 1}\na: 2"), None);
        assert_eq!(repeated("b: 1\n---\non: 1\nyes: 2"), Some(4));
    }

    #[test]
    fn an_error_gives_document_and_line() {
        for (text, expected) in [
            ("a: 1\n---\n---\nb: 1\nc: d: e", "document 2, line 5: "),
            ("a: &x 1\n---\nb: *x", "document 2, line 3: "),
            ("{\"a\": 1}\n{\"a\": 2}\n{\"a\" 3}", "document 3, line 3: expected `:`"),
            ("a b\nc: d", "document 1, line 2: "),
            ("a:\n  b: .inf", "document 1, line 2: JSON has no"),
            ("a: 1\n~: 2", "document 1, line 2: a key is null"),
            ("a: {{ .Values.a }}", "document 1, line 1: a key is null, a list or an object"),
            ("a: !!int b", "document 1, line 1: the value is no `!!int`"),
            ("<<: 1", "document 1, line 1: `<<` takes"),
            ("a: &x [*x]", "document 1, line 1: an alias stands inside"),
        ] {
            assert!(error(text).starts_with(expected), "{text}: {}", error(text));
        }
    }

    #[test]
    fn nesting_is_limited_however_it_is_written() {
        let lists = |levels: usize, inner: &str| "[".repeat(levels) + inner + &"]".repeat(levels);
        let forms = |levels: usize| {
            [
                lists(levels, ""),
                "- ".repeat(levels) + "a",
                format!("{{\"[\\\"\": {}}}", lists(levels - 1, "")),
                format!("[&x {}, {}]", lists(100, ""), lists(levels - 101, "*x")),
            ]
        };
        forms(MAX_DEPTH).iter().for_each(|text| assert!(values(text).is_array()));
        forms(MAX_DEPTH + 1)
            .iter()
            .for_each(|text| assert!(error(text).contains("256"), "{}", error(text)));
        forms(100_000).iter().for_each(|text| assert!(error(text).starts_with("document 1")));
    }
}
