//! A cluster's Fargate profile.

use plumb_core::Urn;

use super::{Plane, roles::Duty};
use crate::{
    kit::{
        Halt, Inputs, Resource,
        Shape::{self, *},
        TAGS, TEXTS, Val, maybe,
    },
    nodes::subnets,
};

const SELECTORS: Shape = List(&Record(&[("namespace!", Text), ("labels", TAGS)]));

#[derive(Default)]
pub(super) struct Fargate {
    role: Val,
    selectors: Val,
    subnets: Val,
}

impl Fargate {
    pub(super) fn read(inputs: &mut Inputs<'_>) -> Option<Self> {
        if inputs.peek("fargate").value.as_object().is_none() {
            return inputs.switch("fargate").filter(|on| *on).map(|_| Self::default());
        }
        Some(inputs.nested("fargate", |it| Self {
            role: it.take("podExecutionRoleArn", Text),
            selectors: it.take("selectors", SELECTORS),
            subnets: it.take("subnetIds", TEXTS),
        }))
    }

    pub(super) async fn register(
        &self,
        plane: &Plane<'_>,
        after: &[Urn],
    ) -> Result<Resource, Halt> {
        let (site, tags) = (plane.site, &plane.args.tags);
        let own = maybe((!self.role.is_set()).then(|| Duty::Fargate.register(site, tags))).await?;
        let child = site.child_named("aws:eks/fargateProfile:FargateProfile", &name(site.name()));
        let child = child.after(own.iter().flat_map(|it| &it.rights).chain(after).cloned());
        let is_given = self.subnets.is_unknown() || !self.subnets.items().is_empty();
        let among = if is_given { &self.subnets } else { &plane.subnets };
        let usual = ["default", "kube-system"].map(|it| props! { "namespace": it });
        let inputs = props! {
            "clusterName": plane.cluster.out("name"),
            "podExecutionRoleArn": self.role.or(own.map(|it| it.role.out("arn"))),
            "selectors": self.selectors.or(Val::from_iter(usual)),
            "subnetIds": subnets::inner(site, &child, "subnetIds", &Val::default(), among).await?,
        };
        child.register(inputs).await
    }
}

/// The profile's name comes from this, and AWS reserves those that start with `eks-`.
fn name(cluster: &str) -> String {
    if cluster == "eks" || cluster.to_lowercase().starts_with("eks-") {
        return cluster.replacen('-', "_", 1) + "fargateProfile";
    }
    format!("{cluster}-fargateProfile")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_profile_s_name_avoids_the_reserved_prefix() {
        let names = ["eks", "EKS-a-b", "ekster"].map(super::name);
        assert_eq!(names, ["eksfargateProfile", "EKS_a-bfargateProfile", "ekster-fargateProfile"]);
    }
}
