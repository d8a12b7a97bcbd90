//! What differs between two states, in Pulumi's names. Nothing here does I/O.

use std::collections::BTreeSet;

use plumb_core::{
    Map, PropertyPath, Segment, Value,
    diff::{self, Change},
};

use crate::{
    datum::Datum,
    schema::{Schema, Type},
};

/// The changes from `old` to `new`. `show` makes outputs of a state, with their secrets hidden.
pub(crate) fn between(
    schema: &Schema,
    old: &Datum,
    new: &Datum,
    show: impl Fn(&Datum) -> Map,
) -> Vec<Change> {
    let mut changes = diff::between(&show(old), &show(&aligned(&schema.root, old, new)));
    for side in changes.iter_mut().flat_map(|it| [&mut it.old, &mut it.new]) {
        side.take_if(|it| *it.exposed() == Value::Null);
    }
    if changes.iter().any(|it| top(&it.path) == "tags") {
        changes.retain(|it| top(&it.path) != "tagsAll");
    }
    changes
}

/// Those of a plan's changes that the program asks for, and not the outputs that follow from them.
pub(crate) fn asked(mut changes: Vec<Change>, inputs: &Map) -> Vec<Change> {
    let follows = |it: &Change| {
        it.new.as_ref().map(Value::exposed) == Some(&Value::Unknown)
            && !inputs.get(top(&it.path)).is_some_and(Value::contains_unknown)
    };
    if !changes.iter().all(follows) {
        changes.retain(|it| !follows(it));
    }
    changes
}

/// Of the `paths` that a provider says need a replacement, those at which something changes.
pub(crate) fn fixed(
    schema: &Schema,
    paths: &[Vec<Segment>],
    prior: &Datum,
    planned: &Datum,
) -> BTreeSet<PropertyPath> {
    let changed = paths.iter().filter(|path| differs(&schema.root, path, prior, planned));
    let mut fixed: BTreeSet<_> = changed.map(|path| schema.path(path)).collect();
    if fixed.len() > 1 {
        fixed.retain(|it| top(it) != "id");
    }
    fixed
}

fn differs(ty: &Type, path: &[Segment], old: &Datum, new: &Datum) -> bool {
    let item = |list: &Datum, index: usize| match list {
        Datum::Unknown => Datum::Unknown,
        list => list.items().get(index).cloned().unwrap_or_default(),
    };
    match (ty, path) {
        (Type::Object(_), [Segment::Key(name), rest @ ..]) => {
            ty.field(name).is_some_and(|it| differs(&it.ty, rest, old.get(name), new.get(name)))
        }
        (Type::Map(inner), [Segment::Key(key), rest @ ..]) => {
            differs(inner, rest, old.get(key), new.get(key))
        }
        (Type::List(inner), [Segment::Index(index), rest @ ..]) => {
            differs(inner, rest, &item(old, *index), &item(new, *index))
        }
        _ => !ty.same(old, new),
    }
}

/// `new`, written as `old` is wherever both mean the same, so that only real changes show.
fn aligned(ty: &Type, old: &Datum, new: &Datum) -> Datum {
    match (ty, new) {
        _ if ty.same(old, new) => old.clone(),
        (Type::Object(fields), Datum::Map(_)) => {
            let part = |name: &str, ty| (name.into(), aligned(ty, old.get(name), new.get(name)));
            Datum::Map(fields.iter().map(|it| part(&it.name, &it.ty)).collect())
        }
        (Type::List(inner), Datum::List(items)) => {
            let olds = old.items().iter().chain(std::iter::repeat(&Datum::Null));
            Datum::List(items.iter().zip(olds).map(|(new, old)| aligned(inner, old, new)).collect())
        }
        (Type::Set(inner), Datum::List(items)) => {
            let is_in = |set: &[Datum], item| set.iter().any(|it| inner.same(it, item));
            let mut added = items.iter().filter(|it| !is_in(old.items(), it));
            let places = old.items().iter();
            let mut list: Vec<_> = places
                .filter_map(|it| if is_in(items, it) { Some(it) } else { added.next() })
                .collect();
            list.extend(added);
            Datum::List(list.into_iter().cloned().collect())
        }
        _ => new.clone(),
    }
}

fn top(path: &PropertyPath) -> &str {
    match path.0.first() {
        Some(Segment::Key(key)) => key,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        convert,
        testing::{datum, map, schema},
    };

    #[test]
    fn a_plan_shows_what_the_program_changes_and_no_noise() {
        let schema = schema("eks:Cluster");
        let old = json!({
            "arn": "a", "roleArn": "r", "vpcConfig": {"subnetIds": ["a", "b", "c"]},
            "enabledClusterLogTypes": [], "tags": {"x": "1"}, "tagsAll": {"x": "1"},
        });
        let new = json!({
            "arn": "?", "roleArn": "?", "vpcConfig": {"subnetIds": ["d", "c", "a"]},
            "tags": {"x": "2"}, "tagsAll": {"x": "2"},
        });
        let show = |it: &Datum| convert::outputs(&schema, it);
        let changes = between(&schema, &datum(&schema, old), &datum(&schema, new), show);
        let changes = asked(changes, &map(json!({"roleArn": "?"})));
        let paths: Vec<_> = changes.iter().map(|it| it.path.to_string()).collect();
        assert_eq!(paths, ["roleArn", "tags.x", "vpcConfig.subnetIds[1]"]);
    }

    #[test]
    fn only_a_path_that_changes_calls_for_a_replacement() {
        let schema = schema("eks:Cluster");
        let state = |id, family| {
            let network = json!({"ipFamily": family, "serviceIpv4Cidr": "a"});
            datum(&schema, json!({"id": id, "name": "a", "kubernetesNetworkConfig": network}))
        };
        let paths = [
            "id",
            "name",
            "kubernetes_network_config[0].ip_family",
            "kubernetes_network_config[0].service_ipv4_cidr",
        ];
        let paths = paths.map(|it| it.parse::<PropertyPath>().unwrap().0);
        let found = |new| -> Vec<_> {
            fixed(&schema, &paths, &state("a", "ipv4"), &new)
                .iter()
                .map(|it| it.to_string())
                .collect()
        };
        assert_eq!(found(state("?", "ipv6")), ["kubernetesNetworkConfig.ipFamily"]);
        assert_eq!(found(state("a", "ipv4")), [""; 0]);
    }
}
