//! `eks.ManagedNodeGroup`: nodes that EKS manages, with a launch template where they need one.

use plumb_core::Problem;
use serde_json::{Value as Json, json};

use super::{
    Host, LAUNCH_TEMPLATE, autoscaler,
    efa::{Efa, Fabric},
    image::{Image, Os},
    user_data,
};
use crate::kit::{
    self, Halt, Inputs, Props,
    Shape::{self, *},
    Site, TAGS, TEXTS, Val, maybe, spelt,
};

/// The effects of taints as EKS names them, and as Kubernetes does.
const EFFECTS: [&str; 3] = ["NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE"];
const IN_KUBERNETES: [&str; 3] = ["NoSchedule", "NoExecute", "PreferNoSchedule"];

const PASSED: &[(&str, Shape)] = &[
    ("capacityType", Text),
    ("clusterName", Text),
    ("forceUpdateVersion", Flag),
    ("instanceTypes", TEXTS),
    ("labels", TAGS),
    ("launchTemplate", Record(&[("id", Text), ("name", Text), ("version!", Scalar)])),
    ("nodeGroupName", Text),
    ("nodeGroupNamePrefix", Text),
    ("remoteAccess", Record(&[("ec2SshKey", Text), ("sourceSecurityGroupIds", TEXTS)])),
    ("tags", TAGS),
    ("taints", List(&Record(&[("key!", Text), ("value", Text), ("effect!", OneOf(&EFFECTS))]))),
];
const SCALING: Shape = Record(&[("desiredSize", Count), ("minSize", Count), ("maxSize", Count)]);

struct Args {
    cluster: Val,
    passed: Props,
    /// The inputs by which EKS picks the image. They are of no use if the template has one.
    release: Props,
    role: Val,
    subnets: Val,
    disk_size: Val,
    ignores_scaling: bool,
    efa: Option<Efa>,
    template: Option<Template>,
}

struct Template {
    image: Image,
    /// What the user data is made of, if the template has user data and an image.
    boot: Option<Props>,
    own_user_data: Val,
    needs_tokens: Val,
}

pub(crate) async fn build(site: &Site<'_>) -> Result<Props, Halt> {
    let args = Args::read(site)?;
    let host = Host::of(site, &args.cluster)?;
    check_role(&host, &args.role)?;
    let (subnets, tags) = (args.subnets.or(&host.subnets), args.passed.get("tags"));
    let fabric = args.efa.as_ref().map(|it| it.register(site, &host, (&subnets, tags.clone())));
    let fabric = maybe(fabric).await?;

    let mut inputs = props! {
        "clusterName": host.cluster.out("name"),
        "nodeRoleArn": &args.role,
        "subnetIds": fabric.as_ref().map_or(&subnets, |it| &it.subnets),
    };
    if args.template.as_ref().is_none_or(|it| it.boot.is_none()) {
        let follows = !args.passed.get("launchTemplate").is_set();
        let version = follows.then(|| host.cluster.out("version"));
        inputs = inputs.with("version", version).and(&args.release);
    }
    inputs = match &args.template {
        None => inputs.with("diskSize", &args.disk_size),
        Some(template) => {
            let made = template.register(site, &host, &args, fabric.as_ref()).await?;
            let version = made.out("latestVersion").spelt();
            inputs.with("launchTemplate", props! { "id": made.id(), "version": version })
        }
    };
    let child = site.child_named("aws:eks/nodeGroup:NodeGroup", site.name());
    let former = child.record().map(|it| it.id);
    let child = child.after(host.ready.clone());
    let child = child.ignoring(args.ignores_scaling.then_some("scalingConfig.desiredSize"));
    let nodes = child.register(inputs.and(&args.passed)).await?;
    let is_new = former.is_none() || former.as_deref() != nodes.id().text();
    autoscaler::tag(site, &host, (&nodes, is_new), &tags).await?;
    let placement = Val::from(fabric.map(|it| it.group.out("name"))).or("");
    Ok(props! { "nodeGroup": &nodes, "placementGroupName": placement })
}

/// Without access entries, a cluster's `aws-auth` must list the roles of all its nodes.
fn check_role(host: &Host, role: &Val) -> Result<(), Problem> {
    let mode = host.cluster.out("accessConfig.authenticationMode").or("CONFIG_MAP");
    match list![mode, &host.roles, role].known::<(String, Vec<String>, String)>() {
        Some((mode, roles, role)) if mode == "CONFIG_MAP" && !roles.contains(&role) => {
            Err(Problem::new("the nodes' role is not among their cluster's `instanceRoles`")
                .hint("add it there, or set the cluster's `authenticationMode` to one with `API`"))
        }
        _ => Ok(()),
    }
}

