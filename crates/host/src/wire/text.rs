//! What the protocol sends as plain strings.

use std::{
    collections::{BTreeSet, HashMap},
    str::FromStr,
};

use plumb_core::{Problem, Urn, monitor::Sources};

/// The protocol says "not given" with an empty string.
pub(super) fn given(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

pub(super) fn parse_given<T: FromStr>(text: &str) -> Result<Option<T>, T::Err> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

/// On the wire, the empty text stands for none.
pub(crate) fn text(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

pub(crate) fn texts(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    values.into_iter().map(|it| it.to_string()).collect()
}

/// Each property's dependencies, in the `message` that a call has for such a list.
pub(crate) fn sources_on_wire<T>(
    sources: &Sources,
    message: impl Fn(Vec<String>) -> T,
) -> HashMap<String, T> {
    sources.iter().map(|(key, urns)| (key.clone(), message(texts(urns)))).collect()
}

/// The URNs that are given, in order and once each.
pub(super) fn urns(texts: &[String]) -> Result<Vec<Urn>, Problem> {
    let texts: BTreeSet<_> = texts.iter().collect();
    texts.into_iter().filter_map(|urn| parse_given(urn).transpose()).collect()
}

/// The URN in a provider reference, which reads `<urn>::<id>`.
pub(super) fn provider(reference: &str) -> Result<Option<Urn>, Problem> {
    parse_given(reference.rsplit_once("::").map_or(reference, |(urn, _id)| urn))
}

/// Adds the dependencies that a request lists for a property to those that its value told of.
pub(super) fn add_sources(
    sources: &mut Sources,
    key: String,
    listed: &[String],
) -> Result<(), Problem> {
    let listed = urns(listed)?;
    if !listed.is_empty() {
        let all = sources.entry(key).or_default();
        all.extend(listed);
        all.sort();
        all.dedup();
    }
    Ok(())
}
