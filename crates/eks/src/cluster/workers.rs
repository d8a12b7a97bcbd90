//! A cluster's default nodes: their options, and the role that they have.

use plumb_core::Urn;

use super::roles::{Duty, Role};
use crate::{
    facts::arns,
    kit::{self, Halt, Inputs, Props, Shape::*, Site, TAGS, Val, maybe},
    nodes::options::Options,
};

/// The inputs of the cluster itself that are options of its nodes, with their names there.
const SHORTHANDS: &[(&str, &str)] = &[
    ("desiredCapacity", "desiredCapacity"),
    ("gpu", "gpu"),
    ("instanceType", "instanceType"),
    ("maxSize", "maxSize"),
    ("minSize", "minSize"),
    ("nodeAmiId", "amiId"),
    ("nodeAssociatePublicIpAddress", "nodeAssociatePublicIpAddress"),
    ("nodePublicKey", "nodePublicKey"),
    ("nodeRootVolumeEncrypted", "nodeRootVolumeEncrypted"),
    ("nodeRootVolumeSize", "nodeRootVolumeSize"),
    ("nodeSubnetIds", "nodeSubnetIds"),
    ("nodeUserData", "nodeUserData"),
];

pub(super) struct Workers {
    /// The options as they were given, which other node groups find in `core`.
    pub(super) given: Props,
    /// Those of the default node group, if there is one.
    pub(super) group: Option<Options>,
    pub(super) security_group_tags: Val,
    role: Val,
    roles: Val,
    /// The name of an instance profile that exists.
    profile: Val,
    makes_role: bool,
    has_profile: bool,
}

/// Who the nodes are to IAM.
pub(super) struct Identity {
    /// The role of the default nodes.
    pub(super) role: Option<Role>,
    /// The roles of all nodes.
    pub(super) roles: Val,
    pub(super) profile: Option<kit::Resource>,
    pub(super) profile_name: Val,
}

impl Workers {
    /// With `has_others`, Fargate or auto mode takes the place of the default node group.
    pub(super) fn read(
        site: &Site<'_>,
        inputs: &mut Inputs<'_>,
        has_others: bool,
        makes_security_groups: bool,
    ) -> Self {
        let is_skipped = inputs.switch("skipDefaultNodeGroup") == Some(true);
        let has_group = !is_skipped && !has_others;
        inputs.exclusive("instanceRole", &["instanceRoles"]);
        let role = inputs.take("instanceRole", Resource);
        let roles = inputs.take("instanceRoles", List(&Resource));
        inputs.accept(arns(site, &roles.or(role.then(|it| list![it]))));
        let is_wanted = inputs.switch("createInstanceRole").unwrap_or(!is_skipped);
        let makes_role = is_wanted && !role.or(&roles).is_set();
        let has_profile = makes_role || (role.is_set() && has_group);
        let profile = inputs.take("instanceProfileName", Text);

        let read = |inputs: &mut Inputs<'_>| {
            let mut options = Options::read(site, inputs);
            if has_profile {
                inputs.idle("instanceProfile", "name it in the cluster's `instanceProfileName`");
            }
            if makes_security_groups {
                for key in ["nodeSecurityGroup", "nodeSecurityGroupId"] {
                    inputs.idle(key, "it needs `skipDefaultSecurityGroups`");
                }
            }
            options.profile = profile.or(&options.profile);
            (inputs.whole(), options)
        };
        let (given, options) = if inputs.peek("nodeGroupOptions").is_set() {
            let mut keys: Vec<_> = SHORTHANDS.iter().map(|(key, _)| *key).collect();
            keys.retain(|key| *key != "nodeRootVolumeEncrypted");
            inputs.exclusive("nodeGroupOptions", &keys);
            keys.push("nodeRootVolumeEncrypted");
            keys.iter().for_each(|key| inputs.idle(key, "set it in `nodeGroupOptions`"));
            inputs.nested("nodeGroupOptions", read)
        } else {
            let options =
                SHORTHANDS.iter().map(|(key, name)| ((*name).into(), inputs.take(key, Any)));
            let options = options.collect::<Props>().with("version", inputs.peek("version"));
            inputs.instead(options, read)
        };
        let lacks_profile = has_group && !has_profile && !options.profile.is_set();
        let needs = "is needed for the default nodes, unless the cluster has one `instanceRole`";
        inputs.refuse_if(lacks_profile, "instanceProfileName", needs);
        Self {
            profile: profile.or(given.get("instanceProfileName")),
            given,
            group: has_group.then_some(options),
            security_group_tags: inputs.take("nodeSecurityGroupTags", TAGS),
            role,
            roles,
            makes_role,
            has_profile,
        }
    }

    pub(super) async fn identify(&self, site: &Site<'_>, tags: &Val) -> Result<Identity, Halt> {
        let role = match self.role.is_set() {
            true => Some(site.resolve(&self.role)?.into()),
            false => maybe(self.makes_role.then(|| Duty::Nodes.register(site, tags))).await?,
        };
        let child = site.child("aws:iam/instanceProfile:InstanceProfile", "instanceProfile");
        let profile = match role.as_ref().filter(|_| self.has_profile) {
            None => None,
            Some(_) if self.profile.is_set() => Some(child.read(&self.profile).await?),
            Some(Role { role, rights }) => {
                Some(child.after(rights.clone()).register(props! { "role": role.id() }).await?)
            }
        };
        Ok(Identity {
            roles: self.roles.or(Val::from_iter(role.iter().map(|it| &it.role))),
            profile_name: profile.as_ref().map_or(self.profile.clone(), |it| it.out("name")),
            role,
            profile,
        })
    }
}

impl Identity {
    pub(super) fn rights(&self) -> impl Iterator<Item = Urn> {
        self.role.iter().flat_map(|it| it.rights.clone())
    }
}
