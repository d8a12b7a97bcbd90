//! Who serves each package: plumb itself, or a plugin.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use plumb_core::{
    Events, Map, Problem, Provider, StackName, Urn,
    components::Components,
    package::Package,
    provider::{ProviderRef, ProviderSource},
};
use plumb_eks::Library;
use plumb_host::{
    Launch,
    plugin::{Plugins, Workspace},
};
use plumb_kube::{Kubernetes, Policy, Rehearsal, Renewal, Setup, Site};
use plumb_state::Snapshot;
use plumb_terraform::Terraform;

use super::eks::{Eks, Register};
use crate::{
    home,
    project::{SANDBOX_PLUGINS, STOCK_PLUGINS},
    rehearsal::SandboxAws,
    stacks::Stacks,
};

/// The plugins that reach nothing outside this machine.
const LOCAL: [&str; 2] = ["random", "tls"];

/// What a stack's providers are set up from.
pub(super) struct Grounds<'a> {
    pub(super) stack: &'a StackName,
    /// The stack's mark on what it manages.
    pub(super) owner: String,
    pub(super) prior: &'a Snapshot,
    /// The stack's `aws:` configuration.
    pub(super) aws: Map,
    pub(super) policy: Policy,
    pub(super) renewal: Renewal,
}

/// The providers of one stack.
pub(super) struct Providers {
    pub(super) kubernetes: Kubernetes,
    pub(super) eks: Arc<Eks>,
    /// The sandbox's, under `--sandbox`.
    pub(super) kubeconfig: Option<PathBuf>,
    terraform: Terraform,
    workspace: Workspace,
    /// The packages that go to a plugin in any case.
    stock: Vec<String>,
    /// Under `--sandbox`: the packages whose plugins may run all the same.
    allowed: Option<Result<Vec<String>, Problem>>,
}

struct OfRun {
    stack: Arc<Providers>,
    plugins: Plugins,
    library: Library,
}

impl Providers {
    /// Nothing is started or reached yet.
    pub(super) fn new(
        stacks: &Stacks,
        Grounds { stack, owner, prior, aws, policy, renewal }: Grounds<'_>,
        events: &Events,
    ) -> Result<Arc<Self>, Problem> {
        let project = &stacks.project;
        let workspace = Workspace {
            root: project.root.clone(),
            folders: project.plugin_folders()?,
            program: project.program(),
            cache: home::cache()?,
        };
        let stand_in = stacks.in_sandbox().then(|| SandboxAws::shared(&stacks.home, events));
        let (register, graph) = (Register::of(stacks.store()), Arc::new(stacks.graph(stack)));
        let eks = Arc::new(Eks::new(aws, stand_in.clone(), register, graph, prior.clone()));

        let sandbox = stacks.home.sandbox();
        let kubeconfig = stacks.in_sandbox().then(|| sandbox.kubeconfig_path());
        let has_server = Box::new(move |server: &str| sandbox.has_endpoint(server));
        let setup = Setup {
            owner,
            root: workspace.folder().into(),
            cache: workspace.cache.clone(),
            rehearsal: kubeconfig.clone().map(|kubeconfig| Rehearsal { kubeconfig, has_server }),
            policy,
            renewal,
            deletions: eks.clone(),
            logins: eks.clone(),
        };
        let kubernetes = Kubernetes::new(setup, events.clone());
        let allowed = stacks.in_sandbox().then(|| project.sandbox_plugins(stack));
        let terraform = Terraform::new(plumb_terraform::Setup {
            cache: workspace.cache.clone(),
            root: workspace.folder().into(),
            stand_in,
            events: events.clone(),
        });
        let stock = project.stock_plugins(stack)?;
        Ok(Arc::new(Self { kubernetes, eks, kubeconfig, terraform, workspace, stock, allowed }))
    }

