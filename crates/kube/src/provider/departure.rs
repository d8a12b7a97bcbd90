//! What it means that a provider reaches another cluster than the one that its objects are in.

use plumb_core::{
    Map, Problem, lock,
    provider::{Context, Succession},
};

use super::{
    KubeProvider,
    gate::{Route, Seating},
    makers,
    seat::{self, Home, Seat},
};
use crate::{cluster::Access, settings::Settings, site::Site};

impl KubeProvider {
    /// Judges this provider's settings before they are recorded in place of the `old` ones.
    pub(super) async fn succession(&self, cx: &Context, old: &Map) -> Result<Succession, Problem> {
        let (Ok(old), Some(_)) = (self.clusters.settings(old), &self.settings.access) else {
            return Ok(Succession::Update);
        };
        let is_alike =
            self.settings == Settings { access: self.settings.access.clone(), ..old.clone() };
        let in_place = if is_alike { Succession::Same } else { Succession::Update };
        self.check_not_adrift(cx, &old).await?;
        let Some(old_access) = old.access.as_ref().filter(|_| !self.records(cx).0.is_empty())
        else {
            return Ok(in_place);
        };
        // Unreachable is no excuse while the old settings still reach the objects.
        let reached_before = || async { self.clusters.reach(old_access, old.limits).await.ok() };
        let seat = match self.seating(cx).await? {
            Seating::Taken(seat) => seat,
            Seating::Silent(problem) if reached_before().await.is_some() => {
                return Err(problem.clone().detail("The recorded settings still reach a cluster."));
            }
            Seating::Silent(_) | Seating::Unknown => return Ok(Succession::Update),
        };
        let Some((place, home)) = seat.homes.iter().find(|(_, it)| it.is_own && !it.is_here) else {
            return Ok(in_place);
        };
        if old.access == self.settings.access {
            return Ok(Succession::Update);
        }
        if let Route::Left(_) = self.away(cx, seat, place, home).await? {
            return Ok(Succession::Replace);
        }
        match reached_before().await {
            Some(before) if before.site.is_by_uid(&home.sites) != Some(false) => {
                Err(self.wrong_cluster(cx, seat, place, home))
            }
            _ => Ok(Succession::Update),
        }
    }

    /// A kubeconfig from a stack that has been destroyed arrives as none at all. That must not lead
    /// to whichever cluster is the current one, although the old cluster is known to be gone.
    async fn check_not_adrift(&self, cx: &Context, old: &Settings) -> Result<(), Problem> {
        let is_ambient = self.settings.access.as_ref().is_some_and(Access::is_ambient);
        let Some(named) = old.access.as_ref().filter(|it| is_ambient && !it.is_ambient()) else {
            return Ok(());
        };
        if self.policy.allow_move || self.clusters.reach(named, old.limits).await.is_ok() {
            return Ok(());
        }
        if let Ok(Seating::Taken(seat)) = self.seating(cx).await
            && seat.homes.values().any(|home| home.is_own && home.is_here)
        {
            return Ok(());
        }
        Err(Problem::new(
            "the provider no longer names a cluster, and the one that it named can't be reached",
        )
        .detail("It would use the current context. Nothing was written.")
        .hint("if its kubeconfig is another stack's output, run `plumb up` there first")
        .hint("to drop the records of a deleted cluster, run `plumb refresh` or `plumb destroy`")
        .hint("to use the current context on purpose, run `plumb up --allow-move`"))
    }

    /// What becomes of the records of a `home` that is not the seat's cluster.
    pub(super) async fn away<'a>(
        &self,
        cx: &Context,
        seat: &Seat,
        place: &str,
        home: &Home,
    ) -> Result<Route<'a>, Problem> {
        if let Some(proof) = self.proof_of_deletion(cx, place, home.sites.last()).await? {
            return Ok(Route::Gone(proof));
        }
        let is_succeeded = |old: &Site| {
            makers::is_successor(cx, seat.site().fingerprint.as_deref(), old.fingerprint.as_deref())
        };
        let is_left = self.policy.allow_move || lock(&self.clusters.left).contains(place);
        if is_left || home.sites.last().is_some_and(is_succeeded) {
            return Ok(Route::Left(home.site()));
        }
        if home.is_own && self.settings.delete_unreachable {
            let word = "the provider reaches another, and `deleteUnreachable` is set";
            return Ok(Route::Gone(gone(&home.site(), word)));
        }
        Err(self.wrong_cluster(cx, seat, place, home))
    }

    /// How the cluster at `place` is known to be deleted. Every source of such proof is asked here.
    ///
    /// `site` is that of the object in question, which may be one that the program only reads.
    pub(super) async fn proof_of_deletion(
        &self,
        cx: &Context,
        place: &str,
        site: Option<&Site>,
    ) -> Result<Option<String>, Problem> {
        let mut proofs = self.proofs.lock().await;
        if let Some(known) = proofs.get(place) {
            return Ok(known.clone());
        }
        let recorded = cx.recorded(|object| seat::place_of(object) == place);
        let sites = recorded.iter().filter_map(|it| Site::of(&it.object));
        let sites: Vec<_> = sites.chain(site.cloned()).collect();
        let proof = self.clusters.deletion(&sites).await?;
        let proof = proof.zip(sites.last()).map(|(proof, site)| gone(site, &proof));
        proofs.insert(place.to_owned(), proof.clone());
        Ok(proof)
    }

    fn wrong_cluster(&self, cx: &Context, seat: &Seat, place: &str, home: &Home) -> Problem {
        Problem::new(
            "the provider reaches another cluster than the one that the stack's objects are in",
        )
        .detail(format!("They are in the cluster {} (id {place}).", home.site()))
        .detail(format!("It reaches the cluster {} (id {}).", seat.site(), seat.place))
        .detail("Nothing was written for them.")
        .hint("check the current context, KUBECONFIG and the provider's settings")
        .hint(self.forget_hint(cx, place))
        .hint("to move the objects on purpose, run `plumb up --allow-move`")
    }

    pub(super) fn forget_hint(&self, cx: &Context, place: &str) -> String {
        let sandbox = if self.clusters.rehearsal.is_some() { " --sandbox" } else { "" };
        format!(
            "only if the stack's cluster is gone for good, or is to be deleted with all in it: \
             `plumb state forget-cluster {place} -s {}{sandbox}` drops the records, and leaves \
             the objects unmanaged",
            cx.urn().stack()
        )
    }
}

fn gone(site: &Site, how_known: &str) -> String {
    format!("the cluster {site} is gone: {how_known}")
}
