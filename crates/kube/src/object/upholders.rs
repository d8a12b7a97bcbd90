//! What must stay for the sake of objects that could not be deleted.
//!
//! Nothing names an object's controller, so this goes by rights, and keeps what is in doubt.

mod rights;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use plumb_core::{Map, Value};

use self::rights::Rights;
use super::{
    address::Kind,
    at,
    phase::{Stage, stage},
    text_at,
};

const RBAC: &str = "rbac.authorization.k8s.io";

/// The indices of those `others` that `staying` need directly.
pub(crate) fn of(staying: &[&Map], others: &[&Map]) -> Vec<usize> {
    let all = || staying.iter().chain(others).copied();
    let rights = Rights::among(all());
    let mut needs = Needs::default();
    staying.iter().for_each(|object| needs.add(object));
    let wanted = |object| Kind::of(object).is_ok_and(|kind| needs.include(&kind, object, &rights));
    (0..others.len()).filter(|index| wanted(others[*index])).collect()
}

#[derive(Default)]
struct Needs<'a> {
    kinds: HashSet<Kind>,
    /// The kinds that a controller may have to clean up after.
    controlled: HashSet<Kind>,
    /// Where they are.
    namespaces: HashSet<&'a str>,
    /// Where something must go on running, with whatever it uses there.
    running: HashSet<&'a str>,
    /// What the workloads among them run as.
    accounts: HashSet<Account<'a>>,
}

/// A ServiceAccount's namespace and name.
type Account<'a> = (&'a str, &'a str);

impl<'a> Needs<'a> {
    fn add(&mut self, object: &'a Map) {
        let Ok(kind) = Kind::of(object) else { return };
        self.namespaces.extend(namespace(object));
        match stage(&kind, object) {
            _ if kind.is_storage() => drop(self.controlled.insert(kind.clone())),
            Stage::Controlled => drop(self.controlled.insert(kind.clone())),
            Stage::Extension => self.running.extend(backends(object)),
            Stage::Workload | Stage::StorageDriver => {
                self.running.extend(namespace(object));
                self.accounts.extend(account(object));
            }
            Stage::Support | Stage::Namespace | Stage::Access => {}
        }
        // A CRD stands for its objects, which may be others'.
        self.controlled.extend(Kind::defined_by(object).filter(|_| kind.is_definition()));
        // The server can't read its objects without the webhook that converts them.
        let converter = ["spec", "conversion", "webhook", "clientConfig", "service", "namespace"];
        self.running.extend(text_at(object, &converter));
        self.kinds.insert(kind);
    }

    fn include(&self, kind: &Kind, object: &Map, rights: &Rights<'_>) -> bool {
        let runs_there = namespace(object).is_some_and(|it| self.running.contains(it));
        match stage(kind, object) {
            Stage::Controlled | Stage::Extension => false,
            Stage::Access => true,
            Stage::Namespace => name(object).is_some_and(|it| self.namespaces.contains(it)),
            _ if runs_there => true,
            Stage::StorageDriver if self.controlled.iter().any(Kind::is_storage) => true,
            Stage::Workload | Stage::StorageDriver => account(object)
                .is_some_and(|it| self.controlled.iter().any(|kind| rights.may_change(it, kind))),
            Stage::Support if kind.group == RBAC => {
                self.accounts.iter().any(|it| rights.rest_on(*it, object))
            }
            Stage::Support => match Kind::defined_by(object).filter(|_| kind.is_definition()) {
                Some(defined) => {
                    self.kinds.iter().any(|it| it.is(&defined.group, &defined.name))
                        || self.accounts.iter().any(|it| rights.mention(*it, &defined.group))
                }
                // Such as the classes of storage, Ingresses and priorities.
                None => {
                    namespace(object).is_none()
                        && !(self.accounts.is_empty() && self.controlled.is_empty())
                }
            },
        }
    }
}

/// The namespaces of the Services that a webhook configuration or an APIService sends requests to.
fn backends(object: &Map) -> impl Iterator<Item = &str> {
    let webhooks = items(object, &["webhooks"]);
    webhooks
        .filter_map(|it| text_at(it, &["clientConfig", "service", "namespace"]))
        .chain(text_at(object, &["spec", "service", "namespace"]))
}

fn account(workload: &Map) -> Option<Account<'_>> {
    let pod = [
        &["spec", "jobTemplate", "spec", "template", "spec"][..],
        &["spec", "template", "spec"],
        &["spec"],
    ];
    let pod = pod.into_iter().find_map(|path| at(workload, path)?.as_object())?;
    let named = text_at(pod, &["serviceAccountName"]).or(text_at(pod, &["serviceAccount"]));
    Some((namespace(workload)?, named.unwrap_or("default")))
}

fn name(object: &Map) -> Option<&str> {
    text_at(object, &["metadata", "name"])
}

fn namespace(object: &Map) -> Option<&str> {
    text_at(object, &["metadata", "namespace"])
}

fn values<'a>(object: &'a Map, path: &[&str]) -> &'a [Value] {
    match at(object, path).map(Value::exposed) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

fn items<'a>(object: &'a Map, path: &[&str]) -> impl Iterator<Item = &'a Map> + use<'a> {
    values(object, path).iter().filter_map(Value::as_object)
}
