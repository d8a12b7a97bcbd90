//! One type of a provider, with Pulumi's names and shapes worked in.

use plumb_core::{PropertyPath, Segment};
use serde_json::Value as Json;

use crate::{
    Package,
    datum::Datum,
    names::{Names, Scalar},
    plugin::proto::{self, nested_block::Nesting},
};

/// The schema of a resource, a function or a provider's settings.
pub(crate) struct Schema {
    pub package: Package,
    /// Pulumi's token, for messages.
    pub token: String,
    /// Terraform's type.
    pub name: &'static str,
    pub version: i64,
    /// An object.
    pub root: Type,
}

pub(crate) enum Type {
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(Vec<Field>),
    /// A dynamic type or a tuple, which can only be null here.
    Other,
}

/// An attribute or a nested block.
pub(crate) struct Field {
    /// Terraform's name.
    pub name: String,
    /// Its name in the program's SDK.
    pub property: String,
    /// Its names in other versions of the SDK.
    pub aliases: Vec<String>,
    pub ty: Type,
    /// Whether Pulumi has one value where Terraform has a list.
    pub single: bool,
    pub scalar: Option<Scalar>,
    pub is_block: bool,
    /// Whether a program may set it.
    pub is_input: bool,
    pub is_required: bool,
    /// Whether the provider fills it in when it is not set.
    pub is_computed: bool,
    pub is_secret: bool,
    pub is_deprecated: bool,
}

impl Schema {
    pub(crate) fn new(package: Package, token: &str, wire: &proto::Schema, names: &Names) -> Self {
        let root = block(wire.block.as_ref(), names, "");
        Self { package, token: token.into(), name: names.type_name, version: wire.version, root }
    }

    /// A top-level attribute, by Terraform's name.
    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.root.field(name)
    }

    /// A path of Terraform's as a program would write it.
    pub(crate) fn path(&self, steps: &[Segment]) -> PropertyPath {
        let (mut path, mut ty, mut single) = (Vec::new(), &self.root, false);
        for step in steps {
            match (step, ty) {
                (Segment::Key(name), Type::Object(_)) => {
                    let Some(field) = ty.field(name) else { break };
                    path.push(Segment::Key(field.property.clone()));
                    (ty, single) = (&field.ty, field.single);
                }
                (Segment::Key(_), Type::Map(inner)) | (Segment::Index(_), Type::List(inner)) => {
                    path.extend((!single).then(|| step.clone()));
                    (ty, single) = (inner, false);
                }
                _ => break,
            }
        }
        PropertyPath(path)
    }
}

impl Type {
    /// Those of an object, or none.
    pub(crate) fn fields(&self) -> &[Field] {
        match self {
            Self::Object(fields) => fields,
            _ => &[],
        }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields().iter().find(|it| it.name == name)
    }

    /// Reads the numbers in a value of this type that came as text.
    pub(crate) fn read_numbers(&self, datum: &mut Datum) {
        match (self, &mut *datum) {
            (Self::Number, Datum::String(text)) => {
                if let Ok(number) = text.parse() {
                    *datum = Datum::Number(number);
                }
            }
            (Self::List(inner) | Self::Set(inner), Datum::List(items)) => {
                items.iter_mut().for_each(|it| inner.read_numbers(it));
            }
            (Self::Map(inner), Datum::Map(map)) => {
                map.values_mut().for_each(|it| inner.read_numbers(it));
            }
            (Self::Object(fields), Datum::Map(map)) => {
                for field in fields {
                    map.get_mut(&field.name).into_iter().for_each(|it| field.ty.read_numbers(it));
                }
            }
            _ => {}
        }
    }

    /// Whether two values mean the same. A set has no order, an empty collection is as good as
    /// none, and an unknown is like nothing.
    pub(crate) fn same(&self, a: &Datum, b: &Datum) -> bool {
        match (self, a, b) {
            (Self::List(inner), Datum::List(a), Datum::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| inner.same(a, b))
            }
            (Self::Set(inner), Datum::List(a), Datum::List(b)) => {
                let within =
                    |a: &[Datum], b: &[Datum]| a.iter().all(|a| b.iter().any(|b| inner.same(a, b)));
                within(a, b) && within(b, a)
            }
            (Self::Map(inner), Datum::Map(a), Datum::Map(b)) => {
                a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| inner.same(a, b))
            }
            (Self::Object(fields), Datum::Map(_), Datum::Map(_)) => {
                fields.iter().all(|it| it.ty.same(a.get(&it.name), b.get(&it.name)))
            }
            _ => (a == b && a.is_known()) || (a.is_empty() && b.is_empty()),
        }
    }
}

impl Field {
    /// An optional attribute at `path`.
    fn new(name: &str, ty: Type, at_most_one: bool, names: &Names, path: &str) -> Self {
        let mut looks = names.looks(path);
        let (property, single, scalar) =
            looks.next().map_or((name.into(), None, None), |it| (it.name, it.single, it.scalar));
        Self {
            name: name.to_owned(),
            aliases: looks.map(|it| it.name).filter(|it| *it != property).collect(),
            property,
            ty,
            single: single.unwrap_or(at_most_one),
            scalar,
            is_block: false,
            is_input: true,
            is_required: false,
            is_computed: false,
            is_secret: false,
            is_deprecated: false,
        }
    }

    /// What a configuration holds for it when it is not set.
    pub(crate) fn unset(&self) -> Datum {
        match self.ty {
            Type::List(_) | Type::Set(_) if self.is_block => Datum::List(Vec::new()),
            Type::Map(_) if self.is_block => Datum::Map(Default::default()),
            _ => Datum::Null,
        }
    }
}

fn block(wire: Option<&proto::Block>, names: &Names, at: &str) -> Type {
    let attributes = wire.iter().flat_map(|it| &it.attributes).map(|it| {
        let path = format!("{at}.{}", it.name);
        let ty = attribute(&serde_json::from_slice(&it.r#type).unwrap_or_default(), names, &path);
        Field {
            is_input: it.optional || it.required,
            is_required: it.required,
            is_computed: it.computed,
            is_secret: it.sensitive || it.write_only,
            is_deprecated: it.deprecated,
            ..Field::new(&it.name, ty, false, names, &path)
        }
    });
    let blocks = wire.iter().flat_map(|it| &it.block_types).map(|it| {
        let path = format!("{at}.{}", it.type_name);
        let inner = block(it.block.as_ref(), names, &path);
        let (ty, at_most_one) = match it.nesting() {
            Nesting::List => (Type::List(inner.into()), it.max_items == 1),
            Nesting::Set => (Type::Set(inner.into()), it.max_items == 1),
            Nesting::Map => (Type::Map(inner.into()), false),
            _ => (inner, false),
        };
        Field { is_block: true, ..Field::new(&it.type_name, ty, at_most_one, names, &path) }
    });
    Type::Object(attributes.chain(blocks).collect())
}

fn attribute(described: &Json, names: &Names, at: &str) -> Type {
    let inner = || Box::new(attribute(&described[1], names, at));
    match described.as_str().or(described[0].as_str()) {
        Some("string") => Type::String,
        Some("number") => Type::Number,
        Some("bool") => Type::Bool,
        Some("list") => Type::List(inner()),
        Some("set") => Type::Set(inner()),
        Some("map") => Type::Map(inner()),
        Some("object") => {
            let fields = described[1].as_object().into_iter().flatten().map(|(name, it)| {
                let path = format!("{at}.{name}");
                Field::new(name, attribute(it, names, &path), false, names, &path)
            });
            Type::Object(fields.collect())
        }
        _ => Type::Other,
    }
}
