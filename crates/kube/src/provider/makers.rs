//! The stack's own resources that are clusters, such as an `aws.eks.Cluster`.

use plumb_core::provider::{Context, Object, Recorded};

use crate::endpoint::Endpoint;

/// Those whose outputs are the cluster with this fingerprint.
pub(super) fn of(cx: &Context, fingerprint: Option<&str>) -> Vec<Recorded> {
    let is_it = |it: &Endpoint| Some(&*it.fingerprint()) == fingerprint;
    cx.recorded(|it: &Object| it.identity.is_none() && Endpoint::made_by(it).iter().any(is_it))
}

/// Whether one resource has made both clusters, as it does when it is replaced.
pub(super) fn is_successor(cx: &Context, new: Option<&str>, old: Option<&str>) -> bool {
    let earlier = if new == old { Vec::new() } else { of(cx, old) };
    let replaces = |it: &Recorded| {
        earlier.iter().any(|old| old.urn == it.urn && old.object.id != it.object.id)
    };
    !earlier.is_empty() && of(cx, new).iter().any(replaces)
}
