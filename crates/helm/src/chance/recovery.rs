//! Reads what an earlier render has drawn out of the objects that it made.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use x509_parser::{extensions::GeneralName, pem::parse_x509_pem};

use super::{Draw, due};
use crate::{document::Field, encoding::decoded};

type Fields<'a> = BTreeMap<Field, &'a Json>;

/// The value of a call that makes a certificate. An empty key is one that was not found.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    cert: String,
    key: String,
}

impl Draw {
    fn pair(&self) -> Option<Pair> {
        serde_json::from_str(&self.value).ok().filter(|_| self.due.is_some())
    }

    pub(crate) fn is_keyless(&self) -> bool {
        self.pair().is_some_and(|pair| pair.key.is_empty())
    }

    /// The texts that a template can print of it.
    fn pieces(&self) -> Vec<String> {
        self.pair().map_or_else(|| vec![self.value.clone()], |pair| vec![pair.cert, pair.key])
    }
}

/// The values that `live` has where `rendered` has those of `draws`, by position in `draws`.
pub(crate) fn recover(
    draws: &[Draw],
    rendered: &Fields<'_>,
    live: &Fields<'_>,
) -> BTreeMap<usize, Draw> {
    let pieces: Vec<_> = draws.iter().flat_map(Draw::pieces).collect();
    let mut found = BTreeMap::new();
    for field in draws.iter().flat_map(|draw| &draw.landings).map(|landing| &landing.field) {
        let texts = [rendered, live].map(|fields| fields.get(field).and_then(|it| it.as_str()));
        let [Some(new), Some(old)] = texts else { continue };
        let inner = decoded(new).zip(decoded(old));
        for (new, old) in [(new.to_owned(), old.to_owned())].into_iter().chain(inner) {
            // Where two fields disagree, the Secret counts.
            for (piece, value) in counterparts(&new, &old, &pieces) {
                if field.object.is_secret() || !found.contains_key(piece) {
                    found.insert(piece, value);
                }
            }
        }
    }
    let recovered = |draw: &Draw| match draw.pair() {
        Some(pair) => certificate(draw, &pair, |piece| found.get(piece).cloned()),
        None => found
            .get(&*draw.value)
            .filter(|it| fits(draw, it))
            .map(|it| Draw { value: it.clone(), ..draw.clone() }),
    };
    let mut all: BTreeMap<_, _> =
        draws.iter().enumerate().filter_map(|(at, it)| Some((at, recovered(it)?))).collect();
    // Some of a set of certificates would be worse than none.
    let is_missed = |(at, draw): (usize, &Draw)| {
        draw.due.is_some() && !draw.landings.is_empty() && !all.contains_key(&at)
    };
    if draws.iter().enumerate().any(is_missed) {
        all.retain(|_, draw| draw.due.is_none());
    }
    all
}

/// What `old` has in the place of each of `pieces` that `new` has, going by the text around it.
fn counterparts<'a>(new: &str, old: &str, pieces: &'a [String]) -> Vec<(&'a str, String)> {
    let found = pieces
        .iter()
        .filter(|it| !it.is_empty())
        .flat_map(|piece| new.match_indices(piece).map(move |(at, _)| (at, &**piece)));
    let mut holes: Vec<_> = found.collect();
    holes.sort();
    let (mut result, mut done, mut rest) = (Vec::new(), 0, old);
    for (index, &(at, piece)) in holes.iter().enumerate() {
        let Some(before) = new.get(done..at) else { continue };
        done = at + piece.len();
        // Other lines may have been edited since.
        let lead = &before[before.rfind('\n').unwrap_or_default()..];
        let Some((_, from)) = rest.split_once(before).or_else(|| rest.split_once(lead)) else {
            continue;
        };
        let next = holes.get(index + 1).map_or(new.len(), |(at, _)| (*at).max(done));
        let length = match (piece.contains("-----END"), new[done..next].chars().next()) {
            (true, _) => {
                from.find("-----END").and_then(|end| Some(end + from[end..].find('\n')? + 1))
            }
            (false, None) if next == new.len() => Some(from.len()),
            (false, after) => from
                .get(piece.len()..)
                .filter(|it| after.is_none_or(|c| it.starts_with(c)))
                .map(|_| piece.len()),
        };
        if let Some((value, after)) = length.map(|length| from.split_at(length)) {
            result.push((piece, value.to_owned()));
            rest = after;
        }
    }
    result
}

/// Whether the same call could have drawn `value`.
fn fits(draw: &Draw, value: &str) -> bool {
    match draw.call.function.as_str() {
        "genPrivateKey" => value.lines().next() == draw.value.lines().next(),
        "htpasswd" => value.split(':').next() == draw.value.split(':').next(),
        "now" => value.parse::<Timestamp>().is_ok(),
        "randInt" => value.parse::<i64>().is_ok(),
        _ => value.len() == draw.value.len(),
    }
}

/// The old certificate, if it is for the same names.
fn certificate(draw: &Draw, new: &Pair, old: impl Fn(&str) -> Option<String>) -> Option<Draw> {
    let pair = Pair { cert: old(&new.cert)?, key: old(&new.key).unwrap_or_default() };
    let ((names, due), (new_names, _)) = (read(&pair.cert)?, read(&new.cert)?);
    let value = serde_json::to_string(&pair).ok()?;
    (names == new_names).then(|| Draw { value, due: Some(due), ..draw.clone() })
}

/// A certificate's names, and when it is to be renewed.
fn read(pem: &str) -> Option<(Vec<String>, Timestamp)> {
    let (_, block) = parse_x509_pem(pem.as_bytes()).ok()?;
    let certificate = block.parse_x509().ok()?;
    let alternatives = certificate.subject_alternative_name().ok()?;
    let alternatives = alternatives.iter().flat_map(|it| &it.value.general_names);
    let names = alternatives.map(GeneralName::to_string).chain([certificate.subject().to_string()]);
    let validity = certificate.validity();
    let [from, until] = [validity.not_before, validity.not_after].map(|it| it.timestamp());
    Some((names.collect(), due(Timestamp::from_second(from).ok()?, (until - from) / 86_400)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_by_the_text_around_it() {
        let pieces = ["AAAA", "BBBB", "-----BEGIN\nC\n-----END\n"].map(String::from);
        for (new, old, expected) in [
            ("AAAA", "longer", &["longer"][..]),
            ("u:AAAA@h/BBBB", "u:aaaa@h/bbbb", &["aaaa", "bbbb"]),
            ("AAAABBBB", "aaaabbbb", &["aaaa", "bbbb"]),
            ("level=1\npw=AAAA\nx", "level=2\npw=aaaa\ny", &["aaaa"]),
            ("pw=AAAA;", "pw=chosen;", &[]),
            ("pw=AAAA", "other", &[]),
            (
                "-----BEGIN\nC\n-----END\nAAAA",
                "-----BEGIN\ncc\n-----END\naaaa",
                &["-----BEGIN\ncc\n-----END\n", "aaaa"],
            ),
        ] {
            let found = counterparts(new, old, &pieces).into_iter().map(|it| it.1);
            assert_eq!(found.collect::<Vec<_>>(), expected, "{new}");
        }
    }
}
