//! Stands before every verb, and lets it through only to the cluster that its record is in.

use std::time::Duration;

use async_trait::async_trait;
use plumb_core::{
    Problem,
    event::Severity,
    lock,
    provider::{Context, Failure, Identity, Object},
};

use super::{
    KubeProvider, Session, makers,
    seat::{self, Home, Seat},
};
use crate::{
    cluster::{Access, Cause, Unreached},
    settings::Settings,
    site::Site,
    source::{Destination, Sources, Venue},
};

/// How long a new cluster may take to learn of an identity that has just been given access.
const ADMISSION: Duration = Duration::from_secs(30);

/// What a provider found when it was first used.
pub(super) enum Seating {
    Taken(Box<Seat>),
    /// In a preview: its settings are not known yet.
    Unknown,
    /// Its cluster does not answer, and its settings say what then becomes of the records.
    Silent(Problem),
}

/// Where a recorded object is. Only one that is [`Route::Here`] may be read or written.
pub(super) enum Route<'a> {
    Here(Session<'a>),
    /// In a preview: the provider's settings are not known yet.
    Unknown,
    /// Its cluster no longer exists. The text says how that is known.
    Gone(String),
    /// In this other cluster, which the user has confirmed a move from.
    Left(Site),
    /// Its cluster does not answer, and `skipUpdateUnreachable` is set.
    Skipped(Problem),
}

impl<'a> Route<'a> {
    /// For a verb that has no meaning anywhere but in the object's cluster.
    pub(super) fn session(self) -> Result<Session<'a>, Problem> {
        match self {
            Self::Here(session) => Ok(session),
            Self::Unknown => Err(not_known()),
            Self::Gone(reason) => Err(Problem::new(reason)),
            Self::Left(site) => Err(Problem::new(format!("it is in the cluster {site}"))),
            Self::Skipped(problem) => Err(problem),
        }
    }
}

fn not_known() -> Problem {
    Problem::new("the provider's settings are not known yet")
}

