//! Whether a render is an install, an upgrade, or neither.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Action {
    Install,
    Upgrade,
    Delete,
    /// The chart is there already, just as it is rendered.
    Keep,
}

/// What the stack's records tell of a chart.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Past {
    Absent,
    /// Its objects are recorded, and no hooks.
    Unhooked {
        has_changed: bool,
    },
    /// The last revision that was begun.
    Hooked {
        revision: u32,
        action: Action,
        has_ended: bool,
        has_changed: bool,
    },
}

/// The revision that a render is, and what that means.
pub(crate) fn next(past: Past) -> (u32, Action) {
    match past {
        Past::Absent => (1, Action::Install),
        Past::Unhooked { has_changed: true } => (1, Action::Upgrade),
        Past::Unhooked { has_changed: false } => (1, Action::Keep),
        Past::Hooked { revision, action, has_changed: false, .. } => (revision, action),
        // The change may be the fix for an install that has failed.
        Past::Hooked { revision, action: Action::Install, has_ended: false, .. } => {
            (revision + 1, Action::Install)
        }
        Past::Hooked { revision, .. } => (revision + 1, Action::Upgrade),
    }
}

#[cfg(test)]
mod tests {
    use super::{Action::*, *};

    #[test]
    fn it_is_an_install_until_one_has_ended() {
        let hooked = |action, has_ended, has_changed| Past::Hooked {
            revision: 3,
            action,
            has_ended,
            has_changed,
        };
        for (past, expected) in [
            (Past::Absent, (1, Install)),
            (Past::Unhooked { has_changed: false }, (1, Keep)),
            (Past::Unhooked { has_changed: true }, (1, Upgrade)),
            (hooked(Install, false, false), (3, Install)),
            (hooked(Install, false, true), (4, Install)),
            (hooked(Install, true, true), (4, Upgrade)),
            (hooked(Upgrade, false, true), (4, Upgrade)),
            (hooked(Keep, false, false), (3, Keep)),
            (hooked(Keep, true, true), (4, Upgrade)),
        ] {
            assert_eq!(next(past), expected, "{past:?}");
        }
    }
}
