//! Answers what a chart asks of its cluster.

use async_trait::async_trait;
use plumb_core::{Problem, provider::Failure};
use plumb_helm::{ObjectId, split_api};
use serde_json::{Value as Json, json};

use crate::{
    cluster::patience,
    cluster::{ApiError, Collection, Depth},
    object::address::Kind,
    source::Venue,
};

/// What is assumed where objects are written to files: the stable APIs of this version.
const ASSUMED_MINOR: &str = "34";
const ASSUMED_APIS: &[&str] = &[
    "admissionregistration.k8s.io/v1",
    "apiextensions.k8s.io/v1",
    "apiregistration.k8s.io/v1",
    "apps/v1",
    "authentication.k8s.io/v1",
    "authorization.k8s.io/v1",
    "autoscaling/v1",
    "autoscaling/v2",
    "batch/v1",
    "certificates.k8s.io/v1",
    "coordination.k8s.io/v1",
    "discovery.k8s.io/v1",
    "events.k8s.io/v1",
    "flowcontrol.apiserver.k8s.io/v1",
    "networking.k8s.io/v1",
    "node.k8s.io/v1",
    "policy/v1",
    "rbac.authorization.k8s.io/v1",
    "resource.k8s.io/v1",
    "scheduling.k8s.io/v1",
    "storage.k8s.io/v1",
    "v1",
];

#[async_trait]
impl plumb_helm::Cluster for Venue<'_> {
    async fn version(&self) -> Result<Json, Failure> {
        let Some(cluster) = &self.cluster else {
            let version = format!("v1.{ASSUMED_MINOR}.0");
            return Ok(json!({"major": "1", "minor": ASSUMED_MINOR, "gitVersion": version}));
        };
        let all =
            cluster.discovery.version().await.map_err(|it| unread("the cluster's version", &it))?;
        Ok(json!({"major": all["major"], "minor": all["minor"], "gitVersion": all["gitVersion"]}))
    }

    async fn apis(&self) -> Result<Vec<String>, Failure> {
        let Some(cluster) = &self.cluster else {
            return Ok(ASSUMED_APIS.iter().map(ToString::to_string).collect());
        };
        let catalogue = cluster.discovery.catalogue().await;
        Ok(catalogue.map_err(|it| unread("the cluster's APIs", &it))?.apis.clone())
    }

    async fn serves(&self, api: &str) -> Result<bool, Failure> {
        let (version, name) = split_api(api);
        let Some(cluster) = &self.cluster else { return Ok(ASSUMED_APIS.contains(&version)) };
        let Ok(kind) = Kind::checked(version, name.unwrap_or_default()) else { return Ok(false) };
        let served = match name {
            Some(_) => cluster.discovery.find(&kind).await.map(|it| it.is_some()),
            None => cluster.discovery.lists(&kind).await,
        };
        served.map_err(|error| patience::of_discovery(&kind, &error))
    }

    async fn look_up(&self, id: &ObjectId) -> Result<Option<Json>, Failure> {
        let (Some(cluster), Ok(kind)) = (&self.cluster, Kind::checked(&id.api_version, &id.kind))
        else {
            return Ok(None);
        };
        let served = cluster.discovery.find(&kind).await;
        let Some(served) = served.map_err(|error| patience::of_discovery(&kind, &error))? else {
            return Ok(None);
        };
        let namespace = Some(id.namespace.clone()).filter(|it| served.namespaced && !it.is_empty());
        let is_nowhere = served.namespaced && namespace.is_none();
        let collection = Collection::new(kind, &served.plural, namespace);
        let failed = |error| unread(&format!("the {} that the chart looks up", id.kind), &error);
        match id.name.as_str() {
            "" => {
                let mut items =
                    cluster.api.list_all(&collection, Depth::Whole).await.map_err(failed)?;
                for item in &mut items {
                    (item["apiVersion"], item["kind"]) = (json!(id.api_version), json!(id.kind));
                }
                let kind = format!("{}List", id.kind);
                Ok(Some(
                    json!({"apiVersion": id.api_version, "kind": kind, "metadata": {}, "items": items}),
                ))
            }
            _ if is_nowhere => Ok(None),
            name => cluster.api.get(&collection, name).await.map_err(failed),
        }
    }
}

fn unread(what: &str, error: &ApiError) -> Failure {
    patience::of_read(Problem::new(format!("cannot read {what}")), "the API server is busy", error)
}
