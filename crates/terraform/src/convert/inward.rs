//! From Pulumi's properties to Terraform's values.

use std::collections::BTreeMap;

use plumb_core::{Map, Problem, PropertyPath, Segment, Value};

use crate::{
    datum::Datum,
    legacy,
    naming::DEFAULTS,
    schema::{Field, Schema, Type},
};

/// The configuration that a resource's inputs, or a function's arguments, make.
pub(crate) fn config(schema: &Schema, inputs: &Map) -> Result<Datum, Problem> {
    Walk::over(schema, inputs, Source::Inputs)
}

/// The configuration that a provider's settings make. A structure may come as JSON text.
pub(crate) fn settings(schema: &Schema, settings: &Map) -> Result<Datum, Problem> {
    Walk::over(schema, settings, Source::Settings)
}

/// The state that outputs show. What has no place in it is left out.
pub(crate) fn state(schema: &Schema, outputs: &Map) -> Datum {
    Walk::over(schema, outputs, Source::Outputs).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Inputs,
    Settings,
    Outputs,
}

struct Walk<'a> {
    schema: &'a Schema,
    source: Source,
    path: Vec<Segment>,
}

type Converted = Result<Datum, Problem>;

impl Walk<'_> {
    fn over(schema: &Schema, properties: &Map, source: Source) -> Converted {
        let properties = legacy::modernise(schema.name, properties, source == Source::Outputs)?;
        Walk { schema, source, path: Vec::new() }.object(schema.root.fields(), &properties)
    }

    fn object(&mut self, fields: &[Field], given: &Map) -> Converted {
        let mut object = BTreeMap::new();
        for (key, value) in given.iter().filter(|(key, it)| is_given(key, it)) {
            let datum = self.at(Segment::Key(key.clone()), |walk| {
                let field = walk.field(fields, key)?;
                let datum = walk.value(&field.ty, value)?;
                match object.insert(field.name.clone(), datum) {
                    Some(_) => Err(walk.problem("is also set under another name")),
                    None => Ok(Datum::Null),
                }
            });
            if self.source != Source::Outputs {
                datum?;
            }
        }
        for field in fields {
            object.entry(field.name.clone()).or_insert_with(|| field.unset());
        }
        Ok(Datum::Map(object))
    }

    fn field<'f>(&self, fields: &'f [Field], key: &String) -> Result<&'f Field, Problem> {
        // Python's SDK leaves the keys of a dictionary in a provider's settings as they are.
        let is_verbatim = self.source == Source::Settings && self.path.len() > 1;
        let is_alias = |it: &&Field| it.aliases.contains(key) || (is_verbatim && it.name == *key);
        let found = fields.iter().find(|it| it.property == *key);
        found.or_else(|| fields.iter().find(is_alias)).ok_or_else(|| {
            let path = PropertyPath(self.path.clone());
            self.schema.package.lacks(match self.source {
                Source::Settings => format!("the setting `{path}`"),
                _ => format!("`{path}` of `{}`", self.schema.token),
            })
        })
    }

    fn value(&mut self, ty: &Type, value: &Value) -> Converted {
        Ok(match (ty, value.exposed()) {
            (_, Value::Null) => Datum::Null,
            (_, Value::Unknown) => Datum::Unknown,
            (_, Value::Reference(resource)) => return self.value(ty, &resource.to_plain()),

            (Type::String, Value::String(text)) => text.as_str().into(),
            (Type::String, Value::Bool(_) | Value::Number(_) | Value::Object(_)) => json(value),
            (Type::Bool, Value::Bool(flag)) => Datum::Bool(*flag),
            (Type::Number, Value::Number(number)) => Datum::from(*number),
            (Type::Bool | Type::Number, Value::String(text)) if text.is_empty() => Datum::Null,
            (Type::Bool, Value::String(text)) => {
                Datum::Bool(text.to_lowercase().parse().map_err(|_| self.mismatch(ty))?)
            }
            (Type::Number, Value::String(text)) => {
                Datum::Number(text.parse().map_err(|_| self.mismatch(ty))?)
            }

            (_, Value::String(text)) if self.source == Source::Settings && self.path.len() == 1 => {
                match serde_json::from_str::<serde_json::Value>(text) {
                    Ok(json) if !json.is_string() => return self.value(ty, &json.into()),
                    _ => return Err(self.mismatch(ty)),
                }
            }
            (Type::List(inner) | Type::Set(inner), Value::Array(items)) => {
                let mut list = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    let item = self.at(Segment::Index(index), |walk| walk.element(inner, item))?;
                    let is_repeat = matches!(ty, Type::Set(_)) && item.is_known();
                    if !(item.is_null() || (is_repeat && list.contains(&item))) {
                        list.push(item);
                    }
                }
                Datum::List(list)
            }
            // The SDKs' versions differ in which lists they show as one value.
            (Type::List(inner) | Type::Set(inner), _) => {
                Datum::List(vec![self.value(inner, value)?])
            }
            (Type::Map(inner), Value::Object(given)) => {
                let mut map = BTreeMap::new();
                for (key, item) in given.iter().filter(|(key, it)| is_given(key, it)) {
                    let item =
                        self.at(Segment::Key(key.clone()), |walk| walk.value(inner, item))?;
                    map.insert(key.clone(), item);
                }
                Datum::Map(map)
            }
            (Type::Object(fields), Value::Object(given)) => return self.object(fields, given),
            _ => return Err(self.mismatch(ty)),
        })
    }

    /// A null in a list is left out, but in a state it stands for a block with nothing set.
    fn element(&mut self, ty: &Type, item: &Value) -> Converted {
        match (ty, item.exposed()) {
            (Type::Object(fields), Value::Null) if self.source == Source::Outputs => {
                self.object(fields, &Map::new())
            }
            _ => self.value(ty, item),
        }
    }

    fn at(&mut self, step: Segment, work: impl FnOnce(&mut Self) -> Converted) -> Converted {
        self.path.push(step);
        let converted = work(self);
        self.path.pop();
        converted
    }

    fn mismatch(&self, ty: &Type) -> Problem {
        self.problem(match ty {
            Type::String => "must be text",
            Type::Number => "must be a number",
            Type::Bool => "must be true or false",
            Type::List(_) | Type::Set(_) => "must be a list",
            Type::Map(_) | Type::Object(_) => "must be an object",
            Type::Other => "has a dynamic type, which is not supported",
        })
    }

    /// It never shows the value, which may be a secret.
    fn problem(&self, what: &str) -> Problem {
        let path = PropertyPath(self.path.clone());
        Problem::new(match self.source {
            Source::Settings => format!("the {} setting `{path}` {what}", self.schema.package),
            _ => format!("`{path}` {what}"),
        })
    }
}

fn is_given(key: &str, value: &Value) -> bool {
    key != DEFAULTS && *value.exposed() != Value::Null
}

/// A value as text, as for a policy document. It is compact, and its keys are sorted.
fn json(value: &Value) -> Datum {
    let mut value = value.clone();
    value.walk_mut(&mut |part| match part {
        Value::Reference(resource) => *part = resource.to_plain(),
        Value::Object(map) => map.retain(|key, it| is_given(key, it)),
        _ => {}
    });
    value.to_exposed_json().map_or(Datum::Unknown, |it| Datum::String(it.to_string()))
}
