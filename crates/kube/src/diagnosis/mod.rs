//! Why an object is not ready, or not gone, in words. All of it is pure.

pub(crate) mod events;
pub(crate) mod pods;
pub(crate) mod removal;
pub(crate) mod selector;

use serde_json::Value as Json;

use crate::object::live::text;

/// The `reason` and `message` of an Event, a condition or a container's state.
fn cause(report: &Json) -> String {
    let parts = [text(&report["reason"]), text(&report["message"]).trim()];
    parts.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(": ")
}
