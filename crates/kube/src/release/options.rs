//! The inputs that say how helm is to go about a release.

use std::time::Duration;

use plumb_core::{Map, Problem, Value};
use plumb_helm::Conduct;

use crate::source::inputs::Inputs;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Inputs that mean nothing to Pulumi either.
pub(crate) const INERT: [&str; 4] = ["allowNullValues", "compat", "manifest", "resourceNames"];

pub(crate) struct Options {
    pub(crate) conduct: Conduct,
    pub(crate) lint: bool,
    pub(crate) reuse_values: bool,
}

impl Options {
    /// `custom` is the step's limit in `customTimeouts`, which stands in for a missing `timeout`.
    pub(crate) fn take(inputs: &mut Inputs, custom: Option<Duration>) -> Result<Self, Problem> {
        if inputs.flag("recreatePods")? {
            return Err(Problem::new("`recreatePods` is not supported")
                .detail("Helm 4 has dropped it.")
                .hint("to restart pods, give the chart a pod annotation that changes"));
        }
        let mut count = |key| inputs.take(key, "a whole number, at least 0", whole);
        let (timeout, max_history) = (count("timeout")?.and_then(seconds), count("maxHistory")?);
        let conduct = Conduct {
            timeout: timeout.or(custom).unwrap_or(DEFAULT_TIMEOUT),
            wait: !inputs.flag("skipAwait")?,
            wait_for_jobs: inputs.flag("waitForJobs")?,
            atomic: inputs.flag("atomic")?,
            cleanup_on_fail: inputs.flag("cleanupOnFail")?,
            force: inputs.flag("forceUpdate")?,
            create_namespace: inputs.flag("createNamespace")?,
            skip_crds: inputs.flag("skipCrds")?,
            skip_validation: inputs.flag("disableOpenapiValidation")?,
            skip_install_hooks: inputs.flag("disableWebhooks")?,
            skip_upgrade_hooks: inputs.flag("disableCRDHooks")?,
            subchart_notes: inputs.flag("renderSubchartNotes")?,
            max_history: max_history.unwrap_or_default(),
            description: inputs.text("description")?,
        };
        let (reuse, reset) = (inputs.flag("reuseValues")?, inputs.flag("resetValues")?);
        // It counts only where a release is looked for before its installation.
        inputs.flag("replace")?;
        Ok(Self { conduct, lint: inputs.flag("lint")?, reuse_values: reuse && !reset })
    }
}

/// How long a whole step may take. helm grants its timeout to each hook, to the wait and to a
/// rollback, so this is only the net under it.
pub(crate) fn step_limit(inputs: &Map) -> Duration {
    let timeout = inputs.get("timeout").and_then(whole).and_then(seconds);
    timeout.unwrap_or(DEFAULT_TIMEOUT) * 4 + DEFAULT_TIMEOUT
}

fn whole(value: &Value) -> Option<u32> {
    value.to_exposed_json()?.as_u64()?.try_into().ok()
}

/// Zero is the same as none.
fn seconds(count: u32) -> Option<Duration> {
    (count > 0).then(|| Duration::from_secs(count.into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::tests::map;

    #[test]
    fn the_timeout_is_the_input_or_else_the_option_and_a_wrong_input_is_named() {
        let take = |inputs, custom: Option<u64>| {
            let options =
                Options::take(&mut Inputs::new(&map(inputs)), custom.map(Duration::from_secs));
            options.map(|it| it.conduct.timeout.as_secs()).map_err(|it| it.message)
        };
        assert_eq!(take(json!({"timeout": 7}), Some(9)), Ok(7));
        assert_eq!(take(json!({"timeout": 0}), Some(9)), Ok(9));
        assert_eq!(take(json!({"recreatePods": false}), None), Ok(300));
        for (key, value) in [
            ("timeout", json!(-1)),
            ("maxHistory", json!(0.5)),
            ("recreatePods", json!(true)),
            ("atomic", json!("yes")),
        ] {
            assert!(take(json!({key: value}), None).unwrap_err().contains(key), "{key}");
        }
    }
}
