//! The machine image of nodes.

use plumb_core::Problem;
use serde::Deserialize;

use super::Host;
use crate::{
    facts,
    kit::{Child, Inputs, Shape::*, Site, Val, spelt},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(super) enum Os {
    AL2,
    #[default]
    AL2023,
    Bottlerocket,
}

/// One of EKS's types of image.
struct Flavour {
    name: &'static str,
    os: Os,
    /// Its part of the parameter that names the newest. For Amazon Linux it is another name too.
    path: &'static str,
}

const FLAVOURS: [Flavour; 11] = {
    const fn of(name: &'static str, os: Os, path: &'static str) -> Flavour {
        Flavour { name, os, path }
    }
    [
        of("AL2_x86_64", Os::AL2, "amazon-linux-2"),
        of("AL2_x86_64_GPU", Os::AL2, "amazon-linux-2-gpu"),
        of("AL2_ARM_64", Os::AL2, "amazon-linux-2-arm64"),
        of("AL2023_x86_64_STANDARD", Os::AL2023, "amazon-linux-2023/x86_64/standard"),
        of("AL2023_ARM_64_STANDARD", Os::AL2023, "amazon-linux-2023/arm64/standard"),
        of("AL2023_x86_64_NVIDIA", Os::AL2023, "amazon-linux-2023/x86_64/nvidia"),
        of("AL2023_ARM_64_NVIDIA", Os::AL2023, "amazon-linux-2023/arm64/nvidia"),
        of("BOTTLEROCKET_x86_64", Os::Bottlerocket, "/x86_64"),
        of("BOTTLEROCKET_ARM_64", Os::Bottlerocket, "/arm64"),
        of("BOTTLEROCKET_x86_64_NVIDIA", Os::Bottlerocket, "-nvidia/x86_64"),
        of("BOTTLEROCKET_ARM_64_NVIDIA", Os::Bottlerocket, "-nvidia/arm64"),
    ]
};

impl Flavour {
    fn named(name: &str) -> Result<&'static Self, Problem> {
        let name = if name == "amazon-linux-2-arm" { "AL2_ARM_64" } else { name };
        FLAVOURS.iter().find(|it| it.name == name || it.path == name).ok_or_else(|| {
            Problem::new(format!("cannot make a launch template for the `amiType` `{name}`"))
                .hint("give an `amiId` and its `operatingSystem`, or a template of your own")
        })
    }

    fn fitting(os: Os, gpu: bool, instance_types: &[String]) -> Result<&'static Self, Problem> {
        let arm = instance_types.iter().any(|it| is_arm(it));
        if arm && !instance_types.iter().all(|it| is_arm(it)) {
            return Err(Problem::new("the `instanceTypes` are not all of one architecture"));
        }
        let has_gpu = |name: &str| name.ends_with("_GPU") || name.ends_with("_NVIDIA");
        let fits =
            |it: &&Self| (it.os, has_gpu(it.name), it.name.contains("ARM")) == (os, gpu, arm);
        let lacking = || Problem::new(format!("EKS has no {os:?} image for GPUs on ARM"));
        FLAVOURS.iter().find(fits).ok_or_else(lacking)
    }

    /// The public SSM parameter that has the id of the newest image.
    fn parameter(&self, kubernetes: &str) -> String {
        let path = self.path;
        match self.os {
            Os::Bottlerocket => {
                format!("/aws/service/bottlerocket/aws-k8s-{kubernetes}{path}/latest/image_id")
            }
            _ => format!("/aws/service/eks/optimized-ami/{kubernetes}/{path}/recommended/image_id"),
        }
    }
}

/// Graviton's types have a `g` after their generation, but for the first.
fn is_arm(instance_type: &str) -> bool {
    let generation = instance_type.trim_start_matches(|c: char| !c.is_ascii_digit());
    generation.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('g')
        || instance_type.starts_with("a1.")
}

/// Whether the name of one of AWS's images shows it to be for another version of Kubernetes.
fn is_for_another(image: &str, kubernetes: &str) -> bool {
    (image.starts_with("amazon-eks-") || image.starts_with("bottlerocket-aws-k8s-"))
        && image.split('-').any(|word| word.starts_with("1.") && word != kubernetes)
}

#[derive(Clone, Default)]
pub(super) struct Image {
    pub(super) os: Os,
    /// The name of its flavour.
    pub(super) flavour: Val,
    id: Val,
    /// The version of Kubernetes, if it is not the cluster's.
    version: Val,
}

