//! A cluster as EKS describes it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::{
    Outcome, catalog,
    chores::Chore,
    parts::{self, Parts, items, merge, now, required, take, text},
};
use crate::aws::{answer::Refusal, keys::Principal};

/// Where a cluster looks its callers up. It can only move down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    ConfigMap,
    Both,
    Api,
}

impl Mode {
    fn of(facts: &Json) -> Outcome<Self> {
        match text(&facts["accessConfig"]["authenticationMode"]) {
            "CONFIG_MAP" => Ok(Self::ConfigMap),
            "API_AND_CONFIG_MAP" => Ok(Self::Both),
            "API" => Ok(Self::Api),
            other => Err(Refusal::invalid(format!("`{other}` is no authentication mode"))),
        }
    }
}

#[derive(Clone)]
pub(super) struct Cluster {
    /// The answer to `DescribeCluster`.
    pub(super) facts: Json,
    pub(super) mode: Mode,
    /// The ARN of whoever made it, unless they declined to be its administrator.
    pub(super) creator: Option<String>,
    pub(super) node_groups: Parts,
    pub(super) fargate_profiles: Parts,
    pub(super) addons: Parts,
    pub(super) pod_identities: Parts,
    pub(super) updates: Parts,
    pub(super) entries: Parts,
    /// The principals whose entries EKS has made for nodes, and so removes with them.
    pub(super) node_entries: BTreeSet<String>,
    /// By principal, then by policy.
    pub(super) policies: BTreeMap<String, BTreeMap<String, Json>>,
    /// What the present request leaves to be done inside the cluster.
    pub(super) chores: Vec<Chore>,
}

impl Cluster {
    /// `arn` is how the ARNs of EKS begin in its account and region.
    pub(super) fn new(mut request: Json, arn: &str, creator: &Principal) -> Outcome<Self> {
        let name = required(&request, "name")?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        if name.len() > 100 || !name.chars().all(is_plain) {
            return Err(Refusal::invalid(format!("`{name}` cannot be the name of a cluster")));
        }
        required(&request, "roleArn")?;
        let has_coredns = take(&mut request, "bootstrapSelfManagedAddons") != false;
        let mut facts = json!({
            "arn": format!("{arn}cluster/{name}"),
            "createdAt": now(),
            "status": "ACTIVE",
            "version": catalog::DEFAULT_VERSION,
            "platformVersion": "eks.1",
            "resourcesVpcConfig": {
                "securityGroupIds": [],
                "endpointPublicAccess": true,
                "endpointPrivateAccess": false,
                "publicAccessCidrs": ["0.0.0.0/0"],
            },
            "kubernetesNetworkConfig": {
                "ipFamily": "ipv4",
                "serviceIpv4Cidr": "172.20.0.0/16",
                "elasticLoadBalancing": {"enabled": false},
            },
            "logging": {"clusterLogging": []},
            "accessConfig": {"authenticationMode": "CONFIG_MAP"},
            "upgradePolicy": {"supportType": "EXTENDED"},
            "controlPlaneScalingConfig": {"tier": "standard"},
            "deletionProtection": false,
            "health": {"issues": []},
            "tags": {},
        });
        merge(&mut facts, request);
        let network = &mut facts["kubernetesNetworkConfig"];
        if network["ipFamily"] == "ipv6" {
            take(network, "serviceIpv4Cidr");
            network["serviceIpv6Cidr"] = "fd00:ec2::/108".into();
        }
        minor(&facts["version"])?;
        let is_admin = take(&mut facts["accessConfig"], "bootstrapClusterCreatorAdminPermissions");
        let mut cluster = Self {
            mode: Mode::of(&facts)?,
            facts,
            creator: (is_admin != false).then(|| creator.canonical_arn()),
            node_groups: Parts::new("node group"),
            fargate_profiles: Parts::new("Fargate profile"),
            addons: Parts::new("add-on"),
            pod_identities: Parts::new("pod identity association"),
            updates: Parts::new("update"),
            entries: Parts::new("access entry"),
            node_entries: BTreeSet::new(),
            policies: BTreeMap::new(),
            chores: has_coredns.then(Chore::stock_coredns).into_iter().collect(),
        };
        cluster.check_auto_mode()?;
        if cluster.mode != Mode::ConfigMap {
            cluster.begin_entries()?;
        }
        Ok(cluster)
    }

    pub(super) fn name(&self) -> &str {
        text(&self.facts["name"])
    }

    pub(super) fn arn(&self) -> &str {
        text(&self.facts["arn"])
    }

    /// A new ARN for a part, such as a `nodegroup`.
    pub(super) fn arn_for(&self, kind: &str, name: &str) -> String {
        let own = self.arn().replacen(":cluster/", &format!(":{kind}/"), 1);
        format!("{own}/{name}/{}", parts::random_id())
    }

