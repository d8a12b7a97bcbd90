//! The notes by which a stack proves to others that it has deleted a cluster.

use async_trait::async_trait;
use plumb_core::{
    Problem,
    provider::{Deletion, Deletions},
};
use plumb_kube::Endpoint;
use plumb_state::{Condition, Life, Notes, Record, Snapshot};
use serde::{Deserialize, Serialize};

use super::Graph;

/// Their resources live in clusters or in the state, and only ever mention one.
const NO_OWNERS: [&str; 2] = [plumb_kube::PACKAGE, "pulumi"];

/// A stack's word that it has deleted a cluster. It holds no secret.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Note {
    /// As `<project>/<stack>`.
    stack: String,
    /// The name of the resource that the cluster was.
    resource: String,
    certificates: Vec<String>,
}

impl Graph {
    /// Notes the cluster that a deleted object was, if it was one.
    pub(super) async fn note_deletion(&self, record: &Record) -> Result<(), Problem> {
        for endpoint in endpoints(record) {
            let (stack, resource) = (self.own.to_string(), record.urn.name().to_owned());
            let fingerprint = endpoint.fingerprint();
            let deletion = Note { stack, resource, certificates: endpoint.certificates };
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
            if self
                .deletions()
                .get(&fingerprint)
                .await?
                .is_some_and(|it: Note| it.stack == self.own.to_string())
            {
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
        let word = |Note { stack, resource, certificates }| Deletion {
            word: format!("the stack {stack} has deleted its resource `{resource}`"),
            certificates,
        };
        Ok(self.deletions().get(fingerprint).await?.map(word))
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
