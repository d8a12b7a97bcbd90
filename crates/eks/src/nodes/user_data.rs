//! What a node is told when it boots. A change to one byte of it replaces the nodes.

use std::collections::BTreeMap;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use ipnet::IpNet;
use plumb_core::{Problem, yaml};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Host, image::Os};
use crate::kit::{
    Child, Inputs, Props,
    Shape::{self, *},
    Val, spelt,
};

/// The inputs that are only for user data.
pub(super) const INPUTS: [(&str, Shape); 4] = [
    ("bootstrapExtraArgs", Text),
    ("bottlerocketSettings", Map(&Any)),
    ("kubeletExtraArgs", Text),
    ("nodeadmExtraOptions", List(&Record(&[("content!", Text), ("contentType!", Text)]))),
];

const NODE_CONFIG: &str = "application/node.eks.aws";
const SCRIPT: &str = r#"text/x-shellscript; charset="us-ascii""#;
const LABELS: &str = "--node-labels=";
const TAINTS: &str = "--register-with-taints=";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Boot {
    cluster: String,
    endpoint: String,
    authority: String,
    /// The addresses of Services.
    services: String,
    /// The name of a group that is not EKS's to manage.
    own_group: Option<String>,
    labels: Option<BTreeMap<String, Json>>,
    taints: Option<BTreeMap<String, Taint>>,
    node_user_data: String,
    bootstrap_extra_args: String,
    kubelet_extra_args: String,
    bottlerocket_settings: serde_json::Map<String, Json>,
    nodeadm_extra_options: Vec<Part>,
}

#[derive(Deserialize)]
struct Taint {
    value: Option<String>,
    effect: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    content_type: String,
    content: String,
}

/// Takes the [`INPUTS`], and refuses what the system has no use for.
pub(super) fn read(inputs: &mut Inputs<'_>, os: Os) -> Props {
    let foreign: &[_] = match os {
        Os::AL2 => &["bottlerocketSettings"],
        Os::AL2023 => &["bottlerocketSettings", "bootstrapExtraArgs"],
        Os::Bottlerocket => &["bootstrapExtraArgs", "kubeletExtraArgs", "nodeUserData"],
    };
    for key in foreign {
        inputs.refuse_if(inputs.asks(key), key, &format!("is not for the system {os:?}"));
    }
    if os != Os::AL2023 {
        inputs.idle("nodeadmExtraOptions", "it is for the system AL2023");
    }
    inputs.pass(&INPUTS)
}

/// The `userData` of a launch template: the program's `own` text, or one that is made of the
/// `settings`, which are fields of [`Boot`]. The recorded one stays if it says the same.
pub(super) fn of(
    template: &Child<'_>,
    host: &Host,
    (os, settings): (Os, &Props),
    own: &Val,
) -> Result<Val, Problem> {
    if own.is_set() && own.text() != Some("") {
        return Ok(own.map(|text| STANDARD.encode(spelt(text))));
    }
    let (cluster, network) = (&host.cluster, host.cluster.out("kubernetesNetworkConfig"));
    let is_ipv6 = network.at("ipFamily").text() == Some("ipv6");
    let facts = props! {
        "cluster": cluster.out("name"),
        "endpoint": cluster.out("endpoint"),
        "authority": cluster.out("certificateAuthority.data"),
        "services": network.at(if is_ipv6 { "serviceIpv6Cidr" } else { "serviceIpv4Cidr" }),
    };
    let fresh =
        Val::from(facts.and(settings)).derive(|it: Boot| Ok(STANDARD.encode(it.text(os)?)))?;
    Ok(template.kept("userData", fresh, |encoded| {
        meaning(os, &String::from_utf8(STANDARD.decode(encoded).ok()?).ok()?)
    }))
}

impl Boot {
    fn text(&self, os: Os) -> Result<String, Problem> {
        match os {
            Os::AL2 => Ok(self.script()),
            Os::AL2023 => Ok(self.node_config()),
            Os::Bottlerocket => self.settings(),
        }
    }

    fn kubelet_flags(&self) -> Vec<String> {
        let labels = self.labels.iter().flatten().map(|(key, it)| format!("{key}={}", spelt(it)));
        let taints = self.taints.iter().flatten().map(|(key, Taint { value, effect })| match value
            .as_ref()
            .filter(|it| !it.is_empty())
        {
            Some(value) => format!("{key}={value}:{effect}"),
            None => format!("{key}:{effect}"),
        });
        let lists: [(_, Vec<_>); 2] = [(LABELS, labels.collect()), (TAINTS, taints.collect())];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let given =
            self.kubelet_extra_args.split(' ').filter(|_| !self.kubelet_extra_args.is_empty());
        let lists = lists.map(|(flag, items)| format!("{flag}{}", items.join(",")));
        given.map(str::to_owned).chain(lists).collect()
    }

