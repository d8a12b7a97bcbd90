//! Who loses access to an EKS cluster by a change to `aws-auth`.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{AWS_AUTH, read};

const NODES: &str = "system:nodes";

/// A principal whose entry goes, or loses groups.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Loss {
    pub(crate) arn: String,
    /// The groups that it is no longer in.
    pub(crate) groups: Vec<String>,
    pub(crate) is_whole: bool,
}

impl Loss {
    pub(crate) fn is_of_nodes(&self) -> bool {
        self.groups.iter().any(|group| group == NODES)
    }

    /// Whether it is the loss of the `user` that a `SelfSubjectReview` describes.
    pub(crate) fn is_of(&self, user: &Json) -> bool {
        let arns = user["extra"]["canonicalArn"].as_array().into_iter().flatten();
        arns.filter_map(Json::as_str).any(|arn| arn.eq_ignore_ascii_case(&self.arn))
    }
}

pub(crate) fn losses(before: &Json, after: &Json) -> Vec<Loss> {
    let after = groups(after);
    let loss = |(arn, mut groups): (String, Vec<String>)| {
        let kept = after.get(&arn);
        groups.retain(|group| kept.is_none_or(|kept| !kept.contains(group)));
        (kept.is_none() || !groups.is_empty()).then_some(Loss {
            arn,
            groups,
            is_whole: kept.is_none(),
        })
    };
    groups(before).into_iter().filter_map(loss).collect()
}

/// By principal. A list that can't be read gives nobody access.
fn groups(map: &Json) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, field) in AWS_AUTH.into_iter().filter(|(_, field)| !field.is_empty()) {
        for entry in read(map, key).unwrap_or_default().entries {
            let Some(arn) = entry.id(field) else { continue };
            let listed = entry.data["groups"].as_array().into_iter().flatten();
            groups
                .entry(arn)
                .or_default()
                .extend(listed.filter_map(Json::as_str).map(str::to_owned));
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_is_lost_if_it_goes_or_loses_a_group_and_no_twin_makes_up_for_it() {
        let map = |roles: &str| json!({"data": {"mapRoles": roles, "mapUsers": "- userarn: u"}});
        let before = map("[{rolearn: a, groups: [x, w]}, {rolearn: e, groups: [system:nodes]}]");
        for (after, lost) in [
            (
                map(
                    "[{rolearn: e, groups: [system:nodes]}, {rolearn: a, groups: [w]}, {rolearn: a, groups: [x]}]",
                ),
                "",
            ),
            (map("[{rolearn: a, groups: [x]}, {rolearn: e, groups: [system:nodes, z]}]"), "a"),
            (map("[{rolearn: a, groups: [x, w]}]"), "e:nodes"),
            (Json::Null, "a e:nodes u"),
        ] {
            let show = |it: &Loss| it.arn.clone() + if it.is_of_nodes() { ":nodes" } else { "" };
            assert_eq!(
                losses(&before, &after).iter().map(show).collect::<Vec<_>>().join(" "),
                lost
            );
        }
    }
}
