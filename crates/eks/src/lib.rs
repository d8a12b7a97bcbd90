//! The components of the packages `eks` and `awsx`.
//!
//! Each reads and checks all its inputs, and only then registers children. Those have the names,
//! parents and inputs that Pulumi's plugins give them, so that a stack passes between the two.

#[macro_use]
mod kit;

mod addon;
mod cluster;
mod facts;
mod nodes;
mod repository;
mod security_group;
#[cfg(test)]
mod tests;
mod vpc;

use async_trait::async_trait;
use plumb_core::{
    Map, Problem, TypeToken, Urn, Value,
    components::{Built, Components, Setback, Workshop},
    monitor::{Goal, Invocation},
    package::Package,
};

use crate::kit::{Halt, Site};

/// The type of `eks.Cluster`.
pub const CLUSTER: &str = "eks:index:Cluster";
const GET_KUBECONFIG: &str = "eks:index:Cluster/getKubeconfig";
const MANAGED_NODES: &str = "eks:index:ManagedNodeGroup";
const OWN_NODES: &str = "eks:index:NodeGroupV2";
const ADDON: &str = "eks:index:Addon";
const VPC: &str = "awsx:ec2:Vpc";
const REPOSITORY: &str = "awsx:ecr:Repository";
const SERVED: [&str; 7] =
    [CLUSTER, GET_KUBECONFIG, MANAGED_NODES, OWN_NODES, ADDON, VPC, REPOSITORY];

const PACKAGES: [&str; 2] = ["eks", "awsx"];

/// The components, as one run builds them.
#[derive(Clone, Debug, Default)]
pub struct Library {
    /// The packages that are left to their stock plugins.
    pub stock: Vec<String>,
    /// Whether what was once looked up as the newest is looked up again.
    pub upgrade: bool,
}

#[async_trait]
impl Components for Library {
    fn serves(&self, token: &TypeToken) -> bool {
        let provided = token.provided_package();
        let package = provided.unwrap_or(token.package());
        PACKAGES.contains(&package)
            && !self.stock.iter().any(|it| it == package)
            && (provided.is_some() || SERVED.contains(&token.as_str()))
    }

    fn parent(&self, goal: &Goal) -> Option<Urn> {
        match goal.inputs.get("cluster").map(Value::exposed) {
            Some(Value::Reference(it)) if goal.token.as_str() == ADDON => Some(it.urn.clone()),
            _ => None,
        }
    }

    async fn build(&self, goal: &Goal, workshop: &dyn Workshop) -> Result<Built, Setback> {
        if goal.token.package() == "eks" {
            check_version(&goal.package)?;
        }
        let site = Site::new(goal, workshop, self.upgrade);
        let outputs = match goal.token.as_str() {
            CLUSTER => cluster::build(&site).await,
            MANAGED_NODES => nodes::managed::build(&site).await,
            OWN_NODES => nodes::own::build(&site).await,
            ADDON => addon::build(&site).await,
            VPC => vpc::build(&site).await,
            REPOSITORY => repository::build(&site).await,
            other => Err(Problem::unsupported(format_args!("the component `{other}`")).into()),
        };
        match outputs {
            Ok(outputs) => {
                let (outputs, sources) = outputs.split();
                Ok(Built { outputs, sources, veiled: site.is_veiled() })
            }
            Err(Halt::Veiled) => Ok(Built { veiled: true, ..Built::default() }),
            Err(Halt::Refused(problem)) => Err(Setback::Refused(problem)),
            Err(Halt::Child) => Err(Setback::Child),
        }
    }

    fn call(&self, method: &Invocation, receiver: &Map) -> Result<Map, Problem> {
        match method.token.as_str() {
            GET_KUBECONFIG => cluster::kubeconfig::method(&method.args, receiver),
            other => Err(Problem::unsupported(format_args!("the function `{other}`"))),
        }
    }
}

/// Refuses an `eks` package from before 3.0, whose components have other children and defaults.
pub fn check_version(package: &Package) -> Result<(), Problem> {
    match &package.version {
        Some(version) if kit::predates(package, [3, 0]) => {
            Err(Problem::new(format!("plumb cannot stand in for version {version} of `eks`"))
                .detail("Versions before 3.0 make other nodes, and install the VPC CNI themselves.")
                .hint("upgrade the package with Pulumi first")
                .hint(kit::stock_hint("eks")))
        }
        _ => Ok(()),
    }
}