    /// Why a recorded Kubernetes provider that has objects can no longer log in, if one can't.
    pub(super) async fn stale_credentials(&self, prior: &Snapshot) -> Option<Problem> {
        let mut used = BTreeMap::<_, Vec<_>>::new();
        for record in prior.records.values() {
            if let Some(provider) = record.provider() {
                used.entry(provider).or_default().extend(record.object().and_then(Site::of));
            }
        }
        let checks = used.into_iter().filter_map(|(id, sites)| {
            let provider = prior.records.get(&id)?;
            let is_ours = provider.urn.type_token().provided_package() == Some(plumb_kube::PACKAGE);
            is_ours.then_some(self.kubernetes.stale_credentials(provider.inputs()?, sites))
        });
        futures::future::join_all(checks).await.into_iter().flatten().next()
    }

    /// The source for one run. Its plugins end with it.
    pub(super) fn for_run(
        self: &Arc<Self>,
        launch: Launch,
        events: Events,
        upgrade: bool,
    ) -> Arc<dyn ProviderSource> {
        self.kubernetes.begin_run();
        let plugins = Plugins::new(self.workspace.clone(), launch, events);
        let library = Library { stock: self.stock.clone(), upgrade };
        Arc::new(OfRun { stack: self.clone(), plugins, library })
    }
}

impl ProviderSource for OfRun {
    fn configure(
        &self,
        resource: &ProviderRef,
        settings: &Map,
    ) -> Result<Arc<dyn Provider>, Problem> {
        let token = resource.urn.type_token();
        let package = token.provided_package().unwrap_or_default();
        if package == plumb_kube::PACKAGE {
            return self.stack.kubernetes.configure(resource, settings);
        }
        if let Some(ours) = plumb_terraform::Package::serving(package, settings, &self.stack.stock)
        {
            return Ok(self.stack.terraform.configure(ours, settings));
        }
        if let Some(allowed) = &self.stack.allowed {
            check_rehearsable(package, settings, allowed.as_ref().map_err(Problem::clone))?;
        }
        self.plugins.configure(resource, settings)
    }

    fn components(&self) -> Option<&dyn Components> {
        Some(&self.library)
    }

    fn may_hide_children(&self, component: &Urn) -> bool {
        self.stack.kubernetes.may_hide_children(component)
    }

    fn make_portable(&self, package: &str, settings: &mut Map) {
        if package == plumb_kube::PACKAGE {
            self.stack.kubernetes.make_portable(settings);
        }
    }
}

fn check_rehearsable(
    package: &str,
    settings: &Map,
    allowed: Result<&Vec<String>, Problem>,
) -> Result<(), Problem> {
    // A parameterized package can have any name, whichever plugin is behind it.
    if LOCAL.contains(&package) && Package::recorded_in(settings).base.is_none() {
        return Ok(());
    }
    if package == plumb_terraform::Package::Aws.name() {
        return Err(Problem::new("Pulumi's own `aws` plugin cannot be rehearsed in the sandbox")
            .detail("plumb cannot point it at the emulator, so it would reach a real account.")
            .hint(format!("take `aws` out of `{STOCK_PLUGINS}` and `plugins.providers`")));
    }
    let allowed = allowed?;
    if allowed.iter().any(|name| name == package) {
        return Ok(());
    }
    Err(Problem::new(format!("the `{package}` provider cannot be rehearsed in the sandbox"))
        .detail("plumb cannot point it at a local stand-in, so it might reach a real account.")
        .hint(format!(
            "if it is safe to run for real, allow it with \
             `plumb config set --path '{SANDBOX_PLUGINS}[{}]' {package}`",
            allowed.len()
        )))
}

#[cfg(test)]
mod tests {
    use plumb_core::package::Base;

    use super::*;

    #[test]
    fn a_rehearsal_runs_only_local_and_allowed_plugins() {
        let allowed = vec!["command".to_owned()];
        let runs = |package, settings| check_rehearsable(package, settings, Ok(&allowed)).is_ok();
        let (plain, mut bridged) = (Map::new(), Map::new());
        let base = Base { name: "bridge".into(), version: "1.0.0".into(), parameter: Vec::new() };
        Package { base: Some(base), ..Package::default() }.record_in(&mut bridged);

        assert!(runs("random", &plain) && runs("command", &plain));
        assert!(!runs("aws", &plain) && !runs("pulumi-python", &plain) && !runs("tls", &bridged));
    }
}
