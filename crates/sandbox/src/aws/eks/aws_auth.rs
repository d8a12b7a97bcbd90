//! The lists in the ConfigMap `aws-auth`: how EKS reads them, and how it edits them.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{
    access::Compute,
    parts::{items, text},
};
use crate::aws::keys::Principal;

pub(super) const NAME: &str = "aws-auth";
pub(super) const ROLES: &str = "mapRoles";

/// Who a principal is to Kubernetes. The name may have placeholders, such as `{{SessionName}}`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Mapping {
    pub(super) username: String,
    pub(super) groups: Vec<String>,
}

impl Mapping {
    pub(super) fn new(username: &Json, groups: &Json) -> Self {
        let groups = items(groups).iter().map(|it| text(it).into()).collect();
        Self { username: text(username).into(), groups }
    }
}

/// A role's ARN as STS tells it, without its path. Any other stays as it is.
pub(super) fn without_path(arn: &str) -> String {
    match (arn.split_once(":role/"), arn.rsplit('/').next()) {
        (Some((start, _)), Some(name)) => format!("{start}:role/{name}"),
        _ => arn.into(),
    }
}

/// A list that cannot be read lets nobody in, and neither does a role's ARN with a path.
pub(super) fn find(data: &BTreeMap<String, String>, who: &Principal) -> Option<Mapping> {
    let list = |key| data.get(key).and_then(|it| parse(it).ok()).unwrap_or_default();
    let arn = who.canonical_arn();
    let (key, field) =
        if who.session().is_some() { (ROLES, "rolearn") } else { ("mapUsers", "userarn") };
    if let Some(entry) = list(key).iter().rfind(|it| text(&it[field]).eq_ignore_ascii_case(&arn)) {
        return Some(Mapping::new(&entry["username"], &entry["groups"]));
    }
    let is_account = |it: &Json| it == who.account() || it.as_u64() == who.account().parse().ok();
    list("mapAccounts")
        .iter()
        .any(is_account)
        .then(|| Mapping { username: arn, groups: Vec::new() })
}

/// The list of roles with one for nodes, or without it. `None` if it is so already.
pub(super) fn edited(
    roles: &str,
    role: &str,
    compute: Option<Compute>,
) -> Result<Option<String>, String> {
    let (mut entries, role) = (parse(roles)?, without_path(role));
    match (compute, entries.iter().any(|it| it["rolearn"] == role)) {
        (Some(it), false) => {
            entries
                .push(json!({"groups": it.groups(), "rolearn": role, "username": it.username()}));
        }
        (None, true) => entries.retain(|it| it["rolearn"] != role),
        (Some(_), true) | (None, false) => return Ok(None),
    }
    serde_saphyr::to_string(&entries).map(Some).map_err(|error| error.to_string())
}

fn parse(list: &str) -> Result<Vec<Json>, String> {
    match serde_saphyr::from_str(list) {
        _ if list.trim().is_empty() => Ok(Vec::new()),
        Ok(Json::Null) => Ok(Vec::new()),
        Ok(Json::Array(entries)) => Ok(entries),
        _ => Err(format!("{ROLES} in the ConfigMap {NAME} is not a YAML list")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_other_entries_and_is_made_once() {
        let (theirs, role) = ("- {rolearn: a, username: ann}", "arn:aws:iam::1:role/team/nodes");
        let both = edited(theirs, role, Some(Compute::Instances)).unwrap().unwrap();
        assert_eq!(parse(&both).unwrap()[1]["rolearn"], "arn:aws:iam::1:role/nodes");
        assert_eq!(edited(&both, role, Some(Compute::Instances)), Ok(None));
        assert_eq!(parse(&edited(&both, role, None).unwrap().unwrap()), parse(theirs));
        assert_eq!(edited("", role, None), Ok(None));
        assert!(edited("a: b", role, None).is_err());
    }

    #[test]
    fn a_principal_is_found_by_its_role_its_user_or_its_account() {
        let data = [
            (
                ROLES,
                "[{rolearn: 'arn:aws:iam::1:role/a', username: a}, {rolearn: 'arn:aws:iam::1:role/p/b'}]",
            ),
            ("mapUsers", "[{userarn: 'arn:aws:iam::1:user/c', username: c}]"),
            ("mapAccounts", "[2]"),
        ];
        let data = data.map(|(key, list)| (key.into(), list.into())).into();
        for (arn, expected) in [
            ("arn:aws:sts::1:assumed-role/a/s", Some("a")),
            ("arn:aws:sts::1:assumed-role/b/s", None),
            ("arn:aws:iam::1:user/c", Some("c")),
            ("arn:aws:iam::1:user/a", None),
            ("arn:aws:iam::2:user/d", Some("arn:aws:iam::2:user/d")),
        ] {
            let found = find(&data, &Principal { arn: arn.into() });
            assert_eq!(found.map(|it| it.username).as_deref(), expected, "{arn}");
        }
    }
}
