use std::collections::BTreeSet;

use bytes::Bytes;
use proptest::prelude::*;

use super::*;
use crate::Stored;

/// A stack whose killed run has left the records 1 and 2 in the log, and its last position.
async fn killed() -> (Stack, u64) {
    let (stack, lease) = created(&in_memory()).await;
    record(&lease, 1).await;
    record(&lease, 2).await;
    lease.kill().await;
    let end = stack.list().await.unwrap().end();
    (stack, end)
}

async fn change(stack: &Stack, file: &str, change: impl FnOnce(&str) -> String) {
    let bytes = stack.folder.get(file).await.unwrap().unwrap();
    stack.folder.put(file, change(str::from_utf8(&bytes).unwrap()).into()).await.unwrap();
}

async fn contents(stack: &Stack) -> Vec<Option<Bytes>> {
    let files = stack.folder.files().await.unwrap();
    futures::future::try_join_all(files.iter().map(|it| stack.folder.get(it))).await.unwrap()
}

/// Asserts that reading and locking both name `file`, and change nothing.
async fn assert_refused(stack: &Stack, file: &str, words: &str) {
    let before = contents(stack).await;
    for problem in [stack.read().await.err(), stack.lock().await.err()] {
        let message = problem.unwrap().message;
        assert!(message.contains(file) && message.contains(words), "{message}");
    }
    assert!(stack.exists().await.unwrap());
    assert_eq!(contents(stack).await, before);
}

#[tokio::test(start_paused = true)]
async fn a_torn_last_group_is_dropped_and_the_next_run_goes_on() {
    let (stack, end) = killed().await;
    change(&stack, &Kind::Log.file(end), |text| text[..text.len() / 2].into()).await;
    assert_eq!(ids(&stack).await, [1]);
    record(&stack.lock().await.unwrap(), 3).await;
    assert_eq!(ids(&stack).await, [1, 3]);
}

/// Logs the `groups` of puts and removals, and cuts the last file short. Only its changes are lost.
async fn replay_torn(groups: Vec<Vec<(u64, bool)>>, cut: prop::sample::Index) {
    let (stack, lease) = created(&in_memory()).await;
    let (journal, mut before, mut now) =
        (lease.journal(cipher()), BTreeSet::new(), BTreeSet::new());
    for group in groups {
        before.clone_from(&now);
        for (id, is_put) in group {
            journal.append(if is_put { put(id) } else { Entry::Remove(RecordId(id)) });
            let _ = if is_put { now.insert(id) } else { now.remove(&id) };
        }
        journal.sync().await.unwrap();
    }
    drop(journal);
    lease.kill().await;
    assert_eq!(ids(&stack).await, Vec::from_iter(now));
    let last = Kind::Log.file(stack.list().await.unwrap().end());
    change(&stack, &last, |text| text[..cut.index(text.trim_end().len())].into()).await;
    assert_eq!(ids(&stack).await, Vec::from_iter(before));
}

proptest! {
    #[test]
    fn a_group_with_any_byte_changed_is_refused_or_can_be_stored(at: prop::sample::Index, byte: u8) {
        let file = include_str!("../../fixtures/format-1/state/shop/dev/log-0000000017.json");
        let mut group = serde_json::from_str::<serde_json::Value>(file).unwrap()["content"].to_string().into_bytes();
        *at.get_mut(&mut group) = byte;
        crate::laws::log(&group);
    }

    #[test]
    fn the_log_amounts_to_its_whole_groups(
        groups in prop::collection::vec(prop::collection::vec((1..6_u64, any::<bool>()), 1..4), 1..6),
        cut in any::<prop::sample::Index>(),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(replay_torn(groups, cut));
    }
}