    pub(super) fn check_deletable(&self) -> Outcome<()> {
        if self.facts["deletionProtection"] == true {
            Err(Refusal::untimely("Cluster has deletion protection enabled"))
        } else if !self.node_groups.all.is_empty() {
            Err(Refusal::in_use("Cluster has nodegroups attached"))
        } else if !self.fargate_profiles.all.is_empty() {
            Err(Refusal::in_use("Cluster has Fargate profiles attached"))
        } else {
            Ok(())
        }
    }

    fn check_auto_mode(&self) -> Outcome<()> {
        match self.facts["computeConfig"]["enabled"] == true && self.mode == Mode::ConfigMap {
            true => Err(Refusal::invalid("EKS Auto Mode needs an authentication mode with API")),
            false => Ok(()),
        }
    }

    pub(super) fn update_config(&mut self, changes: Json) -> Outcome {
        merge(&mut self.facts, changes);
        let (old, new) = (self.mode, Mode::of(&self.facts)?);
        if new < old || (old, new) == (Mode::ConfigMap, Mode::Api) {
            return Err(Refusal::invalid(
                "the authentication mode can only go from CONFIG_MAP to API_AND_CONFIG_MAP, \
                 and from there to API",
            ));
        }
        self.mode = new;
        self.check_auto_mode()?;
        if old == Mode::ConfigMap && new != old {
            self.begin_entries()?;
        }
        self.updated("ConfigUpdate")
    }

    pub(super) fn update_version(&mut self, request: &Json) -> Outcome {
        let (old, new) = (&self.facts["version"], &request["version"]);
        if minor(new)? != minor(old)? + 1 {
            let (old, new) = (text(old), text(new));
            let message =
                format!("Unsupported Kubernetes minor version update from {old} to {new}");
            return Err(Refusal::invalid(message));
        }
        self.facts["version"] = new.clone();
        self.updated("VersionUpdate")
    }

    pub(super) fn encrypt(&mut self, request: Json) -> Outcome {
        if !items(&self.facts["encryptionConfig"]).is_empty() {
            return Err(Refusal::invalid("Encryption is already enabled for this cluster"));
        }
        merge(&mut self.facts, request);
        self.updated("AssociateEncryptionConfig")
    }

    /// Records an update, which is over as soon as it is asked for.
    pub(super) fn updated(&mut self, kind: &str) -> Outcome {
        let id = parts::random_id();
        let update = json!({"id": id, "type": kind, "status": "Successful", "errors": []});
        Ok(json!({"update": self.updates.add(&id, update, Json::Null)?}))
    }

    /// The tags of the cluster or of the part that has this ARN.
    pub(super) fn tags(&mut self, arn: &str) -> Outcome<&mut Json> {
        let kinds = [
            (&mut self.node_groups, "nodegroupArn"),
            (&mut self.fargate_profiles, "fargateProfileArn"),
            (&mut self.addons, "addonArn"),
            (&mut self.pod_identities, "associationArn"),
            (&mut self.entries, "accessEntryArn"),
        ];
        let parts =
            kinds.into_iter().flat_map(|(it, key)| it.all.values_mut().map(move |it| (it, key)));
        let found = parts.chain([(&mut self.facts, "arn")]).find(|(it, key)| it[*key] == arn);
        let (part, _) =
            found.ok_or_else(|| Refusal::missing(format!("No resource {arn} found.")))?;
        Ok(&mut part["tags"])
    }
}

/// The 33 of `1.33`.
pub(super) fn minor(version: &Json) -> Outcome<u16> {
    let minor = text(version).strip_prefix("1.").and_then(|it| it.parse::<u8>().ok());
    minor
        .map(Into::into)
        .ok_or_else(|| Refusal::invalid(format!("unsupported Kubernetes version {version}")))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::aws::eks) const CREATOR: &str = "arn:aws:iam::1:user/creator";

    pub(in crate::aws::eks) fn cluster(mode: &str) -> Cluster {
        let access = json!({"authenticationMode": mode});
        let request =
            json!({"name": "c", "roleArn": "r", "version": "1.32", "accessConfig": access});
        Cluster::new(request, "arn:aws:eks:r:1:", &Principal { arn: CREATOR.into() }).unwrap()
    }

    #[test]
    fn the_mode_and_the_version_move_one_step_forward_only() {
        let moves = |from, to| {
            cluster(from).update_config(json!({"accessConfig": {"authenticationMode": to}})).is_ok()
        };
        assert!(moves("CONFIG_MAP", "API_AND_CONFIG_MAP") && moves("API_AND_CONFIG_MAP", "API"));
        assert!(!moves("CONFIG_MAP", "API") && !moves("API", "CONFIG_MAP") && !moves("API", "x"));

        let upgrades = |to| cluster("API").update_version(&json!({"version": to})).is_ok();
        assert_eq!(["1.31", "1.33", "1.34", "new"].map(upgrades), [false, true, false, false]);
    }
}
