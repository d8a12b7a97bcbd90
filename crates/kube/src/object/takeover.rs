//! From whom an update may take fields without `patchForce`.

use plumb_core::{Map, Value};

const KEY: &str = "takeover";

/// It is noted in a record, and lasts until the next write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Takeover {
    Nobody,
    /// A refresh has found drift, which is set back unless a controller made it.
    People,
    /// The object was imported.
    Anyone,
}

impl Takeover {
    pub(crate) fn noted(private: &Map) -> Self {
        match private.get(KEY).and_then(Value::as_str) {
            Some("people") => Self::People,
            Some("anyone") => Self::Anyone,
            _ => Self::Nobody,
        }
    }

    pub(crate) fn note(self, private: &mut Map) {
        match self {
            Self::Nobody => private.remove(KEY),
            Self::People => private.insert(KEY.into(), "people".into()),
            Self::Anyone => private.insert(KEY.into(), "anyone".into()),
        };
    }

    /// Whether fields may be taken from this field manager.
    pub(crate) fn takes_from(self, manager: &str) -> bool {
        match self {
            Self::Nobody => false,
            Self::People => manager.starts_with("kubectl"),
            Self::Anyone => true,
        }
    }
}
