//! Terraform's providers for AWS, random and TLS, behind Pulumi's names.
//!
//! A resource's inputs are converted to a Terraform configuration (`convert`) by its type's schema
//! (`schema`) and a table of Pulumi's names (`names`). The provider's process (`plugin`) plans and
//! applies it. The exact state that it returns is kept (`record`), and converted to the outputs.
//! `provider` puts these steps together; it, `plugin` and `asset` are the only parts that do I/O.

mod asset;
mod changes;
mod convert;
mod datum;
mod legacy;
mod names;
mod naming;
mod package;
mod plugin;
mod proposal;
mod provider;
mod record;
mod schema;
mod settings;
#[cfg(test)]
mod testing;
mod timeouts;
mod traces;

use std::{path::PathBuf, sync::Arc};

use plumb_aws::StandIn;
use plumb_core::{Events, Map, Problem, Provider, TypeToken};

pub use self::package::Package;
use self::{plugin::Pool, provider::Bridge};

/// What the providers of one command share.
pub struct Setup {
    /// Where the providers' programs and schemas are kept.
    pub cache: PathBuf,
    /// Where relative paths start.
    pub root: PathBuf,
    /// In a rehearsal: what takes the place of AWS.
    pub stand_in: Option<Arc<dyn StandIn>>,
    /// The line to the user.
    pub events: Events,
}

/// Serves every [`Package`]. Its processes start on first use, and end with it.
pub struct Terraform(Arc<Pool>);

impl Terraform {
    /// Starts and fetches nothing yet.
    pub fn new(setup: Setup) -> Self {
        Self(Arc::new(Pool::new(setup)))
    }

    /// The provider for a provider resource. Those with like settings share one process.
    pub fn configure(&self, package: Package, settings: &Map) -> Arc<dyn Provider> {
        Arc::new(Bridge::new(self.0.clone(), package, settings))
    }

    /// Judges the settings of a provider that Pulumi has recorded. The inner error refuses them.
    ///
    /// It needs the provider's schema, and calls no cloud.
    pub async fn check_settings(&self, package: Package, settings: &Map) -> Verdict {
        let schema = self.0.catalog(package).await?.settings()?;
        Ok(settings::config(&schema, settings).map(drop))
    }

    /// As [`Self::check_settings`], for a resource's type and inputs.
    pub async fn check_record(&self, package: Package, token: &TypeToken, inputs: &Map) -> Verdict {
        let schema = self.0.catalog(package).await?.resource(token, None);
        let declared = asset::as_paths(&naming::declared(inputs), &self.0.setup.root);
        Ok(schema.and_then(|schema| convert::config(&schema, &declared)).map(drop))
    }
}

/// The result of a check, if it could be made.
pub type Verdict = Result<Result<(), Problem>, Problem>;
