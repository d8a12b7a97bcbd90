//! The add-ons that a cluster comes with.

use plumb_core::Urn;

use super::Plane;
use crate::{
    addon::{ON_CREATE, ON_UPDATE, TYPE},
    kit::{Child, Halt, Inputs, Props, Resource, Shape::*, Val, as_json},
};

pub(super) struct Addon {
    name: &'static str,
    version: Val,
    pub(super) values: Val,
    pub(super) passed: Props,
}

impl Addon {
    /// `version` is the name of that option.
    pub(super) fn read(inputs: &mut Inputs<'_>, name: &'static str, version: &str) -> Self {
        let passed = Props::default().with(ON_CREATE.0, "OVERWRITE").with(ON_UPDATE.0, "OVERWRITE");
        Self {
            name,
            version: inputs.take(version, Text),
            values: inputs.take("configurationValues", Map(&Any)),
            passed: passed.and(&inputs.pass(&[ON_CREATE, ON_UPDATE])),
        }
    }

    /// Its resource, unless that is placed elsewhere.
    pub(super) fn child<'a>(&self, plane: &Plane<'a>) -> Child<'a> {
        plane.site.child(TYPE, self.name)
    }

    pub(super) async fn install(
        &self,
        plane: &Plane<'_>,
        after: Vec<Urn>,
    ) -> Result<Resource, Halt> {
        self.register(plane, self.child(plane).after(after)).await
    }

    pub(super) async fn register(
        &self,
        plane: &Plane<'_>,
        child: Child<'_>,
    ) -> Result<Resource, Halt> {
        let kubernetes = plane.cluster.out("version");
        let newest = async {
            let what = format!("the newest version of the add-on `{}`", self.name);
            let args = props! {
                "addonName": self.name, "kubernetesVersion": &kubernetes, "mostRecent": true,
            };
            let found = plane.site.ask(&what, "aws:eks/getAddonVersion:getAddonVersion", args);
            Ok(found.await?.at("version"))
        };
        let pin =
            child.pin("addonVersion", kubernetes.clone()).upgradable().outdated(plane.is_upgraded);
        let inputs = props! {
            "clusterName": plane.cluster.out("name"),
            "addonName": self.name,
            "addonVersion": pin.settle(&self.version, newest).await?,
            "configurationValues": child.kept("configurationValues", self.values.spelt(), as_json),
            "preserve": true,
            "tags": &plane.args.tags,
        };
        child.register(inputs.and(&self.passed)).await
    }
}
