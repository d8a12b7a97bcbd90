//! A YAML list inside a string. It is compared as data, and edited as text, so that other people's
//! entries keep their spelling and their comments.

use plumb_core::yaml;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

#[derive(Clone, Debug, Default)]
pub(crate) struct List {
    pub(super) entries: Vec<Entry>,
    /// The lines before each entry, and those after the last.
    comments: Vec<String>,
    indent: usize,
    pub(super) text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(super) data: Json,
    /// From its dash on, without the list's indentation.
    text: String,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Entry {
    fn of(data: Json) -> Self {
        Self { text: format!("- {data}\n"), data }
    }

    /// The value of its identity `field` or, with no such field named, the entry itself.
    pub(super) fn id(&self, field: &str) -> Option<String> {
        match if field.is_empty() { &self.data } else { &self.data[field] } {
            Json::String(text) if !text.is_empty() => Some(text.clone()),
            Json::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }
}

impl List {
    /// The error gives a line and a column, and quotes nothing.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let data = data(text)?;
        let mut list = split(text, &data).unwrap_or_else(|| Self {
            comments: vec![String::new(); data.len() + 1],
            entries: data.into_iter().map(Entry::of).collect(),
            ..Self::default()
        });
        list.text = text.into();
        Ok(list)
    }

    #[cfg(any(test, fuzzing))]
    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether it has neither entries nor comments.
    pub(super) fn is_blank(&self) -> bool {
        self.is_empty() && self.comments.concat().trim().is_empty()
    }

    /// The text with each entry replaced by those in its `slot`, and then the `added` ones.
    pub(super) fn rewritten(&self, slots: &[Vec<Entry>], added: &[Entry]) -> String {
        let entries = || slots.iter().flatten().chain(added);
        let wanted: Vec<_> = entries().map(|entry| entry.data.clone()).collect();
        let was_json = !self.entries.is_empty() && serde_json::from_str::<Json>(&self.text).is_ok();
        if was_json {
            return format!("{:#}\n", Json::Array(wanted));
        }
        if wanted.is_empty() {
            return self.comments.concat() + "[]\n";
        }

        let indented = |entries: &[Entry]| -> String {
            let lines = entries.iter().flat_map(|entry| entry.text.lines());
            lines.map(|line| format!("{:1$}{line}\n", "", self.indent)).collect()
        };
        let groups = slots.iter().map(Vec::as_slice).chain([added]);
        let comments = self.comments.iter().map(String::as_str).chain([""]);
        let text: String =
            comments.zip(groups).map(|(lead, it)| lead.to_owned() + &indented(it)).collect();
        // An entry may not mean the same in new company, as when it uses an anchor.
        match data(&text).is_ok_and(|read| read == wanted) {
            true => text,
            false => wanted.into_iter().map(|data| Entry::of(data).text).collect(),
        }
    }
}

fn data(text: &str) -> Result<Vec<Json>, String> {
    match yaml::document(text).map_err(|error| error.to_string())? {
        Json::Null => Ok(Vec::new()),
        // An account's id is its digits, and no number: it may start with a zero.
        Json::Array(items) if items.iter().all(|it| it.is_string() || it.is_number()) => {
            let spelled = yaml::document::<Vec<String>>(text);
            Ok(spelled.map_or(items, |it| it.into_iter().map(Json::String).collect()))
        }
        Json::Array(items) => Ok(items),
        _ => Err("it is not a list".into()),
    }
}

/// Cuts a block list at its dashes. `None` for any other layout.
fn split(text: &str, data: &[Json]) -> Option<List> {
    let margin = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let is_dash = |line: &str| line.split_whitespace().next() == Some("-");
    let indent =
        text.lines().find(|line| is_dash(line)).map(margin).or(data.is_empty().then_some(0))?;
    let (mut texts, mut comments, mut pending) = (Vec::<String>::new(), Vec::new(), String::new());
    for line in text.lines() {
        let is_aside = line.trim().is_empty()
            || ((margin(line) <= indent || data.is_empty()) && line.trim().starts_with('#'));
        if margin(line) == indent && is_dash(line) {
            comments.push(std::mem::take(&mut pending));
            texts.push(format!("{}\n", &line[indent..]));
        } else if let Some(entry) = texts.last_mut().filter(|_| !is_aside) {
            for line in std::mem::take(&mut pending).lines().chain([line]) {
                *entry += &format!("{}\n", &line[margin(line).min(indent)..]);
            }
        } else if is_aside || !data.is_empty() {
            pending += &format!("{line}\n");
        }
    }
    comments.push(pending);
    let entries =
        data.iter().cloned().zip(&texts).map(|(data, text)| Entry { data, text: text.clone() });
    (texts.len() == data.len()).then(|| List {
        entries: entries.collect(),
        comments,
        indent,
        text: String::new(),
    })
}
