//! Access entries and their policies, and the access that EKS gives to nodes.

use serde_json::{Value as Json, json};

use super::{
    Outcome, aws_auth, catalog,
    chores::Chore,
    cluster::{Cluster, Mode},
    parts::{items, merge, now, required, text},
};
use crate::aws::{answer::Refusal, call::Call};

pub(super) const CLUSTER_ADMIN: &str = "AmazonEKSClusterAdminPolicy";

/// What runs pods under a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compute {
    Instances,
    Fargate,
}

impl Compute {
    pub(super) fn username(self) -> &'static str {
        match self {
            Self::Instances => "system:node:{{EC2PrivateDNSName}}",
            Self::Fargate => "system:node:{{SessionName}}",
        }
    }

    pub(super) fn groups(self) -> &'static [&'static str] {
        match self {
            Self::Instances => &["system:bootstrappers", "system:nodes"],
            Self::Fargate => &["system:bootstrappers", "system:nodes", "system:node-proxier"],
        }
    }
}

impl Cluster {
    /// `path` is what follows `access-entries`.
    pub(super) fn answer_for_access(&mut self, call: &Call, path: &[&str], body: Json) -> Outcome {
        if self.mode == Mode::ConfigMap {
            return Err(Refusal::untimely(
                "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] \
                 to perform this operation.",
            ));
        }
        let name = self.name().to_owned();
        Ok(match (call.request.method().as_str(), path) {
            ("GET", []) => {
                let mut names = self.entries.names();
                if let Some(policy) = call.parameter("associatedPolicyArn") {
                    names.retain(|it| {
                        self.policies.get(*it).is_some_and(|it| it.contains_key(policy))
                    });
                }
                json!({"accessEntries": names})
            }
            ("POST", []) => json!({"accessEntry": self.add_entry(body)?}),
            ("GET" | "POST", [principal]) => {
                check_groups(&body)?;
                let entry = self.entries.get(principal)?;
                merge(entry, body);
                json!({"accessEntry": entry})
            }
            ("DELETE", [principal]) => self.remove_entry(principal).map(|_| json!({}))?,
            ("GET", [principal, "access-policies"]) => {
                self.entries.get(principal)?;
                let all: Vec<_> = self.policies_of(principal).collect();
                json!({"clusterName": name, "principalArn": principal, "associatedAccessPolicies": all})
            }
            ("POST", [principal, "access-policies"]) => {
                let policy = self.associate(principal, body)?;
                json!({"clusterName": name, "principalArn": principal, "associatedAccessPolicy": policy})
            }
            ("DELETE", [principal, "access-policies", policy]) => {
                let removed = self.policies.get_mut(*principal).and_then(|it| it.remove(*policy));
                removed
                    .map(|_| json!({}))
                    .ok_or(Refusal::missing("The policy is not associated."))?
            }
            _ => return Err(catalog::unknown(call)),
        })
    }

    /// The entry of the principal with this canonical ARN. An entry's role may have a path.
    pub(super) fn entry_of(&self, canonical: &str) -> Option<&Json> {
        let mut entries = self.entries.all.iter();
        entries.find(|(arn, _)| aws_auth::without_path(arn) == canonical).map(|(_, entry)| entry)
    }

