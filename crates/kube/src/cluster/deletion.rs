//! Whether a cluster has been deleted, by the word of the stack that owned it or of its cloud.

use std::time::Duration;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use kube::{Client, Config, Error};
use plumb_core::{Problem, provider::Deletion};

use super::Clusters;
use crate::{endpoint::Endpoint, site::Site};

/// How long a cluster that is said to be deleted has to show that it is not.
const LAST_CALL: Duration = Duration::from_secs(5);

/// Of the cluster that `config` leads to, unless it is trusted without an authority of its own.
pub(super) fn fingerprint(config: &Config) -> Option<String> {
    let certificates = config.root_cert.iter().flatten().map(|it| STANDARD.encode(it)).collect();
    Endpoint::new(&config.cluster_url.to_string(), certificates).map(|it| it.fingerprint())
}

impl Clusters {
    /// How the cluster that has been reached as `sites` is known to be deleted, if it is.
    pub(crate) async fn deletion(&self, sites: &[Site]) -> Result<Option<String>, Problem> {
        let mut sites: Vec<_> =
            sites.iter().filter_map(|it| Some((it.fingerprint.as_ref()?, &it.server))).collect();
        sites.sort();
        sites.dedup();
        for (fingerprint, _) in &sites {
            let Some(deletion) = self.deletions.find(fingerprint).await? else { continue };
            let calls = sites.iter().map(|(_, server)| answers(server, &deletion));
            if futures::future::join_all(calls).await.contains(&true) {
                return Ok(None);
            }
            return Ok(Some(deletion.word));
        }
        Ok(None)
    }
}

/// Whether a server with a certificate from the cluster's authority is there. No credentials are
/// needed or sent, as a refusal is an answer too. What can't be asked is taken to answer.
async fn answers(server: &str, deletion: &Deletion) -> bool {
    let client = || {
        let mut config = Config::new(server.parse().ok()?);
        let certificates = deletion.certificates.iter().map(|it| STANDARD.decode(it).ok());
        config.root_cert = Some(certificates.collect::<Option<_>>()?);
        config.default_retry = false;
        Client::try_from(config).ok()
    };
    let Some(client) = client() else { return true };
    let answer = tokio::time::timeout(LAST_CALL, client.apiserver_version()).await;
    !matches!(answer, Err(_) | Ok(Err(Error::Service(_) | Error::HyperError(_))))
}