#[tokio::test(start_paused = true)]
async fn damage_anywhere_else_is_reported_and_never_an_empty_stack() {
    let (stack, end) = killed().await;
    change(&stack, &Kind::Log.file(end), |text| text.replace("shop-dev", "shop-dew")).await;
    assert_refused(&stack, &Kind::Log.file(end), "fails its checksum").await;

    let (stack, end) = killed().await;
    change(&stack, &Kind::Log.file(end - 1), |text| text[..text.len() / 2].into()).await;
    assert_refused(&stack, &Kind::Log.file(end - 1), "cut short").await;
    stack.folder.delete(vec![Kind::Log.file(end - 1)]).await.unwrap();
    assert_refused(&stack, &Kind::Log.file(end - 1), "missing").await;

    let (stack, _) = killed().await;
    let snapshot = Kind::Snapshot.file(stack.list().await.unwrap().base());
    change(&stack, &snapshot, |_| String::new()).await;
    assert_refused(&stack, &snapshot, "cut short").await;
    stack.folder.delete(vec![snapshot]).await.unwrap();
    assert_refused(&stack, "log-", "no snapshot").await;

    let lease = stack.seize().await.unwrap();
    assert!(lease.stored().await.unwrap().is_none() && lease.create(header()).await.is_err());
    lease.replace(Stored::empty(header())).await.unwrap();
    assert_eq!(ids(&stack).await, [0; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_newer_format_is_refused_untouched() {
    let (stack, end) = killed().await;
    change(&stack, &Kind::Log.file(end), |it| it.replace("\"format\": 1", "\"format\": 2")).await;
    assert_refused(&stack, &Kind::Log.file(end), "format 2").await;
    assert!(stack.seize().await.is_err());
}

#[tokio::test]
async fn a_failed_write_fails_every_later_one_and_the_next_run_goes_on() {
    let root = tempfile::tempdir().unwrap();
    let (stack, lease) = created(&Bucket::folder(root.path()).unwrap()).await;
    record(&lease, 1).await;
    let (folder, aside) = (root.path().join("state"), root.path().join("aside"));
    fs_err::rename(&folder, &aside).unwrap();
    fs_err::write(&folder, "").unwrap();
    let journal = lease.journal(cipher());
    journal.append(put(2));
    assert!(journal.sync().await.unwrap_err().message.starts_with("cannot write"));
    fs_err::remove_file(&folder).unwrap();
    fs_err::rename(&aside, &folder).unwrap();
    assert!(journal.sync().await.is_err());
    release(lease).await;
    fs_err::write(folder.join("shop/dev/log-0000000099.json#1"), "half").unwrap();

    record(&stack.lock().await.unwrap(), 3).await;
    assert_eq!(ids(&stack).await, [1, 3]);
    assert!(!folder.join("shop/dev/log-0000000099.json#1").exists());
}

#[tokio::test(start_paused = true)]
async fn the_log_stays_short_and_an_idle_run_seldom_writes_a_snapshot() {
    let (stack, lease) = created(&in_memory()).await;
    for _ in 0..1200 {
        record(&lease, 1).await;
    }
    assert!(count(&stack, Kind::Log).await <= 501);
    release(lease).await;
    assert_eq!((count(&stack, Kind::Log).await, count(&stack, Kind::Snapshot).await), (2, 1));

    let base = stack.list().await.unwrap().base();
    release(stack.lock().await.unwrap()).await;
    assert_eq!(stack.list().await.unwrap().base(), base);
    for _ in 0..50 {
        release(stack.lock().await.unwrap()).await;
        assert!(count(&stack, Kind::Log).await <= 18);
    }
}

#[tokio::test(start_paused = true)]
async fn a_removed_stack_is_not_listed_and_can_be_made_again() {
    let bucket = in_memory();
    let (dev, lease) = created(&bucket).await;
    record(&lease, 1).await;
    lease.record(update("one"), true).await.unwrap();
    let (store, shop) = (store(&bucket, "other"), "shop".parse().unwrap());
    assert_eq!(store.stacks(&shop).await.unwrap(), ["dev".parse().unwrap()]);
    lease.remove().await.unwrap();
    assert_eq!(store.stacks(&shop).await.unwrap(), []);
    assert!(!contents(&dev).await.iter().flatten().any(|it| it.windows(4).any(|it| it == b"urn:")));

    dev.lock().await.unwrap().create(header()).await.unwrap();
    assert_eq!((ids(&dev).await, dev.history(0, 9).await.unwrap()), (vec![], vec![]));
}

#[tokio::test]
async fn no_name_leads_out_of_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let store = store(&Bucket::folder(&root.path().join("inner")).unwrap(), "me");
    for name in ["..", "../..", "/", "a/../../../b"] {
        let notes = store.notes(name).within(name);
        notes.put(name, &7).await.unwrap();
        assert_eq!(notes.get(name).await, Ok(Some(7)));
    }
    let names = |path: &str| root.path().join(path).read_dir().unwrap().count();
    assert_eq!((names(""), names("inner"), names("inner/notes")), (1, 1, 4));
}
