//! Keeps known secrets out of free text, such as a program's prints or a server's complaint.

use std::{cmp::Reverse, collections::BTreeSet};

use base64::{Engine as _, engine::general_purpose::STANDARD};

use crate::{Secret, Value};

/// Masking anything shorter would shred ordinary text, and so point the secret out.
const MIN_LENGTH: usize = 4;

/// The secret texts seen so far, longest first, so that one inside another leaves no remainder.
#[derive(Default)]
pub(crate) struct Mask(BTreeSet<(Reverse<usize>, String)>);

impl Mask {
    /// Remembers every string under a secret mark in `value`.
    pub(crate) fn learn(&mut self, value: &Value, secret: bool) {
        match value {
            Value::Secret(hidden) => self.learn(hidden.expose(), true),
            Value::Array(items) => items.iter().for_each(|item| self.learn(item, secret)),
            Value::Object(map) => map.values().for_each(|item| self.learn(item, secret)),
            Value::String(text) if secret => self.learn_text(text),
            _ => {}
        }
    }

    fn learn_text(&mut self, text: &str) {
        let telling = |text: &&str| text.len() >= MIN_LENGTH && !matches!(*text, "true" | "false");
        if !telling(&text) {
            return;
        }
        // Output is masked line by line, servers quote what they refuse, and Secrets hold base64.
        let lines = text.lines().map(str::trim).filter(telling).map(str::to_owned);
        let quoted = serde_json::Value::from(text).to_string();
        let escaped = quoted[1..quoted.len() - 1].to_owned();
        let by_go = escaped.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
        let single_quoted = escaped.replace("\\\"", "\"").replace('\'', r"\'");
        for form in
            lines.chain([text.to_owned(), escaped, by_go, single_quoted, STANDARD.encode(text)])
        {
            self.0.insert((Reverse(form.len()), form));
        }
    }

    /// The secrets that `text` holds. It is one itself if its base64 is, as in a Secret's `data`.
    pub(crate) fn find(&self, text: &str) -> Vec<String> {
        let encoded = STANDARD.encode(text);
        let known = self.0.iter().map(|(_, secret)| secret.as_str());
        let found = |secret| {
            if secret == encoded { Some(text) } else { text.contains(secret).then_some(secret) }
        };
        known.filter_map(found).map(str::to_owned).collect()
    }

    /// Whether `new` holds a secret that `old` does not. A Secret's record has only the base64.
    pub(crate) fn is_added(&self, old: &str, new: &str) -> bool {
        let is_added = |secret: &str| {
            secret.len() >= MIN_LENGTH && new.contains(secret) && !old.contains(secret)
        };
        let decoded = |secret| String::from_utf8(STANDARD.decode(secret).ok()?).ok();
        self.0.iter().any(|(_, it)| is_added(it) || decoded(it).is_some_and(|it| is_added(&it)))
    }

    pub(crate) fn apply(&self, text: &mut String) {
        for (_, secret) in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, Secret::MASK);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(secrets: &[&str], text: &str) -> String {
        let mut mask = Mask::default();
        for secret in secrets {
            mask.learn(&Value::from(*secret).into_secret(), false);
        }
        let mut text = text.to_owned();
        mask.apply(&mut text);
        text
    }

    #[test]
    fn a_secret_is_masked_plain_quoted_and_in_base64() {
        assert_eq!(
            masked(&["hun\"ter2"], r#"hun"ter2 "hun\"ter2" aHVuInRlcjI="#),
            r#"[secret] "[secret]" [secret]"#
        );
    }

    #[test]
    fn a_secret_is_masked_as_go_writes_it_in_json() {
        assert_eq!(masked(&["a=1&b=<2>"], r"a=1\u0026b=\u003c2\u003e"), "[secret]");
    }

    #[test]
    fn a_secret_is_masked_between_single_quotes() {
        assert_eq!(masked(&[r#"a"b\c'd"#], r#"'a"b\\c\'d'"#), "'[secret]'");
    }

    #[test]
    fn each_line_of_a_secret_is_masked_alone() {
        assert_eq!(masked(&["first line\nsecond line"], "got second line"), "got [secret]");
    }

    #[test]
    fn a_secret_inside_another_leaves_no_remainder() {
        assert_eq!(masked(&["pass", "password1"], "password1"), "[secret]");
    }

    #[test]
    fn short_and_boolean_secrets_leave_text_readable() {
        assert_eq!(masked(&["1", "true"], "1 is true"), "1 is true");
    }
}
