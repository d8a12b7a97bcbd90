//! Stores that a real plumb has written, one for each format. They never change.

use std::path::Path;

use plumb_core::Secret;

use super::*;
use crate::{Cipher, Life, Record, Setting, Stored};

/// Copies a fixture, so that a test may write to it.
async fn copy(folder: &Path, to: &Bucket) {
    for entry in fs_err::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => Box::pin(copy(&entry.path(), &to.within(&name))).await,
            false => to.put(&name, fs_err::read(entry.path()).unwrap().into()).await.unwrap(),
        }
    }
}

/// The stack `dev` of a project in a copy of a fixture.
async fn open(fixture: &str, project: &str) -> (Store, Stack, Stored, Cipher) {
    let bucket = in_memory();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(fixture), &bucket).await;
    let store = store(&bucket, "later");
    let stack = store.stack(&project.parse().unwrap(), &"dev".parse().unwrap());
    let stored = stack.read().await.unwrap().unwrap();
    let Encryption::Passphrase { salt } = &stored.header.encryption else { panic!("{stored:?}") };
    let cipher = Cipher::from_passphrase(&Secret::new("fixture".into()), salt).unwrap();
    (store, stack, stored, cipher)
}

fn describe(record: &Record) -> String {
    let life = record.life().map(|life| match life {
        Life::Creating(_) => " Creating".into(),
        Life::Created(_, condition) => format!(" {condition:?}"),
    });
    format!("{:?} {}{}", record.role(), record.urn.name(), life.unwrap_or_default())
}

/// It has a stack reference, a chart, an adopted object, and the open intent of a killed run.
#[tokio::test(start_paused = true)]
async fn format_1_opens_whole_and_can_be_written_to() {
    let (store, stack, stored, cipher) = open("format-1", "shop").await;
    let snapshot = stored.open(&cipher).unwrap();

    let mut records: Vec<_> = snapshot.records.values().map(|it| describe(it)).collect();
    records.sort();
    assert_eq!(
        records,
        [
            "Component keys",
            "Component shop-dev",
            "DefaultProvider default",
            "DefaultProvider default_4_34_2",
            "External organization/net/dev",
            "Managed found Ready",
            "Managed keys:default/keys Ready",
            "Managed waiting Creating"
        ]
    );
    let found = snapshot.records.values().find(|it| it.urn.name() == "found").unwrap();
    assert!(found.terms.protect && found.terms.timeouts.update.unwrap().as_secs() == 90);
    let Some(Life::Created(object, _)) = found.life() else { panic!("{found:?}") };
    assert!(object.private["tenure"].to_exposed_json().unwrap().to_string().contains("south"));
    let outputs = snapshot.outputs();
    assert_eq!(outputs["password"], Value::from("hunter2").into_secret());
    assert!(matches!((&outputs["page"], &outputs["$odd"]), (Value::Asset(_), Value::Number(1.0))));
    assert!(!snapshot.memos.is_empty() && stored.header.tags["team"] == "web");

    let [(1, update)] = &stack.history(0, 9).await.unwrap()[..] else { panic!("another history") };
    let Setting::Sealed(password) = &update.config["shop:password"] else { panic!("{update:?}") };
    assert_eq!(cipher.decrypt(password).unwrap().expose(), "hunter2");
    let deployed = stack.deployment(update.deployment.unwrap()).await.unwrap().unwrap();
    assert_eq!(deployed.open(&cipher).unwrap().records.len(), records.len() - 1);
    let readers = store.notes("readers").within("net=dev").all::<serde_json::Value>().await;
    assert_eq!(readers.unwrap(), [serde_json::json!({"project": "shop", "stack": "dev"})]);

    release(stack.lock().await.unwrap()).await;
    assert_eq!(stack.read().await.unwrap().unwrap().open(&cipher).unwrap(), snapshot);
}

#[tokio::test(start_paused = true)]
async fn format_1_keeps_aws_objects_releases_and_what_each_update_did() {
    let (_, stack, stored, cipher) = open("format-1", "site").await;
    let snapshot = stored.open(&cipher).unwrap();
    let named = |name| snapshot.records.values().find(|it| it.urn.name() == name).unwrap();
    let (vpc, outputs) = (named("vpc"), |name| named(name).state().unwrap().outputs);
    assert_eq!(outputs("vpc")["cidrBlock"], Value::from("10.0.0.0/16"));
    assert!(matches!(vpc.life(), Some(Life::Created(object, _)) if !object.private.is_empty()));
    assert_eq!(outputs("password")["result"], Value::from(">jMaP5JdiP<S").into_secret());
    assert_eq!(describe(named("web")), "Managed web Ready");

    let history = stack.history(0, 9).await.unwrap();
    let [(2, update), (1, _)] = &history[..] else { panic!("{history:?}") };
    let [deed] = &update.deeds[..] else { panic!("{update:?}") };
    assert!(deed.done && deed.resources.has(&vpc.urn) && deed.paths == ["tags.size"]);
    let declaration = update.declarations.iter().find(|it| it.resources.has(&vpc.urn)).unwrap();
    assert_eq!(declaration.at, ["__main__.py:7"]);
}
