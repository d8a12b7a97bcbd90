//! Mends a list of resources until Pulumi's integrity check would pass, and says what it did.

use std::collections::{BTreeSet, HashMap, HashSet};

use plumb_core::{Problem, TypeToken, Urn, digest};

use super::{
    order,
    resource::{INTERRUPTED, Operation, Origin, Resource},
};

/// Folds the writes that had not ended into `resources`.
pub(super) fn settle(resources: &mut Vec<Resource>, pending: Vec<Operation>) -> Vec<String> {
    let mut repairs = Vec::new();
    for Operation { resource, kind } in pending {
        let urn = &resource.urn;
        match kind.as_str() {
            // Only what plumb has created bears the mark that it is found by.
            "creating" if resource.plumb.is_some() => {
                resources.push(Resource { origin: Origin::Creating, ..resource });
            }
            "creating" => repairs.push(format!(
                "{urn}: its pending creation is dropped; if the object exists, delete or `import` it"
            )),
            "updating" | "deleting" => {
                let same = resources.iter_mut().filter(|it| it.urn == *urn && it.id == resource.id);
                same.for_each(|it| it.options.init_errors = vec![INTERRUPTED.into()]);
                repairs.push(format!("{urn}: it was pending as `{kind}`, so the next run looks at it"));
            }
            _ => repairs.push(format!("{urn}: its pending read or import is dropped")),
        }
    }
    repairs
}

pub(super) fn mend(resources: &mut Vec<Resource>) -> Result<Vec<String>, Problem> {
    let mut repairs = duplicates(resources);
    repairs.extend(providers(resources)?);
    repairs.extend(links(resources));
    let listed = |resources: &[Resource]| -> Vec<_> {
        let listed = resources.iter().filter(|it| it.origin == Origin::Listed && !it.delete);
        listed.map(|it| it.urn.clone()).collect()
    };
    let before = listed(resources);
    let cuts = order::sort(resources).into_iter();
    repairs.extend(
        cuts.map(|(urn, need)| format!("{urn}: its link to {need} closed a cycle, and is cut")),
    );
    if before != listed(resources) {
        repairs.push("the resources are put in the order of their dependencies".into());
    }
    Ok(repairs)
}

/// The last under each name counts. No other object is deleted on a guess.
fn duplicates(resources: &mut Vec<Resource>) -> Vec<String> {
    let (mut repairs, mut ids) = (Vec::new(), HashMap::new());
    resources.reverse();
    resources.retain_mut(|it| {
        if !it.is_current() {
            return true;
        }
        let Some(kept) = ids.get(&it.urn) else {
            ids.insert(it.urn.clone(), it.id.clone());
            return true;
        };
        it.delete = it.is_provider() && *kept != it.id;
        repairs.push(match it.is_object() && *kept != it.id {
            true => format!(
                "{}: it is there twice; the earlier object, `{}`, is forgotten and not deleted",
                it.urn, it.id
            ),
            false => format!("{}: it is there twice, and the later one counts", it.urn),
        });
        it.delete
    });
    resources.reverse();
    repairs
}

fn providers(resources: &mut Vec<Resource>) -> Result<Vec<String>, Problem> {
    let mut known: Vec<_> = resources.iter().filter(|it| it.is_provider()).cloned().collect();
    let references: HashSet<_> = known.iter().map(Resource::reference).collect();
    let (count, mut repairs) = (known.len(), Vec::new());
    for it in resources.iter_mut().filter(|it| it.is_object()) {
        if references.contains(&it.links.provider) {
            continue;
        }
        let wanted = provider_of(it)?;
        let namesakes = known.iter().enumerate().filter(|(_, it)| it.urn == wanted.urn);
        let at = namesakes.max_by_key(|(_, it)| it.is_current()).map_or(known.len(), |(at, _)| at);
        if at == known.len() {
            known.push(stand_in(wanted, &known));
        }
        let (urn, name) = (&it.urn, known[at].urn.name());
        repairs.push(match at < count {
            true => format!("{urn}: its provider is unknown, and the present `{name}` takes its place"),
            false => format!("{urn}: its provider `{name}` is missing, and is made anew; the next `up` gives that its settings"),
        });
        it.links.provider = known[at].reference();
    }
    resources.splice(..0, known.split_off(count));
    Ok(repairs)
}

/// The provider that `resource` names, or else its package's default one, with no settings.
fn provider_of(resource: &Resource) -> Result<Resource, Problem> {
    let (own, token) =
        (&resource.urn, TypeToken::provider_of(resource.urn.type_token().package())?);
    let named = resource.links.provider.rsplit_once("::").and_then(|(urn, _)| urn.parse().ok());
    let urn = named.filter(|urn: &Urn| urn.type_token() == token).unwrap_or_else(|| {
        let project = own.as_str().split("::").nth(1).unwrap_or_default();
        Urn::new(own.stack(), project, None, &token, "default")
    });
    let id = format!("{:.16}", digest(urn.as_str().as_bytes()));
    Ok(Resource { custom: true, id, ..Resource::new(urn) })
}

/// All default providers of a package are made from the same configuration.
fn stand_in(mut provider: Resource, known: &[Resource]) -> Resource {
    let is_peer = |it: &&Resource| {
        it.is_default_provider() && it.urn.type_token() == provider.urn.type_token()
    };
    if let Some(peer) = known.iter().rfind(is_peer).filter(|_| provider.is_default_provider()) {
        provider.inputs = peer.inputs.clone();
    }
    provider
}

fn links(resources: &mut [Resource]) -> Vec<String> {
    let existing = resources.iter().filter(|it| it.origin != Origin::Creating);
    let urns: HashSet<_> = existing.map(|it| it.urn.clone()).collect();
    let root = resources.iter().map(|it| &it.urn).find(|it| it.is_root()).cloned();
    let mut repairs = Vec::new();
    for it in resources {
        let missing: BTreeSet<_> =
            it.links.urns().filter(|it| !urns.contains(it)).cloned().collect();
        for urn in missing {
            let was_parent = it.links.parent.as_ref() == Some(&urn);
            it.links.cut(&urn);
            if was_parent {
                it.links.parent = root.clone().filter(|root| *root != it.urn);
            }
            let link = if was_parent { "parent" } else { "dependency" };
            if it.origin == Origin::Listed {
                repairs.push(format!("{}: its {link} {urn} is missing, and is dropped", it.urn));
            }
        }
    }
    repairs
}
