//! What `Pulumi.yaml` says about one configuration key.

use plumb_core::{Problem, ProjectName};

use super::{
    Address,
    key::Entry,
    node::{Kind, Node},
    source::Source,
};

const FIELDS: [&str; 6] = ["type", "items", "default", "value", "secret", "description"];

#[derive(Debug)]
pub(super) struct Declaration {
    /// As in Pulumi, the key is a path: `db.port` declares a part of `db`.
    pub(super) address: Address,
    /// Where it stands, as `path:line`.
    pub(super) place: String,
    pub(super) shape: Option<Shape>,
    /// The value for a stack that sets none.
    pub(super) default: Option<Node>,
    /// Whether a stack's value must be encrypted.
    pub(super) secret: bool,
    pub(super) description: Option<String>,
}

impl Declaration {
    pub(super) fn read(
        source: &Source,
        project: &ProjectName,
        Entry { key, spelling, node }: Entry,
    ) -> Result<Self, Problem> {
        let address = Address::parse(&spelling, true, project)
            .map_err(|problem| source.locate(&node, problem))?;
        let place = source.place(&node);
        if !node.ciphertexts().is_empty() {
            return Err(source
                .problem(&node, format!("`{key}` is encrypted, which only a stack's value can be"))
                .hint(format!("remove it here and run `plumb config set --secret {key}`")));
        }
        let fields = node.entries().unwrap_or_default();
        let is_field = |(name, _): &&(String, Node)| FIELDS.contains(&name.as_str());
        if !fields.iter().any(|field| is_field(&field)) {
            let default = Some(node).filter(|node| !node.is_null());
            return Ok(Self {
                address,
                place,
                shape: None,
                default,
                secret: false,
                description: None,
            });
        }
        if let Some((name, stray)) = fields.iter().find(|field| !is_field(field)) {
            return Err(source
                .problem(stray, format!("`{name}` has no meaning in the declaration of `{key}`"))
                .hint(format!("a declaration has `{}`", FIELDS.join("`, `")))
                .hint("to give a map as the value, put it under `value:`"));
        }
        if let (Some(_), Some(value)) = (node.get("default"), node.get("value")) {
            return Err(source
                .problem(value, format!("`{key}` has both a `default` and a `value`"))
                .hint("remove one of them"));
        }
        let secret = match node.get("secret") {
            None => false,
            Some(flag) => flag.to_json().as_bool().ok_or_else(|| {
                source.problem(flag, format!("`secret` of `{key}` must be `true` or `false`"))
            })?,
        };
        Ok(Self {
            shape: Shape::read(source, &node)?,
            default: node.get("default").or(node.get("value")).cloned(),
            description: source.text(&node, "description")?.map(str::to_owned),
            address,
            place,
            secret,
        })
    }
}

/// A declared `type`.
#[derive(Debug)]
pub(super) enum Shape {
    String,
    Integer,
    Boolean,
    Object,
    Array(Option<Box<Shape>>),
}

impl Shape {
    fn read(source: &Source, node: &Node) -> Result<Option<Self>, Problem> {
        let Some(name) = source.text(node, "type")? else { return Ok(None) };
        Ok(Some(match name {
            "string" => Self::String,
            "integer" => Self::Integer,
            "boolean" => Self::Boolean,
            "object" => Self::Object,
            "array" => match source.map(node, "items")? {
                Some(items) => Self::Array(Self::read(source, items)?.map(Box::new)),
                None => Self::Array(None),
            },
            other => {
                return Err(source
                    .problem(node, format!("`{other}` is not a configuration type"))
                    .hint("use `string`, `integer`, `boolean`, `array` or `object`")
                    .hint("to give a map as the value, put it under `value:`"));
            }
        }))
    }

    /// Whether a decrypted value fits. `config set` stores text, so `"3"` is an integer.
    pub(super) fn admits(&self, node: &Node) -> bool {
        match (self, &node.kind) {
            (Self::String, Kind::Scalar { .. }) | (Self::Object, Kind::Map(_)) => true,
            (Self::Integer, Kind::Scalar { text, .. }) => text.parse::<i64>().is_ok(),
            (Self::Boolean, Kind::Scalar { text, value }) => {
                value.is_boolean() || text.parse::<bool>().is_ok()
            }
            (Self::Array(shape), Kind::List(items)) => {
                shape.as_ref().is_none_or(|shape| items.iter().all(|item| shape.admits(item)))
            }
            (Self::Array(_) | Self::Object, Kind::Scalar { text, .. }) => {
                serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
                    && Node::parse(text).is_ok_and(|it| it.text().is_none() && self.admits(&it))
            }
            _ => false,
        }
    }

    /// As Pulumi writes it, such as `array<string>`.
    pub(super) fn name(&self) -> String {
        match self {
            Self::String => "string".into(),
            Self::Integer => "integer".into(),
            Self::Boolean => "boolean".into(),
            Self::Object => "object".into(),
            Self::Array(None) => "array".into(),
            Self::Array(Some(items)) => format!("array<{}>", items.name()),
        }
    }
}
