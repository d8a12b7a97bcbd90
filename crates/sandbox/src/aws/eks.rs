//! EKS, played by the front itself, since moto's has no servers and lacks half of the API.
//!
//! A [`Cluster`] is data: what EKS would say about it and its parts. Its [`Instance`] is the control
//! plane. A request changes a copy of the data, which is kept only if all of it has succeeded.

mod access;
mod addons;
mod aws_auth;
mod catalog;
mod chores;
mod cloud;
mod cluster;
mod groups;
mod instance;
mod judge;
mod parts;
mod routes;
mod token;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use plumb_core::lock;
use serde_json::{Value as Json, json};

pub(super) use self::{cloud::Cloud, judge::JUDGE};
use self::{cluster::Cluster, instance::Instance};
use super::{answer::Refusal, call::Call, folder::Folder};
use crate::setup::Setup;

type Outcome<T = Json> = Result<T, Refusal>;

pub(super) struct Eks {
    folder: Folder,
    setup: Setup,
    /// The front's URL, and that of the OIDC issuers.
    front: String,
    issuer: String,
    /// By ARN.
    clusters: Mutex<BTreeMap<String, Hosted>>,
    /// Held for a whole write. It has the answers by request token, for a client that tries again.
    turn: tokio::sync::Mutex<HashMap<String, Json>>,
}

#[derive(Clone)]
struct Hosted {
    cluster: Arc<Cluster>,
    instance: Arc<Instance>,
}

impl Eks {
    pub(super) fn new(folder: Folder, setup: Setup, front: &str, issuer: &str) -> Self {
        let (clusters, turn) = Default::default();
        Self { folder, setup, front: front.into(), issuer: issuer.into(), clusters, turn }
    }

    pub(super) async fn stop(&self) {
        let _turn = self.turn.lock().await;
        let all = std::mem::take(&mut *lock(&self.clusters));
        futures::future::join_all(all.values().map(|it| it.instance.stop())).await;
    }

    pub(super) async fn answer(&self, call: &Call, cloud: &Cloud<'_>) -> Outcome {
        let mut body = call.json()?;
        if !call.writes() {
            return self.route(call, body, cloud).await;
        }
        let token = body.as_object_mut().and_then(|it| it.remove("clientRequestToken"));
        let token = token.map(|it| format!("{} {} {it}", cloud.arn(""), call.request.uri()));
        let mut answers = self.turn.lock().await;
        if let Some(answer) = token.as_ref().and_then(|token| answers.get(token)) {
            return Ok(answer.clone());
        }
        let answer = self.route(call, body, cloud).await?;
        answers.extend(token.map(|token| (token, answer.clone())));
        Ok(answer)
    }

    async fn route(&self, call: &Call, body: Json, cloud: &Cloud<'_>) -> Outcome {
        let segments = call.segments();
        let path: Vec<_> = segments.iter().map(String::as_str).collect();
        let name = match (call.request.method().as_str(), &path[..]) {
            ("POST", ["clusters"]) => return self.create(body, cloud).await,
            ("DELETE", ["clusters", name]) => return self.delete(name, cloud).await,
            ("GET", ["clusters"]) => {
                let (here, all) = (cloud.arn("cluster/"), lock(&self.clusters));
                let names: Vec<_> = all.keys().filter_map(|arn| arn.strip_prefix(&here)).collect();
                return Ok(json!({"clusters": names}));
            }
            (_, ["clusters", name, ..]) => name,
            // The ARN of a cluster, and that of each of its parts, has its name in this place.
            (_, ["tags", arn]) => arn.split('/').nth(1).unwrap_or_default(),
            _ => return catalog::answer(call, &path),
        };
        let Hosted { cluster: old, instance } = self.find(name, cloud)?;
        let mut cluster = Cluster::clone(&old);
        let answer = cluster.answer(call, &path, body, cloud).await?;
        if call.writes() {
            for chore in std::mem::take(&mut cluster.chores) {
                if let Err(why) = instance.have_done(chore).await {
                    cluster.undo_groups_since(&old, cloud).await;
                    return Err(Refusal::untimely(why));
                }
            }
            self.keep(cluster, instance);
        }
        Ok(answer)
    }

    fn find(&self, name: &str, cloud: &Cloud<'_>) -> Outcome<Hosted> {
        let found = lock(&self.clusters).get(&cloud.arn(&format!("cluster/{name}"))).cloned();
        found.ok_or_else(|| Refusal::missing(format!("No cluster found for name: {name}.")))
    }

    fn keep(&self, cluster: Cluster, instance: Arc<Instance>) {
        let (arn, cluster) = (cluster.arn().to_owned(), Arc::new(cluster));
        lock(&self.clusters).insert(arn, Hosted { cluster, instance });
    }

    async fn create(&self, request: Json, cloud: &Cloud<'_>) -> Outcome {
        let mut cluster = Cluster::new(request, &cloud.arn(""), cloud.caller)?;
        let name = cluster.name().to_owned();
        if self.find(&name, cloud).is_ok() {
            return Err(Refusal::in_use(format!("Cluster already exists with name: {name}")));
        }
        let network = &mut cluster.facts["resourcesVpcConfig"];
        let vpc = cloud.vpc_of(&network["subnetIds"]).await?;
        network["clusterSecurityGroupId"] = cloud.create_security_group(&name, &vpc).await?.into();
        network["vpcId"] = vpc.into();

        let instance = Instance::start(self, &mut cluster).map_err(Refusal::internal)?;
        let issuer = format!("{}/id/{}", self.issuer, parts::random_id().to_uppercase());
        cluster.facts["identity"] = json!({"oidc": {"issuer": issuer}});
        let answer = json!({"cluster": cluster.facts});
        self.keep(cluster, instance);
        Ok(answer)
    }

    async fn delete(&self, name: &str, cloud: &Cloud<'_>) -> Outcome {
        let Hosted { cluster, instance } = self.find(name, cloud)?;
        cluster.check_deletable()?;
        lock(&self.clusters).remove(cluster.arn());
        instance.stop().await;
        let group = parts::text(&cluster.facts["resourcesVpcConfig"]["clusterSecurityGroupId"]);
        // As in EKS, a group that something else still uses stays behind.
        let _ = cloud.ec2("DeleteSecurityGroup", &[("GroupId", group)]).await;
        Ok(json!({"cluster": parts::deleting(cluster.facts.clone())}))
    }
}