    fn script(&self) -> String {
        let Self { cluster, endpoint, authority, node_user_data: extra, .. } = self;
        let mut script = format!(
            "#!/bin/bash\n\n/etc/eks/bootstrap.sh --apiserver-endpoint \"{endpoint}\" \
             --b64-cluster-ca \"{authority}\" \"{cluster}\""
        );
        if !self.bootstrap_extra_args.is_empty() {
            script = format!("{script} {}", self.bootstrap_extra_args);
        }
        script += &match &self.kubelet_flags()[..] {
            [] => String::new(),
            [flag] => format!(" --kubelet-extra-args {flag}"),
            flags => format!(" --kubelet-extra-args '{}'", flags.join(" ")),
        };
        match &self.own_group {
            // EKS adds parts of its own.
            None => multipart("==MYBOUNDARY==", &[Part::new(SCRIPT, script)]),
            Some(_) if extra.is_empty() => script + "\n\n",
            Some(group) => format!(
                "{script}\ncat >/opt/user-data <<{group}-user-data\n{extra}\n{group}-user-data\n\
                 chmod +x /opt/user-data\n/opt/user-data\n\n"
            ),
        }
    }

    fn node_config(&self) -> String {
        let config = |spec: Json| {
            let config =
                json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec});
            Part::new(NODE_CONFIG, format!("---\n{}", yaml::write(&config)))
        };
        let mut parts = vec![config(json!({"cluster": {
            "name": self.cluster,
            "apiServerEndpoint": self.endpoint,
            "certificateAuthority": self.authority,
            "cidr": self.services,
        }}))];
        let flags = self.kubelet_flags();
        parts.extend((!flags.is_empty()).then(|| config(json!({"kubelet": {"flags": flags}}))));
        parts.extend_from_slice(&self.nodeadm_extra_options);
        if !self.node_user_data.is_empty() {
            parts.push(Part::new(SCRIPT, self.node_user_data.clone()));
        }
        multipart("BOUNDARY", &parts) + "\n"
    }

    fn settings(&self) -> Result<String, Problem> {
        let mut ours = json!({
            "cluster-name": self.cluster,
            "api-server": self.endpoint,
            "cluster-certificate": self.authority,
            "cluster-dns-ip": dns_address(&self.services)?,
        });
        if let Some(labels) = &self.labels {
            ours["node-labels"] = json!(labels);
        }
        if let Some(taints) = &self.taints {
            let spell = |it: &Taint| format!("{}:{}", it.value.as_deref().unwrap_or(""), it.effect);
            ours["node-taints"] = taints.iter().map(|(key, it)| (key, spell(it))).collect();
        }
        let unfit = || Problem::new("`bottlerocketSettings` cannot be written as TOML tables");
        let mut all = self.bottlerocket_settings.clone();
        let settings =
            all.entry("settings").or_insert(json!({})).as_object_mut().ok_or_else(unfit)?;
        let theirs = settings.remove("kubernetes").unwrap_or(json!({}));
        for (key, value) in theirs.as_object().ok_or_else(unfit)? {
            ours[key] = value.clone();
        }
        settings.insert("kubernetes".into(), ours);
        toml::to_string(&all).map_err(|_| unfit().detail("TOML has no null."))
    }
}

impl Part {
    fn new(content_type: &str, content: String) -> Self {
        Self { content_type: content_type.into(), content }
    }
}

fn multipart(boundary: &str, parts: &[Part]) -> String {
    let part =
        |it: &Part| format!("--{boundary}\nContent-Type: {}\n\n{}\n", it.content_type, it.content);
    let parts: String = parts.iter().map(part).collect();
    format!(
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{boundary}\"\n\n\
         {parts}--{boundary}--"
    )
}

/// EKS gives its DNS Service the tenth address.
fn dns_address(services: &str) -> Result<String, Problem> {
    let tenth = services.parse().ok().and_then(|block: IpNet| match block {
        IpNet::V4(_) => block.hosts().nth(9),
        IpNet::V6(_) => block.hosts().nth(10),
    });
    let unfit = || Problem::new(format!("the cluster's Services have the addresses `{services}`"));
    Ok(tenth.ok_or_else(unfit)?.to_string())
}

/// What a node makes of user data: no layout of YAML or TOML, and no order of labels or taints.
fn meaning(os: Os, text: &str) -> Option<Json> {
    match os {
        Os::AL2 => Some(sorted_lists(text).into()),
        Os::Bottlerocket => toml::from_str(text).ok(),
        Os::AL2023 => {
            let header = format!("Content-Type: {NODE_CONFIG}\n\n");
            let parts = text.split("\n--BOUNDARY").map(|part| {
                let config = part.trim_start().strip_prefix(&header);
                match config.and_then(|it| yaml::document::<Json>(it).ok()) {
                    Some(config) => sorted_lists(&config.to_string()),
                    None => part.to_owned(),
                }
            });
            Some(parts.collect())
        }
    }
}

fn sorted_lists(text: &str) -> String {
    let ends = [' ', '\'', '"', '\n'];
    let sorted = |word: &str| {
        let list = [LABELS, TAINTS].into_iter().find_map(|it| Some((it, word.strip_prefix(it)?)));
        let Some((flag, list)) = list else { return word.to_owned() };
        let (list, end) = list.split_at(list.trim_end_matches(ends).len());
        let mut items: Vec<_> = list.split(',').collect();
        items.sort_unstable();
        format!("{flag}{}{end}", items.join(","))
    };
    text.split_inclusive(ends).map(sorted).collect()
}
