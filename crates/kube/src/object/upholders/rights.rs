//! What the stack's own roles and bindings tell of an account.

use std::collections::HashMap;

use plumb_core::{Map, Value};

use super::{Account, RBAC, items, name, namespace, values};
use crate::object::{address::Kind, text_at};

/// A role's namespace, unless it is a ClusterRole, and its name.
type RoleName<'a> = (Option<&'a str>, &'a str);

#[derive(Default)]
pub(super) struct Rights<'a> {
    roles: HashMap<RoleName<'a>, &'a Map>,
    bindings: HashMap<Account<'a>, Vec<&'a Map>>,
}

impl<'a> Rights<'a> {
    pub(super) fn among(objects: impl Iterator<Item = &'a Map>) -> Self {
        let mut rights = Self::default();
        for object in objects.filter(|it| Kind::of(it).is_ok_and(|kind| kind.group == RBAC)) {
            if !object.contains_key("roleRef") {
                rights.roles.extend(name(object).map(|it| ((namespace(object), it), object)));
            }
            for subject in items(object, &["subjects"]) {
                let home = text_at(subject, &["namespace"]).or(namespace(object));
                if let Some(account) = home.zip(text_at(subject, &["name"])) {
                    rights.bindings.entry(account).or_default().push(object);
                }
            }
        }
        rights
    }

    /// Whether the account may be able to take a finalizer off an object of this kind.
    pub(super) fn may_change(&self, account: Account<'a>, kind: &Kind) -> bool {
        // No plural is known here, but a built-in kind's begins like its name.
        let singular = kind.name.to_lowercase();
        let covers = |resource: &str| kind.may_be_custom() || resource.starts_with(&singular);
        let allows = |rule: &Map| {
            lists(rule, "apiGroups", |it| it == kind.group)
                && lists(rule, "resources", covers)
                && lists(rule, "verbs", |it| it == "update" || it == "patch")
        };
        match self.bindings.contains_key(&account) {
            true => self.may_have(account, allows),
            // One that was made for a purpose may have its rights from elsewhere.
            false => account.1 != "default",
        }
    }

    /// Whether the account may have any right in this API group.
    pub(super) fn mention(&self, account: Account<'a>, group: &str) -> bool {
        self.may_have(account, |rule| lists(rule, "apiGroups", |it| it == group))
    }

    /// Whether `object` is one of the account's bindings, or a role that gives it rights.
    pub(super) fn rest_on(&self, account: Account<'a>, object: &Map) -> bool {
        let is = |other: &Map| std::ptr::eq(other, object);
        let may_be_gathered = namespace(object).is_none() && !object.contains_key("roleRef");
        self.bindings_of(account).any(|binding| {
            let role = self.role_of(binding);
            is(binding) || role.is_some_and(|it| is(it) || is_aggregate(it) && may_be_gathered)
        })
    }

    /// A role whose rules are not the stack's may have any.
    fn may_have(&self, account: Account<'a>, wanted: impl Fn(&Map) -> bool) -> bool {
        self.bindings_of(account).any(|binding| {
            let role = self.role_of(binding).filter(|role| !is_aggregate(role));
            role.is_none_or(|role| items(role, &["rules"]).any(&wanted))
        })
    }

    fn bindings_of(&self, account: Account<'a>) -> impl Iterator<Item = &'a Map> {
        self.bindings.get(&account).into_iter().flatten().copied()
    }

    fn role_of(&self, binding: &'a Map) -> Option<&'a Map> {
        let is_local = text_at(binding, &["roleRef", "kind"]) == Some("Role");
        let home = namespace(binding).filter(|_| is_local);
        self.roles.get(&(home, text_at(binding, &["roleRef", "name"])?)).copied()
    }
}

fn is_aggregate(role: &Map) -> bool {
    role.contains_key("aggregationRule")
}

fn lists(rule: &Map, key: &str, wanted: impl Fn(&str) -> bool) -> bool {
    values(rule, &[key]).iter().filter_map(Value::as_str).any(|it| it == "*" || wanted(it))
}
