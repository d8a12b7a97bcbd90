//! Tokens for a cluster that plumb makes itself, in place of a kubeconfig's credential plugin.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use async_trait::async_trait;

use crate::{Problem, Secret};

/// Knows what some credential plugins would answer.
#[async_trait]
pub trait Logins: Send + Sync {
    /// The ways into a cluster, likeliest first. None leaves it to the plugin.
    async fn ways(&self, door: &Door) -> Result<Vec<Arc<dyn TokenSource>>, Problem>;
}

/// A cluster, and how a kubeconfig says to enter it.
#[derive(Clone, Debug)]
pub struct Door {
    /// Of the cluster's address and certificate authority.
    pub fingerprint: Option<String>,
    /// Whether the program or its configuration holds the kubeconfig, and not a file.
    pub is_inline: bool,
    /// What the kubeconfig would run.
    pub plugin: CredentialPlugin,
}

/// A kubeconfig's `exec`.
#[derive(Clone, Debug)]
pub struct CredentialPlugin {
    /// The program.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The variables that it gets besides plumb's own.
    pub environment: Secret<BTreeMap<String, String>>,
}

/// One identity's tokens for one cluster.
#[async_trait]
pub trait TokenSource: Send + Sync {
    /// A fresh token.
    async fn token(&self) -> Result<Token, Problem>;

    /// Whose they are, such as ``the AWS provider `prod` ``.
    fn whose(&self) -> &str;

    /// What the cluster is called where it runs.
    fn cluster(&self) -> &str;

    /// What to do if the cluster does not know the identity.
    async fn remedies(&self) -> Vec<String>;

    /// Says that the cluster has taken one.
    fn accepted(&self);
}

/// A bearer token.
#[derive(Clone, Debug)]
pub struct Token {
    /// The token itself.
    pub text: Secret<String>,
    /// When to get another.
    pub expires: SystemTime,
}
