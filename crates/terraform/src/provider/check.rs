//! Completes a resource's inputs, and has the provider validate them.

use plumb_core::{
    Map, PropertyPath, Segment,
    provider::{Failure, Object},
};

use super::Resource;
use crate::{
    convert,
    naming::{self, DEFAULTS, Naming},
    plugin::Session,
};

impl Resource<'_> {
    pub(super) async fn check(&self, given: &Map, prior: Option<&Object>) -> Result<Map, Failure> {
        let (cx, bridge, mut inputs) = (self.cx, self.bridge, given.clone());
        inputs.remove(DEFAULTS);
        let (recorded, chance) = (prior.map(|it| &*it.inputs), (cx.urn(), cx.seed()));
        if let Some(naming) = Naming::of(&self.schema) {
            naming.complete(&mut inputs, recorded, self.ignores(&naming), chance)?;
        }
        if self.schema.name == "aws_iam_role" {
            naming::complete_policies(&mut inputs, recorded, chance);
        }
        convert::hide_sensitive(self.schema.root.fields(), &mut inputs);
        bridge.pool.setup.events.conceal_all(&inputs);
        if prior.is_some_and(|it| self.is_settled(it, &inputs)) {
            return Ok(inputs);
        }
        let config = self.config(&inputs).await?;
        let settings = Some(&bridge.settings).filter(|_| bridge.is_known());
        let process = bridge.pool.process(bridge.package, settings).await?;
        Session { process, schema: self.schema.clone(), cx: Some(cx) }.validate(&config).await?;
        Ok(inputs)
    }

    /// Whether the name is among the resource's `ignoreChanges`.
    pub(super) fn ignores(&self, naming: &Naming<'_>) -> bool {
        let path = PropertyPath(vec![Segment::Key(naming.property().into())]);
        self.cx.ignored.iter().any(|it| it.covers(&path))
    }
}
