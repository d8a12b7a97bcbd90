//! The state that a configuration proposes, which a provider's plan starts from.

use crate::{datum::Datum, schema::Type};

/// `config`, with the `prior` value of whatever it leaves to the provider.
pub(crate) fn propose(ty: &Type, prior: &Datum, config: &Datum) -> Datum {
    match (ty, config) {
        (Type::Object(fields), Datum::Map(_)) => {
            let attributes = fields.iter().map(|field| {
                let value = match (prior.get(&field.name), config.get(&field.name)) {
                    (prior, config) if field.is_block => propose(&field.ty, prior, config),
                    (prior, Datum::Null) if field.is_computed => prior.clone(),
                    (_, config) => config.clone(),
                };
                (field.name.clone(), value)
            });
            Datum::Map(attributes.collect())
        }
        (Type::List(inner), Datum::List(items)) => {
            let priors = prior.items().iter().chain(std::iter::repeat(&Datum::Null));
            Datum::List(items.iter().zip(priors).map(|(it, old)| propose(inner, old, it)).collect())
        }
        (Type::Map(inner), Datum::Map(map)) => Datum::Map(
            map.iter().map(|(key, it)| (key.clone(), propose(inner, prior.get(key), it))).collect(),
        ),
        (Type::Set(inner), Datum::List(items)) => {
            // An element has no name, so it is paired with one that it could have led to.
            let mut unused: Vec<_> = prior.items().iter().collect();
            let paired = items.iter().map(|item| {
                match unused.iter().position(|old| inner.same(old, &propose(inner, old, item))) {
                    Some(index) => propose(inner, unused.swap_remove(index), item),
                    None => item.clone(),
                }
            });
            Datum::List(paired.collect())
        }
        _ => config.clone(),
    }
}

/// `prior`, with the differences from `planned` that need no write, if it has any.
///
/// They are defaults that it was stored without, and tags that only move between the resource's
/// own and the provider's default ones. Even these would give a launch template a new version.
pub(crate) fn concede(ty: &Type, prior: &Datum, config: &Datum, planned: &Datum) -> Option<Datum> {
    let is_same = |name| {
        ty.field(name).is_some_and(|field| field.ty.same(prior.get(name), planned.get(name)))
    };
    let mut conceded = None;
    for name in ty.fields().iter().map(|it| it.name.as_str()) {
        let is_default = prior.get(name).is_null()
            && config.get(name).is_null()
            && !matches!(name, "tags_all" | "region");
        let is_free = is_default || (name == "tags" && is_same("tags_all"));
        if is_free && planned.get(name).is_known() && !is_same(name) {
            conceded.get_or_insert_with(|| prior.clone()).set(name, planned.get(name).clone());
        }
    }
    conceded
}

/// Unsets the settings that an older provider did not have, where a read has only made up a zero
/// for them. So their defaults are [conceded](concede), and no reason for a write.
pub(crate) fn forget_zeros(ty: &Type, before: &Datum, read: &mut Datum) {
    for field in ty.fields().iter().filter(|it| !it.is_computed && before.get(&it.name).is_null()) {
        if [Datum::Bool(false), 0.0.into(), "".into()].contains(read.get(&field.name)) {
            read.set(&field.name, Datum::Null);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{brief, datum, schema};

    #[test]
    fn only_what_the_provider_computes_is_kept_from_the_prior_state() {
        let schema = schema("ec2:Instance");
        let disk = |name, id| json!({"deviceName": name, "volumeSize": 1, "volumeId": id});
        let prior = json!({
            "arn": "a", "tags": {"b": "c"}, "rootBlockDevice": {"volumeId": "root"},
            "ebsBlockDevices": [disk("one", "v1"), disk("two", "v2")],
        });
        let config = json!({
            "rootBlockDevice": {"volumeSize": "?"},
            "ebsBlockDevices": [{"deviceName": "two"}, {"deviceName": "one", "volumeSize": 9}],
        });
        assert_eq!(
            brief(&propose(&schema.root, &datum(&schema, prior), &datum(&schema, config))),
            json!({
                "arn": "a", "root_block_device": [{"volume_id": "root", "volume_size": "?"}],
                "ebs_block_device": [
                    {"device_name": "two", "volume_size": 1, "volume_id": "v2"},
                    {"device_name": "one", "volume_size": 9},
                ],
            })
        );
    }

    #[test]
    fn only_a_zero_that_a_read_has_made_up_is_forgotten() {
        let schema = schema("iam:Role");
        let read =
            json!({"description": "", "forceDetachPolicies": false, "maxSessionDuration": 1});
        let mut read = datum(&schema, read);
        forget_zeros(&schema.root, &datum(&schema, json!({"description": "a"})), &mut read);
        assert_eq!(brief(&read), json!({"description": "", "max_session_duration": 1}));
    }

    #[test]
    fn new_defaults_and_tags_that_only_move_are_conceded_and_real_changes_are_not() {
        let schema = schema("iam:Role");
        let prior = json!({"tags": {"a": "1"}, "tagsAll": {"a": "1"}, "description": "old"});
        for (config, planned, expected) in [
            (
                json!({}),
                json!({"tagsAll": {"a": "1"}, "path": "/", "arn": "?"}),
                Some(json!({"tags_all": {"a": "1"}, "path": "/", "description": "old"})),
            ),
            (json!({"path": "/a/"}), json!({"tagsAll": {"b": "2"}, "path": "/a/"}), None),
        ] {
            let [prior, config, planned] =
                [prior.clone(), config, planned].map(|it| datum(&schema, it));
            assert_eq!(
                concede(&schema.root, &prior, &config, &planned).as_ref().map(brief),
                expected
            );
        }
    }
}
