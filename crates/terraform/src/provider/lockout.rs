//! Warns before the removal of an access entry shuts the caller, or the nodes, out of an EKS cluster.

use plumb_aws::Arn;
use plumb_core::{
    Value,
    provider::{Context, Object},
};

use super::Bridge;

const ENTRY: &str = "aws:eks/accessEntry:AccessEntry";
const POLICY: &str = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation";
const CLUSTER: &str = "aws:eks/cluster:Cluster";

impl Bridge {
    pub(super) async fn warn_of_lockout(&self, cx: &Context, object: &Object) {
        let text = |key| object.outputs.get(key).and_then(Value::as_str).unwrap_or_default();
        let (principal, cluster) = (text("principalArn"), text("clusterName"));
        let what = match cx.urn().type_token().as_str() {
            ENTRY => format!("the access entry of `{principal}`"),
            POLICY => format!("a policy from the access entry of `{principal}`"),
            _ => return,
        };
        let namesakes = cx.recorded(|it| it.id == cluster);
        if namesakes.iter().any(|it| it.leaving && it.urn.type_token().as_str() == CLUSTER) {
            return;
        }
        let effect = if !matches!(text("type"), "" | "STANDARD") {
            "by which nodes join the cluster. Unless `aws-auth` maps it, nodes that still use this \
             role are cut off"
        } else if self.caller(cx).await.is_ok_and(|caller| is_same(caller, principal)) {
            "which is who you are to AWS. Unless something else grants it, you lose your own access \
             to the cluster"
        } else {
            return;
        };
        cx.warn(format!("this removes {what}, {effect}"));
    }
}

/// A role's session has neither the role's ARN nor its path.
fn is_same(caller: &str, principal: &str) -> bool {
    let Some((ours, theirs)) = Arn::parse(caller).zip(Arn::parse(principal)) else {
        return caller == principal;
    };
    match (ours.resource.strip_prefix("assumed-role/"), theirs.resource.strip_prefix("role/")) {
        (Some(session), Some(role)) => {
            ours.account == theirs.account && session.split('/').next() == role.rsplit('/').next()
        }
        _ => caller == principal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_its_role_in_its_own_account_only() {
        let (session, user) = ("arn:aws:sts::1:assumed-role/ci/run", "arn:aws:iam::1:user/ci");
        assert!(is_same(session, "arn:aws:iam::1:role/team/ci") && is_same(user, user));
        for other in ["arn:aws:iam::2:role/ci", "arn:aws:iam::1:role/ci/other", user, ""] {
            assert!(!is_same(session, other), "{other}");
        }
    }
}