impl Image {
    pub(super) fn read(inputs: &mut Inputs<'_>, instance_types: &Val) -> Self {
        inputs.exclusive("amiId", &["gpu"]);
        let os = inputs.decisive("operatingSystem", OneOf(&["AL2", "AL2023", "Bottlerocket"]));
        let (mut os, given) = (os.known::<Os>(), inputs.decisive("amiType", Text));
        let (id, gpu) = (inputs.take("amiId", Text), inputs.take("gpu", Flag));
        if let Some(name) = given.text() {
            let own = inputs.accept(Flavour::named(name).map(|it| Some(it.os)));
            let differs = os.zip(own).is_some_and(|(os, own)| os != own);
            inputs.refuse_if(differs, "operatingSystem", "does not match the `amiType`");
            os = own;
        }
        let os = os.unwrap_or_default();
        let mut flavour = given;
        if !flavour.is_set() && !id.is_set() {
            let fitting = list![gpu, instance_types].derive(
                |(gpu, types): (Option<bool>, Option<Vec<String>>)| {
                    Ok(Flavour::fitting(os, gpu == Some(true), &types.unwrap_or_default())?.name)
                },
            );
            flavour = inputs.accept(fitting);
        }
        Self { os, flavour, id, version: inputs.take("version", Text) }
    }

    /// The id of the image for a launch template: the given one, the recorded one or the newest.
    pub(super) async fn id(
        &self,
        site: &Site<'_>,
        host: &Host,
        template: &Child<'_>,
    ) -> Result<Val, Problem> {
        let version = self.version.or(host.cluster.out("version"));
        let parameter = list![&self.flavour, &version].derive(
            |(name, version): (Option<String>, String)| {
                name.map(|it| Ok(Flavour::named(&it)?.parameter(&version))).transpose()
            },
        )?;
        let mut pin =
            template.pin("imageId", list![&parameter, facts::region(&host.cluster)]).upgradable();
        if let Some((held, version)) =
            pin.unexplained().filter(|_| !self.id.is_set()).zip(version.text())
        {
            let name = describe(site, held).await?.unwrap_or_default().at("name");
            pin = pin.outdated(name.text().is_some_and(|name| is_for_another(name, version)));
        }
        let newest = async {
            let (what, function) = ("the newest node image", "aws:ssm/getParameter:getParameter");
            Ok(site.ask(what, function, props! { "name": &parameter }).await?.at("value"))
        };
        pin.settle(&self.id, newest).await
    }

    /// The device that holds containers' data, which on Bottlerocket is not the root.
    pub(super) async fn data_device(&self, site: &Site<'_>, id: &Val) -> Result<Val, Problem> {
        let unknown = |error| Problem::new("cannot look up the nodes' image").detail(error);
        Ok(describe(site, id).await?.map_err(unknown)?.map(|image| {
            let root = &image["rootDeviceName"];
            let devices = image["blockDeviceMappings"].as_array().into_iter().flatten();
            let mut names = devices.map(|it| &it["deviceName"]);
            spelt(names.find(|it| self.os != Os::Bottlerocket || *it != root).unwrap_or(root))
        }))
    }
}

async fn describe(site: &Site<'_>, id: &Val) -> Result<Result<Val, String>, Problem> {
    let args = props! {
        "owners": list!["self", "amazon"],
        "includeDeprecated": true,
        "filters": list![props! { "name": "image-id", "values": list![id] }],
    };
    site.try_ask("aws:ec2/getAmi:getAmi", args).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_image_follows_the_system_the_gpu_and_the_architecture() {
        for (os, gpu, instance_type, path) in [
            (Os::AL2023, false, "t3.medium", "1.33/amazon-linux-2023/x86_64/standard/recommended"),
            (Os::AL2023, false, "im4gn.large", "1.33/amazon-linux-2023/arm64/standard/recommended"),
            (Os::AL2023, true, "g5.xlarge", "1.33/amazon-linux-2023/x86_64/nvidia/recommended"),
            (Os::AL2, false, "a1.large", "1.33/amazon-linux-2-arm64/recommended"),
            (Os::AL2, true, "g4dn.xlarge", "1.33/amazon-linux-2-gpu/recommended"),
            (Os::Bottlerocket, true, "g5g.xlarge", "aws-k8s-1.33-nvidia/arm64/latest"),
            (Os::Bottlerocket, false, "m7i-flex.large", "aws-k8s-1.33/x86_64/latest"),
        ] {
            let found =
                Flavour::fitting(os, gpu, &[instance_type.into()]).unwrap().parameter("1.33");
            assert!(found.ends_with(&format!("/{path}/image_id")), "{instance_type}: {found}");
        }
    }

    #[test]
    fn only_the_name_of_an_image_of_aws_tells_its_version() {
        for (name, another) in [
            ("amazon-eks-node-al2023-x86_64-standard-1.32-v20250101", true),
            ("amazon-eks-node-1.33-v20250101", false),
            ("bottlerocket-aws-k8s-1.33-x86_64-v1.29.0-c55d099c", false),
            ("golden-1.0", false),
        ] {
            assert_eq!(is_for_another(name, "1.33"), another, "{name}");
        }
    }
}
