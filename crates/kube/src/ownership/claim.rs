//! Whose object it is: may it be adopted, and may it be deleted.

use serde_json::Value as Json;

use super::{
    managers::Managers,
    path::FieldPath,
    tenure::{Origin, Tenure},
};
use crate::object::annotations::OWNER;

const EKS_COMPONENT: &str = "eks.amazonaws.com/component";

/// The other deployers, with the annotations or labels that name their unit, and their managers.
const DEPLOYERS: &[(&str, &[&str], &[&str])] = &[
    (
        "Argo CD",
        &["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"],
        &["argocd-controller", "argocd-application-controller"],
    ),
    (
        "Flux",
        &["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"],
        &["kustomize-controller", "helm-controller"],
    ),
    // Its `managed-by` label proves nothing, as `helm template` prints that too.
    ("the Helm release", &["meta.helm.sh/release-name"], &["helm"]),
];

pub(crate) fn mark() -> FieldPath {
    FieldPath::of(&["metadata", "annotations", OWNER])
}

/// The deployer that claims an object which the stack `us` has no record of, in words.
pub(crate) fn claimant(live: &Json, us: &str) -> Option<String> {
    let (metadata, managers) = (&live["metadata"], Managers::of(live));
    let other = |(name, keys, names): &(&str, &[&str], &[&str])| {
        let value =
            |key: &&str| metadata["annotations"][key].as_str().or(metadata["labels"][key].as_str());
        let manager = || managers.all().map(|it| &*it.manager).find(|it| names.contains(it));
        // A tracking id goes on to name the object.
        let unit = keys.iter().find_map(value).and_then(|it| it.split(':').next());
        unit.map(|unit| format!("{name} `{unit}`"))
            .or_else(|| Some(format!("{name} behind the field manager `{}`", manager()?)))
    };
    let pulumi = || managers.all().find(|it| it.is_pulumi());
    other_stack(live, us, &Tenure::default())
        .or_else(|| DEPLOYERS.iter().find_map(other))
        .or_else(|| Some(format!("a Pulumi stack, as the field manager `{}`", pulumi()?.manager)))
}

/// The plumb stack whose mark the object bears, unless the stack `us` has taken it from that one.
///
/// A mark that a person or a controller has written is a copy.
pub(crate) fn other_stack(live: &Json, us: &str, tenure: &Tenure) -> Option<String> {
    let owner = mark().find(live)?.as_str().filter(|owner| *owner != us)?;
    let managers = Managers::of(live);
    let mut holders = managers.holders(&mark()).into_iter();
    let is_genuine =
        holders.any(|it| it.applies() && !it.is_person() && !tenure.former.contains(&it.manager));
    is_genuine.then(|| format!("the plumb stack `{owner}`"))
}

pub(crate) fn is_eks(manager: &str) -> bool {
    matches!(manager, "eks" | "eks-internal")
}

/// Whether EKS installed the object. `declared` is what the stack created it from, if it did.
pub(crate) fn is_eks_own(live: &Json, declared: Option<&Json>) -> bool {
    let is_labelled = |object: &Json| object["metadata"]["labels"][EKS_COMPONENT].is_string();
    (is_labelled(live) && !declared.is_some_and(is_labelled))
        || Managers::of(live).all().any(|it| is_eks(&it.manager) && !it.is_on_duty())
}

/// Why an object whose record goes is not the stack's to delete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Keeper {
    /// It was there before the stack.
    Host,
    /// Another stack has taken it over.
    Stack(String),
    Eks,
    /// Others have entries in it.
    Sharers,
}

