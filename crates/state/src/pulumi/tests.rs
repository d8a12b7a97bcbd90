use std::{collections::HashMap, io::Write as _, sync::Arc};

use plumb_core::{
    Map, Secret, Value, digest,
    provider::{Desired, Identity},
    special::{ARCHIVE, ASSET, REFERENCE, SECRET, SIGNATURE},
};
use serde_json::{Value as Json, json};

use super::*;
use crate::{
    Backend, Body, Condition, Encryption, Header, Life, RecordId, Snapshot, codec::tests::cipher,
};

const PROVIDER: &str = "urn:pulumi:dev::shop::pulumi:providers:a::default_1";

fn urn(name: &str) -> String {
    format!("urn:pulumi:dev::shop::a:b:C::{name}")
}

fn provider() -> Json {
    json!({"urn": PROVIDER, "custom": true, "id": "p", "inputs": {"region": "eu"}})
}

fn object(name: &str, mut more: Json) -> Json {
    let usual =
        json!({"urn": urn(name), "custom": true, "id": name, "provider": format!("{PROVIDER}::p")});
    for (key, value) in usual.as_object().unwrap() {
        more.as_object_mut().unwrap().entry(key).or_insert(value.clone());
    }
    more
}

fn parse(json: &Json) -> Result<Document, String> {
    Document::parse(json.to_string().as_bytes(), "it").map_err(|it| it.to_string())
}

fn arrive(deployment: Json) -> Arrival {
    parse(&json!({"version": 3, "deployment": deployment})).unwrap().open(Some(&cipher())).unwrap()
}

fn export(snapshot: &Snapshot, guises: &[(u64, Guise)]) -> Json {
    let encryption = Encryption::Passphrase { salt: "salt".into() };
    let header =
        Header::new(&"shop".parse().unwrap(), &"dev".parse().unwrap(), encryption).unwrap();
    let portray = |(id, guise): &(u64, Guise)| {
        let outputs = Map::clone(&snapshot.records[&RecordId(*id)].state().unwrap().outputs);
        (RecordId(*id), Portrayal { outputs, guise: *guise })
    };
    let portrayals: HashMap<_, _> = guises.iter().map(portray).collect();
    json!(Document::of(&header, snapshot, &portrayals, Some(&cipher()), "3.0.0").unwrap())
}

