//! The types of inputs.

use plumb_core::{PropertyPath, Segment, Value};

pub(crate) const TEXTS: Shape = Shape::List(&Shape::Text);
pub(crate) const TAGS: Shape = Shape::Map(&Shape::Scalar);

/// What an input must look like. A part that is null or unknown fits any shape.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Any,
    Text,
    Flag,
    /// A whole number that is not negative.
    Count,
    /// Text, a number or a flag.
    Scalar,
    Resource,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// An object with any keys.
    Map(&'static Shape),
    /// An object with no keys but these. One that ends in `!` must be there.
    Record(&'static [(&'static str, Shape)]),
}

/// How a value misses its shape. It never quotes the value, which may be secret.
#[derive(Debug, PartialEq)]
pub(super) enum Misfit {
    Unsupported(PropertyPath),
    Missing(PropertyPath),
    /// With what it should be.
    Wrong(PropertyPath, String),
}

pub(super) fn below(path: &PropertyPath, step: Segment) -> PropertyPath {
    PropertyPath(path.0.iter().cloned().chain([step]).collect())
}

impl Shape {
    pub(super) fn check(self, value: &Value, path: &PropertyPath) -> Result<(), Misfit> {
        let of = |key: &str| below(path, Segment::Key(key.into()));
        match (self, value.exposed()) {
            (Self::Any, _)
            | (_, Value::Null | Value::Unknown)
            | (Self::Text | Self::Scalar, Value::String(_))
            | (Self::Flag | Self::Scalar, Value::Bool(_))
            | (Self::Scalar, Value::Number(_))
            | (Self::Resource, Value::Reference(_)) => Ok(()),
            (Self::Count, Value::Number(it)) if f64::from(*it as u32) == *it => Ok(()),
            (Self::OneOf(words), Value::String(it)) if words.contains(&it.as_str()) => Ok(()),
            (Self::List(shape), Value::Array(items)) => {
                items.iter().enumerate().try_for_each(|(at, item)| {
                    let path = below(path, Segment::Index(at));
                    match item.exposed() {
                        Value::Null => Err(Misfit::Missing(path)),
                        item => shape.check(item, &path),
                    }
                })
            }
            (Self::Map(shape), Value::Object(map)) => {
                map.iter().try_for_each(|(key, part)| shape.check(part, &of(key)))
            }
            (Self::Record(fields), Value::Object(map)) => {
                let is_set = |part: &Value| *part.exposed() != Value::Null;
                for (key, part) in map.iter().filter(|(_, part)| is_set(part)) {
                    let field = fields.iter().find(|(name, _)| name.trim_end_matches('!') == key);
                    field.ok_or_else(|| Misfit::Unsupported(of(key)))?.1.check(part, &of(key))?;
                }
                let mut needed = fields.iter().filter_map(|(name, _)| name.strip_suffix('!'));
                let missing = needed.find(|key| !map.get(*key).is_some_and(is_set));
                missing.map_or(Ok(()), |key| Err(Misfit::Missing(of(key))))
            }
            _ => Err(Misfit::Wrong(path.clone(), self.wording())),
        }
    }

    fn wording(self) -> String {
        match self {
            Self::Any | Self::Text | Self::Scalar => "text".into(),
            Self::Flag => "true or false".into(),
            Self::Count => "a whole number".into(),
            Self::Resource => "a resource".into(),
            Self::OneOf(words) => format!("one of `{}`", words.join("`, `")),
            Self::List(_) => "a list".into(),
            Self::Map(_) | Self::Record(_) => "an object".into(),
        }
    }
}
