//! Whether plumb's own components can take over what the `eks` plugin has recorded.

use plumb_core::{Problem, StackName, package::Package};
use plumb_state::Snapshot;

use crate::stacks::Stacks;

impl Stacks {
    /// An obstacle for each cluster that an `eks` has made which only its own plugin can continue.
    pub(crate) fn outdated_clusters(
        &self,
        stack: &StackName,
        snapshot: &Snapshot,
    ) -> Result<Vec<Problem>, Problem> {
        if self.project.stock_plugins(stack)?.iter().any(|it| it == "eks") {
            return Ok(Vec::new());
        }
        let records = || snapshot.records.values();
        let providers =
            records().filter(|it| it.urn.type_token().provided_package() == Some("eks"));
        let mut packages = providers.filter_map(|it| Some(Package::recorded_in(it.inputs()?)));
        let Err(why) = packages.try_for_each(|it| plumb_eks::check_version(&it)) else {
            return Ok(Vec::new());
        };
        let clusters = records().filter(|it| it.urn.type_token().as_str() == plumb_eks::CLUSTER);
        let obstacle = |urn| Problem {
            message: format!("cannot take in {urn}: {}", why.message),
            ..why.clone()
        };
        Ok(clusters.map(|it| obstacle(&it.urn)).collect())
    }
}
