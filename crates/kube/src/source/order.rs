//! Which objects of a set wait for which, and the order in which a program sees them.

use std::collections::HashMap;

use plumb_core::{Problem, yaml};
use serde_json::Value as Json;

use super::manifest::Member;
use crate::object::{
    address::{Address, Kind},
    text_at,
};

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const MUTATION: &str = "config.kubernetes.io/apply-time-mutation";

/// Programs pick from `resources` by position, so this is Pulumi's order. `*` is every other kind.
const KINDS: &str = "Namespace ResourceQuota StorageClass.storage.k8s.io \
    CustomResourceDefinition.apiextensions.k8s.io \
    MutatingWebhookConfiguration.admissionregistration.k8s.io ServiceAccount \
    PodSecurityPolicy.policy Role.rbac.authorization.k8s.io ClusterRole.rbac.authorization.k8s.io \
    RoleBinding.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io ConfigMap \
    Secret Service LimitRange PriorityClass.scheduling.k8s.io Deployment.apps StatefulSet.apps \
    CronJob.batch PodDisruptionBudget.policy * \
    ValidatingWebhookConfiguration.admissionregistration.k8s.io";

/// The members in order, each with the positions of the earlier ones that it depends on.
pub(super) fn arrange(members: Vec<Member>) -> Result<Vec<(Member, Vec<usize>)>, Problem> {
    let addresses = members.iter().map(Member::address).collect::<Result<Vec<_>, _>>()?;
    let set = Set::new(&members, &addresses)?;
    let needs = (0..members.len()).map(|at| set.needs(at)).collect::<Result<Vec<_>, _>>()?;
    let layers = layers(&needs).map_err(|circle| {
        let names: Vec<_> = circle.iter().map(|at| addresses[*at].to_string()).collect();
        Problem::new("objects depend on each other in a circle")
            .detail(names.join(" waits for "))
            .hint(format!("remove one of their `{DEPENDS_ON}` annotations"))
    })?;

    let mut order: Vec<_> = members.into_iter().enumerate().collect();
    order.sort_by_cached_key(|(at, _)| {
        let Address { kind, namespace, name } = &addresses[*at];
        (layers[*at], rank(kind), &kind.group, &kind.name, namespace, name)
    });
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, (at, _))| positions[*at] = position);
    let after = |at: usize| needs[at].iter().map(|need| positions[*need]).collect();
    Ok(order.into_iter().map(|(at, member)| (member, after(at))).collect())
}

fn rank(kind: &Kind) -> Option<usize> {
    let position = |name: &str| KINDS.split(' ').position(|it| it == name);
    position(&kind.to_string()).or_else(|| position("*"))
}

/// Whether others live in it, or are of its kind. A namespace that is written on it means nothing.
pub(super) fn is_foundation(kind: &Kind) -> bool {
    kind.is("", "Namespace") || kind.is_definition()
}

/// Names an object at whichever version.
fn key(group: &str, kind: &str, namespace: Option<&str>, name: &str) -> String {
    let kind = Kind { group: group.into(), version: String::new(), name: kind.into() };
    let namespace = namespace.filter(|_| !is_foundation(&kind)).map(str::to_owned);
    Address { kind, namespace, name: name.into() }.to_string()
}

struct Set<'a> {
    members: &'a [Member],
    addresses: &'a [Address],
    by_key: HashMap<String, usize>,
    /// The CRDs, by the kind that each defines.
    definitions: HashMap<String, usize>,
}

impl<'a> Set<'a> {
    fn new(members: &'a [Member], addresses: &'a [Address]) -> Result<Self, Problem> {
        let (mut by_key, mut definitions) = (HashMap::new(), HashMap::new());
        for (at, (member, address)) in members.iter().zip(addresses).enumerate() {
            let Address { kind, namespace, name } = address;
            if let Some(first) =
                by_key.insert(key(&kind.group, &kind.name, namespace.as_deref(), name), at)
            {
                return Err(Problem::new(format!("{address} is declared twice"))
                    .detail(format!("It is {}, and {}.", members[first].origin, member.origin))
                    .hint("remove one of them, or give it another name"));
            }
            let defined = Kind::defined_by(&member.object).filter(|_| kind.is_definition());
            definitions.extend(defined.map(|kind| (kind.to_string(), at)));
        }
        Ok(Self { members, addresses, by_key, definitions })
    }

