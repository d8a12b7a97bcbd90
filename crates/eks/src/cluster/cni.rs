//! The VPC CNI add-on, whose options become its configuration.

use plumb_core::Urn;

use super::{Plane, addons::Addon};
use crate::kit::{
    Halt, Inputs, Props, Resource,
    Shape::{self, *},
    Val,
};

/// Each option, the variable that it sets, and what that is without it.
const VARIABLES: &[(&str, Shape, &str, Option<&str>)] = &[
    ("cniConfigureRpfilter", Flag, "AWS_VPC_K8S_CNI_CONFIGURE_RPFILTER", None),
    ("cniCustomNetworkCfg", Flag, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", Some("false")),
    ("cniExternalSnat", Flag, "AWS_VPC_K8S_CNI_EXTERNALSNAT", Some("false")),
    ("enablePodEni", Flag, "ENABLE_POD_ENI", Some("false")),
    ("enablePrefixDelegation", Flag, "ENABLE_PREFIX_DELEGATION", None),
    ("eniConfigLabelDef", Text, "ENI_CONFIG_LABEL_DEF", None),
    ("eniMtu", Count, "AWS_VPC_ENI_MTU", Some("9001")),
    ("externalSnat", Flag, "AWS_VPC_K8S_CNI_EXTERNALSNAT", None),
    ("logFile", Text, "AWS_VPC_K8S_CNI_LOG_FILE", Some("/host/var/log/aws-routed-eni/ipamd.log")),
    ("logLevel", Text, "AWS_VPC_K8S_CNI_LOGLEVEL", Some("DEBUG")),
    ("nodePortSupport", Flag, "AWS_VPC_CNI_NODE_PORT_SUPPORT", None),
    ("pluginLogFile", Text, "AWS_VPC_K8S_PLUGIN_LOG_FILE", Some(PLUGIN_LOG)),
    ("pluginLogLevel", Text, "AWS_VPC_K8S_PLUGIN_LOG_LEVEL", Some("DEBUG")),
    ("vethPrefix", Text, "AWS_VPC_K8S_CNI_VETHPREFIX", Some("eni")),
    ("warmIpTarget", Count, "WARM_IP_TARGET", None),
    ("warmPrefixTarget", Count, "WARM_PREFIX_TARGET", None),
];
const PLUGIN_LOG: &str = "/var/log/aws-routed-eni/plugin.log";

pub(super) struct Cni {
    addon: Addon,
    privileged: bool,
}

impl Cni {
    pub(super) fn read(inputs: &mut Inputs<'_>) -> Self {
        inputs.exclusive("externalSnat", &["cniExternalSnat"]);
        inputs.idle("customNetworkConfig", "set `cniCustomNetworkCfg`");
        let warm = inputs.take("warmEniTarget", Count).or(1);
        let mut env = props! { "WARM_ENI_TARGET": warm.spelt() };
        for &(option, shape, variable, default) in VARIABLES {
            let given = inputs.take(option, shape).spelt();
            env = env.with(variable, if inputs.asks(option) { given } else { default.into() });
        }
        for option in ["nodePortSupport", "warmPrefixTarget"] {
            if !inputs.asks(option) {
                inputs.idle(option, "turn it off under `configurationValues.env`");
            }
        }
        let early = inputs.take("disableTcpEarlyDemux", Flag).or(false);
        let init = props! { "DISABLE_TCP_EARLY_DEMUX": early.spelt() };
        let policy = inputs.take("enableNetworkPolicy", Flag);
        let policy = props! { "enableNetworkPolicy": policy.spelt() };

        let mut addon = Addon::read(inputs, "vpc-cni", "addonVersion");
        addon.passed = addon.passed.and(&inputs.pass(&[("serviceAccountRoleArn", Text)]));
        let with_env = |given: &Val, env: Props| {
            let env = props! { "env": Val::merged([&env.into(), &given.at("env")]) };
            Val::merged([given, &env.into()])
        };
        let init = props! { "init": with_env(&addon.values.at("init"), init) };
        addon.values = Val::merged([&policy.into(), &with_env(&addon.values, env), &init.into()]);
        Self { addon, privileged: inputs.switch("securityContextPrivileged") == Some(true) }
    }

    /// Returns its component, and the add-on.
    pub(super) async fn register(
        &self,
        plane: &Plane<'_>,
        after: &[Urn],
    ) -> Result<(Resource, Resource), Halt> {
        let site = plane.site;
        let group = site.child("eks:index:VpcCniAddon", "vpc-cni").open().await?;
        let child = self.addon.child(plane).under(&group).after(after.to_vec());
        let addon = self.addon.register(plane, child).await?;
        if self.privileged {
            let mut patch = site.child("kubernetes:apps/v1:DaemonSetPatch", "vpc-cni");
            patch.options.retain_on_delete = Some(true);
            let patch = patch.under(&group).through(plane.provider.urn()).after(addon.urn());
            let container =
                props! { "name": "aws-node", "securityContext": props! { "privileged": true } };
            let template = props! { "spec": props! { "containers": list![container] } };
            let metadata = props! {
                "name": "aws-node",
                "namespace": "kube-system",
                "annotations": props! { "pulumi.com/patchForce": "true" },
            };
            let inputs = props! {
                "apiVersion": "apps/v1", "kind": "DaemonSet",
                "metadata": metadata, "spec": props! { "template": template },
            };
            patch.register(inputs).await?;
        }
        site.close(&group, props! { "addon": &addon }).await;
        Ok((group, addon))
    }
}
