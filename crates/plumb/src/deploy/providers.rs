//! The packages that plumb serves.

use std::sync::Arc;

use plumb_core::{Map, Problem, Provider, provider::ProviderSource};
use plumb_kube::Kubernetes;

pub(super) struct BuiltIn {
    pub(super) kubernetes: Kubernetes,
}

impl ProviderSource for BuiltIn {
    fn configure(&self, package: &str, settings: &Map) -> Result<Arc<dyn Provider>, Problem> {
        match package {
            plumb_kube::PACKAGE => self.kubernetes.configure(settings),
            _ => Err(Problem::unsupported(format!("the provider package `{package}`"))
                .detail(format!("plumb serves `{}`, and runs no plugins.", plumb_kube::PACKAGE))),
        }
    }
}
