//! The inputs of a cluster.

use super::{
    access::{Access, NEEDS_ENTRIES},
    addons::Addon,
    cni::Cni,
    fargate::Fargate,
    storage,
    workers::Workers,
};
use crate::kit::{
    Halt, Inputs, Props,
    Shape::{self, *},
    Site, TAGS, TEXTS, Val,
};

const PASSED: &[(&str, Shape)] = &[
    ("deletionProtection", Flag),
    ("enabledClusterLogTypes", TEXTS),
    ("name", Text),
    ("upgradePolicy", Record(&[("supportType", Text)])),
    ("version", Text),
];
const ENDPOINT: &[(&str, Shape)] = &[
    ("endpointPrivateAccess", Flag),
    ("endpointPublicAccess", Flag),
    ("publicAccessCidrs", TEXTS),
];
const COMPUTE: Shape = Record(&[("nodePools", TEXTS), ("nodeRoleArn", Text)]);
const LOGIN: Shape = Record(&[("roleArn", Text), ("profileName", Text)]);
const CREATOR: Shape = Record(&[("provider!", Resource), ("role!", Resource)]);

pub(super) struct AutoMode {
    pub(super) makes_role: bool,
    pub(super) compute: Val,
}

pub(super) struct Args {
    /// Inputs of the `aws.eks.Cluster` that need nothing else to be there.
    pub(super) passed: Props,
    /// Likewise, in its `vpcConfig`.
    pub(super) endpoint: Props,
    pub(super) tags: Val,
    pub(super) cluster_tags: Val,
    pub(super) vpc: Val,
    /// All the subnets. Without them, and without a VPC, those of the default VPC.
    pub(super) subnets: Val,
    pub(super) public_subnets: Val,
    pub(super) private_subnets: Val,
    pub(super) service_role: Val,
    pub(super) security_group: Val,
    pub(super) security_group_tags: Val,
    pub(super) makes_security_groups: bool,
    /// The provider that is to create the cluster, and so be its first admin.
    pub(super) creator: Val,
    /// The `roleArn` and `profileName` of the kubeconfig.
    pub(super) login: Val,
    /// Settings of the Kubernetes provider.
    pub(super) provider: Props,
    pub(super) auto_mode: Option<AutoMode>,
    pub(super) access: Access,
    pub(super) workers: Workers,
    pub(super) fargate: Option<Fargate>,
    pub(super) storage: Vec<(String, Props)>,
    pub(super) kube_proxy: Option<Addon>,
    pub(super) coredns: Option<Addon>,
    pub(super) cni: Option<Cni>,
    pub(super) has_oidc_provider: bool,
}

impl Args {
    pub(super) fn read(site: &Site<'_>) -> Result<Self, Halt> {
        let mut inputs = site.inputs();
        inputs.idle("proxy", "plumb makes none of the requests that it is for");
        let access = Access::read(&mut inputs);
        let auto_mode = inputs.nested("autoMode", auto_mode);
        let is_auto = auto_mode.is_some();
        inputs.refuse_if(is_auto && !access.has_entries, "autoMode", NEEDS_ENTRIES);
        let makes_security_groups = !inputs.switch("skipDefaultSecurityGroups").unwrap_or(is_auto);
        let fargate = Fargate::read(&mut inputs);
        let has_others = is_auto || fargate.is_some();
        let workers = Workers::read(site, &mut inputs, has_others, makes_security_groups);

        inputs.exclusive("subnetIds", &["publicSubnetIds", "privateSubnetIds"]);
        let public_subnets = inputs.take("publicSubnetIds", TEXTS);
        let private_subnets = inputs.take("privateSubnetIds", TEXTS);
        let both = Val::joined([&public_subnets, &private_subnets]);
        let both = public_subnets.or(&private_subnets).then(|_| both);
        let (vpc, subnets) = (inputs.take("vpcId", Text), inputs.take("subnetIds", TEXTS).or(both));
        let needs = "needs `subnetIds`, `publicSubnetIds` or `privateSubnetIds`";
        inputs.refuse_if(vpc.is_set() && !subnets.is_set(), "vpcId", needs);
        let endpoint = endpoint(&mut inputs);

        let creator = inputs.decisive("creationRoleProvider", CREATOR);
        let creator_role = inputs.accept(site.output_of(&creator.at("role"), "arn"));
        let login = creator_role.then(|arn| props! { "roleArn": arn });
        let service_role = inputs.take("serviceRole", Resource);
        inputs.accept(site.output_of(&service_role, "arn"));

        let kube_proxy = inputs.nested("kubeProxyAddonOptions", |it| {
            let addon = Addon::read(it, "kube-proxy", "version");
            it.switch("enabled").unwrap_or(!is_auto).then_some(addon)
        });
        let can_run = has_others || workers.group.is_some();
        let coredns =
            inputs.nested("corednsAddonOptions", |it| coredns(it, can_run, fargate.is_some()));
        let has_cni = !inputs.switch("useDefaultVpcCni").unwrap_or(is_auto);
        if !has_cni {
            inputs.idle("vpcCniOptions", "the cluster has EKS's own VPC CNI");
        }
        let args = Self {
            passed: control_plane(&mut inputs, &access, is_auto),
            tags: inputs.take("tags", TAGS),
            cluster_tags: inputs.take("clusterTags", TAGS),
            security_group: inputs.take("clusterSecurityGroup", Resource),
            security_group_tags: inputs.take("clusterSecurityGroupTags", TAGS),
            creator: creator.at("provider"),
            login: login.or(inputs.take("providerCredentialOpts", LOGIN)),
            provider: inputs.pass(&[("enableConfigMapMutable", Flag)]),
            storage: storage::read(&mut inputs),
            cni: has_cni.then(|| inputs.nested("vpcCniOptions", Cni::read)),
            has_oidc_provider: inputs.switch("createOidcProvider") == Some(true),
            endpoint,
            vpc,
            subnets,
            public_subnets,
            private_subnets,
            service_role,
            makes_security_groups,
            auto_mode,
            access,
            workers,
            fargate,
            kube_proxy,
            coredns,
        };
        inputs.finish()?;
        Ok(args)
    }
}

