//! Warns before a change to `aws-auth` shuts out the caller, or the nodes.

use plumb_core::provider::Object;
use serde_json::Value as Json;

use super::{Session, makers};
use crate::{
    object::{address::Kind, text_at},
    ownership::entries::{self, access},
};

impl Session<'_> {
    /// `live` is the object of this record, which is to become `after`, or null if it is deleted.
    pub(super) async fn warn_of_lockout(&self, object: &Object, live: &Json, after: &Json) {
        let is_aws_auth =
            Kind::of(&object.inputs).is_ok_and(|it| entries::is_aws_auth(&it, &object.inputs));
        let mut losses = if is_aws_auth { access::losses(live, after) } else { return };
        losses.retain(|loss| !self.has_access_entry(&loss.arn));
        if losses.is_empty() || self.cluster_leaves() {
            return;
        }
        let caller = self.cluster.api.caller().await.unwrap_or_default();
        for loss in losses {
            let what = match loss.is_whole {
                true => format!("the entry of `{}`", loss.arn),
                false => format!("`{}` from the entry of `{}`", loss.groups.join("`, `"), loss.arn),
            };
            let effect = if loss.is_of(&caller) {
                "which is who you are to this cluster. Unless that has an access entry or has \
                 created the cluster, you lose your own access, and cannot undo this"
            } else if loss.is_of_nodes() {
                "by which nodes join the cluster. Unless it has an access entry, nodes that still \
                 use this role are cut off"
            } else {
                continue;
            };
            self.cx.warn(format!("this removes {what}, {effect}"));
        }
    }

    /// Whether the stack gives the principal an access entry, which wins over `aws-auth`.
    fn has_access_entry(&self, arn: &str) -> bool {
        let is_entry = |it: &Object| {
            it.outputs.contains_key("accessEntryArn")
                && text_at(&it.outputs, &["principalArn"]) == Some(arn)
        };
        self.cx.recorded(is_entry).iter().any(|it| !it.leaving)
    }

    /// Whether this run is to delete the cluster too.
    fn cluster_leaves(&self) -> bool {
        makers::of(self.cx, self.cluster.site.fingerprint.as_deref()).iter().any(|it| it.leaving)
    }
}