impl KubeProvider {
    /// The gate for a verb that has a record.
    pub(super) async fn route<'a>(
        &'a self,
        cx: &'a Context,
        object: &Object,
    ) -> Result<Route<'a>, Problem> {
        let place = seat::place_of(object);
        if self.is_unseated(cx).await
            && let Some(proof) =
                self.proof_of_deletion(cx, place, Site::of(object).as_ref()).await?
        {
            return Ok(Route::Gone(proof));
        }
        let seat = match self.seating(cx).await? {
            Seating::Taken(seat) => seat,
            Seating::Unknown => return Ok(Route::Unknown),
            Seating::Silent(_) if self.settings.delete_unreachable => {
                let reason = "its cluster does not answer, and `deleteUnreachable` is set";
                return Ok(Route::Gone(reason.into()));
            }
            Seating::Silent(problem) => return Ok(Route::Skipped(problem.clone())),
        };
        let judged;
        let home = match seat.homes.get(place) {
            _ if place == seat.place || Site::of(object).is_none() => None,
            Some(home) => Some(home),
            // An object that the program only reads.
            None => {
                judged = Home::judge(&seat.cluster, seat.site(), &[object], false).await?;
                Some(&judged)
            }
        };
        match home.filter(|home| !home.is_here) {
            Some(home) => self.away(cx, seat, place, home).await,
            None => Ok(Route::Here(self.seated(cx, seat))),
        }
    }

    /// The gate for an interrupted creation. `None` if what it made is out of reach for good.
    pub(super) async fn session_for_intent<'a>(
        &'a self,
        cx: &'a Context,
        identity: Option<&Identity>,
    ) -> Result<Option<Session<'a>>, Problem> {
        if let Some(Identity { place, .. }) = identity
            && self.is_unseated(cx).await
            && self.proof_of_deletion(cx, place, None).await?.is_some()
        {
            return Ok(None);
        }
        if matches!(self.seating(cx).await?, Seating::Silent(_)) && self.settings.delete_unreachable
        {
            return Ok(None);
        }
        let session = self.session(cx).await?;
        let seat = session.seat;
        let Some(Identity { place, .. }) = identity.filter(|it| it.place != seat.place) else {
            return Ok(Some(session));
        };
        // An intent has no notes. Unless UIDs say otherwise, the object's mark will tell.
        let sites = vec![Site::of_place(place)];
        let is_here = seat.site().is_by_uid(&sites) != Some(false);
        let guessed = Home { sites, is_own: true, is_here };
        match seat.homes.get(place).unwrap_or(&guessed) {
            home if home.is_here => Ok(Some(session)),
            home => self.away(cx, seat, place, home).await.map(|_| None),
        }
    }

    /// The gate for a verb that has no record.
    pub(super) async fn session<'a>(&'a self, cx: &'a Context) -> Result<Session<'a>, Problem> {
        self.session_if_known(cx).await?.ok_or_else(not_known)
    }

    /// As [`Self::session`]. `None` in a preview in which the settings are not known yet.
    pub(super) async fn session_if_known<'a>(
        &'a self,
        cx: &'a Context,
    ) -> Result<Option<Session<'a>>, Problem> {
        match self.seating(cx).await? {
            Seating::Taken(seat) => Ok(Some(self.seated(cx, seat))),
            Seating::Unknown => Ok(None),
            Seating::Silent(problem) => Err(problem.clone()),
        }
    }

    /// Says "not yet" while a cluster that the stack itself makes has not begun to answer.
    pub(super) async fn expect_cluster(&self, cx: &Context) -> Result<(), Failure> {
        let Some(access) = self.access()?.filter(|_| !self.seating.initialized()) else {
            return Ok(());
        };
        let Err(unreached) = self.clusters.reach(access, self.settings.limits).await else {
            return Ok(());
        };
        let (reason, patience) = match unreached.cause {
            Cause::Silence | Cause::Fault => ("the new cluster does not answer yet", None),
            Cause::Rejection => {
                ("the new cluster does not know the credentials yet", Some(ADMISSION))
            }
            Cause::Credentials => return Ok(()),
        };
        let (own, fingerprint) = (self.records(cx).0, unreached.fingerprint.as_deref());
        let is_elsewhere = |it: &Object| {
            Site::of(it).and_then(|it| it.fingerprint).is_some_and(|old| Some(&*old) != fingerprint)
        };
        let is_new = own.is_empty()
            || (own.iter().all(is_elsewhere) && !makers::of(cx, fingerprint).is_empty());
        if !(is_new && cx.stack_supplies(&self.resource, "kubeconfig")) {
            return Ok(());
        }
        self.clusters.forget_old_failure(access);
        let problem = unreached.problem.hint("to wait longer, set the resource's `customTimeouts`");
        Err(Failure::NotYet { reason: reason.into(), patience, problem })
    }

    /// Whether the cluster does not answer, and recorded resources are to stay as they are.
    pub(super) async fn skips(&self, cx: &Context) -> Result<bool, Problem> {
        Ok(matches!(self.seating(cx).await?, Seating::Silent(_)) && self.settings.skip_unreachable)
    }

    /// Whether the settings are known, and lead to no cluster that can be used.
    async fn is_unseated(&self, cx: &Context) -> bool {
        matches!(self.seating(cx).await, Err(_) | Ok(Seating::Silent(_)))
    }

    fn seated<'a>(&'a self, cx: &'a Context, seat: &'a Seat) -> Session<'a> {
        let (settings, policy, owner) = (&self.settings, self.policy, &*self.clusters.owner);
        Session { cx, cluster: seat.cluster.clone(), seat, settings, policy, owner }
    }

    fn access(&self) -> Result<Option<&Access>, Problem> {
        let access = self.settings.access.as_ref();
        if self.policy.require_explicit_cluster && access.is_some_and(Access::is_ambient) {
            return Err(Problem::new("the provider names no cluster, and the project requires it to")
                .detail("`plumb:requireExplicitCluster` rules out the current context.")
                .detail("A provider's `kubeconfig` that only repeats KUBECONFIG does not count.")
                .hint("run `plumb config set kubernetes:context <name>`, or give the provider a `context`"));
        }
        Ok(access)
    }

    /// The stack's Kubernetes objects: this provider's, and the others.
    pub(super) fn records(&self, cx: &Context) -> (Vec<Object>, Vec<Object>) {
        seat::partition(cx.recorded(|object| Site::of(object).is_some()), &self.resource)
    }

    pub(super) async fn seating(&self, cx: &Context) -> Result<&Seating, Problem> {
        self.seating.get_or_init(|| self.take_seat(cx)).await.as_ref().map_err(Problem::clone)
    }

    async fn take_seat(&self, cx: &Context) -> Result<Seating, Problem> {
        let say = |text| self.clusters.announce(Severity::Info, text);
        let Some(access) = self.access()? else {
            say(format!(
                "the cluster of the provider `{}` is not known yet",
                self.resource.urn.name()
            ));
            return Ok(Seating::Unknown);
        };
        let (own, others) = self.records(cx);
        let cluster = match self.clusters.reach(access, self.settings.limits).await {
            Ok(cluster) => cluster,
            Err(unreached) => return self.unreached(cx, unreached, own.first()).await,
        };
        let seat = Seat::take(cluster, &self.settings, &own, &others).await?;
        for (place, home) in seat.homes.iter().filter(|(_, it)| it.is_own && !it.is_here) {
            if seat.site().is_by_identifier(&home.sites) == Some(false) {
                lock(&self.clusters.left).insert(place.clone());
            }
            self.away(cx, &seat, place, home).await?;
        }
        say(format!("using the cluster {}", seat.site()));
        if seat.overrides_context() {
            say(format!(
                "objects that name no namespace stay in `{}`, although this context's is `{}`; \
                 the provider's `namespace` setting would move them",
                seat.namespace, seat.cluster.namespace
            ));
        }
        Ok(Seating::Taken(seat.into()))
    }

    async fn unreached(
        &self,
        cx: &Context,
        Unreached { cause, mut problem, .. }: Unreached,
        own: Option<&Object>,
    ) -> Result<Seating, Problem> {
        let Settings { delete_unreachable, skip_unreachable, .. } = self.settings;
        if cause == Cause::Silence && (delete_unreachable || skip_unreachable) {
            self.clusters.announce(Severity::Warning, problem.message.clone());
            return Ok(Seating::Silent(problem));
        }
        if !cause.is_of_credentials() && self.clusters.rehearsal.is_none() {
            problem = problem.hint("to rehearse on a local cluster instead, add `--sandbox`");
        }
        let Some(object) = own.filter(|_| cause != Cause::Fault) else { return Err(problem) };
        let place = seat::place_of(object);
        if let Some(proof) = self.proof_of_deletion(cx, place, Site::of(object).as_ref()).await? {
            let remedy = match cx.stack_supplies(&self.resource, "kubeconfig") {
                true => "run `plumb up --refresh` to make it again, or `plumb destroy`",
                false => "give the provider another cluster, or run `plumb destroy`",
            };
            return Err(Problem::new(proof).hint(remedy));
        }
        problem.hints.push(self.forget_hint(cx, place));
        Err(problem)
    }
}

#[async_trait]
impl Destination for KubeProvider {
    fn sources(&self) -> &Sources {
        &self.sources
    }

    async fn venue<'a>(&'a self, cx: &'a Context) -> Result<Option<Venue<'a>>, Failure> {
        self.expect_cluster(cx).await?;
        Ok(self.session_if_known(cx).await?.map(|session| session.venue(&self.sources)))
    }
}

impl<'a> Session<'a> {
    pub(super) fn venue(&self, sources: &'a Sources) -> Venue<'a> {
        let (place, namespace) = (self.seat.place.clone(), self.seat.namespace.clone());
        let (cx, settings, cluster) = (self.cx, self.settings, Some(self.cluster.clone()));
        Venue {
            cx,
            sources,
            settings,
            cluster,
            place,
            former_places: self.seat.former_places(),
            namespace,
        }
    }
}
