use super::*;
use crate::{
    Cipher, Setting,
    history::{DEPLOYMENTS, UPDATES},
};

async fn deployed_ids(stack: &Stack, version: u64, cipher: &Cipher) -> Option<Vec<u64>> {
    let snapshot = stack.deployment(version).await.unwrap()?.open(cipher).unwrap();
    Some(snapshot.records.keys().map(|id| id.0).collect())
}

#[tokio::test(start_paused = true)]
async fn history_keeps_to_its_bounds_and_an_idle_update_uses_up_no_deployment() {
    let (stack, lease) = created(&in_memory()).await;
    for version in 1..=130 {
        if version <= 40 {
            record(&lease, version).await;
        }
        assert_eq!(lease.record(update(""), true).await.unwrap(), version);
    }
    let history = stack.history(0, usize::MAX).await.unwrap();
    assert_eq!((history.len(), history[0].0, history[0].1.deployment), (UPDATES, 130, Some(40)));
    assert_eq!(count(&stack, Kind::Deployed).await, DEPLOYMENTS);
    assert_eq!(deployed_ids(&stack, 21, &cipher()).await, Some(Vec::from_iter(1..=21)));
    assert_eq!(deployed_ids(&stack, 20, &cipher()).await, None);
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_update_is_named_and_hides_no_later_one() {
    let (stack, lease) = created(&in_memory()).await;
    stack.folder.put(&Kind::Update.file(1), "nonsense".into()).await.unwrap();
    lease.record(update("fine"), false).await.unwrap();
    assert_eq!(stack.history(0, 1).await.unwrap(), [(2, update("fine"))]);
    assert!(stack.history(1, 1).await.unwrap_err().message.contains(&Kind::Update.file(1)));
}

#[tokio::test(start_paused = true)]
async fn a_new_key_leaves_nothing_that_the_old_one_opens() {
    let (stack, lease) = created(&in_memory()).await;
    record(&lease, 1).await;
    let config = [("a:b".into(), Setting::Sealed(cipher().encrypt("hunter2").unwrap()))].into();
    lease.record(Update { config, ..update("") }, true).await.unwrap();
    let (new, salted) =
        (Cipher::from_key(&[9; 32]).unwrap(), Encryption::Passphrase { salt: "".into() });
    // An earlier change of key has reached the records, and not the history.
    let (halfway, stored) = (Cipher::from_key(&[8; 32]).unwrap(), lease.existing().await.unwrap());
    let resealed = crate::Stored::seal(header(), &stored.open(&cipher()).unwrap(), &halfway);
    lease.replace(resealed.unwrap()).await.unwrap();
    lease.rekey(&[halfway, cipher()], salted.clone(), &new).await.unwrap();
    lease.kill().await;

    assert_eq!(stack.read().await.unwrap().unwrap().header.encryption, salted);
    assert_eq!(deployed_ids(&stack, 1, &new).await, Some(vec![1]));
    let mut secrets = 0;
    for file in stack.folder.files().await.unwrap() {
        let bytes = stack.folder.get(&file).await.unwrap().unwrap();
        for text in str::from_utf8(&bytes).unwrap().split('"').filter(|it| it.starts_with("v1:")) {
            assert!(new.decrypt(text).is_ok(), "{file}");
            secrets += 1;
        }
    }
    assert_eq!(secrets, 5);
}

#[tokio::test(start_paused = true)]
async fn a_renamed_stack_takes_its_header_and_history_along() {
    let bucket = in_memory();
    let (old, lease) = created(&bucket).await;
    record(&lease, 1).await;
    lease.edit_header(|it| drop(it.tags.insert("team".into(), "web".into()))).await.unwrap();
    lease.record(update("one"), true).await.unwrap();
    let (new, header) =
        (stack(&store(&bucket, "first"), "prod"), lease.existing().await.unwrap().header);
    lease.rename(&new.lock().await.unwrap(), &cipher(), &|_| vec![put(2)]).await.unwrap();

    assert!(!old.exists().await.unwrap());
    assert_eq!((ids(&new).await, new.read().await.unwrap().unwrap().header), (vec![1, 2], header));
    assert_eq!(new.history(0, 9).await.unwrap()[0].1.message, "one");
    assert_eq!(deployed_ids(&new, 1, &cipher()).await, Some(vec![1, 2]));
}

#[tokio::test(start_paused = true)]
async fn a_rename_that_is_cut_short_leaves_the_stack_under_one_name() {
    for is_copied in [false, true] {
        let bucket = in_memory();
        let (old, lease) = created(&bucket).await;
        record(&lease, 1).await;
        let new = stack(&store(&bucket, "first"), "prod");
        let target = new.lock().await.unwrap();
        if is_copied {
            lease.copy_to(&target, &cipher(), &|_| Vec::new()).await.unwrap();
        } else {
            let mark = crate::format::Line::Renaming(Some("prod".into()));
            lease.log().await.unwrap().append(vec![mark]).await.unwrap();
        }
        futures::join!(lease.kill(), target.kill());

        let (there, gone) = if is_copied { (new, old) } else { (old, new) };
        assert_eq!(ids(&there).await, [1]);
        assert!(gone.read().await.unwrap().is_none());
        gone.lock().await.unwrap().create(header()).await.unwrap();
        assert_eq!(ids(&there).await, [1]);
    }
}
