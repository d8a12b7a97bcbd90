//! The paths that options such as `ignoreChanges` take.

use std::{collections::BTreeSet, fmt, str::FromStr};

use crate::{Map, Problem, PropertyPath, Segment, Value};

/// A property path in which `*` stands for every key or element: `spec.ports[*]["a.b"]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathPattern {
    text: String,
    /// `None` is the wildcard.
    steps: Vec<Option<Segment>>,
}

impl PathPattern {
    /// Whether `path` is at or below a place that this names.
    pub fn covers(&self, path: &PropertyPath) -> bool {
        let agrees =
            |(step, segment): (&Option<_>, _)| step.as_ref().is_none_or(|it| it == segment);
        self.steps.len() <= path.0.len() && self.steps.iter().zip(&path.0).all(agrees)
    }

    /// The same path under another top-level key, if it is under `key`.
    pub fn moved(&self, key: &str, other: &str) -> Option<Self> {
        let rest = self.steps.strip_prefix(&[Some(Segment::Key(key.into()))])?;
        let steps = [&[Some(Segment::Key(other.into()))], rest].concat();
        Some(Self { text: self.text.replacen(key, other, 1), steps })
    }

    /// Makes `new` hold what `old` holds here, or nothing where that holds nothing.
    ///
    /// Returns false if the two differ in shape so that some place could not be reached.
    pub fn restore(&self, old: &Map, new: &mut Map) -> bool {
        restore_in_object(&self.steps, old, new, false)
    }
}

/// `conceal` is set below a secret of `old`'s that `new` does not have.
fn restore_in_object(steps: &[Option<Segment>], old: &Map, new: &mut Map, conceal: bool) -> bool {
    let keys: BTreeSet<String> = match &steps[0] {
        Some(Segment::Key(key)) => [key.clone()].into(),
        Some(Segment::Index(_)) => return false,
        None => old.keys().chain(new.keys()).cloned().collect(),
    };
    keys.into_iter().fold(true, |reached, key| {
        let mut slot = new.remove(&key);
        let here = restore(&steps[1..], old.get(&key), &mut slot, conceal);
        new.extend(slot.map(|value| (key, value)));
        reached && here
    })
}

fn restore(
    steps: &[Option<Segment>],
    old: Option<&Value>,
    new: &mut Option<Value>,
    conceal: bool,
) -> bool {
    if steps.is_empty() {
        *new = old.map(|old| if conceal { old.clone().into_secret() } else { old.clone() });
        return true;
    }
    let is_secret = |value: Option<&Value>| matches!(value, Some(Value::Secret(_)));
    let conceal = (conceal || is_secret(old)) && !is_secret(new.as_ref());
    match (old.map(Value::exposed), new.as_mut().map(Value::exposed_mut)) {
        (None, None) | (_, Some(Value::Unknown)) => true,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            restore_in_object(steps, old, new, conceal)
        }
        (None, Some(Value::Object(new))) => restore_in_object(steps, &Map::new(), new, conceal),
        (Some(Value::Object(old)), None) => {
            let mut made = Map::new();
            let reached = restore_in_object(steps, old, &mut made, conceal);
            *new = (!made.is_empty()).then_some(Value::Object(made));
            reached
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            let (indices, mut reached) = match &steps[0] {
                Some(Segment::Key(_)) => return false,
                Some(Segment::Index(at)) => (*at..=*at, (*at < old.len()) == (*at < new.len())),
                None => (0..=usize::MAX, old.len() == new.len()),
            };
            let pairs = old.iter().zip(new).enumerate().filter(|(at, _)| indices.contains(at));
            for (_, (old, new)) in pairs {
                let mut slot = Some(std::mem::take(new));
                reached &= restore(&steps[1..], Some(old), &mut slot, conceal);
                *new = slot.unwrap_or_default();
            }
            reached
        }
        _ => false,
    }
}

impl FromStr for PathPattern {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let steps = parse(text).ok_or_else(|| {
            Problem::new(format!("`{text}` is not a property path"))
                .hint(r#"write it like `spec.ports[0].name`, `labels["a.b"]` or `items[*]`"#)
        })?;
        let step = |segment| Some(segment).filter(|it| *it != Segment::Key("*".into()));
        Ok(Self { text: text.to_owned(), steps: steps.into_iter().map(step).collect() })
    }
}

impl FromStr for PropertyPath {
    type Err = Problem;

    /// Here `*` is a key like any other.
    fn from_str(text: &str) -> Result<Self, Problem> {
        let star = || Segment::Key("*".into());
        let steps = text.parse::<PathPattern>()?.steps;
        Ok(Self(steps.into_iter().map(|step| step.unwrap_or_else(star)).collect()))
    }
}

