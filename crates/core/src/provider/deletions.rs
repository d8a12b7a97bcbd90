//! Proof that a cluster is gone, from the stack that deleted it.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::Problem;

/// What the stacks of one backend have deleted.
#[async_trait]
pub trait Deletions: Send + Sync {
    /// The deletion of the cluster whose address and certificate authority have this fingerprint.
    async fn find(&self, fingerprint: &str) -> Result<Option<Deletion>, Problem>;
}

/// A stack's word that it has deleted a cluster. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    /// The stack, as `<project>/<stack>`.
    pub stack: String,
    /// The name of the resource that the cluster was.
    pub resource: String,
    /// Those of the cluster's authority, in base64, by which it is known if it still answers.
    pub certificates: Vec<String>,
}
