//! From Terraform's values to Pulumi's properties.

use plumb_core::{Map, Value};

use crate::{
    datum::Datum,
    names::Scalar,
    schema::{Field, Schema, Type},
    timeouts,
};

/// What a program sees of a state. Sensitive attributes are secret.
pub(crate) fn outputs(schema: &Schema, state: &Datum) -> Map {
    let shown = |it: &&Field| it.name != timeouts::BLOCK || !state.get(&it.name).is_null();
    let fields = schema.root.fields().iter().filter(shown);
    fields.map(|it| (it.property.clone(), field(it, state.get(&it.name), Part::All))).collect()
}

/// The inputs that would declare an object as it is.
pub(crate) fn declaration(schema: &Schema, state: &Datum) -> Map {
    inputs(schema, state, Part::Telling)
}

/// All that a program could have set of a state.
pub(crate) fn settable(schema: &Schema, state: &Datum) -> Map {
    inputs(schema, state, Part::Settable)
}

fn inputs(schema: &Schema, state: &Datum, part: Part) -> Map {
    let mut inputs = object(schema.root.fields(), state, part);
    inputs.retain(|key, _| !matches!(key.as_str(), "id" | "tagsAll"));
    inputs
}

/// Makes secret the inputs that the schema calls sensitive.
pub(crate) fn hide_sensitive(fields: &[Field], inputs: &mut Map) {
    for (key, value) in inputs {
        match fields.iter().find(|it| it.property == *key || it.aliases.contains(key)) {
            Some(field) if field.is_secret => *value = secret(std::mem::take(value)),
            Some(field) => hide_within(&field.ty, value),
            None => {}
        }
    }
}

fn hide_within(ty: &Type, value: &mut Value) {
    match (ty, value) {
        (Type::List(inner) | Type::Set(inner), Value::Array(items)) => {
            items.iter_mut().for_each(|it| hide_within(inner, it));
        }
        (Type::List(inner) | Type::Set(inner), value) => hide_within(inner, value),
        (Type::Map(inner), Value::Object(map)) => {
            map.values_mut().for_each(|it| hide_within(inner, it));
        }
        (Type::Object(fields), Value::Object(map)) => hide_sensitive(fields, map),
        _ => {}
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    All,
    /// What a program could have set.
    Settable,
    /// The same, as far as it says anything.
    Telling,
}

fn object(fields: &[Field], datum: &Datum, part: Part) -> Map {
    let fields = fields.iter().filter(|it| {
        let value = datum.get(&it.name);
        let is_blank = || value.is_empty() || *value == "".into() || *value == 0.0.into();
        match part {
            Part::All => true,
            Part::Settable => it.is_input && !value.is_null(),
            Part::Telling => it.is_input && !is_blank() && !(it.is_deprecated && it.is_computed),
        }
    });
    fields.map(|it| (it.property.clone(), field(it, datum.get(&it.name), part))).collect()
}

fn field(field: &Field, datum: &Datum, part: Part) -> Value {
    let shown = match value(&field.ty, field.scalar, datum, part) {
        Value::Array(items) if field.single && items.len() <= 1 => {
            items.into_iter().next().unwrap_or_default()
        }
        other => other,
    };
    if field.is_secret { secret(shown) } else { shown }
}

fn value(ty: &Type, scalar: Option<Scalar>, datum: &Datum, part: Part) -> Value {
    let inner = match ty {
        Type::List(inner) | Type::Set(inner) | Type::Map(inner) => inner,
        other => other,
    };
    match (datum, scalar) {
        (Datum::Null, _) => Value::Null,
        (Datum::Unknown, _) => Value::Unknown,
        (Datum::Bool(_) | Datum::Number(_), Some(Scalar::Text)) => {
            datum.to_json().to_string().into()
        }
        (Datum::Bool(flag), _) => Value::Bool(*flag),
        (Datum::Number(number), _) => number.as_f64().map_or(Value::Null, Value::Number),
        (Datum::String(text), Some(Scalar::Number)) => {
            text.parse().map_or(Value::Null, Value::Number)
        }
        (Datum::String(text), Some(Scalar::Bool)) => text.parse().map_or(Value::Null, Value::Bool),
        (Datum::String(text), _) => text.as_str().into(),
        (Datum::List(items), _) => {
            Value::Array(items.iter().map(|it| value(inner, scalar, it, part)).collect())
        }
        (Datum::Map(map), _) => Value::Object(match ty {
            Type::Object(fields) => object(fields, datum, part),
            _ => {
                map.iter().map(|(key, it)| (key.clone(), value(inner, scalar, it, part))).collect()
            }
        }),
    }
}

fn secret(value: Value) -> Value {
    if value == Value::Null { value } else { value.into_secret() }
}
