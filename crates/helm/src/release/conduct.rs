//! helm's arguments for a step.

use std::time::Duration;

/// What helm is to do with a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Make its first revision.
    Install,
    /// The same, after a history that ends in an uninstallation.
    Reinstall,
    /// Finish an installation that has failed. To helm that is an upgrade, and to hooks it is not.
    Complete,
    /// Make another revision.
    Upgrade,
    /// Delete it, with its history.
    Uninstall,
}

impl Step {
    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Install | Self::Reinstall | Self::Complete => "install",
            Self::Upgrade => "upgrade",
            Self::Uninstall => "uninstall",
        }
    }
}

/// How helm goes about it. None of this changes what the release holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conduct {
    /// For each hook, and for the wait.
    pub timeout: Duration,
    /// Whether it waits until objects are ready, or gone.
    pub wait: bool,
    /// Whether that includes Jobs.
    pub wait_for_jobs: bool,
    /// Whether it undoes a step that fails.
    pub atomic: bool,
    /// Whether it deletes what a failed upgrade has created.
    pub cleanup_on_fail: bool,
    /// Whether it updates objects as a whole, and not by a patch.
    pub force: bool,
    /// Whether it creates the release's namespace.
    pub create_namespace: bool,
    /// Whether it leaves out `crds/` folders.
    pub skip_crds: bool,
    /// Whether objects go unchecked against the cluster's schemas.
    pub skip_validation: bool,
    /// Whether an installation runs no hooks.
    pub skip_install_hooks: bool,
    /// Whether an upgrade runs none.
    pub skip_upgrade_hooks: bool,
    /// Whether the notes include the dependencies'.
    pub subchart_notes: bool,
    /// How many revisions it keeps. 0 is all.
    pub max_history: u32,
    /// What `helm history` says of the revision.
    pub description: Option<String>,
}

impl Conduct {
    /// Helm 4 is made to act as Helm 3 does, which is what Pulumi has built in.
    pub(super) fn arguments(&self, step: Step, major: u32, label: &str) -> Vec<String> {
        let spelt = |old, new| if major == 3 { old } else { new };
        let (installs, uninstalls) =
            (matches!(step, Step::Install | Step::Reinstall), step == Step::Uninstall);
        let upgrades = !installs && !uninstalls;
        let verb = if upgrades { "upgrade" } else { step.verb() };
        let mut arguments = vec![verb.into(), format!("--timeout={}s", self.timeout.as_secs())];
        let waits = self.wait || (self.atomic && !uninstalls);
        arguments.extend(waits.then(|| spelt("--wait", "--wait=legacy").into()));
        if uninstalls {
            return arguments;
        }

        let skip_hooks =
            if step == Step::Upgrade { self.skip_upgrade_hooks } else { self.skip_install_hooks };
        let flags = [
            (true, "--values=-"),
            (major > 3, "--server-side=false"),
            (self.wait_for_jobs, "--wait-for-jobs"),
            (self.atomic, spelt("--atomic", "--rollback-on-failure")),
            (self.skip_crds, "--skip-crds"),
            (self.skip_validation, "--disable-openapi-validation"),
            (self.subchart_notes, "--render-subchart-notes"),
            (skip_hooks, "--no-hooks"),
            (installs && self.create_namespace, "--create-namespace"),
            (step == Step::Reinstall, "--replace"),
            (upgrades, "--reset-values"),
            (upgrades && self.cleanup_on_fail, "--cleanup-on-fail"),
            (upgrades && self.force, spelt("--force", "--force-replace")),
        ];
        arguments.extend(flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, it)| it.into()));
        arguments.push(format!("--labels={label}"));
        arguments.extend(upgrades.then(|| format!("--history-max={}", self.max_history)));
        arguments.extend(self.description.iter().map(|it| format!("--description={it}")));
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_gets_its_own_flags_as_each_version_spells_them() {
        let conduct = Conduct {
            timeout: Duration::from_secs(9),
            atomic: true,
            force: true,
            create_namespace: true,
            skip_install_hooks: true,
            ..Conduct::default()
        };
        for (step, major, expected) in [
            (
                Step::Reinstall,
                3,
                "install --timeout=9s --wait --values=- --atomic --no-hooks --create-namespace --replace --labels=a=b",
            ),
            (
                Step::Complete,
                3,
                "upgrade --timeout=9s --wait --values=- --atomic --no-hooks --reset-values --force --labels=a=b --history-max=0",
            ),
            (
                Step::Upgrade,
                4,
                "upgrade --timeout=9s --wait=legacy --values=- --server-side=false --rollback-on-failure --reset-values --force-replace --labels=a=b --history-max=0",
            ),
            (Step::Uninstall, 4, "uninstall --timeout=9s"),
        ] {
            assert_eq!(conduct.arguments(step, major, "a=b").join(" "), expected);
        }
    }
}
