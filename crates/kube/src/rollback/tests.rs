use serde_json::{Value as Json, json};

use super::*;
use crate::object::properties;

fn urn(token: &str) -> Urn {
    format!("urn:pulumi:dev::shop::{token}::it").parse().unwrap()
}

/// Texts that start with `!` are secret.
fn object(api_version: &str, kind: &str, mut fields: Json) -> Map {
    (fields["apiVersion"], fields["kind"]) = (json!(api_version), json!(kind));
    let mut object = properties(fields);
    for value in object.values_mut() {
        value.walk_mut(&mut |part| {
            if let Value::String(text) = part
                && let Some(secret) = text.strip_prefix('!')
            {
                *part = Value::from(secret).into_secret();
            }
        });
    }
    object
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Restore { replaceable: true, .. } => "restore",
        Verdict::Restore { .. } => "amend",
        Verdict::Remove => "remove",
        Verdict::Leave(_) => "leave",
    }
}

#[test]
fn each_kind_has_its_fate_when_added_changed_or_removed_since() {
    let ours = "kubernetes:core/v1:Any";
    let dropping = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
    for (token, api_version, kind, spec, fates) in [
        (ours, "apps/v1", "Deployment", json!({}), "remove restore restore"),
        (ours, "v1", "ConfigMap", json!({}), "remove restore restore"),
        (ours, "apps/v1", "StatefulSet", json!({}), "remove amend amend"),
        (ours, "apps/v1", "StatefulSet", dropping, "leave amend amend"),
        (ours, "v1", "Namespace", json!({}), "leave amend amend"),
        (ours, "db.example.com/v1", "Database", json!({}), "leave amend amend"),
        (ours, "v1", "PersistentVolumeClaim", json!({}), "leave leave amend"),
        (
            ours,
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            json!({}),
            "leave leave amend",
        ),
        (ours, "v1", "Secret", json!({}), "leave leave leave"),
        (ours, "batch/v1", "Job", json!({}), "leave leave leave"),
        (ours, "v1", "Pod", json!({"restartPolicy": "Never"}), "leave leave leave"),
        (release::TYPE, "v1", "ConfigMap", json!({}), "leave leave leave"),
        (hooks::TYPE, "v1", "ConfigMap", json!({}), "leave leave leave"),
        ("aws:s3:Bucket", "v1", "ConfigMap", json!({}), "leave leave leave"),
    ] {
        let inputs = object(api_version, kind, json!({"spec": spec}));
        let cases = [(None, Some(&inputs)), (Some(&inputs), Some(&inputs)), (Some(&inputs), None)];
        let found =
            cases.map(|(then, now)| word(judge(&urn(token), then, now, &Present::default())));
        assert_eq!(found.join(" "), fates, "{token} {kind}");
    }
}

#[test]
fn what_goes_back_keeps_the_present_secrets_and_what_follows_them() {
    let urn = urn("kubernetes:core/v1:Any");
    let secret =
        |name| object("v1", "Secret", json!({"metadata": {"name": name}, "data": {"new": "!"}}));
    let mut present = Present::default();
    present.note(&urn, Some(&secret("tls-1")), Some(&secret("tls-2")));
    present.note(&urn, None, Some(&secret("tls-in-use")));
    present.note(&urn, Some(&secret("gone")), None);
    present.note(&urn, None, Some(&object("v1", "ConfigMap", json!({"data": {"a": "!current"}}))));

    let sums = |config, secret| json!({"annotations": {"checksum/config": config, "checksum/secret": secret}});
    let by_key = |key| json!({"secretKeyRef": {"name": "tls-2", "key": key}});
    for (then, now, expected) in [
        (
            json!({"image": "1", "env": [{"name": "A", "value": "!old"}]}),
            json!({"image": "2", "env": [{"name": "B"}, {"name": "A", "value": "!new"}]}),
            Some(json!({"image": "1", "env": [{"name": "A", "value": "!new"}]})),
        ),
        (json!({"caBundle": "old"}), json!({"caBundle": "new"}), Some(json!({"caBundle": "new"}))),
        (sums("1", "1"), sums("2", "2"), Some(sums("1", "2"))),
        (json!({"secretName": "tls-1"}), json!({}), Some(json!({"secretName": "tls-2"}))),
        (
            json!({"secretName": "tls-1"}),
            json!({"secretName": "tls-in-use"}),
            Some(json!({"secretName": "tls-in-use"})),
        ),
        (by_key("new"), json!({}), Some(by_key("new"))),
        (by_key("old"), by_key("new"), None),
        (json!({"secret": {"secretName": "tls-2", "items": [{"key": "old"}]}}), json!({}), None),
        (json!({"token": "!current"}), json!({}), Some(json!({"token": "!current"}))),
        (json!({"token": "!old"}), json!({}), None),
        (json!({"secretRef": {"name": "gone"}}), json!({}), None),
    ] {
        let workload = |spec| object("apps/v1", "Deployment", json!({"spec": spec}));
        let restored = match judge(&urn, Some(&workload(then)), Some(&workload(now)), &present) {
            Verdict::Restore { inputs, .. } => Some(inputs),
            _ => None,
        };
        assert_eq!(restored, expected.map(workload));
    }
}

#[test]
fn a_stateful_set_goes_back_only_in_place_and_with_its_claims() {
    let set = |spec| object("apps/v1", "StatefulSet", json!({"spec": spec}));
    let dropping =
        json!({"replicas": 3, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}});
    let (urn, then) = (urn("kubernetes:apps/v1:StatefulSet"), set(json!({"replicas": 2})));
    for (now, fate) in [
        (json!({"replicas": 3}), "amend"),
        (dropping, "leave"),
        (json!({"volumeClaimTemplates": [{}]}), "leave"),
    ] {
        assert_eq!(word(judge(&urn, Some(&then), Some(&set(now)), &Present::default())), fate);
    }
}

#[test]
fn who_may_reach_the_cluster_is_never_rolled_back() {
    let map = object(
        "v1",
        "ConfigMap",
        json!({"metadata": {"name": "aws-auth", "namespace": "kube-system"}}),
    );
    for (then, now) in [(None, Some(&map)), (Some(&map), Some(&map)), (Some(&map), None)] {
        let verdict =
            judge(&urn("kubernetes:core/v1:ConfigMapPatch"), then, now, &Present::default());
        assert_eq!(word(verdict), "leave");
    }
}
