//! Which resource a user means: by its URN, its name, or as `kubectl` would name its object.

use plumb_core::{Problem, Urn};
use plumb_state::{Record, RecordId, Snapshot};

/// `kubectl`'s short names for the kinds that people type most.
const SHORT: [(&str, &str); 14] = [
    ("cj", "cronjob"),
    ("cm", "configmap"),
    ("crd", "customresourcedefinition"),
    ("deploy", "deployment"),
    ("ds", "daemonset"),
    ("hpa", "horizontalpodautoscaler"),
    ("ing", "ingress"),
    ("netpol", "networkpolicy"),
    ("ns", "namespace"),
    ("pdb", "poddisruptionbudget"),
    ("pvc", "persistentvolumeclaim"),
    ("sa", "serviceaccount"),
    ("sts", "statefulset"),
    ("svc", "service"),
];
/// How many resources an error lists.
const LISTED: usize = 10;

/// The one resource that `query` names, by its newest record.
pub(crate) fn find(stack: &Snapshot, query: &str) -> Result<Option<RecordId>, Problem> {
    let named = |test: &dyn Fn(&Record) -> bool| {
        let records = stack.records.iter().filter(|(_, record)| test(record));
        records.map(|(id, it)| (&it.urn, *id)).collect::<std::collections::BTreeMap<&Urn, _>>()
    };
    let mut found = named(&|it| it.urn.as_str() == query || it.urn.name() == query);
    if found.is_empty() {
        found = named(&|record| {
            let (token, id) = (record.urn.type_token(), record.state().and_then(|it| it.id));
            // A Patch, and a custom resource in some SDKs, has another type than its object's kind.
            let kind = record.inputs().and_then(|inputs| inputs.get("kind")?.as_str());
            let kinds = || kind.into_iter().chain([token.as_str()]);
            let names = || [record.urn.name()].into_iter().chain(id.as_deref());
            kinds().any(|kind| names().any(|name| matches(query, kind, name)))
        });
    }
    if found.len() <= 1 {
        return Ok(found.into_values().next());
    }
    let mut problem = Problem::new(format!("`{query}` names {} resources", found.len()));
    problem.details.extend(found.keys().take(LISTED).map(ToString::to_string));
    Err(problem.hint("write `<kind>/<name>`, `<kind>/<namespace>/<name>`, or the URN in quotes"))
}

/// `token` is a type or a kind, and `name` may begin with a namespace.
pub(crate) fn matches(query: &str, token: &str, name: &str) -> bool {
    let is_name = |given| name == given || name.split_once('/').is_some_and(|it| it.1 == given);
    is_name(query)
        || query.split_once('/').is_some_and(|(kind, rest)| is_kind(kind, token) && is_name(rest))
}

/// In any case, short or plural, and with or without a group.
fn is_kind(given: &str, token: &str) -> bool {
    let kind = token.rsplit(':').next().unwrap_or(token).to_lowercase();
    let given = given.split('.').next().unwrap_or(given).to_lowercase();
    let stem = kind.strip_suffix('y').map_or(kind.clone(), |stem| format!("{stem}i"));
    [&kind, &format!("{kind}s"), &format!("{stem}es")].contains(&&given)
        || SHORT.contains(&(&given, &kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_named_as_kubectl_names_it() {
        let token = "kubernetes:apps/v1:Deployment";
        for query in
            ["web", "shop/web", "deploy/web", "Deployment/shop/web", "deployments.apps/web"]
        {
            assert!(matches(query, token, "shop/web"), "{query}");
        }
        for query in ["we", "svc/web", "deployment/blog/web", "deployment/", "blog/web"] {
            assert!(!matches(query, token, "shop/web"), "{query}");
        }
        assert!(matches("networkpolicies/a", "NetworkPolicy", "a"));
        assert!(matches("ingresses/a", "Ingress", "a"));
    }
}
