//! The store as its users see it: in a real folder, and in memory on a paused clock.

mod files;
mod fixtures;
mod history;
mod leases;
mod salvage;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use object_store::memory::InMemory;
use plumb_core::{Events, Value};
use tokio_util::task::TaskTracker;

use crate::{
    Bucket, Encryption, Entry, Header, Lease, RecordId, Stack, Store, Tenant, Update,
    codec::tests::{cipher, stack_with},
    layout::Kind,
};

fn in_memory() -> Bucket {
    Bucket::remote(Arc::new(InMemory::new()), "memory://".into())
}

/// The store as a process of its own sees it.
fn store(bucket: &Bucket, user: &str) -> Store {
    let (events, releases) = (Events::discard(), TaskTracker::new());
    Store::new(
        bucket.clone(),
        Tenant { name: user.into(), seconds: 30, spool: in_memory(), events, releases },
    )
}

fn stack(store: &Store, name: &str) -> Stack {
    store.stack(&"shop".parse().unwrap(), &name.parse().unwrap())
}

fn header() -> Header {
    let encryption = Encryption::KeyFile { check: String::new() };
    Header::new(&"shop".parse().unwrap(), &"dev".parse().unwrap(), encryption).unwrap()
}

/// A new stack `dev`, and its lease.
async fn created(bucket: &Bucket) -> (Stack, Lease) {
    let stack = stack(&store(bucket, "first"), "dev");
    let lease = stack.lock().await.unwrap();
    lease.create(header()).await.unwrap();
    (stack, lease)
}

async fn release(lease: Lease) {
    let releases = lease.stack().tenant.releases.clone();
    drop(lease);
    releases.close();
    releases.wait().await;
}

fn put(id: u64) -> Entry {
    Entry::Put(RecordId(id), Arc::new(stack_with(Value::from("hunter2").into_secret())))
}

async fn record(lease: &Lease, id: u64) {
    let journal = lease.journal(cipher());
    journal.append(put(id));
    journal.sync().await.unwrap();
}

async fn ids(stack: &Stack) -> Vec<u64> {
    let snapshot = stack.read().await.unwrap().unwrap().open(&cipher()).unwrap();
    snapshot.records.keys().map(|id| id.0).collect()
}

async fn count(stack: &Stack, kind: Kind) -> usize {
    stack.list().await.unwrap().numbers(kind).count()
}

fn update(message: &str) -> Update {
    Update {
        kind: "update".into(),
        started: Timestamp::UNIX_EPOCH,
        ended: Timestamp::UNIX_EPOCH,
        message: message.into(),
        environment: BTreeMap::new(),
        config: BTreeMap::new(),
        succeeded: true,
        changes: BTreeMap::new(),
        deeds: Vec::new(),
        declarations: Vec::new(),
        deployment: None,
    }
}