/// Who keeps an object whose record goes. With none, it is deleted.
///
/// For an object with lists of entries, `has_foreign_entries` is given.
pub(crate) fn keeper(
    live: &Json,
    declared: &Json,
    tenure: &Tenure,
    us: &str,
    has_foreign_entries: Option<bool>,
) -> Option<Keeper> {
    if let Some(stack) = other_stack(live, us, tenure).filter(|_| tenure.origin != Origin::Adopted)
    {
        Some(Keeper::Stack(stack))
    } else if tenure.origin == Origin::Adopted {
        Some(Keeper::Host)
    } else if is_eks_own(live, Some(declared).filter(|_| tenure.origin == Origin::Created)) {
        Some(Keeper::Eks)
    } else {
        has_foreign_entries
            .filter(|has| *has || tenure.origin == Origin::Imported)
            .map(|_| Keeper::Sharers)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::managers::tests::entry, *};

    const MARK: &str = "metadata/annotations/plumb~owner";

    fn live(manager: &str, held: &str, annotations: Json, labels: Json) -> Json {
        let managed = [entry(manager, &[held])];
        json!({"metadata": {"annotations": annotations, "labels": labels, "managedFields": managed}})
    }

    #[test]
    fn only_a_deployer_claims_an_object() {
        let none = Json::Null;
        for (object, expected) in [
            (live("kubectl-create Update", "data", none.clone(), none.clone()), None),
            (live("eks Apply", "data", none.clone(), none.clone()), None),
            (
                live(
                    "kubectl Apply",
                    "data",
                    none.clone(),
                    json!({"app.kubernetes.io/managed-by": "Helm"}),
                ),
                None,
            ),
            (live("plumb-us Apply", MARK, json!({OWNER: "us"}), none.clone()), None),
            (live("kubectl Apply", MARK, json!({OWNER: "them"}), none.clone()), None),
            (live("velero Update", MARK, json!({OWNER: "them"}), none.clone()), None),
            (
                live("plumb-them Apply", MARK, json!({OWNER: "them"}), none.clone()),
                Some("the plumb stack `them`"),
            ),
            (
                live("x Update", "data", json!({"meta.helm.sh/release-name": "web"}), none.clone()),
                Some("the Helm release `web`"),
            ),
            (
                live(
                    "x Update",
                    "data",
                    json!({"argocd.argoproj.io/tracking-id": "shop:/Secret:a/b"}),
                    none.clone(),
                ),
                Some("Argo CD `shop`"),
            ),
            (
                live(
                    "x Update",
                    "data",
                    none.clone(),
                    json!({"kustomize.toolkit.fluxcd.io/name": "apps"}),
                ),
                Some("Flux `apps`"),
            ),
            (
                live("helm-controller Update", "data", none.clone(), none.clone()),
                Some("Flux behind the field manager `helm-controller`"),
            ),
            (
                live("pulumi-kubernetes-0a Apply", "data", none.clone(), none.clone()),
                Some("a Pulumi stack, as the field manager `pulumi-kubernetes-0a`"),
            ),
        ] {
            assert_eq!(claimant(&object, "us").as_deref(), expected, "{object}");
        }
    }

    #[test]
    fn only_what_is_still_ours_alone_is_deleted() {
        use Origin::{Adopted, Created, Imported};
        let plain = live("kubectl-edit Update", "data", Json::Null, Json::Null);
        let managed = live("eks Apply", "data", Json::Null, Json::Null);
        let labelled = live("x Apply", "data", Json::Null, json!({EKS_COMPONENT: "coredns"}));
        let usurped = live("plumb-them Apply", MARK, json!({OWNER: "them"}), Json::Null);
        let them = Keeper::Stack("the plumb stack `them`".into());
        for (object, declared, origin, former, foreign, expected) in [
            (&plain, &plain, Created, "", None, None),
            (&plain, &plain, Imported, "", None, None),
            (&plain, &plain, Adopted, "", None, Some(Keeper::Host)),
            (&plain, &plain, Created, "", Some(true), Some(Keeper::Sharers)),
            (&plain, &plain, Created, "", Some(false), None),
            (&plain, &plain, Imported, "", Some(false), Some(Keeper::Sharers)),
            (&managed, &plain, Created, "", None, Some(Keeper::Eks)),
            (&labelled, &plain, Created, "", None, Some(Keeper::Eks)),
            (&labelled, &labelled, Created, "", None, None),
            (&labelled, &labelled, Imported, "", None, Some(Keeper::Eks)),
            (&usurped, &plain, Created, "", None, Some(them)),
            (&usurped, &plain, Imported, "plumb-them", None, None),
        ] {
            let tenure = Tenure { origin, former: [former.into()].into(), ..Tenure::default() };
            assert_eq!(
                keeper(object, declared, &tenure, "us", foreign),
                expected,
                "{origin:?} {object}"
            );
        }
    }
}
