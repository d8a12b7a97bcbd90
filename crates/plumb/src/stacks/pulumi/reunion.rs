//! A second migration of a stack that both tools have run since the first.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use plumb_kube::migration::uid;
use plumb_state::{Body, Life, Record, RecordId, Snapshot};

/// Adds to Pulumi's records what only the `present` ones know, and returns how many it has added.
///
/// An object that both have keeps plumb's record of it, which says who holds its fields.
pub(crate) fn reunite(theirs: &mut Snapshot, present: &Snapshot) -> usize {
    let known: HashMap<_, _> = (theirs.records.iter())
        .flat_map(|(id, it)| marks(it, theirs).into_iter().map(|mark| (mark, *id)))
        .collect();
    let (mut places, first) = (BTreeMap::new(), theirs.next_id());
    let mut next = first;
    for (id, record) in &present.records {
        let twin = marks(record, present).iter().find_map(|mark| known.get(mark).copied());
        places.insert(*id, twin.unwrap_or(next));
        next.0 += u64::from(twin.is_none());
    }
    for (id, ours) in &present.records {
        let is_same_object =
            |twin: &Arc<Record>| uid_of(ours).is_some_and(|it| uid_of(twin) == Some(it));
        if theirs.records.get(&places[id]).is_none_or(is_same_object) {
            theirs.records.insert(places[id], Arc::new(relinked(ours, &places)));
        }
    }
    for (key, text) in &present.memos {
        theirs.memos.entry(key.clone()).or_insert_with(|| text.clone());
    }
    (next.0 - first.0) as usize
}

fn uid_of(record: &Record) -> Option<&str> {
    match record.life()? {
        Life::Created(object, _) => uid(object),
        Life::Creating(_) => None,
    }
}

/// What tells that two records are of one thing, the surest first.
fn marks(record: &Record, all: &Snapshot) -> Vec<String> {
    let Some(Life::Created(object, _)) = record.life() else { return vec![record.urn.to_string()] };
    let (token, named) = (record.urn.type_token(), format!("{} {}", record.urn, object.id));
    // Many Patches may have one target.
    if token.package() == plumb_kube::PACKAGE && token.as_str().ends_with("Patch") {
        return vec![named];
    }
    let provider = record.provider().and_then(|id| all.records.get(&id));
    let provider = provider.filter(|it| !matches!(it.body, Body::Provider { default: true, .. }));
    let renamed = format!("{token} {} {}", object.id, provider.map_or("", |it| it.urn.as_str()));
    uid(object).map(str::to_owned).into_iter().chain([named, renamed]).collect()
}

fn relinked(record: &Record, places: &BTreeMap<RecordId, RecordId>) -> Record {
    let one = |id: RecordId| places.get(&id).copied();
    let many = |ids: &mut Vec<RecordId>| *ids = ids.iter().copied().filter_map(one).collect();
    let mut record = record.clone();
    record.parent = record.parent.and_then(one);
    record.terms.deleted_with = record.terms.deleted_with.and_then(one);
    many(&mut record.dependencies);
    many(&mut record.terms.replace_with);
    record.terms.sources.values_mut().for_each(many);
    if let Body::Managed { provider, .. } | Body::External { provider, .. } = &mut record.body {
        *provider = one(*provider).unwrap_or(*provider);
    }
    record
}

#[cfg(test)]
mod tests {
    use plumb_core::{Map, provider::Object};
    use plumb_state::{Condition, Terms};

    use super::*;

    /// From `name:id:uid` for each object, after a provider with the id `first`.
    fn snapshot(first: u64, objects: &str) -> Snapshot {
        let record = |name: &str, body| {
            let urn =
                format!("urn:pulumi:dev::shop::kubernetes:core/v1:Any::{name}").parse().unwrap();
            Arc::new(Record {
                urn,
                parent: None,
                dependencies: vec![],
                terms: Terms::default(),
                body,
            })
        };
        let object = |text: &str| {
            let [name, id, uid] = text.split(':').collect::<Vec<_>>()[..] else { panic!("{text}") };
            let (identity, inputs, outputs) = Default::default();
            let private = Map::from([("uid".into(), uid.into())]);
            let life = Life::Created(
                Object { id: id.into(), identity, inputs, outputs, private },
                Condition::Ready,
            );
            record(name, Body::Managed { provider: RecordId(first), life })
        };
        let provider = Body::Provider { id: String::new(), inputs: Arc::default(), default: true };
        let records = [record("provider", provider)]
            .into_iter()
            .chain(objects.split_whitespace().map(object));
        Snapshot { records: (first..).map(RecordId).zip(records).collect(), ..Snapshot::default() }
    }

    #[test]
    fn no_object_is_forgotten_and_none_gets_two_records() {
        for (theirs, ours, expected) in [
            ("a:x:1", "a:x:1 b:y:2", "a:x:1 b:y:2"),
            ("a:x:1 b:y:2", "a:x:1", "a:x:1 b:y:2"),
            ("a:x:1", "renamed:x:1", "renamed:x:1"),
            ("a:x:remade", "renamed:x:1", "a:x:remade"),
            ("a:x:1", "a:successor:2", "a:x:1 a:successor:2"),
        ] {
            let mut records = snapshot(1, theirs);
            reunite(&mut records, &snapshot(7, ours));
            assert_eq!(records, snapshot(1, expected), "{theirs} and {ours}");
        }
    }
}
