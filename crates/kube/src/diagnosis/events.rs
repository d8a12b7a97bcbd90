//! The Warning Events that are worth showing.

use serde_json::Value as Json;

use super::{cause, text};

const MOST: usize = 2;

/// The latest of the `warnings` that are about this very object, one for each reason.
pub(crate) fn about(object: &Json, warnings: &[Json]) -> Vec<String> {
    let is_its = |event: &&Json| event["involvedObject"]["uid"] == object["metadata"]["uid"];
    let mut own: Vec<_> = warnings.iter().filter(is_its).collect();
    own.sort_by_key(|event| std::cmp::Reverse(last_seen(event)));
    let mut reasons = std::collections::HashSet::new();
    own.into_iter().filter(|it| reasons.insert(text(&it["reason"]))).take(MOST).map(cause).collect()
}

fn last_seen(event: &Json) -> Option<&str> {
    let times =
        [&event["series"]["lastObservedTime"], &event["lastTimestamp"], &event["eventTime"]];
    times.into_iter().find_map(Json::as_str)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_latest_of_each_reason_comes_first_and_a_namesake_s_are_left_out() {
        let warnings = [("a", "Sync", "1"), ("a", "Sync", "3"), ("a", "Mount", "2"), ("b", "Other", "4")].map(|(uid, reason, time)| {
            json!({"involvedObject": {"uid": uid}, "reason": reason, "message": time, "lastTimestamp": time})
        });
        assert_eq!(about(&json!({"metadata": {"uid": "a"}}), &warnings), ["Sync: 3", "Mount: 2"]);
    }
}