/// The names of the listed resources, with `!` after one that awaits its deletion.
fn listed(document: &Json) -> String {
    let name = |it: &Json| {
        let name = it["urn"].as_str().unwrap().rsplit("::").next().unwrap();
        format!("{name}{}", if it["delete"] == true { "!" } else { "" })
    };
    document["deployment"]["resources"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Records 1 to 7: the replaced `a`, the root, the provider, `a`, `hidden`, `b` and an open intent.
fn rich() -> Snapshot {
    let root = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev";
    let secret = json!({SIGNATURE: SECRET, "plaintext": json!([{SIGNATURE: SECRET, "ciphertext": "\"hunter2\""}]).to_string()});
    let archive =
        json!({SIGNATURE: ARCHIVE, "hash": "h", "assets": {"f": {SIGNATURE: ASSET, "path": "f"}}});
    let b = json!({
        "inputs": {"s": secret, "code": archive, "ref": {SIGNATURE: REFERENCE, "urn": urn("a"), "id": "a"}},
        "parent": root, "dependencies": [urn("a"), urn("hidden")], "propertyDependencies": {"s": [urn("a")], "t": null},
        "protect": true, "deletedWith": urn("a"), "replaceWith": [urn("a")], "customTimeouts": {"create": 1.5},
        "resourceHooks": {"AfterDelete": ["h"]}, "ignoreChanges": ["s"], "importID": "b", "replacementTrigger": secret,
        "additionalSecretOutputs": ["s"], "initErrors": ["it broke"],
    });
    let resources = json!([
        {"urn": root, "outputs": {"s": secret}}, provider(), object("a", json!({})),
        object("a", json!({"id": "old", "delete": true})), object("hidden", json!({"parent": root})), object("b", b),
    ]);
    let mut snapshot = arrive(json!({"resources": resources})).snapshot;
    let identity = Some(Identity { place: "here".into(), name: "b".into() });
    let b = Arc::make_mut(snapshot.records.get_mut(&RecordId(6)).unwrap());
    let Body::Managed { life: Life::Created(object, _), provider } = &mut b.body else { panic!() };
    object.identity = identity.clone();
    object.private.insert("old".into(), Value::from("hunter2").into_secret());
    let life = Life::Creating(Desired { inputs: object.inputs.clone(), identity });
    let intent = crate::Record { body: Body::Managed { provider: *provider, life }, ..b.clone() };
    b.dependencies = vec![RecordId(1), RecordId(5)];
    b.terms.sources.clear();
    (b.terms.deleted_with, b.terms.replace_with) = (None, Vec::new());
    snapshot.records.insert(RecordId(7), intent.into());
    snapshot.memos.insert("render".into(), Secret::new("hunter2".into()));
    snapshot
}

#[test]
fn an_export_loses_nothing_and_shows_no_secret() {
    let snapshot = rich();
    let exported =
        export(&snapshot, &[(4, Guise::Retained), (5, Guise::Hidden), (6, Guise::External)]);
    assert_eq!(listed(&exported), "shop-dev default_1 a a! b");
    assert_eq!((&exported["version"], &exported["features"]), (&json!(4), &json!(["hooks"])));
    let resources = &exported["deployment"]["resources"];
    assert_eq!(
        (&resources[2]["retainOnDelete"], &resources[4]["external"]),
        (&json!(true), &json!(true))
    );
    assert_eq!(resources[4]["dependencies"], json!([urn("a")]));
    assert!(!exported.to_string().contains("hunter2"));

    let back = arrive(exported["deployment"].clone());
    assert_eq!((back.snapshot, back.repairs), (snapshot, Vec::new()));
}

#[test]
fn an_edit_of_a_resource_wins_over_its_annex() {
    let exported = export(&rich(), &[(5, Guise::Hidden), (6, Guise::External)]);
    let edited = |key: &str, value: Json| {
        let mut deployment = exported["deployment"].clone();
        deployment["resources"][4][key] = value;
        let record = arrive(deployment).snapshot.records[&RecordId(6)].clone();
        (record.life().map(|it| it.identity().is_some()), record)
    };
    assert_eq!(edited("inputs", json!({"a": 1})).1.inputs().unwrap().len(), 1);
    assert_eq!(edited("dependencies", json!([])).1.dependencies, [RecordId(5)]);
    assert_eq!(edited("protect", json!(false)).0, Some(true));
    assert_eq!(edited("external", json!(false)).0, Some(false));
    assert_eq!(edited("id", json!("another")).0, None);

    let mut deployment = exported["deployment"].clone();
    (deployment["resources"], deployment["pending_operations"]) = (json!([]), json!([]));
    assert!(arrive(deployment).snapshot.records.is_empty());
}

#[test]
fn what_is_broken_is_mended_and_listed() {
    let plain = |name| object(name, json!({}));
    let needing = |name, need| object(name, json!({"dependencies": [urn(need)]}));
    let under = |provider: &str| object("a", json!({"provider": provider}));
    let needy_provider =
        json!({"urn": PROVIDER, "custom": true, "id": "p", "dependencies": [urn("a")]});
    for (resources, order, words) in [
        (json!([provider(), under(&format!("{PROVIDER}::x"))]), "default_1 a", "takes its place"),
        (json!([plain("a")]), "default_1 a", "`default_1` is missing"),
        (json!([provider(), under("")]), "default default_1 a", "`default` is missing"),
        (
            json!([provider(), object("a", json!({"parent": urn("x")}))]),
            "default_1 a",
            "its parent",
        ),
        (json!([provider(), needing("a", "x")]), "default_1 a", "its dependency"),
        (json!([provider(), plain("a"), plain("a")]), "default_1 a", "the later one counts"),
        (
            json!([provider(), object("a", json!({"id": "x"})), plain("a")]),
            "default_1 a",
            "`x`, is forgotten",
        ),
        (json!([needing("b", "a"), plain("a"), provider()]), "default_1 a b", "order"),
        (json!([provider(), needing("a", "b"), needing("b", "a")]), "default_1 a b", "cycle"),
        (json!([provider(), needing("a", "a")]), "default_1 a", "cycle"),
        (json!([needy_provider, plain("a")]), "default_1 a", "cycle"),
        (json!([provider(), object("a", json!({"taint": true}))]), "default_1 a", "--replace"),
    ] {
        let Arrival { snapshot, repairs, .. } = arrive(json!({"resources": resources}));
        assert!(matches!(&repairs[..], [only] if only.contains(words)), "{words}: {repairs:?}");
        let exported = export(&snapshot, &[]);
        assert_eq!(listed(&exported), order, "{words}");
        assert_eq!(arrive(exported["deployment"].clone()).repairs, [""; 0]);
    }
}

#[test]
fn a_pending_write_is_looked_at_and_a_pending_creation_dropped() {
    let pending = |name, kind| json!({"resource": object(name, json!({})), "type": kind});
    let Arrival { snapshot, repairs, .. } = arrive(json!({
        "resources": [provider(), object("a", json!({}))],
        "pending_operations": [pending("a", "updating"), pending("b", "creating")],
    }));
    assert_eq!((snapshot.records.len(), repairs.len()), (2, 2));
    let life = snapshot.records[&RecordId(2)].life();
    assert!(matches!(life, Some(Life::Created(_, Condition::Interrupted))));
}

#[test]
fn what_cannot_be_read_is_refused_by_name_and_not_quoted() {
    let deep = (0..300).fold(Json::Null, |inner, _| json!([inner]));
    for (json, words) in [
        (json!({"version": 2, "deployment": {}}), "version 2"),
        (json!({"version": 4, "features": ["hooks", "views"], "deployment": 1}), "`views`"),
        (json!({"version": 3}), "no `deployment`"),
        (json!({"version": 3, "deployment": {"resources": "hunter2"}}), "line 1"),
        (json!({"version": 3, "deployment": {"plumb": {"format": 2}}}), "format 2"),
        (json!({"version": 3, "deployment": deep}), "nested"),
    ] {
        let refusal = parse(&json).unwrap_err();
        assert!(refusal.contains(words) && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn a_key_is_needed_only_for_ciphertext() {
    let needed = |provider: Json, form: &str| {
        let resources =
            [json!({"urn": urn("a"), "outputs": {"a": [{SIGNATURE: SECRET, form: "1"}]}})];
        let deployment = json!({"secrets_providers": provider, "resources": resources});
        parse(&json!({"version": 3, "deployment": deployment})).unwrap().needed_key()
    };
    let cloud = |url| json!({"type": "cloud", "state": {"url": url, "encryptedkey": "k"}});
    assert_eq!(needed(json!({"type": "service"}), "plaintext"), Ok(None));
    assert!(matches!(needed(cloud("awskms://k"), "ciphertext"), Ok(Some(Encryption::Kms { .. }))));
    assert!(needed(cloud("gcpkms://k"), "ciphertext").unwrap_err().message.contains("`gcpkms`"));
}

#[tokio::test]
async fn a_stack_is_found_in_either_layout_and_any_packing() {
    let json =
        json!({"version": 3, "checkpoint": {"latest": {"resources": [provider()]}}}).to_string();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(json.as_bytes()).unwrap();
    for (file, bytes, lock) in [
        ("stacks/shop/dev.json", json.clone().into_bytes(), "locks/organization/shop/dev/1.json"),
        (
            "stacks/shop/dev.json.zst",
            zstd::encode_all(json.as_bytes(), 1).unwrap(),
            "locks/organization/shop/dev/1.json",
        ),
        ("stacks/dev.json.gz", gzip.finish().unwrap(), "locks/dev/1.json"),
    ] {
        let root = tempfile::tempdir().unwrap();
        let meta = file.contains("shop").then_some(("meta.yaml", &b"version: 1\n"[..]));
        for (path, bytes) in
            [(file, &bytes[..]), (lock, br#"{"username": "ann"}"#)].into_iter().chain(meta)
        {
            let path = root.path().join(".pulumi").join(path);
            fs_err::create_dir_all(path.parent().unwrap()).unwrap();
            fs_err::write(path, bytes).unwrap();
        }
        let backend = SelfManaged::open(&Backend::parse("file://.", root.path(), None).unwrap())
            .await
            .unwrap();
        let (project, stack) = ("shop".parse().unwrap(), "dev".parse().unwrap());
        let checkpoint = backend.checkpoint(&project, &stack).await.unwrap().unwrap();
        assert_eq!(checkpoint.fingerprint(), digest(json.as_bytes()));
        assert_eq!(checkpoint.document().unwrap().urns().count(), 1);
        assert!(backend.holders(&project, &stack).await.unwrap()[0].starts_with("ann@"));
        assert!(backend.checkpoint(&project, &"prod".parse().unwrap()).await.unwrap().is_none());
    }
}

#[test]
fn no_spelling_of_a_key_makes_a_stack_look_empty() {
    let count = |checkpoint: Json| {
        parse(&json!({"version": 3, "checkpoint": checkpoint})).map(|it| it.urns().count()).ok()
    };
    let deployment = json!({"resources": [provider()], "metadata": {}});
    assert_eq!(count(json!({"stack": "dev", "latest": deployment})), Some(1));
    assert_eq!(count(json!({"Stack": "dev", "Latest": deployment})), Some(1));
    assert_eq!(count(json!({"stack": "dev"})), Some(0));
    assert_eq!(count(json!({"LATEST": deployment})), None);
    assert_eq!(count(json!({"latest": {"Resources": [provider()]}})), None);
}