    fn needs(&self, at: usize) -> Result<Vec<usize>, Problem> {
        let (Member { object, origin }, address) = (&self.members[at], &self.addresses[at]);
        let home = address.namespace.as_deref().filter(|_| !is_foundation(&address.kind));
        let namespace = home.and_then(|name| self.by_key.get(&key("", "Namespace", None, name)));
        let definition = self.definitions.get(&address.kind.to_string());
        let mut needs: Vec<_> = namespace.into_iter().chain(definition).copied().collect();

        let refused = |annotation: &str, fault: String| {
            Problem::new(format!("`{annotation}` of {address} {fault}"))
                .detail(format!("It is {origin}."))
        };
        let annotation = |name| text_at(object, &["metadata", "annotations", name]);
        let named = annotation(DEPENDS_ON).map(|text| (DEPENDS_ON, named_by_depends_on(text)));
        let sources =
            annotation(MUTATION).map(|text| (MUTATION, self.named_by_mutation(text, home)));
        for (annotation, targets) in named.into_iter().chain(sources) {
            for target in
                targets.map_err(|hint| refused(annotation, "is malformed".into()).hint(hint))?
            {
                needs.push(*self.by_key.get(&target).ok_or_else(|| {
                    refused(annotation, format!("names {target}, which is not among these objects"))
                        .hint("use the option `dependsOn` for what another resource brings")
                })?);
            }
        }
        needs.sort_unstable();
        needs.dedup();
        Ok(needs)
    }

    /// A source that names no namespace is cluster-wide, or else in `home`.
    fn named_by_mutation(
        &self,
        text: &str,
        home: Option<&str>,
    ) -> Result<Vec<String>, &'static str> {
        let target = |substitution: &Json| {
            let field = |name: &str| substitution["sourceRef"][name].as_str().map(str::to_owned);
            let (kind, name) = (field("kind")?, field("name")?);
            let of_version = || field("apiVersion").map(|it| Kind::new(&it, "").group);
            let group = field("group").or_else(of_version).unwrap_or_default();
            let namespace = field("namespace");
            let written = key(&group, &kind, namespace.as_deref(), &name);
            let is_meant = namespace.is_some() || self.by_key.contains_key(&written);
            Some(if is_meant { written } else { key(&group, &kind, home, &name) })
        };
        let substitutions = yaml::document::<Vec<Json>>(text).ok();
        let targets = substitutions.and_then(|all| all.iter().map(target).collect());
        targets.ok_or("write a list in which each `sourceRef` has a `kind` and a `name`")
    }
}

fn named_by_depends_on(text: &str) -> Result<Vec<String>, &'static str> {
    let target = |text: &str| match text.trim().split('/').collect::<Vec<_>>()[..] {
        [group, kind, name] => Ok(key(group, kind, None, name)),
        [group, "namespaces", namespace, kind, name] => Ok(key(group, kind, Some(namespace), name)),
        _ => Err(
            "write `<group>/<Kind>/<name>` or `<group>/namespaces/<namespace>/<Kind>/<name>`, with commas between",
        ),
    };
    text.split(',').map(target).collect()
}

