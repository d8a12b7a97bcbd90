//! Proof that a cluster is gone, from the stack that deleted it or from its cloud.

use async_trait::async_trait;

use crate::Problem;

/// Whoever can tell that a cluster has been deleted.
#[async_trait]
pub trait Deletions: Send + Sync {
    /// The deletion of the cluster whose address and certificate authority have this fingerprint.
    async fn find(&self, fingerprint: &str) -> Result<Option<Deletion>, Problem>;
}

/// Somebody's word that a cluster is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deletion {
    /// Whose word it is, such as ``the stack infra/prod has deleted its resource `main` ``.
    pub word: String,
    /// Those of the cluster's authority, in base64, by which it is known if it still answers.
    pub certificates: Vec<String>,
}