impl Args {
    fn read(site: &Site<'_>) -> Result<Self, Halt> {
        let mut inputs = site.inputs();
        let cluster = inputs.need("cluster", Any);
        inputs.exclusive("nodeRole", &["nodeRoleArn"]);
        let role = inputs.take("nodeRole", Resource);
        let role = inputs.accept(site.output_of(&role, "arn")).or(inputs.take("nodeRoleArn", Text));
        inputs.refuse_if(!role.is_set(), "nodeRole", "or `nodeRoleArn` is needed");
        let usual = props! { "desiredSize": 2, "minSize": 1, "maxSize": 2 };
        let scaling = Val::merged([&usual.into(), &inputs.take("scalingConfig", SCALING)]);
        let passed = inputs.pass(PASSED).with("scalingConfig", scaling);
        let mut release =
            inputs.pass(&[("amiType", Text), ("releaseVersion", Text), ("version", Text)]);

        let template = Template::read(&mut inputs, &passed);
        let has_image = template.as_ref().is_some_and(|it| it.boot.is_some());
        inputs.take("operatingSystem", Text);
        if has_image {
            inputs.idle("releaseVersion", "the launch template has an image of its own");
        } else if inputs.asks("operatingSystem") && !inputs.asks("amiType") {
            let image = Image::read(&mut inputs, &passed.get("instanceTypes"));
            release = release.with("amiType", image.flavour);
        } else if inputs.asks("gpu") && !inputs.asks("amiType") {
            inputs.idle("gpu", "it needs an `operatingSystem`");
        }
        inputs.take("gpu", Flag);
        let args = Self {
            subnets: inputs.take("subnetIds", TEXTS),
            disk_size: inputs.take("diskSize", Count),
            ignores_scaling: inputs.switch("ignoreScalingChanges") == Some(true),
            efa: Efa::read(&mut inputs),
            cluster,
            passed,
            release,
            role,
            template,
        };
        inputs.finish()?;
        Ok(args)
    }
}

impl Template {
    fn read(inputs: &mut Inputs<'_>, passed: &Props) -> Option<Self> {
        let for_user_data = user_data::INPUTS.map(|(key, _)| key);
        let for_image = [&for_user_data[..], &["userData", "amiId"]].concat();
        let for_template = [&for_image[..], &["enableIMDSv2", "enableEfaSupport"]].concat();
        let first_set =
            |keys: &[&'static str]| keys.iter().copied().find(|it| inputs.peek(it).is_set());
        let (cause, has_image) = (first_set(&for_template)?, first_set(&for_image).is_some());
        let clash = "can't be set with a `launchTemplate`; put it into that template";
        inputs.refuse_if(inputs.asks("launchTemplate"), cause, clash);
        inputs.exclusive("userData", &for_user_data);
        inputs.exclusive("amiId", &["amiType"]);

        let mut image = Image::default();
        if has_image || inputs.asks("diskSize") {
            image = Image::read(inputs, &passed.get("instanceTypes"));
        }
        let boot = has_image.then(|| {
            user_data::read(inputs, image.os).and(&props! {
                "cluster": passed.get("clusterName"),
                "labels": passed.get("labels"),
                "taints": passed.get("taints").map(taints_by_key),
            })
        });
        let own_user_data = inputs.take("userData", Text);
        Some(Self { image, boot, own_user_data, needs_tokens: inputs.take("enableIMDSv2", Flag) })
    }

    async fn register(
        &self,
        site: &Site<'_>,
        host: &Host,
        args: &Args,
        fabric: Option<&Fabric>,
    ) -> Result<kit::Resource, Halt> {
        let (child, os) = (site.child(LAUNCH_TEMPLATE, "launchTemplate"), self.image.os);
        let device = if os == Os::Bottlerocket { "/dev/xvdb" } else { "/dev/xvda" };
        let tokens = self.needs_tokens.map(|it| if *it == true { "required" } else { "optional" });
        let mut inputs = props! {
            "blockDeviceMappings": args.disk_size.then(|size| {
                list![props! { "deviceName": device, "ebs": props! { "volumeSize": size } }]
            }),
            "metadataOptions": tokens.then(|tokens| props! {
                "httpTokens": tokens, "httpPutResponseHopLimit": 2, "httpEndpoint": "enabled",
            }),
            "placement": fabric.map(|it| props! { "groupName": it.group.out("name") }),
            "networkInterfaces": fabric.map(|it| &it.interfaces),
        };
        if let Some(boot) = &self.boot {
            inputs = inputs.and(&props! {
                "userData": user_data::of(&child, host, (os, boot), &self.own_user_data)?,
                "imageId": self.image.id(site, host, &child).await?,
            });
        }
        child.register(inputs).await
    }
}

fn taints_by_key(taints: &Json) -> Json {
    let taints = taints.as_array().into_iter().flatten().map(|taint| {
        let effect =
            EFFECTS.iter().position(|it| taint["effect"] == *it).map(|at| IN_KUBERNETES[at]);
        (spelt(&taint["key"]), json!({"value": taint["value"], "effect": effect}))
    });
    taints.collect()
}
