//! The options of a node group that is not EKS's to manage.

use super::{
    firewall::Firewall,
    image::{Image, Os},
    user_data,
};
use crate::kit::{
    Inputs, Props,
    Shape::{self, *},
    Site, TAGS, TEXTS, Val,
};

const EFFECT: Shape = OneOf(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
const TAINTS: Shape = Map(&Record(&[("value", Text), ("effect!", EFFECT)]));
const TAG_SPECIFICATIONS: Shape = List(&Record(&[("resourceType", Text), ("tags", TAGS)]));

#[derive(Clone)]
pub(crate) struct Options {
    /// Inputs of the launch template that need nothing else to be there.
    pub(super) template: Props,
    /// Likewise, of the Auto Scaling group.
    pub(super) scaling: Props,
    pub(super) ignores_scaling: bool,
    pub(super) image: Image,
    /// What the user data is made of.
    pub(super) boot: Props,
    pub(super) own_user_data: Val,
    /// The settings of the data volume. With none, it is as the image has it.
    pub(super) volume: Props,
    /// The name of the instance profile.
    pub(crate) profile: Val,
    pub(super) public_key: Val,
    pub(super) has_public_address: Val,
    /// The security group that the program brings.
    pub(super) firewall: Option<Firewall>,
    pub(super) extra_groups: Val,
    pub(super) subnets: Val,
    pub(super) tags: Val,
}

impl Options {
    pub(crate) fn read(site: &Site<'_>, inputs: &mut Inputs<'_>) -> Self {
        inputs.idle("encryptRootBlockDevice", "set `nodeRootVolumeEncrypted`");
        inputs.idle("cloudFormationTags", "this group has no CloudFormation stack");
        inputs.exclusive("nodePublicKey", &["keyName"]);
        inputs.exclusive("instanceProfile", &["instanceProfileName"]);
        let made_of =
            ["nodeUserData", "labels", "taints", "kubeletExtraArgs", "bootstrapExtraArgs"];
        inputs.exclusive("nodeUserDataOverride", &made_of);

        let instance_type = inputs.take("instanceType", Text).or("t3.medium");
        let image = Image::read(inputs, &list![&instance_type]);
        let spot = |price: &Val| {
            props! { "marketType": "spot", "spotOptions": props! { "maxPrice": price } }
        };
        let monitoring = inputs.take("enableDetailedMonitoring", Flag);
        let passed = inputs.pass(&[("keyName", Text), ("metadataOptions", Map(&Any))]);
        let template = passed.and(&props! {
            "instanceType": instance_type,
            "instanceMarketOptions": inputs.take("spotPrice", Text).then(spot),
            "tagSpecifications": inputs.take("launchTemplateTagSpecifications", TAG_SPECIFICATIONS),
            "monitoring": monitoring.then(|it| props! { "enabled": it }),
        });
        let healthy = inputs.take("minRefreshPercentage", Count).or(50);
        let scaling = props! {
            "minSize": inputs.take("minSize", Count).or(1),
            "maxSize": inputs.take("maxSize", Count).or(2),
            "desiredCapacity": inputs.take("desiredCapacity", Count).or(2),
            "defaultInstanceWarmup": inputs.take("defaultInstanceWarmup", Count),
            "instanceRefresh": props! {
                "strategy": "Rolling", "preferences": props! { "minHealthyPercentage": healthy },
            },
        };
        let boot = inputs.pass(&[("labels", TAGS), ("taints", TAINTS), ("nodeUserData", Text)]);
        let profile = inputs.take("instanceProfile", Resource);
        let profile = inputs.accept(site.output_of(&profile, "name"));
        Self {
            template,
            scaling,
            ignores_scaling: inputs.switch("ignoreScalingChanges") == Some(true),
            boot: boot.and(&user_data::read(inputs, image.os)).with("ownGroup", site.name()),
            own_user_data: inputs.take("nodeUserDataOverride", Text),
            volume: volume(inputs, image.os),
            image,
            profile: profile.or(inputs.take("instanceProfileName", Text)),
            public_key: inputs.take("nodePublicKey", Text),
            has_public_address: inputs.take("nodeAssociatePublicIpAddress", Flag).or(true),
            firewall: firewall(inputs),
            extra_groups: inputs.take("extraNodeSecurityGroups", List(&Resource)),
            subnets: inputs.take("nodeSubnetIds", TEXTS),
            tags: inputs.take("autoScalingGroupTags", TAGS),
        }
    }
}

fn volume(inputs: &mut Inputs<'_>, os: Os) -> Props {
    let kind = inputs.take("nodeRootVolumeType", Text);
    for (key, kinds) in
        [("nodeRootVolumeIops", &["io1", "io2", "gp3"][..]), ("nodeRootVolumeThroughput", &["gp3"])]
    {
        let fits = kind.is_unknown() || kind.text().is_some_and(|it| kinds.contains(&it));
        let needs = format!("needs the `nodeRootVolumeType` `{}`", kinds.join("` or `"));
        inputs.refuse_if(inputs.asks(key) && !fits, key, &needs);
    }
    let usual = props! {
        "encrypted": "false", "volumeSize": 20, "volumeType": "gp2", "deleteOnTermination": "true",
    };
    (if os == Os::AL2 {
        usual
    } else {
        props! {}
    })
    .and(&props! {
        "volumeType": kind,
        "volumeSize": inputs.take("nodeRootVolumeSize", Count),
        "iops": inputs.take("nodeRootVolumeIops", Count),
        "throughput": inputs.take("nodeRootVolumeThroughput", Count),
        "encrypted": inputs.take("nodeRootVolumeEncrypted", Flag).spelt(),
        "deleteOnTermination": inputs.take("nodeRootVolumeDeleteOnTermination", Flag).spelt(),
    })
}

fn firewall(inputs: &mut Inputs<'_>) -> Option<Firewall> {
    let mut either = |key: &str| {
        let by_id = format!("{key}Id");
        inputs.exclusive(key, &[&by_id]);
        let reference = inputs.take(key, Resource);
        (reference.id().or(inputs.take(&by_id, Text)), reference)
    };
    let ((id, group), (rule_id, rule)) =
        (either("nodeSecurityGroup"), either("clusterIngressRule"));
    let needs = "is needed with a `nodeSecurityGroup`, so that the nodes can reach the cluster";
    inputs.refuse_if(id.is_set() && !rule_id.is_set(), "clusterIngressRule", needs);
    id.is_set().then(|| Firewall { group, id, rule, rules: rule_id.from.into_iter().collect() })
}
