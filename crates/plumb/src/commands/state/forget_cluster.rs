use std::collections::{BTreeMap, BTreeSet};

use plumb_core::Problem;
use plumb_kube::Site;
use plumb_state::{Body, Life, RecordId, Snapshot, edit};

use super::Consent;
use crate::{context::Context, display::text::counted};

/// Forget the objects of a cluster that is gone for good
///
/// Protected ones are forgotten too. The next `up` creates them anew, in the cluster that their
/// provider then reaches.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The cluster's id, context or address; not needed if the stack has only one
    cluster: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

/// A cluster that the stack has records of.
struct Cluster {
    site: Site,
    records: BTreeSet<RecordId>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let mut what = String::new();
        let forget = |snapshot: &Snapshot| {
            let Cluster { site, records } = choose(clusters(snapshot), self.cluster.as_deref())?;
            what = format!("{} in the cluster {site}", counted(records.len(), "object"));
            if !self.consent.yes {
                cx.ui.note(format!("The stack records {what}."));
            }
            Ok(edit::forget(snapshot, &records))
        };
        self.consent.edit(cx, forget).await?;
        cx.ui.note(format!("Forgot {what}."));
        Ok(())
    }
}

/// By id.
fn clusters(snapshot: &Snapshot) -> BTreeMap<String, Cluster> {
    let mut clusters = BTreeMap::new();
    for (id, record) in &snapshot.records {
        let (identity, site) = match &record.body {
            Body::Managed { life: Life::Created(object, _), .. }
            | Body::External { object, .. } => {
                let Some(site) = Site::of(object) else { continue };
                (&object.identity, Some(site))
            }
            Body::Managed { life: Life::Creating(desired), .. } => (&desired.identity, None),
            Body::Component { .. } | Body::Provider { .. } => continue,
        };
        let Some(identity) = identity else { continue };
        let unnamed =
            || Cluster { site: Site::of_place(&identity.place), records: BTreeSet::new() };
        let cluster = clusters.entry(identity.place.clone()).or_insert_with(unnamed);
        cluster.records.insert(*id);
        if let Some(site) = site {
            cluster.site = site;
        }
    }
    clusters
}

fn choose(mut clusters: BTreeMap<String, Cluster>, name: Option<&str>) -> Result<Cluster, Problem> {
    if clusters.is_empty() {
        return Err(Problem::new("the stack records no object in any cluster"));
    }
    if let Some(cluster) = name.and_then(|id| clusters.remove(id)) {
        return Ok(cluster);
    }
    let lines = clusters.iter().map(|(id, Cluster { site, records })| {
        format!("{id}: {} in the cluster {site}", counted(records.len(), "object"))
    });
    let listing = lines.collect::<Vec<_>>().join("\n");
    let is_named = |Cluster { site, .. }: &Cluster| {
        name.is_none_or(|name| !name.is_empty() && (site.context == name || site.server == name))
    };
    let mut named = clusters.into_values().filter(is_named);
    let message = match (named.next(), named.next(), name) {
        (Some(cluster), None, _) => return Ok(cluster),
        (None, _, Some(name)) => format!("the stack records no cluster `{name}`"),
        (.., Some(name)) => format!("`{name}` stands for more than one cluster"),
        (.., None) => "the stack has objects in more than one cluster".to_owned(),
    };
    Err(Problem::new(message).detail(listing).hint("run `plumb state forget-cluster <id>`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_chosen_only_by_a_name_that_no_other_has() {
        let chosen = |name| {
            let cluster = |(id, server): (&str, &str)| {
                let mut site = Site::of_place(server);
                site.context = "kind".into();
                (id.to_owned(), Cluster { site, records: BTreeSet::new() })
            };
            let clusters = [("1", "https://a"), ("2", "https://b")].map(cluster).into();
            choose(clusters, name).map_or_else(|problem| problem.message, |it| it.site.server)
        };
        assert_eq!([chosen(Some("2")), chosen(Some("https://a"))], ["https://b", "https://a"]);
        assert!(chosen(None).contains("more than one") && chosen(Some("kind")).contains("more"));
        assert_eq!(chosen(Some("3")), "the stack records no cluster `3`");
    }
}
