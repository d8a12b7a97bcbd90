//! Which request about a cluster does what.

use serde_json::{Value as Json, json};

use super::{
    Cloud, Outcome, catalog,
    cluster::Cluster,
    parts::{merge, take},
};
use crate::aws::call::Call;

impl Cluster {
    /// `path` begins with `clusters` and the cluster's name, or with `tags`.
    pub(super) async fn answer(
        &mut self,
        call: &Call,
        path: &[&str],
        mut body: Json,
        cloud: &Cloud<'_>,
    ) -> Outcome {
        let method = call.request.method().as_str();
        let path = match path {
            ["clusters", _, rest @ ..] => rest,
            ["tags", arn] => {
                let tags = self.tags(arn)?;
                match method {
                    "POST" => merge(tags, take(&mut body, "tags")),
                    "DELETE" => call.parameters("tagKeys").for_each(|key| drop(take(tags, key))),
                    _ => {}
                }
                return Ok(json!({"tags": tags}));
            }
            _ => return Err(catalog::unknown(call)),
        };
        Ok(match (method, path) {
            ("GET", []) => json!({"cluster": self.facts}),
            ("POST", ["update-config"]) => self.update_config(body)?,
            ("POST", ["encryption-config", "associate"]) => self.encrypt(body)?,
            ("POST", ["updates"]) => self.update_version(&body)?,
            ("GET", ["updates"]) => json!({"updateIds": self.updates.names()}),
            ("GET", ["updates", id]) => json!({"update": self.updates.get(id)?}),
            ("GET", ["identity-provider-configs"]) => json!({"identityProviderConfigs": []}),

            ("GET", ["node-groups"]) => json!({"nodegroups": self.node_groups.names()}),
            ("POST", ["node-groups"]) => json!({"nodegroup": self.add_group(body, cloud).await?}),
            ("GET", ["node-groups", name]) => json!({"nodegroup": self.group(name, cloud).await?}),
            ("POST", ["node-groups", name, "update-config"]) => {
                self.configure_group(name, body, cloud).await?
            }
            ("POST", ["node-groups", name, "update-version"]) => {
                self.upgrade_group(name, body, cloud).await?
            }
            ("DELETE", ["node-groups", name]) => {
                json!({"nodegroup": self.remove_group(name, cloud).await?})
            }

            ("GET", ["fargate-profiles"]) => {
                json!({"fargateProfileNames": self.fargate_profiles.names()})
            }
            ("POST", ["fargate-profiles"]) => json!({"fargateProfile": self.add_profile(body)?}),
            ("GET", ["fargate-profiles", name]) => {
                json!({"fargateProfile": self.fargate_profiles.get(name)?})
            }
            ("DELETE", ["fargate-profiles", name]) => {
                json!({"fargateProfile": self.remove_profile(name)?})
            }

            ("GET", ["addons"]) => json!({"addons": self.addons.names()}),
            ("POST", ["addons"]) => json!({"addon": self.add_addon(body)?}),
            ("GET", ["addons", name]) => json!({"addon": self.addons.get(name)?}),
            ("POST", ["addons", name, "update"]) => self.update_addon(name, body)?,
            ("DELETE", ["addons", name]) => {
                let preserve = call.parameter("preserve") == Some("true");
                json!({"addon": self.remove_addon(name, preserve)?})
            }

            ("GET", ["pod-identity-associations"]) => {
                let wanted = |it: &&Json| {
                    let agrees = |key| call.parameter(key).is_none_or(|value| it[key] == value);
                    agrees("namespace") && agrees("serviceAccount")
                };
                let found: Vec<_> = self.pod_identities.all.values().filter(wanted).collect();
                json!({"associations": found})
            }
            ("POST", ["pod-identity-associations"]) => {
                json!({"association": self.add_pod_identity(body)?})
            }
            ("GET" | "POST", ["pod-identity-associations", id]) => {
                let association = self.pod_identities.get(id)?;
                merge(association, body);
                json!({"association": association})
            }
            ("DELETE", ["pod-identity-associations", id]) => {
                json!({"association": self.pod_identities.remove(id)?})
            }

            (_, ["access-entries", rest @ ..]) => self.answer_for_access(call, rest, body)?,
            _ => return Err(catalog::unknown(call)),
        })
    }
}
