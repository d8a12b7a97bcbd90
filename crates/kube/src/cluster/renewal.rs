//! A client whose credentials are issued for a time, and are fetched again when they no longer work.

use std::sync::Arc;

use http::{Request, Response, StatusCode};
use jiff::Timestamp;
use kube::{Client, Config, client::Body};
use plumb_core::{Problem, provider::TokenSource};
use serde_json::json;
use tokio::sync::Mutex;

use super::exec::Plugin;

/// Who hands out credentials.
pub(super) enum Issuer {
    Plugin(Box<Plugin>),
    InProcess(Arc<dyn TokenSource>),
}

struct Renewal {
    config: Config,
    issuer: Issuer,
    /// Holding the lock makes concurrent requests share one renewal.
    current: Mutex<Arc<Login>>,
}

struct Login {
    client: Client,
    expires: Option<Timestamp>,
}

/// A client for `config`, with the credentials of `issuer` if there is one.
pub(super) async fn client(config: Config, issuer: Option<Issuer>) -> Result<Client, Problem> {
    let Some(issuer) = issuer else { return plain(config) };
    let current = Mutex::new(log_in(config.clone(), &issuer).await?);
    let namespace = config.default_namespace.clone();
    let renewal = Arc::new(Renewal { config, issuer, current });
    Ok(Client::new(tower::service_fn(move |request| renewal.clone().send(request)), namespace))
}

fn plain(config: Config) -> Result<Client, Problem> {
    Client::try_from(config)
        .map_err(|error| Problem::caused("cannot use the kubeconfig's credentials", &error))
}

async fn log_in(mut config: Config, issuer: &Issuer) -> Result<Arc<Login>, Problem> {
    let credential = match issuer {
        Issuer::Plugin(plugin) => plugin.run().await?,
        Issuer::InProcess(source) => source.token().await?.into(),
    };
    let expires = credential.expiration_timestamp;
    credential.give_to(&mut config.auth_info);
    Ok(Arc::new(Login { client: plain(config)?, expires }))
}

impl Renewal {
    /// A request that is answered with 401 has had no effect, so it is safe to send again.
    async fn send(self: Arc<Self>, request: Request<Body>) -> kube::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let mut rejected = None;
        loop {
            let login = match self.login(rejected.as_ref()).await {
                Ok(login) => login,
                Err(problem) => return Ok(refusal(&problem)),
            };
            let request = Request::from_parts(head.clone(), body.clone().into());
            let answer = login.client.send(request).await?;
            if answer.status() != StatusCode::UNAUTHORIZED || rejected.replace(login).is_some() {
                return Ok(answer);
            }
        }
    }

    async fn login(&self, rejected: Option<&Arc<Login>>) -> Result<Arc<Login>, Problem> {
        let mut current = self.current.lock().await;
        let expired = current.expires.is_some_and(|at| at <= Timestamp::now());
        if expired || rejected.is_some_and(|it| Arc::ptr_eq(it, &current)) {
            *current = log_in(self.config.clone(), &self.issuer).await?;
        }
        Ok(current.clone())
    }
}

/// Stands in for the server's answer, so that callers know that the request had no effect.
fn refusal(problem: &Problem) -> Response<Body> {
    let message = Problem { hints: Vec::new(), ..problem.clone() }.to_string();
    let status = json!({"status": "Failure", "code": 401, "message": message});
    let mut answer = Response::new(status.to_string().into_bytes().into());
    *answer.status_mut() = StatusCode::UNAUTHORIZED;
    answer
}
