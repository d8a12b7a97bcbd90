use plumb_core::provider::{Desired, Object};

use super::*;
use crate::{Body, Condition, Life, Record};

fn entry(id: u64, name: &str, body: Body) -> Entry {
    let urn = format!("urn:pulumi:dev::shop::{name}").parse().unwrap();
    Entry::Put(RecordId(id), Arc::new(Record { urn, body, ..stack_with(Value::Null) }))
}

fn provider() -> Entry {
    let body = Body::Provider { id: "p".into(), inputs: Arc::default(), default: true };
    entry(1, "pulumi:providers:cloud::default", body)
}

/// The record of a disk with this id, or the intent to create it.
fn disk(id: Option<&str>) -> Entry {
    let (inputs, outputs, private) = Default::default();
    let life = match id {
        None => Life::Creating(Desired { inputs, identity: None }),
        Some(id) => Life::Created(
            Object { id: id.into(), identity: None, inputs, outputs, private },
            Condition::Ready,
        ),
    };
    entry(2, "cloud:index:Disk::data", Body::Managed { provider: RecordId(1), life })
}

/// Each record's name, id and provider, once the next holder has moved in.
async fn found(stack: &Stack) -> Vec<String> {
    release(stack.lock().await.unwrap()).await;
    assert_eq!(count(stack, Kind::Unrecorded).await, 0);
    let records = stack.read().await.unwrap().unwrap().open(&cipher()).unwrap().records;
    let describe = |it: &Arc<Record>| {
        let provider = it.provider().map_or("-", |id| records[&id].urn.name());
        format!("{} {} {provider}", it.urn.name(), it.state().unwrap().id.unwrap())
    };
    records.values().map(describe).collect()
}

async fn fail_to_record_disk(lease: &Lease) {
    let journal = lease.journal(cipher());
    journal.append(disk(Some("late")));
    assert!(journal.sync().await.is_err());
}

#[tokio::test]
async fn what_was_made_while_the_store_was_away_closes_its_intent() {
    let root = tempfile::tempdir().unwrap();
    let (stack, lease) = created(&Bucket::folder(root.path()).unwrap()).await;
    lease.commit(&[provider(), disk(None)], &cipher()).await.unwrap();
    let (folder, aside) = (root.path().join("state"), root.path().join("aside"));
    fs_err::rename(&folder, &aside).unwrap();
    fs_err::write(&folder, "").unwrap();
    fail_to_record_disk(&lease).await;
    release(lease).await;
    fs_err::remove_file(&folder).unwrap();
    fs_err::rename(&aside, &folder).unwrap();

    assert_eq!(found(&stack).await, ["default p -", "data late default"]);
}

#[tokio::test(start_paused = true)]
async fn what_a_displaced_holder_made_gets_a_record_of_its_own_unless_it_has_one() {
    let removal = |id| Entry::Remove(RecordId(id));
    let cases = [
        (vec![disk(Some("late"))], &["default p -", "data late default"][..]),
        (
            vec![disk(Some("other"))],
            &["default p -", "data other default", "data-unrecorded-3 late default"],
        ),
        (
            vec![removal(2), removal(1)],
            &["default-unrecorded-1 p -", "data-unrecorded-2 late default-unrecorded-1"],
        ),
    ];
    for (meanwhile, expected) in cases {
        let bucket = in_memory();
        let (_, stalled) = created(&bucket).await;
        stalled.commit(&[provider(), disk(None)], &cipher()).await.unwrap();
        stalled.hide();
        let (pause, other) = (stalled.log().await.unwrap(), stack(&store(&bucket, "next"), "dev"));
        other.lock().await.unwrap().commit(&meanwhile, &cipher()).await.unwrap();
        drop(pause);
        fail_to_record_disk(&stalled).await;
        release(stalled).await;

        assert_eq!(found(&other).await, expected);
    }
}