fn parse(mut rest: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    loop {
        let (segment, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
            let (key, after) = unquote(quoted)?;
            (Segment::Key(key), after.strip_prefix(']')?)
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            match bracketed.split_once(']')? {
                ("*", after) => (Segment::Key("*".into()), after),
                (index, after) => (Segment::Index(index.parse().ok()?), after),
            }
        } else {
            let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            (Segment::Key((!key.is_empty()).then_some(key)?.to_owned()), after)
        };
        segments.push(segment);
        if after.is_empty() {
            return Some(segments);
        }
        rest = after.strip_prefix('.').unwrap_or(after);
    }
}

/// A key up to its closing quote, and the rest. Only before a quote does a backslash escape.
fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut key = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        let backslashes = part.len() - part.trim_end_matches('\\').len();
        key += &part[..part.len() - backslashes.div_ceil(2)];
        if backslashes % 2 == 0 {
            return Some((key, after));
        }
        key.push('"');
        rest = after;
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value as Json, json};

    use super::*;

    fn restored(pattern: &str, old: Value, new: Json) -> (Json, bool) {
        let (pattern, mut new) = (pattern.parse::<PathPattern>().unwrap(), Value::from(new));
        let reached = pattern.restore(old.as_object().unwrap(), new.as_object_mut().unwrap());
        (new.to_masked_json(), reached)
    }

    #[test]
    fn old_values_come_back_and_new_ones_go() {
        let old = json!({"a": {"b": 1, "c.d": 1}, "list": [{"x": 1, "y": 1}, {"x": 1}]});
        for (pattern, new, expected, reached) in [
            ("a.b", json!({"a": {"b": 2, "e": 2}}), json!({"a": {"b": 1, "e": 2}}), true),
            ("a.e", json!({"a": {"b": 2, "e": 2}}), json!({"a": {"b": 2}}), true),
            (r#"a["c.d"]"#, json!({}), json!({"a": {"c.d": 1}}), true),
            ("z.y", json!({"z": {"y": 2}}), json!({"z": {}}), true),
            ("z.y", json!({}), json!({}), true),
            ("a.*", json!({"a": {"e": 2}}), json!({"a": {"b": 1, "c.d": 1}}), true),
            ("list[1].x", json!({"list": [2, {"x": 2}]}), json!({"list": [2, {"x": 1}]}), true),
            ("list[*].y", json!({"list": [{}, {"y": 2}]}), json!({"list": [{"y": 1}, {}]}), true),
            ("list[*].x", json!({"list": [{"x": 2}]}), json!({"list": [{"x": 1}]}), false),
            ("a[0]", json!({"a": {}}), json!({"a": {}}), false),
            ("*", json!({"z": 2}), old.clone(), true),
        ] {
            assert_eq!(
                restored(pattern, old.clone().into(), new),
                (expected, reached),
                "{pattern}"
            );
        }
    }

    #[test]
    fn a_value_from_inside_a_secret_stays_secret() {
        let old =
            Value::Object(Map::from([("a".into(), Value::from(json!({"b": 1})).into_secret())]));
        assert_eq!(restored("a.b", old, json!({"a": {}})).0, json!({"a": {"b": "[secret]"}}));
    }

    #[test]
    fn a_pattern_covers_what_is_at_or_below_it() {
        let covers = |pattern: &str, path: &str| {
            pattern.parse::<PathPattern>().unwrap().covers(&path.parse().unwrap())
        };
        assert!(covers("a", "a.b") && covers("a[*].c", "a[3].c") && covers("*", "z"));
        assert!(!covers("a.b", "a") && !covers("a[1]", "a[2]") && !covers("a", "ab"));
    }

    #[test]
    fn a_malformed_path_is_refused() {
        for text in ["", ".a", "a.", "a..b", "a[", "a[x]", "a[-1]", "a[\"b", "a[\"b\"c]"] {
            assert!(text.parse::<PathPattern>().is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_printed_path_reads_back(segments in prop::collection::vec(prop_oneof![
            r#"[a-c.\[\]"*\\ é]{0,4}"#.prop_map(Segment::Key),
            (0..9usize).prop_map(Segment::Index),
        ], 1..5)) {
            let path = PropertyPath(segments);
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }

        #[test]
        fn any_pattern_that_is_read_keeps_its_meaning_in_print(text in r#"[a1.\[\]"*\\ é-]{0,10}"#) {
            crate::laws::path(&text);
        }
    }
}
