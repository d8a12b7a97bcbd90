//! `eks.Addon`: one of EKS's add-ons. Its parent is its cluster, whatever the program says.

use crate::{
    kit::{
        Halt, Props,
        Shape::{self, *},
        Site, TAGS, as_json,
    },
    nodes::Host,
};

pub(crate) const TYPE: &str = "aws:eks/addon:Addon";
pub(crate) const ON_CREATE: (&str, Shape) =
    ("resolveConflictsOnCreate", OneOf(&["NONE", "OVERWRITE"]));
pub(crate) const ON_UPDATE: (&str, Shape) =
    ("resolveConflictsOnUpdate", OneOf(&["NONE", "OVERWRITE", "PRESERVE"]));

const PASSED: &[(&str, Shape)] = &[
    ON_CREATE,
    ON_UPDATE,
    ("addonVersion", Text),
    ("preserve", Flag),
    ("serviceAccountRoleArn", Text),
    ("tags", TAGS),
];

pub(crate) async fn build(site: &Site<'_>) -> Result<Props, Halt> {
    let mut inputs = site.inputs();
    let cluster = inputs.need("cluster", Any);
    let passed = inputs.pass(PASSED).with("addonName", inputs.need("addonName", Text));
    let values = inputs.take("configurationValues", Map(&Any));
    inputs.finish()?;
    let host = Host::of(site, &cluster)?;

    let child = site.child_named(TYPE, site.name());
    let values = child.kept("configurationValues", values.spelt(), as_json);
    let own = props! { "clusterName": host.cluster.out("name"), "configurationValues": values };
    let addon = child.register(passed.and(&own)).await?;
    Ok(props! { "addon": &addon })
}