fn auto_mode(inputs: &mut Inputs<'_>) -> Option<AutoMode> {
    let makes_role = inputs.switch("createNodeRole") != Some(false);
    let mode = AutoMode { makes_role, compute: inputs.take("computeConfig", COMPUTE) };
    (inputs.switch("enabled") == Some(true)).then_some(mode)
}

fn endpoint(inputs: &mut Inputs<'_>) -> Props {
    let endpoint = inputs.pass(ENDPOINT);
    let is_closed = endpoint.get("endpointPublicAccess").flag() == Some(false);
    let is_moot = is_closed && inputs.asks("publicAccessCidrs");
    inputs.refuse_if(is_moot, "publicAccessCidrs", "needs `endpointPublicAccess`");
    endpoint
}

/// Unless the program says, it is installed if its pods `can_run` anywhere.
fn coredns(inputs: &mut Inputs<'_>, can_run: bool, has_fargate: bool) -> Option<Addon> {
    let mut addon = Addon::read(inputs, "coredns", "version");
    let is_wanted = inputs.switch("enabled").unwrap_or(can_run) || addon.values.is_set();
    if has_fargate {
        let compute = props! { "computeType": "Fargate" };
        addon.values = Val::merged([&compute.into(), &addon.values]);
    }
    is_wanted.then_some(addon)
}

fn control_plane(inputs: &mut Inputs<'_>, access: &Access, is_auto: bool) -> Props {
    let range = inputs.take("kubernetesServiceIpAddressRange", Text);
    let family = inputs.take("ipFamily", OneOf(&["ipv4", "ipv6"]));
    if family.text() == Some("ipv6") {
        inputs.idle("kubernetesServiceIpAddressRange", "the `ipFamily` is `ipv6`");
    }
    let enabled = is_auto.then(|| props! { "enabled": true });
    let network = (is_auto || range.or(&family).is_set()).then(|| {
        props! {
            "ipFamily": family.or("ipv4"),
            "serviceIpv4Cidr": (family.text() != Some("ipv6")).then_some(range),
            "elasticLoadBalancing": enabled.clone(),
        }
    });
    let encryption = inputs.take("encryptionConfigKeyArn", Text).then(|key| {
        props! { "provider": props! { "keyArn": key }, "resources": list!["secrets"] }
    });
    let bootstrap = inputs.take("bootstrapSelfManagedAddons", Flag).or(true);
    inputs.pass(PASSED).and(&props! {
        "kubernetesNetworkConfig": network,
        "storageConfig": enabled.map(|it| props! { "blockStorage": it }),
        "encryptionConfig": encryption,
        "bootstrapSelfManagedAddons": if is_auto { false.into() } else { bootstrap },
        "accessConfig": access.mode.then(|mode| props! {
            "authenticationMode": mode, "bootstrapClusterCreatorAdminPermissions": true,
        }),
    })
}
