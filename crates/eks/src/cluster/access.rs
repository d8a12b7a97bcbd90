//! Who may use a cluster: `aws-auth`, and access entries.

use plumb_core::{Problem, Urn, yaml};
use serde_json::{Value as Json, json};

use super::Plane;
use crate::kit::{
    Halt, Inputs, Props, Resource,
    Shape::{self, *},
    TAGS, TEXTS, Val, all, maybe,
};

const ROLES: Shape = List(&Record(&[("roleArn!", Text), ("username!", Text), ("groups", TEXTS)]));
const USERS: Shape = List(&Record(&[("userArn!", Text), ("username!", Text), ("groups", TEXTS)]));
const SCOPE: Shape = Record(&[("type!", Text), ("namespaces", TEXTS)]);

/// The refusal of an input that only works with access entries.
pub(super) const NEEDS_ENTRIES: &str =
    "needs the `authenticationMode` `API` or `API_AND_CONFIG_MAP`";

pub(super) struct Access {
    has_map: bool,
    pub(super) has_entries: bool,
    pub(super) mode: Val,
    roles: Val,
    users: Val,
    entries: Vec<(String, Entry)>,
}

#[derive(Clone)]
struct Entry {
    /// As the program gave it.
    given: Props,
    inputs: Props,
    policies: Vec<(String, Props)>,
}

pub(super) struct Granted {
    pub(super) map: Option<Resource>,
    /// The entries as data.
    pub(super) entries: Val,
    /// All that was registered.
    pub(super) urns: Vec<Urn>,
}

impl Access {
    pub(super) fn read(inputs: &mut Inputs<'_>) -> Self {
        let modes = OneOf(&["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]);
        let mode = inputs.decisive("authenticationMode", modes);
        let has_map = mode.text() != Some("API");
        let has_entries = mode.text().is_some_and(|it| it != "CONFIG_MAP");
        for key in ["roleMappings", "userMappings", "instanceRoles"] {
            let is_lost = !has_map && !inputs.peek(key).items().is_empty();
            inputs.refuse_if(is_lost, key, "must be empty when `authenticationMode` is `API`");
        }
        let entries = inputs.named("accessEntries", Entry::read);
        inputs.refuse_if(!has_entries && !entries.is_empty(), "accessEntries", NEEDS_ENTRIES);
        let (roles, users) =
            (inputs.take("roleMappings", ROLES), inputs.take("userMappings", USERS));
        Self { has_map, has_entries, mode, roles, users, entries }
    }

    /// `node_roles` are the ARNs of the roles of all nodes, and `default_role` of the default ones.
    pub(super) async fn grant(
        &self,
        plane: &Plane<'_>,
        node_roles: &Val,
        default_role: Option<Val>,
    ) -> Result<Granted, Halt> {
        let of_nodes = default_role.filter(|_| self.has_entries).map(|arn| {
            let inputs = props! { "principalArn": arn, "type": "EC2_LINUX" };
            let entry = Entry { given: inputs.clone(), inputs, policies: Vec::new() };
            ("defaultNodeGroupInstanceRole".to_owned(), entry)
        });
        let entries: Vec<_> = of_nodes.iter().chain(&self.entries).collect();
        together! {
            map = maybe(self.has_map.then(|| self.map(plane, node_roles))),
            made = all(entries.iter().map(|(key, entry)| entry.register(plane, key)).collect()),
        }
        let urns = made.iter().flatten().chain(&map).filter_map(Resource::urn).collect();
        Ok(Granted { map, entries: entries.iter().map(|(_, it)| it.given.clone()).collect(), urns })
    }

    async fn map(&self, plane: &Plane<'_>, node_roles: &Val) -> Result<Resource, Halt> {
        let child = plane.site.child("kubernetes:core/v1:ConfigMap", "nodeAccess");
        let kept = |key, text| child.kept(key, text, |it| yaml::document::<Json>(it).ok());
        let roles =
            list![&self.roles, node_roles].derive(|(given, nodes): (Json, Vec<String>)| {
                let groups = ["system:bootstrappers", "system:nodes"];
                let username = "system:node:{{EC2PrivateDNSName}}";
                let node = |arn| json!({"roleArn": arn, "username": username, "groups": groups});
                let given = given.as_array().into_iter().flatten().cloned();
                Ok::<_, Problem>(mappings(given.chain(nodes.iter().map(node))))
            })?;
        let users = self.users.map(|it| mappings(it.as_array().into_iter().flatten().cloned()));
        let data = props! {
            "mapRoles": kept("data.mapRoles", roles), "mapUsers": kept("data.mapUsers", users),
        };
        let metadata = props! {
            "name": "aws-auth",
            "namespace": "kube-system",
            "annotations": props! { "pulumi.com/patchForce": "true" },
        };
        let inputs = props! {
            "apiVersion": "v1", "kind": "ConfigMap", "immutable": false,
            "metadata": metadata, "data": data,
        };
        child.through(plane.provider.urn()).register(inputs).await
    }
}

/// A list in `aws-auth`, whose keys are in lower case.
fn mappings(entries: impl Iterator<Item = Json>) -> String {
    let lower = |entry: Json| {
        let fields = entry.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null());
        fields.map(|(key, value)| (key.to_lowercase(), value.clone())).collect::<Json>()
    };
    yaml::write(&entries.map(lower).collect())
}

impl Entry {
    fn read(inputs: &mut Inputs<'_>) -> Self {
        let policies = inputs.named("accessPolicies", |it| {
            props! {
                "policyArn": it.need("policyArn", Text),
                "accessScope": it.need("accessScope", SCOPE),
            }
        });
        let own = inputs
            .pass(&[("kubernetesGroups", TEXTS), ("tags", TAGS), ("type", Text)])
            .with("principalArn", inputs.need("principalArn", Text))
            .with("userName", inputs.take("username", Text));
        Self { given: inputs.whole(), inputs: own, policies }
    }

    async fn register(&self, plane: &Plane<'_>, key: &str) -> Result<Vec<Resource>, Halt> {
        let holder = props! {
            "clusterName": plane.cluster.out("name"),
            "principalArn": self.inputs.get("principalArn"),
        };
        let entry = plane.site.child("aws:eks/accessEntry:AccessEntry", key);
        let entry = entry.register(self.inputs.clone().and(&holder)).await?;
        let policies = self.policies.iter().map(|(name, policy)| {
            let token = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation";
            let child = plane.site.child(token, &format!("{key}-{name}"));
            child.under(&entry).after(entry.urn()).register(policy.clone().and(&holder))
        });
        let mut made = all(policies.collect()).await?;
        made.push(entry);
        Ok(made)
    }
}
