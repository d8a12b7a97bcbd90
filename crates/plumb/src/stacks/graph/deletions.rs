//! The notes by which a stack proves to others that it has deleted a cluster.

use async_trait::async_trait;
use plumb_core::{
    Problem,
    provider::{Deletion, Deletions},
};
use plumb_kube::Endpoint;
use plumb_state::{Condition, Life, Notes, Record, Snapshot};

use super::Graph;

/// Their resources live in clusters or in the state, and only ever mention one.
const NO_OWNERS: [&str; 2] = [plumb_kube::PACKAGE, "pulumi"];

impl Graph {
    /// Notes the cluster that a deleted object was, if it was one.
    pub(super) async fn note_deletion(&self, record: &Record) -> Result<(), Problem> {
        for endpoint in endpoints(record) {
            let (stack, resource) = (self.own.to_string(), record.urn.name().to_owned());
            let fingerprint = endpoint.fingerprint();
            let deletion = Deletion { stack, resource, certificates: endpoint.certificates };
            self.deletions().put(&fingerprint, &deletion).await?;
        }
        Ok(())
    }

    /// Takes back the stack's word about any cluster that its `records` have again, or still.
    pub(crate) async fn retract_deletions(&self, records: &Snapshot) -> Result<(), Problem> {
        let standing = records.records.values().filter(|record| {
            matches!(record.life(), Some(Life::Created(_, Condition::Ready | Condition::Unready)))
        });
        let endpoints: Vec<_> = standing.flat_map(|record| endpoints(record)).collect();
        for fingerprint in endpoints.iter().map(Endpoint::fingerprint) {
            if self.find(&fingerprint).await?.is_some_and(|it| it.stack == self.own.to_string()) {
                self.deletions().remove(&fingerprint).await?;
            }
        }
        Ok(())
    }

    fn deletions(&self) -> Notes {
        self.store.notes("deleted-clusters")
    }
}

#[async_trait]
impl Deletions for Graph {
    async fn find(&self, fingerprint: &str) -> Result<Option<Deletion>, Problem> {
        self.deletions().get(fingerprint).await
    }
}

fn endpoints(record: &Record) -> Vec<Endpoint> {
    match record.life() {
        Some(Life::Created(object, _))
            if !NO_OWNERS.contains(&record.urn.type_token().package()) =>
        {
            Endpoint::made_by(object)
        }
        _ => Vec::new(),
    }
}
