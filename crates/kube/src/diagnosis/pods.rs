//! What is wrong with a workload's pods.

use serde_json::Value as Json;

use super::{cause, text};
use crate::{
    object::live::items,
    readiness::{self, Verdict, condition},
};

/// A longer line is left out whole. Cut short, a secret in it would no longer be recognised.
const LONGEST_LINE: usize = 400;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Trouble<'a> {
    pub(crate) what: String,
    /// The container that crashed, and whether that was in its previous run.
    pub(crate) crashed: Option<(&'a str, bool)>,
}

/// The one pod to speak of: the newest that is in trouble, or else the newest that is not ready.
pub(crate) fn culprit(pods: &[Json]) -> Option<&Json> {
    pods.iter()
        .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        .filter(|pod| readiness::pod::verdict(pod) != Verdict::Ready)
        .max_by_key(|pod| (trouble(pod).is_some(), text(&pod["metadata"]["creationTimestamp"])))
}

pub(crate) fn trouble(pod: &Json) -> Option<Trouble<'_>> {
    let status = &pod["status"];
    let mut containers =
        items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    containers.find_map(of_container).or_else(|| {
        let what = cause(condition(pod, "PodScheduled", "False").unwrap_or(status));
        (!what.is_empty()).then_some(Trouble { what, crashed: None })
    })
}

fn of_container(container: &Json) -> Option<Trouble<'_>> {
    let (name, state) = (text(&container["name"]), &container["state"]);
    let exit = |state: &Json| {
        let code = state["terminated"]["exitCode"].as_i64().filter(|code| *code != 0)?;
        Some(format!("exited with code {code} ({})", cause(&state["terminated"])))
    };
    let (what, crashed) =
        match (exit(state), text(&state["waiting"]["reason"]), exit(&container["lastState"])) {
            _ if container["ready"] == true => return None,
            (Some(exit), ..) => (exit, Some((name, false))),
            (_, "CrashLoopBackOff", Some(exit)) => {
                (format!("{exit} and is in CrashLoopBackOff"), Some((name, true)))
            }
            (_, "", Some(exit)) => (format!("{exit} and was restarted"), Some((name, true))),
            (_, "" | "ContainerCreating" | "PodInitializing", _) => return None,
            _ => (format!("is in {}", cause(&state["waiting"])), None),
        };
    Some(Trouble { what: format!("container `{name}` {what}"), crashed })
}

/// A StatefulSet does not roll past a pod that is not ready, even to mend it.
pub(crate) fn left_behind(workload: &Json, pod: &Json) -> Option<String> {
    let wanted = workload["status"]["updateRevision"].as_str()?;
    let is_old = pod["metadata"]["labels"]["controller-revision-hash"] != wanted;
    (is_old && trouble(pod).is_some()).then(|| {
        "it is of an earlier revision, and is replaced only once it is ready or you delete it"
            .into()
    })
}

/// The end of a log, on one line and with nothing that a terminal would act on.
pub(crate) fn last_words(log: &str) -> Option<String> {
    let lines = log.lines().map(str::trim).filter(|it| (1..=LONGEST_LINE).contains(&it.len()));
    let lines: Vec<_> =
        lines.map(|it| it.replace(|c: char| c.is_control() && c != '\t', " ")).collect();
    (!lines.is_empty()).then(|| format!("its log ends: {}", lines.join(" | ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_s_state_is_named_with_the_run_whose_log_tells_why() {
        let exit = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        let waiting = |reason| json!({"waiting": {"reason": reason, "message": "why"}});
        for (state, last, expected) in [
            (waiting("ContainerCreating"), &Json::Null, None),
            (waiting("ErrImagePull"), &Json::Null, Some(("is in ErrImagePull: why", None))),
            (exit.clone(), &Json::Null, Some(("exited with code 137 (OOMKilled)", Some(false)))),
            (
                waiting("CrashLoopBackOff"),
                &exit,
                Some(("exited with code 137 (OOMKilled) and is in CrashLoopBackOff", Some(true))),
            ),
        ] {
            let pod = json!({"status": {"initContainerStatuses": [{"name": "a", "state": state, "lastState": last}]}});
            let expected = expected.map(|(what, previous)| Trouble {
                what: format!("container `a` {what}"),
                crashed: previous.map(|it| ("a", it)),
            });
            assert_eq!(trouble(&pod), expected);
        }
    }

    #[test]
    fn a_pod_in_trouble_is_preferred_to_a_newer_one_that_is_starting() {
        let pod = |time, status| json!({"metadata": {"creationTimestamp": time}, "status": status});
        let pods = [
            pod("1", json!({"reason": "Evicted"})),
            pod("2", json!({})),
            pod("3", json!({"phase": "Succeeded"})),
        ];
        assert_eq!(
            [culprit(&pods), culprit(&pods[1..]), culprit(&pods[2..])],
            [Some(&pods[0]), Some(&pods[1]), None]
        );
    }

    #[test]
    fn a_log_is_made_safe_to_show() {
        let log = format!("one\n\n{}\n\x1b[2Jtwo\n", "x".repeat(500));
        assert_eq!(last_words(&log).unwrap(), "its log ends: one |  [2Jtwo");
        assert_eq!(last_words("\n"), None);
    }
}
