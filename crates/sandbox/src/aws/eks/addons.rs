//! Add-ons and pod identity associations. Only CoreDNS leaves anything in the cluster.

use serde_json::{Value as Json, json};

use super::{
    Outcome, catalog,
    chores::{Chore, Conflicts},
    cluster::Cluster,
    parts::{self, items, merge, required, take, text},
};
use crate::aws::answer::Refusal;

const COREDNS: &str = "coredns";

impl Cluster {
    pub(super) fn add_addon(&mut self, request: Json) -> Outcome {
        let name = required(&request, "addonName")?;
        let defaults = json!({
            "addonName": name,
            "addonArn": self.arn_for("addon", &name),
            "clusterName": self.name(),
            "status": "ACTIVE",
            "addonVersion": catalog::addon_versions(&name, text(&self.facts["version"]))[1],
            "health": {"issues": []},
        });
        self.addons.add(&name, defaults, Json::Null)?;
        self.configure_addon(&name, request)
    }

    pub(super) fn update_addon(&mut self, name: &str, request: Json) -> Outcome {
        self.configure_addon(name, request)?;
        self.updated("AddonUpdate")
    }

    fn configure_addon(&mut self, name: &str, mut request: Json) -> Outcome {
        let conflicts = match text(&take(&mut request, "resolveConflicts")) {
            "OVERWRITE" => Conflicts::Overwrite,
            "PRESERVE" => Conflicts::Preserve,
            _ => Conflicts::Fail,
        };
        let owner = self.addons.get(name)?["addonArn"].clone();
        if let Some(wanted) = request.get_mut("podIdentityAssociations") {
            self.pod_identities.all.retain(|_, it| it["ownerArn"] != owner);
            let mut arns = Vec::new();
            for wanted in items(wanted) {
                let mut association = json!({"namespace": "kube-system", "ownerArn": owner});
                merge(&mut association, wanted.clone());
                arns.push(self.add_pod_identity(association)?["associationArn"].take());
            }
            *wanted = arns.into();
        }
        let addon = self.addons.get(name)?;
        merge(addon, request);
        let values = match text(&addon["configurationValues"]).trim() {
            "" => Json::Null,
            values => serde_saphyr::from_str(values)
                .map_err(|_| Refusal::invalid("configurationValues is neither JSON nor YAML"))?,
        };
        if name == COREDNS {
            let corefile = values["corefile"].as_str().map(Into::into);
            self.chores.push(Chore::CoreDns { corefile, conflicts });
        }
        Ok(addon.clone())
    }

    pub(super) fn remove_addon(&mut self, name: &str, preserve: bool) -> Outcome {
        let addon = self.addons.remove(name)?;
        self.pod_identities.all.retain(|_, it| it["ownerArn"] != addon["addonArn"]);
        if name == COREDNS && !preserve {
            self.chores.push(Chore::RemoveCoreDns);
        }
        Ok(parts::deleting(addon))
    }

    pub(super) fn add_pod_identity(&mut self, request: Json) -> Outcome {
        let keys = ["namespace", "serviceAccount"];
        for key in keys.iter().chain(&["roleArn"]) {
            required(&request, key)?;
        }
        let is_same = |other: &Json| keys.iter().all(|key| other[key] == request[key]);
        if self.pod_identities.all.values().any(is_same) {
            return Err(Refusal::in_use("The service account already has an association."));
        }
        let id = format!("a-{}", &parts::random_id()[..17]);
        let arn = self.arn().replacen(":cluster/", ":podidentityassociation/", 1);
        let defaults = json!({
            "associationId": id,
            "associationArn": format!("{arn}/{id}"),
            "clusterName": self.name(),
            "disableSessionTags": false,
        });
        self.pod_identities.add(&id, defaults, request)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::cluster::tests::cluster, *};

    #[test]
    fn an_add_on_s_associations_come_and_go_with_it() {
        let mut cluster = cluster("API");
        let wanted = |name| json!([{"serviceAccount": name, "roleArn": "r"}]);
        let addon = json!({"addonName": "vpc-cni", "podIdentityAssociations": wanted("a")});
        cluster.add_addon(addon).unwrap();
        cluster.update_addon("vpc-cni", json!({"podIdentityAssociations": wanted("b")})).unwrap();
        let all: Vec<_> =
            cluster.pod_identities.all.values().map(|it| &it["serviceAccount"]).collect();
        assert_eq!(all, ["b"]);
        cluster.remove_addon("vpc-cni", false).unwrap();
        assert!(cluster.pod_identities.all.is_empty());
    }
}
