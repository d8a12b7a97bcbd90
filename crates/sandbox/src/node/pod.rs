//! What the node does next with a pod.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Pod, PodSpec, PodStatus},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::ResourceExt;

use super::{
    NAME,
    behaviour::{Behaviour, Failure},
    report::{self, Stage},
};

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Nothing, until the pod changes.
    Rest,
    /// Nothing, until the pod changes or this time has passed.
    Wait(Duration),
    /// Assign it to the node.
    Bind,
    /// Report that no node fits it.
    Refuse,
    /// Write this status.
    Report(Box<PodStatus>),
    /// Finish its deletion.
    Remove,
}

/// `address` is called only if the pod needs one.
pub(super) fn next_step(pod: &Pod, now: Timestamp, address: impl FnOnce() -> String) -> Step {
    let Some(spec) = &pod.spec else { return Step::Rest };
    let mut status = pod.status.clone().unwrap_or_default();
    let finished = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
    let node = spec.node_name.as_deref().filter(|name| !name.is_empty());
    // The API server keeps whole seconds, and a status must compare equal when it comes back.
    let clock = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));

    if pod.metadata.deletion_timestamp.is_some() {
        // A finalizer's owner, such as the Job controller, may be waiting for the final phase.
        return if node == Some(NAME) && !finished && !pod.finalizers().is_empty() {
            Step::Report(Box::new(report::status(spec, status, &Stage::Failed, &clock)))
        } else if pod.metadata.deletion_grace_period_seconds == Some(0) {
            Step::Rest
        } else {
            Step::Remove
        };
    }
    let gated = spec.scheduling_gates.as_ref().is_some_and(|gates| !gates.is_empty());
    let behaviour = Behaviour::parse(pod.annotations());
    let fits = !behaviour.as_ref().is_ok_and(|it| it.failure == Some(Failure::Schedule));
    match node {
        _ if finished || gated => return Step::Rest,
        None => return if fits { Step::Bind } else { Step::Refuse },
        Some(NAME) => {}
        Some(_) => return Step::Rest,
    }

    status.pod_ip.get_or_insert_with(address);
    let started = status.start_time.get_or_insert_with(|| clock.clone());
    let age = u64::try_from(now.as_second() - started.0.as_second()).unwrap_or(0);
    let (stage, lasts) = match behaviour {
        Ok(behaviour) => stage(spec, &behaviour, age),
        Err(mistake) => (Stage::Misconfigured(mistake), None),
    };
    let status = report::status(spec, status, &stage, &clock);
    if pod.status.as_ref() == Some(&status) {
        lasts.map_or(Step::Rest, |seconds| Step::Wait(Duration::from_secs(seconds)))
    } else {
        Step::Report(Box::new(status))
    }
}

/// Where a pod is `age` seconds after its start, and for how many more seconds, if not for ever.
fn stage(spec: &PodSpec, behaviour: &Behaviour, age: u64) -> (Stage, Option<u64>) {
    // The start time is rounded down, so only one more second makes sure of the whole delay.
    let delay = u64::from(behaviour.ready_after) + u64::from(behaviour.ready_after > 0);
    match (behaviour.failure, spec.restart_policy.as_deref()) {
        (Some(Failure::Pull), _) => (Stage::Unpullable, None),
        _ if age < delay => (Stage::Starting, Some(delay - age)),
        (Some(Failure::Crash), Some("Never")) => (Stage::Failed, None),
        (Some(Failure::Crash), _) => {
            let (restarts, next) = back_off(age - delay);
            (Stage::Crashing { restarts }, next)
        }
        (_, Some("Never" | "OnFailure")) => (Stage::Succeeded, None),
        _ => (Stage::Ready, None),
    }
}

