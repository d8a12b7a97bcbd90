//! Gets the Kubernetes provider into EKS clusters, with the stack's own AWS credentials.

mod register;
mod signers;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use plumb_aws::{Choice, Session, StandIn, eks::TokenCommand};
use plumb_core::{
    Map, Problem, lock,
    provider::{Deletion, Deletions, Door, Logins, Token, TokenSource},
};
use plumb_state::Snapshot;
use tokio::sync::OnceCell;

pub(super) use self::register::Register;
use self::signers::{Circumstances, Signer};

type Records = Box<dyn Fn() -> Snapshot + Send + Sync>;

/// What one command knows of EKS.
pub(super) struct Eks {
    /// The stack's `aws:` configuration.
    configured: Map,
    /// Under `--sandbox`.
    stand_in: Option<Arc<dyn StandIn>>,
    register: Register,
    /// Whose word is taken before AWS is asked.
    stacks: Arc<dyn Deletions>,
    records: Mutex<Records>,
    ways: Mutex<Vec<Arc<Way>>>,
}

/// One signer's tokens for one cluster.
struct Way {
    signer: Signer,
    cluster: String,
    fingerprint: Option<String>,
    session: OnceCell<Session>,
    caller: OnceCell<Result<String, Problem>>,
    is_accepted: Mutex<bool>,
}

impl Eks {
    pub(super) fn new(
        configured: Map,
        stand_in: Option<Arc<dyn StandIn>>,
        register: Register,
        stacks: Arc<dyn Deletions>,
        prior: Snapshot,
    ) -> Self {
        let records = Mutex::new(Box::new(move || prior.clone()) as Records);
        Self { configured, stand_in, register, stacks, records, ways: Mutex::default() }
    }

    /// Looks for a cluster's maker in a run's `records` from now on.
    pub(super) fn follow(&self, records: impl Fn() -> Snapshot + Send + Sync + 'static) {
        *lock(&self.records) = Box::new(records);
    }

    /// Notes which EKS clusters have been entered, so that AWS can be asked about them later.
    pub(super) async fn take_note(&self) {
        let ways = lock(&self.ways).clone();
        for way in ways.iter().filter(|way| *lock(&way.is_accepted)) {
            if let Some(fingerprint) = &way.fingerprint {
                // Not everybody who may enter a cluster may also describe it.
                let _ = self.register.note(fingerprint, &way.cluster, way.session().await).await;
            }
        }
    }

    async fn circumstances(&self, fingerprint: Option<&str>) -> Result<Circumstances<'_>, Problem> {
        let emulator = match &self.stand_in {
            Some(stand_in) => Some(stand_in.start().await?),
            None => None,
        };
        let records = lock(&self.records)();
        let maker = fingerprint.and_then(|it| signers::maker(&records, it));
        let has_ambient_keys = std::env::var_os("AWS_ACCESS_KEY_ID").is_some();
        Ok(Circumstances { maker, configured: &self.configured, emulator, has_ambient_keys })
    }
}

#[async_trait]
impl Logins for Eks {
    async fn ways(&self, door: &Door) -> Result<Vec<Arc<dyn TokenSource>>, Problem> {
        if !TokenCommand::is_meant_by(&door.plugin) {
            return Ok(Vec::new());
        }
        let circumstances = self.circumstances(door.fingerprint.as_deref()).await?;
        let Some((cluster, signers)) = circumstances.signers(door)? else { return Ok(Vec::new()) };
        let mut known = lock(&self.ways);
        // A cluster that is waited for is tried many times, and its roles are assumed once.
        let mut way = |signer| -> Arc<dyn TokenSource> {
            let is_it = |it: &&Arc<Way>| {
                (&it.signer, &it.cluster, &it.fingerprint) == (&signer, &cluster, &door.fingerprint)
            };
            if let Some(way) = known.iter().find(is_it) {
                return way.clone();
            }
            let (cluster, fingerprint) = (cluster.clone(), door.fingerprint.clone());
            let (session, caller, is_accepted) = Default::default();
            known
                .push_mut(Arc::new(Way {
                    signer,
                    cluster,
                    fingerprint,
                    session,
                    caller,
                    is_accepted,
                }))
                .clone()
        };
        Ok(signers.into_iter().map(&mut way).collect())
    }
}

#[async_trait]
impl Deletions for Eks {
    async fn find(&self, fingerprint: &str) -> Result<Option<Deletion>, Problem> {
        if let Some(deletion) = self.stacks.find(fingerprint).await? {
            return Ok(Some(deletion));
        }
        let Some(entry) = self.register.entry(fingerprint).await? else { return Ok(None) };
        let mut witnesses: Vec<Choice> =
            lock(&self.ways).iter().map(|it| it.signer.choice.clone()).collect();
        for witness in self.circumstances(Some(fingerprint)).await?.witnesses() {
            if !witnesses.contains(&witness) {
                witnesses.push(witness);
            }
        }
        Ok(entry.deletion(witnesses).await)
    }
}

impl Way {
    async fn session(&self) -> &Session {
        self.session.get_or_init(|| Session::load(self.signer.choice.clone())).await
    }
}

#[async_trait]
impl TokenSource for Way {
    async fn token(&self) -> Result<Token, Problem> {
        self.session().await.cluster_token(&self.cluster).await
    }

    fn whose(&self) -> &str {
        &self.signer.whose
    }

    fn cluster(&self) -> &str {
        &self.cluster
    }

    async fn remedies(&self) -> Vec<String> {
        match self.caller.get_or_init(|| async { self.session().await.caller().await }).await {
            Ok(arn) => vec![
                format!(
                    "they are those of `{arn}`; give that an access entry, or map it in `aws-auth`"
                ),
                "if the program gives it one, run `plumb up --skip-preview --continue-on-error`"
                    .into(),
            ],
            Err(_) => vec!["renew them: AWS does not say whose they are".into()],
        }
    }

    fn accepted(&self) {
        *lock(&self.is_accepted) = true;
    }
}
