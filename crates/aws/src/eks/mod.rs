//! EKS: the tokens that its clusters take, and its word on whether one exists.

mod command;
mod token;

use std::time::Duration;

use plumb_core::Problem;
use serde_json::Value as Json;

pub use self::{command::TokenCommand, token::token};
use crate::Session;

/// How long EKS may stay silent.
const PATIENCE: Duration = Duration::from_secs(5);

/// What EKS says of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cluster {
    /// Its ARN, which a later cluster of the same name has too.
    pub arn: String,
    /// Its API server's address. One that is being created has none yet.
    pub endpoint: Option<String>,
    /// Its certificate authority, as PEM in base64.
    pub authority: Option<String>,
}

impl Session {
    /// The cluster of this name in the caller's account. `None` only if EKS says that there is none.
    pub async fn describe_cluster(
        &self,
        region: &str,
        name: &str,
    ) -> Result<Option<Cluster>, Problem> {
        let failed = format!("cannot ask EKS about the cluster `{name}`");
        let mut url = self.url("EKS", region)?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["clusters", name]);
        }
        let request = http::Request::get(url.as_str()).body(Vec::new());
        let mut request = request.map_err(|error| Problem::caused(&failed, &error))?;
        self.sign(&mut request, "eks", region).await?;
        let exchange = async {
            let client = plumb_tools::http::client(&url, PATIENCE)?;
            let response = client.execute(request.try_into()?).await?;
            let kind = response.headers().get("x-amzn-errortype").cloned();
            Ok((response.status(), kind, response.bytes().await?))
        };
        let (status, kind, body) = exchange
            .await
            .map_err(|error: reqwest::Error| Problem::caused(&failed, &error.without_url()))?;
        if kind.is_some_and(|it| it.as_bytes().starts_with(b"ResourceNotFoundException")) {
            return Ok(None);
        }
        let answer: Json = serde_json::from_slice(&body).unwrap_or_default();
        let text = |pointer| answer.pointer(pointer)?.as_str().map(str::to_owned);
        let arn = text("/cluster/arn").filter(|_| status.is_success());
        let arn =
            arn.ok_or_else(|| Problem::new(failed).detail(format!("It answered {status}.")))?;
        let (endpoint, authority) =
            (text("/cluster/endpoint"), text("/cluster/certificateAuthority/data"));
        Ok(Some(Cluster { arn, endpoint, authority }))
    }
}
