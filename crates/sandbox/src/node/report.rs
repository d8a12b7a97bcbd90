//! The status that a kubelet would report for a pod at some stage of its life.

use k8s_openapi::{
    api::core::v1::{
        Container, ContainerState, ContainerStateRunning, ContainerStateTerminated,
        ContainerStateWaiting, ContainerStatus, PodCondition, PodIP, PodSpec, PodStatus,
    },
    apimachinery::pkg::apis::meta::v1::Time,
};

/// What a pod's containers are doing. They all do the same.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The pod's annotations hold this mistake.
    Misconfigured(String),
    Unpullable,
    /// Running and not ready.
    Starting,
    Ready,
    Crashing {
        restarts: i32,
    },
    Succeeded,
    Failed,
}

/// Brings `status` to `stage`. Applied again later, it changes nothing unless the pod has ended.
pub(super) fn status(
    spec: &PodSpec,
    mut status: PodStatus,
    stage: &Stage,
    now: &Time,
) -> PodStatus {
    let (phase, unready) = match stage {
        Stage::Misconfigured(_) | Stage::Unpullable => ("Pending", Some("ContainersNotReady")),
        Stage::Starting | Stage::Crashing { .. } => ("Running", Some("ContainersNotReady")),
        Stage::Ready => ("Running", None),
        Stage::Succeeded => ("Succeeded", Some("PodCompleted")),
        Stage::Failed => ("Failed", Some("PodFailed")),
    };
    status.phase = Some(phase.into());
    status.pod_ips = status.pod_ip.clone().map(|ip| vec![PodIP { ip }]);
    let conditions = status.conditions.get_or_insert_default();
    set_condition(conditions, "Initialized", None, now);
    set_condition(conditions, "ContainersReady", unready, now);
    set_condition(conditions, "Ready", unready, now);

    let run = Run { start: status.start_time.as_ref().unwrap_or(now), now };
    let before = status.container_statuses.take().unwrap_or_default();
    let containers = spec.containers.iter().map(|container| {
        let before = before.iter().find(|status| status.name == container.name);
        run.container(container, stage, before.map_or(0, |status| status.restart_count))
    });
    status.container_statuses = Some(containers.collect());

    let ended = matches!(stage, Stage::Succeeded | Stage::Failed);
    let instant = Run { now: run.start, ..run };
    status.init_container_statuses = spec.init_containers.as_ref().map(|containers| {
        let status = |container: &Container| match container.restart_policy.as_deref() {
            Some("Always") if ended => run.container(container, &Stage::Succeeded, 0),
            Some("Always") => run.container(container, &Stage::Ready, 0),
            _ => ContainerStatus {
                ready: true,
                ..instant.container(container, &Stage::Succeeded, 0)
            },
        };
        containers.iter().map(status).collect()
    });
    status
}

/// A condition is true unless there is a reason why not.
fn set_condition(all: &mut Vec<PodCondition>, kind: &str, why_not: Option<&str>, now: &Time) {
    let mut new = PodCondition {
        type_: kind.into(),
        status: if why_not.is_some() { "False" } else { "True" }.into(),
        reason: why_not.map(String::from),
        last_transition_time: Some(now.clone()),
        ..PodCondition::default()
    };
    match all.iter_mut().find(|condition| condition.type_ == kind) {
        Some(old) => {
            if old.status == new.status {
                new.last_transition_time = old.last_transition_time.take();
            }
            *old = new;
        }
        None => all.push(new),
    }
}

/// The time that a container has had.
#[derive(Clone, Copy)]
struct Run<'a> {
    start: &'a Time,
    now: &'a Time,
}

impl Run<'_> {
    fn container(self, container: &Container, stage: &Stage, restarts: i32) -> ContainerStatus {
        let image = container.image.clone().unwrap_or_default();
        let state = match stage {
            Stage::Misconfigured(mistake) => waiting("CreateContainerConfigError", mistake.clone()),
            Stage::Unpullable => waiting(
                "ImagePullBackOff",
                format!("the image {image:?} cannot be pulled, as sandbox.plumb/fail asks"),
            ),
            Stage::Crashing { .. } => waiting(
                "CrashLoopBackOff",
                format!("the container {} crashes, as sandbox.plumb/fail asks", container.name),
            ),
            Stage::Starting | Stage::Ready => ContainerState {
                running: Some(ContainerStateRunning { started_at: Some(self.start.clone()) }),
                ..ContainerState::default()
            },
            Stage::Succeeded => self.exited(0),
            Stage::Failed => self.exited(1),
        };
        let (restart_count, last_state) = match stage {
            Stage::Crashing { restarts } => (*restarts, Self { now: self.start, ..self }.exited(1)),
            _ => (restarts, ContainerState::default()),
        };
        ContainerStatus {
            name: container.name.clone(),
            image,
            ready: *stage == Stage::Ready,
            started: Some(state.running.is_some()),
            state: Some(state),
            last_state: Some(last_state),
            restart_count,
            ..ContainerStatus::default()
        }
    }

    fn exited(self, exit_code: i32) -> ContainerState {
        let terminated = ContainerStateTerminated {
            exit_code,
            reason: Some(if exit_code == 0 { "Completed" } else { "Error" }.into()),
            started_at: Some(self.start.clone()),
            finished_at: Some(self.now.clone()),
            ..ContainerStateTerminated::default()
        };
        ContainerState { terminated: Some(terminated), ..ContainerState::default() }
    }
}

fn waiting(reason: &str, message: String) -> ContainerState {
    let waiting = ContainerStateWaiting { reason: Some(reason.into()), message: Some(message) };
    ContainerState { waiting: Some(waiting), ..ContainerState::default() }
}
