use futures::future::join_all;

use super::*;
use crate::Interruption;

async fn refusal(stack: &Stack) -> String {
    stack.lock().await.err().unwrap().message
}

#[tokio::test]
async fn of_many_who_ask_at_once_one_gets_the_lease_and_the_others_learn_who() {
    let folder = tempfile::tempdir().unwrap();
    let bucket = Bucket::folder(folder.path()).unwrap();
    release(created(&bucket).await.1).await;
    for round in 1..=20 {
        let stacks: Vec<_> =
            (0..8).map(|it| stack(&store(&bucket, &format!("u{it}")), "dev")).collect();
        let results = join_all(stacks.iter().map(Stack::lock)).await;
        let winner = format!(" of u{} since", results.iter().position(Result::is_ok).unwrap());
        let (mut leases, refusals): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
        assert_eq!(leases.len(), 1);
        assert!(refusals.into_iter().all(|it| it.err().unwrap().message.contains(&winner)));
        let lease = leases.remove(0).unwrap();
        record(&lease, round).await;
        release(lease).await;
        assert_eq!(ids(&stacks[0]).await, Vec::from_iter(1..=round));
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_holder_on_this_machine_is_not_waited_for() {
    let (stack, lease) = created(&in_memory()).await;
    record(&lease, 1).await;
    assert!(stack.holder().await.unwrap().is_some());
    lease.kill().await;
    assert_eq!(stack.holder().await.unwrap(), None);

    let before = tokio::time::Instant::now();
    record(&stack.lock().await.unwrap(), 2).await;
    assert!(before.elapsed().is_zero(), "the paused clock moves only when something waits");
    assert_eq!((ids(&stack).await, count(&stack, Kind::Fence).await), (vec![1, 2], 0));
}

#[tokio::test(start_paused = true)]
async fn a_holder_elsewhere_keeps_the_lease_for_as_long_as_it_renews() {
    let bucket = in_memory();
    let (_, lease) = created(&bucket).await;
    lease.hide();
    let other = stack(&store(&bucket, "second"), "dev");
    for _ in 0..20 {
        assert!(refusal(&other).await.contains("locked by process"));
    }
    record(&lease, 1).await;
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_stalls_past_its_term_can_write_nothing_afterwards() {
    let bucket = in_memory();
    let (first, stalled) = created(&bucket).await;
    record(&stalled, 1).await;
    stalled.hide();
    let pause = stalled.log().await.unwrap();

    // Each run compacts, which frees the positions before it.
    let other = stack(&store(&bucket, "second"), "dev");
    for id in 2..=4 {
        let lease = other.lock().await.unwrap();
        record(&lease, id).await;
        release(lease).await;
    }
    drop(pause);

    let journal = stalled.journal(cipher());
    assert!(journal.confirm().await.unwrap_err().message.contains("has passed to process"));
    journal.append(Entry::Remove(RecordId(1)));
    assert!(journal.sync().await.is_err());
    assert!(stalled.replace(crate::Stored::empty(header())).await.is_err());
    assert!(stalled.record(update("late"), true).await.is_err());
    assert_eq!(stalled.interruption().await, Interruption::Lost);
    release(stalled).await;
    assert_eq!(ids(&first).await, [1, 2, 3, 4]);
    assert_eq!(first.history(0, 9).await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_stalled_holder_that_nobody_has_displaced_goes_on() {
    let (stack, lease) = created(&in_memory()).await;
    let pause = lease.log().await.unwrap();
    tokio::time::advance(std::time::Duration::from_secs(3600)).await;
    drop(pause);
    lease.confirm().await.unwrap();
    record(&lease, 1).await;
    assert_eq!(ids(&stack).await, [1]);
}

#[tokio::test(start_paused = true)]
async fn a_request_to_stop_reaches_only_its_holder() {
    let (stack, lease) = created(&in_memory()).await;
    stack.request_cancel(&stack.holder().await.unwrap().unwrap()).await.unwrap();
    assert_eq!(lease.interruption().await, Interruption::Cancelled);
    drop(lease);
    let _next = stack.lock().await.unwrap();
    assert!(!stack.is_cancel_requested(&stack.holder().await.unwrap().unwrap()).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_beside_compactions_always_gets_a_whole_stack() {
    let folder = tempfile::tempdir().unwrap();
    let (stack, lease) = created(&Bucket::folder(folder.path()).unwrap()).await;
    release(lease).await;
    let written = stack.clone();
    let writer = tokio::spawn(async move {
        for id in 1..=100 {
            record(&written.lock().await.unwrap(), id).await;
        }
    });
    let mut known = 0;
    while !writer.is_finished() {
        let ids = ids(&stack).await;
        assert!(ids.len() >= known && ids.iter().copied().eq(1..=ids.len() as u64), "{ids:?}");
        known = ids.len();
    }
    writer.await.unwrap();
}
