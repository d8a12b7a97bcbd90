//! The values that a chart has drawn: by which call, and where they have landed.

mod matching;
mod recovery;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(crate) use self::{matching::rematch, recovery::recover};
use crate::{
    Document,
    document::{self, Field},
    secrecy,
};

/// One call of a function that draws from chance or the clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) function: String,
    /// Their digest.
    pub(crate) arguments: String,
    /// The template file that was being rendered.
    pub(crate) file: String,
    /// Where the call is written: its definition, and its number there.
    pub(crate) place: String,
    /// How often the file has made this call before.
    pub(crate) turn: usize,
}

impl Call {
    /// Whether a value of the one would do for the other.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.function, &self.arguments) == (&other.function, &other.arguments)
    }

    /// Whether its value stands for something, such as names or a password, and is not mere chance.
    pub(crate) fn has_inputs(&self) -> bool {
        let name = self.function.as_str();
        name.starts_with("gen") || matches!(name, "bcrypt" | "encryptAES" | "htpasswd")
    }

    /// Whether both are the same call in a named definition, made by files of one chart.
    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.file.rsplit_once("/templates/").unzip().0);
        self.is_like(other)
            && self.place == other.place
            && !self.place.starts_with('#')
            && ours == theirs
    }

    /// Whether both are the same but for their turn.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self.is_like(other) && (&self.file, &self.place) == (&other.file, &other.place)
    }
}

/// A call and its value. It has no `Debug` that shows the value.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Draw {
    pub(crate) call: Call,
    pub(crate) value: String,
    /// For a certificate: when it is to be renewed.
    pub(crate) due: Option<Timestamp>,
    /// Empty if the chart drops the value, or hashes it for anything but a Secret.
    pub(crate) landings: Vec<Landing>,
}

impl std::fmt::Debug for Draw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Draw").field("call", &self.call).finish_non_exhaustive()
    }
}

/// Where a drawn value can be seen in a render.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Landing {
    pub(crate) field: Field,
    /// The words before it, nearest first. They tell apart the values in one configuration file.
    pub(crate) label: Vec<String>,
}

impl Draw {
    /// The texts by which it is recognised: itself, or the first line of each block of PEM.
    pub(crate) fn marks(&self) -> Vec<String> {
        let text = self.value.replace(r"\n", "\n");
        let blocks = text.split("-----BEGIN").skip(1);
        let lines: Vec<_> = blocks.filter_map(|it| it.lines().nth(1)).map(String::from).collect();
        let marks = if lines.is_empty() { vec![self.value.clone()] } else { lines };
        marks.into_iter().filter(|mark| mark.len() >= secrecy::SHORTEST).collect()
    }

    /// Whether it is a secret wherever else it lands.
    pub(crate) fn is_secret(&self) -> bool {
        let is_data =
            |field: &Field| field.object.is_secret() && !field.path.starts_with("metadata");
        let is_name = |field: &Field| field.path == "metadata.name";
        let fields = || self.landings.iter().map(|landing| &landing.field);
        self.value.contains("PRIVATE KEY") || (fields().any(is_data) && !fields().any(is_name))
    }
}

/// When a certificate is to be renewed: after two thirds of its life, as cert-manager has it.
pub(crate) fn due(from: Timestamp, days: i64) -> Option<Timestamp> {
    from.saturating_add(SignedDuration::from_hours(days.clamp(0, 1 << 24) * 16)).ok()
}

/// Notes where each draw has landed: as it is, in another case, or in base64.
pub(crate) fn trace(draws: &mut [Draw], documents: &[Document], namespace: &str) {
    if draws.is_empty() {
        return;
    }
    let lowered = |texts: Vec<String>| Vec::from_iter(texts.iter().map(|it| it.to_lowercase()));
    let marks: Vec<_> = draws.iter().map(|draw| lowered(draw.marks())).collect();
    draws.iter_mut().for_each(|draw| draw.landings.clear());
    for (field, value) in document::fields(documents, namespace) {
        let readings = lowered(match value {
            Json::String(text) => secrecy::readings(text),
            other => vec![other.to_string()],
        });
        for (draw, own) in draws.iter_mut().zip(&marks) {
            let before = |text: &'_ String| own.iter().find_map(|mark| text.find(mark));
            if let Some((text, at)) = readings.iter().find_map(|it| Some((it, before(it)?))) {
                let label = label(&text[..at], marks.iter().flatten());
                draw.landings.push(Landing { field: field.clone(), label });
            }
        }
    }
}

/// The last words of `before`, from the end of any other drawn value on.
fn label<'a>(before: &str, marks: impl Iterator<Item = &'a String>) -> Vec<String> {
    const WORDS: usize = 16;
    let start = marks.filter_map(|mark| Some(before.rfind(mark)? + mark.len())).max();
    let words = before[start.unwrap_or_default()..].rsplit(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).take(WORDS).map(String::from).collect()
}