/// For each object, the length of the longest chain that it waits for. The error is a circle.
fn layers(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let (mut layers, mut dependents) = (vec![0; needs.len()], vec![Vec::new(); needs.len()]);
    for (at, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|need| dependents[*need].push(at));
    }
    let mut open: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut free: Vec<_> = (0..needs.len()).filter(|at| open[*at] == 0).collect();
    while let Some(at) = free.pop() {
        for &next in &dependents[at] {
            layers[next] = layers[next].max(layers[at] + 1);
            open[next] -= 1;
            free.extend((open[next] == 0).then_some(next));
        }
    }
    let is_stuck = |at: &usize| open[*at] > 0;
    let (mut path, mut next) = (Vec::new(), (0..needs.len()).find(is_stuck));
    while let Some(at) = next {
        let seen = path.iter().position(|it| *it == at);
        path.push(at);
        if let Some(start) = seen {
            return Err(path.split_off(start));
        }
        next = needs[at].iter().copied().find(is_stuck);
    }
    Ok(layers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::source::manifest::tests::read;

    /// `what` is `<apiVersion> <kind> [<namespace>/]<name>`.
    fn object(what: &str, annotations: Json) -> Json {
        let [version, kind, id] = what.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let (namespace, name) = id.split_once('/').unwrap_or(("", id));
        json!({"apiVersion": version, "kind": kind, "spec": {"group": "a.b", "names": {"kind": "Toy"}},
            "metadata": {"name": name, "namespace": namespace, "annotations": annotations}})
    }

    fn arranged(objects: &[Json]) -> Result<Vec<String>, Problem> {
        let members = arrange(read(&json!({"items": objects}).to_string())?)?;
        Ok(members
            .iter()
            .map(|(it, after)| format!("{} {after:?}", it.address().unwrap().name))
            .collect())
    }

    #[test]
    fn objects_follow_what_they_need_and_then_their_kinds() {
        let mutation = "- sourceRef: {apiVersion: a.b/v1, kind: Toy, name: toy}";
        let objects = [
            object("v1 Pod shop/mutated", json!({MUTATION: mutation})),
            object(
                "v1 Secret far/last",
                json!({DEPENDS_ON: "/namespaces/shop/Pod/mutated, /Namespace/shop"}),
            ),
            object("a.b/v1 Toy shop/toy", json!({})),
            object("apps/v1 Deployment shop/web", json!({})),
            object(
                "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration guard",
                json!({}),
            ),
            object("v1 Pod far/free", json!({})),
            object("apiextensions.k8s.io/v1 CustomResourceDefinition toys", json!({})),
            object("v1 Namespace shop/shop", json!({})),
        ];
        let expected = [
            "shop []",
            "toys []",
            "free []",
            "guard []",
            "web [0]",
            "toy [1, 0]",
            "mutated [5, 0]",
            "last [6, 0]",
        ];
        assert_eq!(arranged(&objects).unwrap(), expected);
    }

    #[test]
    fn a_set_that_cannot_be_ordered_is_refused() {
        let pod = |name: &str, on: &str| object(&format!("v1 Pod {name}"), json!({DEPENDS_ON: on}));
        for (objects, expected) in [
            (vec![pod("a", ""), pod("a", "")], "Pod a is declared twice\n  It is item 1 in"),
            (vec![pod("a", "/Pod/b")], "names Pod b, which is not among"),
            (vec![pod("a", "Pod/b")], "depends-on` of Pod a is malformed"),
            (
                vec![object("v1 Pod a", json!({MUTATION: "[{}]"}))],
                "mutation` of Pod a is malformed",
            ),
            (
                vec![pod("a", "/Pod/b"), pod("b", "/Pod/c"), pod("c", "/Pod/b")],
                "\n  Pod b waits for Pod c waits for Pod b\n",
            ),
        ] {
            let problem = arranged(&objects).unwrap_err().to_string();
            assert!(problem.contains(expected), "{problem}");
        }
    }

    #[test]
    fn ten_thousand_objects_in_a_chain_are_ordered() {
        let pod = |at: usize| {
            object(&format!("v1 Pod p{at}"), json!({DEPENDS_ON: format!("/Pod/p{}", at + 1)}))
        };
        let objects: Vec<_> =
            (1..10_000).map(pod).chain([object("v1 Pod p10000", json!({}))]).collect();
        assert_eq!(arranged(&objects).unwrap()[9_999], "p1 [9998]");
    }
}
