//! Finds a text wherever a chart has put it.

use std::collections::BTreeSet;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use plumb_core::{Map, Value};

use crate::encoding;

/// Anything shorter turns up by chance.
pub(crate) const SHORTEST: usize = 4;
/// A Secret may hold a Docker login, which holds base64 itself.
const ENCODINGS: usize = 3;

/// `text`, and what it stands for in a URL, and each piece of base64 in it.
pub(crate) fn readings(text: &str) -> Vec<String> {
    let mut all = vec![text.to_owned()];
    let mut done = 0;
    for _ in 0..ENCODINGS {
        let decoded: Vec<_> = all[done..].iter().flat_map(|text| decoded_pieces(text)).collect();
        done = all.len();
        all.extend(decoded);
    }
    let escaped =
        all.iter().filter(|text| text.contains(['%', '+'])).map(|it| it.replace('+', " "));
    let unescaped: Vec<_> =
        escaped.map(|it| percent_decode_str(&it).decode_utf8_lossy().into_owned()).collect();
    all.extend(unescaped);
    all
}

fn decoded_pieces(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '+' || c == '/'));
    pieces.filter(|piece| piece.len() > SHORTEST).filter_map(|piece| {
        let padding = "=".repeat(piece.len().next_multiple_of(4) - piece.len());
        encoding::decoded(&format!("{piece}{padding}"))
    })
}

/// The secret texts that went into a chart, or that it made.
#[derive(Clone, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Adds one.
    pub fn learn(&mut self, text: &str) {
        // A chart may indent a text line by line, or quote it.
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= 2 * SHORTEST);
        let lines = lines.filter(|line| !line.starts_with("-----"));
        let quoted = serde_json::Value::from(text).to_string();
        let quoted = &quoted[1..quoted.len() - 1];
        let by_go = quoted.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
        let forms = lines.chain([text, quoted, &by_go]).map(str::to_owned);
        let forms = forms.chain([text.replace('\'', "''"), STANDARD.encode(text)]);
        self.0.extend(forms.filter(|form| !form.is_empty()));
    }

    /// Adds every text under a secret mark in `value`.
    pub fn learn_marked(&mut self, value: &Value) {
        self.learn_within(value, false);
    }

    fn learn_within(&mut self, value: &Value, secret: bool) {
        match value {
            Value::Secret(hidden) => self.learn_within(hidden.expose(), true),
            Value::Array(items) => items.iter().for_each(|it| self.learn_within(it, secret)),
            Value::Object(map) => map.values().for_each(|it| self.learn_within(it, secret)),
            Value::String(text) if secret => self.learn(text),
            Value::Number(number) if secret => self.learn(&number.to_string()),
            _ => {}
        }
    }

    /// Adds those of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Marks each value of an object that holds one of them. What names the object stays plain.
    pub fn mark(&self, object: &mut Map) {
        if self.0.is_empty() {
            return;
        }
        for (key, value) in object {
            match (key.as_str(), value) {
                ("apiVersion" | "kind", _) => {}
                ("metadata", Value::Object(metadata)) => metadata
                    .iter_mut()
                    .filter(|(key, _)| !matches!(key.as_str(), "name" | "namespace"))
                    .for_each(|(_, value)| self.mark_within(value)),
                (_, value) => self.mark_within(value),
            }
        }
    }

    fn mark_within(&self, value: &mut Value) {
        let hide = match value {
            Value::Array(items) => return items.iter_mut().for_each(|it| self.mark_within(it)),
            Value::Object(map) if map.keys().any(|key| self.are_in(key)) => true,
            Value::Object(map) => return map.values_mut().for_each(|it| self.mark_within(it)),
            Value::String(text) => self.0.contains(text) || self.are_in(text),
            Value::Number(number) => self.are_in(&number.to_string()),
            _ => false,
        };
        if hide {
            *value = std::mem::take(value).into_secret();
        }
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        let telling = || self.0.iter().filter(|secret| secret.len() >= SHORTEST);
        readings(text).iter().any(|reading| telling().any(|secret| reading.contains(secret)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_marked_however_it_is_wrapped() {
        let mut secrets = Secrets::default();
        ["hun\"ter2", "first line\nsecond line", "ab", "12345"]
            .iter()
            .for_each(|it| secrets.learn(it));
        let login = STANDARD.encode(format!("{{auth: {}}}", STANDARD.encode("me:hun\"ter2")));
        let mut object = Value::from(json!({
            "metadata": {"name": "12345", "labels": {"a": "ab", "b": "abc"}},
            "data": ["url=hun\"ter2;", r#"{"p": "hun\"ter2"}"#, login, "k: |\n  second line", 12345, "u:hun%22ter2@", "open"],
        }));
        secrets.mark(object.as_object_mut().unwrap());
        let hidden = "[secret]";
        assert_eq!(
            object.to_masked_json(),
            json!({
                "metadata": {"name": "12345", "labels": {"a": hidden, "b": "abc"}},
                "data": [hidden, hidden, hidden, hidden, hidden, hidden, "open"],
            })
        );
    }
}