/// The restarts in `seconds` of crashing, and the seconds to the next, as a kubelet paces them.
/// They must go on, because a Job gives up by their number.
fn back_off(seconds: u64) -> (i32, Option<u64>) {
    const MOST_RESTARTS: i32 = 1000;
    let (mut due, mut pause) = (0, 10);
    for restarts in 1..MOST_RESTARTS {
        due += pause;
        if seconds < due {
            return (restarts, Some(due - seconds));
        }
        pause = (pause * 2).min(300);
    }
    (MOST_RESTARTS, None)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn pod(metadata: Json, mut spec: Json) -> Pod {
        spec["containers"] = json!([{"name": "app", "image": "app:1"}]);
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    fn bound(policy: &str, annotations: &[(&str, &str)]) -> Pod {
        let mut pod = pod(json!({}), json!({"nodeName": NAME, "restartPolicy": policy}));
        let pairs = annotations.iter().map(|(k, v)| (format!("sandbox.plumb/{k}"), v.to_string()));
        pod.annotations_mut().extend(pairs);
        pod
    }

    fn step_at(pod: &Pod, second: i64) -> Step {
        next_step(pod, Timestamp::new(second, 500).unwrap(), || format!("192.0.2.{second}"))
    }

    /// Stores the report that is due, as the API server would, and tells the result and next step.
    fn settle(pod: &mut Pod, second: i64) -> String {
        if let Step::Report(status) = step_at(pod, second) {
            pod.status = serde_json::from_value(json!(status)).unwrap();
        }
        let status = json!(pod.status);
        let container = &status["containerStatuses"][0];
        let (state, detail) = container["state"].as_object().unwrap().iter().next().unwrap();
        let ready = status["conditions"].as_array().unwrap().iter().find(|c| c["type"] == "Ready");
        format!(
            "{} {} ready={} restarts={} {:?}",
            status["phase"].as_str().unwrap(),
            detail["reason"].as_str().unwrap_or(state),
            ready.unwrap()["status"].as_str().unwrap(),
            container["restartCount"],
            step_at(pod, second),
        )
    }

    #[test]
    fn one_report_brings_a_pod_to_its_stage() {
        let (crash, pull, slow) = (("fail", "crash"), ("fail", "pull"), ("ready-after", "5"));
        for (policy, annotations, expected) in [
            ("Always", &[][..], "Running running ready=True restarts=0 Rest"),
            ("Never", &[], "Succeeded Completed ready=False restarts=0 Rest"),
            ("OnFailure", &[], "Succeeded Completed ready=False restarts=0 Rest"),
            ("Always", &[crash], "Running CrashLoopBackOff ready=False restarts=1 Wait(10s)"),
            ("OnFailure", &[crash], "Running CrashLoopBackOff ready=False restarts=1 Wait(10s)"),
            ("Never", &[crash], "Failed Error ready=False restarts=0 Rest"),
            ("Never", &[crash, slow], "Running running ready=False restarts=0 Wait(6s)"),
            ("Always", &[pull], "Pending ImagePullBackOff ready=False restarts=0 Rest"),
            (
                "Always",
                &[("fail", "yes")],
                "Pending CreateContainerConfigError ready=False restarts=0 Rest",
            ),
        ] {
            assert_eq!(settle(&mut bound(policy, annotations), 1), expected, "{annotations:?}");
        }
    }

    #[test]
    fn a_slow_pod_becomes_ready_in_time_and_then_never_changes() {
        let mut pod = bound("Always", &[("ready-after", "5")]);
        assert_eq!(settle(&mut pod, 1), "Running running ready=False restarts=0 Wait(6s)");
        assert_eq!(step_at(&pod, 6), Step::Wait(Duration::from_secs(1)));
        assert_eq!(settle(&mut pod, 7), "Running running ready=True restarts=0 Rest");
        assert_eq!(step_at(&pod, 200), Step::Rest);
        assert_eq!(pod.status.unwrap().pod_ip.unwrap(), "192.0.2.1");
    }

    #[test]
    fn a_crashing_pod_restarts_ever_more_slowly_until_it_is_mended() {
        let mut pod = bound("Always", &[("fail", "crash")]);
        settle(&mut pod, 0);
        assert!(settle(&mut pod, 30).ends_with("restarts=3 Wait(40s)"));
        pod.annotations_mut().clear();
        assert_eq!(settle(&mut pod, 31), "Running running ready=True restarts=3 Rest");
    }

    #[test]
    fn pods_are_bound_and_removed_only_when_it_is_the_nodes_turn() {
        let deleted = |grace: u32| json!({"deletionTimestamp": "2026-01-01T00:00:00Z", "deletionGracePeriodSeconds": grace});
        for (metadata, spec, expected) in [
            (json!({}), json!({}), Step::Bind),
            (json!({"annotations": {"sandbox.plumb/fail": "schedule"}}), json!({}), Step::Refuse),
            (json!({}), json!({"schedulingGates": [{"name": "wait"}]}), Step::Rest),
            (json!({}), json!({"nodeName": "another"}), Step::Rest),
            (deleted(30), json!({"nodeName": NAME}), Step::Remove),
            (deleted(0), json!({"nodeName": NAME}), Step::Rest),
        ] {
            assert_eq!(step_at(&pod(metadata, spec.clone()), 1), expected, "{spec}");
        }
    }

    #[test]
    fn a_deleted_pod_with_a_finalizer_ends_before_it_is_removed() {
        let mut pod = bound("Never", &[("ready-after", "60")]);
        settle(&mut pod, 1);
        pod.metadata.deletion_timestamp = Some(Time(Timestamp::UNIX_EPOCH));
        pod.finalizers_mut().push("batch.kubernetes.io/job-tracking".into());
        assert_eq!(settle(&mut pod, 2), "Failed Error ready=False restarts=0 Remove");
    }

    #[test]
    fn init_containers_complete_and_sidecars_run() {
        let inits = json!([{"name": "setup"}, {"name": "proxy", "restartPolicy": "Always"}]);
        let mut pod = pod(json!({}), json!({"nodeName": NAME, "initContainers": inits}));
        settle(&mut pod, 1);
        let statuses = &json!(pod.status)["initContainerStatuses"];
        assert_eq!(statuses[0]["state"]["terminated"]["exitCode"], 0);
        assert!(statuses[1]["state"]["running"].is_object());
    }
}
