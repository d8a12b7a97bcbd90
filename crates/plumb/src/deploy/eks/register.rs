//! Which clusters are EKS's, and AWS's word on whether one of them still exists.
//!
//! "No such cluster" proves something only from the cluster's own account and region, which a
//! kubeconfig does not tell. So they are noted while the cluster is there to be described.

use std::time::Duration;

use futures::{StreamExt as _, future::ready, stream::FuturesUnordered};
use plumb_aws::{Arn, Choice, Session, eks::Cluster};
use plumb_core::{Problem, provider::Deletion};
use plumb_kube::Endpoint;
use plumb_state::{Notes, Store};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

/// How long AWS is waited for. Without its answer, there is just no proof.
const PATIENCE: Duration = Duration::from_secs(4);

/// By fingerprint, for all the stacks of a backend.
pub(crate) struct Register(Notes);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    arn: String,
    endpoint: String,
    certificates: Vec<String>,
}

impl Register {
    pub(crate) fn of(store: &Store) -> Self {
        Self(store.notes("eks-clusters"))
    }

    pub(super) async fn entry(&self, fingerprint: &str) -> Result<Option<Entry>, Problem> {
        self.0.get(fingerprint).await
    }

    /// Notes the cluster that `session` knows by `name`, if it is the one with the fingerprint.
    pub(super) async fn note(
        &self,
        fingerprint: &str,
        name: &str,
        session: &Session,
    ) -> Result<(), Problem> {
        let Some(region) = session.region() else { return Ok(()) };
        if self.entry(fingerprint).await?.is_none()
            && let Some(Cluster { arn, endpoint: Some(endpoint), authority: Some(authority) }) =
                session.describe_cluster(region, name).await?
            && let Some(found) = Endpoint::at(&endpoint, &authority)
            && found.fingerprint() == fingerprint
        {
            let entry = Entry { arn, endpoint, certificates: found.certificates };
            self.0.put(fingerprint, &entry).await?;
        }
        Ok(())
    }
}

impl Entry {
    /// Asks AWS as each of the `witnesses`, and believes the first that is of the right account.
    pub(super) async fn deletion(self, witnesses: Vec<Choice>) -> Option<Deletion> {
        let arn = Arn::parse(&self.arn)?;
        let (region, name) = (arn.region, arn.resource.strip_prefix("cluster/")?);
        let ask = |witness| async {
            let session = Session::load(Choice { region: Some(region.into()), ..witness }).await;
            let caller = session.caller().await.ok()?;
            let caller = Arn::parse(&caller)?;
            ((caller.partition, caller.account) == (arn.partition, arn.account)).then_some(())?;
            session.describe_cluster(region, name).await.ok()
        };
        let mut answers =
            witnesses.into_iter().map(ask).collect::<FuturesUnordered<_>>().filter_map(ready);
        let answer = timeout(PATIENCE, answers.next()).await.ok()??;
        Some(Deletion { word: self.word(answer)?, certificates: self.certificates.clone() })
    }

    /// A cluster keeps its address for life, which it need not do with its authority.
    fn word(&self, answer: Option<Cluster>) -> Option<String> {
        let arn = &self.arn;
        let Some(namesake) = answer else {
            return Some(format!("AWS says that `{arn}` does not exist"));
        };
        (namesake.endpoint? != self.endpoint)
            .then(|| format!("AWS says that `{arn}` is now another cluster"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_absence_or_a_namesake_at_another_address_is_proof() {
        let entry =
            Entry { arn: "a".into(), endpoint: "https://old".into(), certificates: Vec::new() };
        let at = |it: Option<&str>| Cluster {
            arn: "a".into(),
            endpoint: it.map(Into::into),
            authority: None,
        };
        assert_eq!(entry.word(None).unwrap(), "AWS says that `a` does not exist");
        assert!(entry.word(Some(at(Some("https://new")))).unwrap().ends_with("another cluster"));
        assert_eq!(
            (entry.word(Some(at(Some("https://old")))), entry.word(Some(at(None)))),
            (None, None)
        );
    }
}
