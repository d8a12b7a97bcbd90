//! Whether a live value is the declared one, as the server would have stored it.
//!
//! It is asked only about fields that others have written, and must do without a dry run: a report
//! of drift is made for every object, and for users who may only read.

use serde_json::Value as Json;

use super::path::{FieldPath, Step};

/// Fields at or below which numbers are quantities.
const QUANTITIES: &[&str] = &[
    "averageValue",
    "capacity",
    "default",
    "defaultRequest",
    "divisor",
    "hard",
    "limits",
    "max",
    "min",
    "overhead",
    "requests",
    "sizeLimit",
    "target",
];

/// What the server fills in inside values that are held whole, such as a RoleBinding's subjects.
const DEFAULTED: &[&str] =
    &["apiGroup", "apiVersion", "divisor", "kind", "protocol", "scope", "status", "volumeMode"];

/// Fields at or below which `false` or an empty text is stored, and is not the same as nothing.
const NEVER_DROPPED: &[&str] =
    &["annotations", "automountServiceAccountToken", "data", "labels", "securityContext"];

/// With `lenient`, whatever the live value has besides the declared is taken for a default.
pub(crate) fn alike(path: &FieldPath, declared: &Json, live: Option<&Json>, lenient: bool) -> bool {
    let names = path.0.iter().filter_map(|step| match step {
        Step::Field(name) => Some(name.as_str()),
        Step::Element(_) | Step::Item(_) => None,
    });
    names.fold(Place { lenient, ..Place::default() }, Place::enter).alike(declared, live)
}

#[derive(Clone, Copy, Default)]
struct Place {
    lenient: bool,
    quantities: bool,
    keeps_zeros: bool,
}

impl Place {
    fn enter(self, name: &str) -> Self {
        let quantities = self.quantities || QUANTITIES.contains(&name);
        Self { quantities, keeps_zeros: self.keeps_zeros || NEVER_DROPPED.contains(&name), ..self }
    }

    fn alike(self, declared: &Json, live: Option<&Json>) -> bool {
        match (declared, live) {
            (Json::Null, _) => true,
            (Json::Object(declared), None | Some(Json::Object(_))) => {
                let is_default = |(name, value): (&String, &Json)| {
                    self.lenient
                        || DEFAULTED.contains(&name.as_str())
                        || self.enter(name).alike(value, None)
                };
                let extra = live.and_then(Json::as_object).into_iter().flatten();
                extra.filter(|(name, _)| !declared.contains_key(*name)).all(is_default)
                    && declared.iter().all(|(name, value)| {
                        self.enter(name).alike(value, live.and_then(|live| live.get(name)))
                    })
            }
            (Json::Array(declared), None) => declared.is_empty(),
            (Json::Array(declared), Some(Json::Array(live))) => {
                declared.len() == live.len()
                    && declared.iter().zip(live).all(|(one, other)| self.alike(one, Some(other)))
            }
            (_, None) => {
                !self.keeps_zeros && (*declared == "" || *declared == false || *declared == 0)
            }
            (Json::Number(one), Some(Json::Number(other))) => one.as_f64() == other.as_f64(),
            (_, Some(live)) => {
                declared == live
                    || (self.quantities
                        && millis(declared).is_some_and(|it| Some(it) == millis(live)))
            }
        }
    }
}

/// A quantity in thousandths, rounded up as the server does.
fn millis(quantity: &Json) -> Option<f64> {
    let text = quantity.as_str().map_or_else(|| quantity.to_string(), str::to_owned);
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = |suffix: &str, of: &str| of.find(suffix).filter(|_| suffix.len() == 1);
    let unit = match (&text[digits.len()..], text[digits.len()..].strip_suffix('i')) {
        ("", _) => 1.0,
        (_, Some(binary)) => 1024f64.powi(power(binary, " KMGTPE")? as i32),
        (decimal, None) => 1000f64.powi(power(decimal, "num kMGTPE")? as i32 - 3),
    };
    let exact = digits.parse::<f64>().ok()? * unit * 1000.0;
    // A decimal fraction may land just beside the whole number that it stands for.
    Some(if (exact - exact.round()).abs() < 1e-4 { exact.round() } else { exact.ceil() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::managers::tests::path, *};

    #[test]
    fn only_what_the_server_would_have_made_of_it_is_alike() {
        let subject = json!({"kind": "User", "name": "a", "apiGroup": "rbac"});
        for (at, declared, live, expected) in [
            ("limits/cpu", json!(0.5), Some(json!("500m")), true),
            ("limits/cpu", json!("0.0001"), Some(json!("1m")), true),
            ("limits/cpu", json!("1.1"), Some(json!("1100m")), true),
            ("limits/memory", json!("1.5Gi"), Some(json!("1536Mi")), true),
            ("limits/memory", json!("1e6"), Some(json!("1M")), true),
            ("limits/memory", json!("1G"), Some(json!("1Gi")), false),
            ("data/size", json!("1000m"), Some(json!("1")), false),
            ("spec/hostNetwork", json!(false), None, true),
            ("spec/env", json!([]), None, true),
            ("spec/resources", json!({"limits": {}}), None, true),
            ("spec/securityContext/privileged", json!(false), None, false),
            ("metadata/labels/a", json!(""), None, false),
            ("subjects", json!([{"kind": "User", "name": "a"}]), Some(json!([subject])), true),
            ("subjects", json!([subject]), Some(json!([subject, subject])), false),
            ("spec/selector", json!({"a": "1"}), Some(json!({"a": "1", "b": "2"})), false),
        ] {
            assert_eq!(
                alike(&path(at), &declared, live.as_ref(), false),
                expected,
                "{at} {declared}"
            );
        }
        assert!(alike(&path("rules"), &json!([{"a": 1}]), Some(&json!([{"a": 1, "b": 2}])), true));
    }
}
