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