    pub(super) fn policies_of(&self, principal: &str) -> impl Iterator<Item = &Json> + use<'_> {
        self.policies.get(principal).into_iter().flat_map(|it| it.values())
    }

    pub(super) fn add_entry(&mut self, request: Json) -> Outcome {
        let principal = required(&request, "principalArn")?;
        let canonical = aws_auth::without_path(&principal);
        let ["arn", _, "iam", "", account, resource] = canonical.split(':').collect::<Vec<_>>()[..]
        else {
            return Err(Refusal::invalid("The principalArn parameter format is not valid"));
        };
        if self.entry_of(&canonical).is_some() {
            return Err(Refusal::in_use(format!("The access entry {principal} already exists.")));
        }
        check_groups(&request)?;
        let (username, groups) = match (request["type"].as_str(), resource.strip_prefix("role/")) {
            (None | Some("STANDARD"), None) => (principal.clone(), &[][..]),
            (None | Some("STANDARD"), Some(role)) => {
                (format!("arn:aws:sts::{account}:assumed-role/{role}/{{{{SessionName}}}}"), &[][..])
            }
            _ if !items(&request["kubernetesGroups"]).is_empty() => {
                return Err(Refusal::invalid("Only an entry of the type STANDARD can have groups"));
            }
            (Some("FARGATE_LINUX"), _) => {
                (Compute::Fargate.username().into(), Compute::Fargate.groups())
            }
            _ => (Compute::Instances.username().into(), &["system:nodes"][..]),
        };
        let defaults = json!({
            "accessEntryArn": self.arn_for("access-entry", resource),
            "clusterName": self.name(),
            "type": "STANDARD",
            "username": username,
            "kubernetesGroups": groups,
        });
        self.entries.add(&principal, defaults, request)
    }

    fn remove_entry(&mut self, principal: &str) -> Outcome {
        self.policies.remove(principal);
        self.node_entries.remove(principal);
        self.entries.remove(principal)
    }

    pub(super) fn associate(&mut self, principal: &str, mut policy: Json) -> Outcome {
        let arn = required(&policy, "policyArn")?;
        if !["STANDARD", "EC2"].contains(&text(&self.entries.get(principal)?["type"])) {
            return Err(Refusal::invalid("An entry of this type cannot have access policies"));
        }
        if !arn.contains(":eks::aws:cluster-access-policy/") {
            return Err(Refusal::missing(format!("The access policy {arn} could not be found.")));
        }
        let scope = &policy["accessScope"];
        match (text(&scope["type"]), items(&scope["namespaces"])) {
            ("cluster", []) | ("namespace", [_, ..]) => {}
            _ => return Err(Refusal::invalid("A scope is the cluster, or a list of namespaces")),
        }
        merge(&mut policy, json!({"associatedAt": now(), "modifiedAt": now()}));
        self.policies.entry(principal.into()).or_default().insert(arn, policy.clone());
        Ok(policy)
    }

    /// Makes the entries that EKS makes when a cluster begins to have them.
    pub(super) fn begin_entries(&mut self) -> Outcome<()> {
        if let Some(creator) = self.creator.clone() {
            self.add_entry(json!({"principalArn": creator}))?;
            let policy = catalog::policy_arn(CLUSTER_ADMIN);
            self.associate(
                &creator,
                json!({"policyArn": policy, "accessScope": {"type": "cluster"}}),
            )?;
        }
        self.node_roles().into_iter().try_for_each(|(role, compute)| self.enter(&role, compute))
    }

    fn node_roles(&self) -> Vec<(String, Compute)> {
        let groups = self.node_groups.all.values().map(|it| (&it["nodeRole"], Compute::Instances));
        let profiles = self.fargate_profiles.all.values();
        let profiles = profiles.map(|it| (&it["podExecutionRoleArn"], Compute::Fargate));
        groups.chain(profiles).map(|(role, compute)| (text(role).into(), compute)).collect()
    }

    /// Lets in the role of a new node group or Fargate profile.
    pub(super) fn admit(&mut self, role: &str, compute: Compute) -> Outcome<()> {
        if self.mode != Mode::Api {
            self.chores.push(Chore::Map { role: role.into(), compute });
        }
        if self.mode == Mode::ConfigMap { Ok(()) } else { self.enter(role, compute) }
    }

    fn enter(&mut self, role: &str, compute: Compute) -> Outcome<()> {
        if self.entry_of(&aws_auth::without_path(role)).is_none() {
            let kind = if compute == Compute::Fargate { "FARGATE_LINUX" } else { "EC2_LINUX" };
            self.add_entry(json!({"principalArn": role, "type": kind}))?;
            self.node_entries.insert(role.into());
        }
        Ok(())
    }

    /// Shuts out the role of a node group or Fargate profile that has gone, unless another has it.
    pub(super) fn dismiss(&mut self, role: &str) -> Outcome<()> {
        if self.node_roles().iter().any(|(it, _)| it == role) {
            return Ok(());
        }
        if self.mode != Mode::Api {
            self.chores.push(Chore::Unmap { role: role.into() });
        }
        if self.node_entries.contains(role) { self.remove_entry(role).map(drop) } else { Ok(()) }
    }
}

fn check_groups(request: &Json) -> Outcome<()> {
    match items(&request["kubernetesGroups"]).iter().map(text).find(|it| it.starts_with("system:"))
    {
        Some(group) => Err(Refusal::invalid(format!(
            "The kubernetes group name {group} is invalid, it cannot start with system:"
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::cluster::tests::cluster, *};

    const ROLE: &str = "arn:aws:iam::1:role/pods";

    #[test]
    fn a_role_comes_with_its_first_profile_and_goes_with_its_last_where_the_mode_looks() {
        for (mode, chores, entries) in
            [("CONFIG_MAP", 1, 0), ("API_AND_CONFIG_MAP", 1, 1), ("API", 0, 1)]
        {
            let mut cluster = cluster(mode);
            let seen =
                |it: &mut Cluster| (it.chores.drain(..).count(), it.entry_of(ROLE).iter().len());
            for name in ["a", "b"] {
                seen(&mut cluster);
                let profile = json!({"fargateProfileName": name, "podExecutionRoleArn": ROLE});
                cluster.add_profile(profile).unwrap();
                assert_eq!(seen(&mut cluster), (chores, entries), "{mode}");
            }
            assert_eq!(cluster.check_deletable().unwrap_err().code, "ResourceInUseException");
            cluster.remove_profile("a").unwrap();
            assert_eq!(seen(&mut cluster), (0, entries), "{mode}");
            cluster.remove_profile("b").unwrap();
            assert_eq!(seen(&mut cluster), (chores, 0), "{mode}");
        }
    }

    #[test]
    fn an_entry_that_the_user_made_outlasts_the_nodes() {
        let mut cluster = cluster("API");
        cluster.add_entry(json!({"principalArn": ROLE, "type": "EC2_LINUX"})).unwrap();
        cluster.admit(ROLE, Compute::Instances).unwrap();
        cluster.dismiss(ROLE).unwrap();
        assert!(cluster.entry_of(ROLE).is_some());
    }
}
