//! The first contact with a cluster: which credentials it takes, and which cluster it is.

use std::time::Duration;

use kube::Config;
use plumb_core::{Problem, provider::Door};

use super::{
    Access, Api, ApiError, Cause, Class, Cluster, Clusters, Collection, Discovery, Evidence,
    Limits, Mirror, Unreached, Watches, deletion,
    exec::Plugin,
    renewal::{self, Issuer},
};
use crate::{object::address::Kind, site::Site};

/// How long a cluster may take over its first answer, unless the provider sets a `timeout`.
const FIRST_ANSWER: Duration = Duration::from_secs(10);
/// The context in the kubeconfig of every `eks.Cluster`.
const NAMELESS: &str = "aws";

impl Clusters {
    pub(super) async fn connect(
        &self,
        access: &Access,
        limits: Limits,
    ) -> Result<Cluster, Unreached> {
        let (mut config, context) = access.load(&self.root).await?;
        // An audit log then shows which stack made each request.
        let agent = format!("plumb/{} ({})", env!("CARGO_PKG_VERSION"), self.owner).parse().ok();
        config.headers.extend(agent.map(|agent| (http::header::USER_AGENT, agent)));
        let mut site = Site::at(context, &config.cluster_url);
        site.fingerprint = deletion::fingerprint(&config);
        let plugin = Plugin::take(&mut config.auth_info, &self.root, &self.events);
        let greet = |issuer, site| greet(config.clone(), issuer, site, limits);
        let Some(plugin) = plugin else { return greet(None, site).await };

        let (fingerprint, is_inline) = (site.fingerprint.clone(), access.is_inline());
        let door = Door { fingerprint, is_inline, plugin: plugin.described() };
        let mut first: Option<Unreached> = None;
        for way in self.logins.ways(&door).await? {
            let mut site = site.clone();
            if site.context == NAMELESS {
                site.context = way.cluster().to_owned();
            }
            let mut failure = match greet(Some(Issuer::InProcess(way.clone())), site).await {
                Err(failure) if failure.cause.is_of_credentials() => failure,
                reached => return reached.inspect(|_| way.accepted()),
            };
            let tried = format!("Tried the credentials of {}", way.whose());
            if let Some(first) = &mut first {
                first.problem.details.push(format!("{tried} too: {}.", failure.problem.message));
                continue;
            }
            failure.problem.details.push(tried + ".");
            if failure.cause == Cause::Rejection {
                failure.problem.hints = way.remedies().await;
            }
            first = Some(failure);
        }
        let run = |plugin| greet(Some(Issuer::Plugin(Box::new(plugin))), site);
        match first {
            None => run(plugin).await,
            // The command knows more ways to log in, such as a prompt for a second factor.
            Some(first) if plugin.is_installed() && self.rehearsal.is_none() => {
                run(plugin).await.map_err(|_| first)
            }
            Some(first) => Err(first),
        }
    }
}

async fn greet(
    config: Config,
    issuer: Option<Issuer>,
    mut site: Site,
    limits: Limits,
) -> Result<Cluster, Unreached> {
    let namespace = config.default_namespace.clone();
    let client = renewal::client(config, issuer).await?;
    let api = Api::new(client.clone(), limits);

    let namespaces = Collection::new(Kind::new("v1", "Namespace"), "namespaces", None);
    let limit = limits.timeout.unwrap_or(FIRST_ANSWER);
    let silence = |_| Err(ApiError::Unanswered(format!("no answer within {limit:?}")));
    let first = tokio::time::timeout(limit, api.get(&namespaces, "kube-system"));
    site.uid = match first.await.unwrap_or_else(silence) {
        Ok(system) => system.and_then(|it| it["metadata"]["uid"].as_str().map(Into::into)),
        Err(error) if error.class() == Class::Forbidden => None,
        Err(error) => return Err(unreached(&site, &error)),
    };
    let (evidence, discovery) = (Evidence::new(api.clone(), client), Discovery::new(api.clone()));
    let (mirror, watches) = (Mirror::new(api.clone()), Watches::new(api.clone()));
    let (dry_runs, facts) = Default::default();
    Ok(Cluster { site, namespace, api, discovery, mirror, dry_runs, watches, evidence, facts })
}

fn unreached(site: &Site, error: &ApiError) -> Unreached {
    let problem =
        Problem::new(format!("cannot reach the cluster {site}")).detail(error.to_string());
    if error.class() == Class::Unauthenticated || error.is_distrust() {
        let (message, hint) = match error.is_untrusted_server() {
            true => (
                format!("the certificate of the cluster {site} is not trusted"),
                "correct the kubeconfig's address and authority; a rebuilt cluster has a new one",
            ),
            false => (
                format!("the credentials for the cluster {site} are rejected"),
                "renew them, or check that the kubeconfig's context names a user that it has",
            ),
        };
        let problem = Problem { message, ..problem }.hint(hint);
        let cause = if error.is_distrust() { Cause::Credentials } else { Cause::Rejection };
        return Unreached { cause, fingerprint: site.fingerprint.clone(), ..problem.into() };
    }
    let problem = problem.hint("check that it is running, and that this machine can reach it");
    let cause =
        if matches!(error, ApiError::Unanswered(_)) { Cause::Silence } else { Cause::Fault };
    Unreached { cause, fingerprint: site.fingerprint.clone(), ..problem.into() }
}
