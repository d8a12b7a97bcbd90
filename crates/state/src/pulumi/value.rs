//! Values as Pulumi stores them: JSON, in which a signature marks what is more than data.

use plumb_core::{
    MAX_DEPTH, Map, Problem, Value,
    special::{
        ARCHIVE, ASSET, Asset, Content, REFERENCE, Reference, ReferenceId, SECRET, SIGNATURE,
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::Cipher;

pub(super) type JsonMap = serde_json::Map<String, Json>;

/// The deepest value, and what a document puts around it.
const DEEPEST: usize = MAX_DEPTH + 16;

/// Reads JSON. The error says where it is at fault, and quotes none of it.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    if depth(bytes) > DEEPEST {
        return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
    }
    crate::codec::parse(bytes).map_err(|error| match error.is_eof() {
        true => "it ends too early".into(),
        false => format!("it is malformed at line {}, column {}", error.line(), error.column()),
    })
}

fn depth(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_text, mut bytes) = (0_usize, 0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match (byte, in_text) {
            (b'"', _) => in_text = !in_text,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

pub(super) fn has_ciphertext(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_ciphertext),
        Json::Object(_) if json[SIGNATURE] == SECRET => json["ciphertext"].is_string(),
        Json::Object(map) => map.values().any(has_ciphertext),
        _ => false,
    }
}

/// Without a cipher, secrets are written in clear, and still marked.
pub(super) fn seal_map(map: &Map, cipher: Option<&Cipher>) -> Result<JsonMap, Problem> {
    map.iter().map(|(key, value)| Ok((key.clone(), seal(value, cipher)?))).collect()
}

pub(super) fn seal(value: &Value, cipher: Option<&Cipher>) -> Result<Json, Problem> {
    Ok(match value {
        Value::Array(items) => items.iter().map(|it| seal(it, cipher)).collect::<Result<_, _>>()?,
        Value::Object(map) => Json::Object(seal_map(map, cipher)?),
        Value::Secret(secret) => {
            let text = seal(secret.expose(), None)?.to_string();
            match cipher {
                Some(cipher) => json!({SIGNATURE: SECRET, "ciphertext": cipher.encrypt(&text)?}),
                None => json!({SIGNATURE: SECRET, "plaintext": text}),
            }
        }
        other => other
            .to_exposed_json()
            .ok_or_else(|| Problem::new("cannot export a value that is not known"))?,
    })
}

pub(super) fn open_map(map: &JsonMap, cipher: Option<&Cipher>) -> Result<Map, Problem> {
    map.iter().map(|(key, json)| Ok((key.clone(), open(json, cipher)?))).collect()
}

pub(super) fn open(json: &Json, cipher: Option<&Cipher>) -> Result<Value, Problem> {
    open_at(json, cipher, 0)
}

fn open_at(json: &Json, cipher: Option<&Cipher>, depth: usize) -> Result<Value, Problem> {
    if depth > DEEPEST {
        return Err(Problem::new(format!("a value is nested more than {MAX_DEPTH} levels deep")));
    }
    let inner = |json: &Json| open_at(json, cipher, depth + 1);
    let malformed = |what: &str| Problem::new(format!("{what} is malformed"));
    Ok(match (json, json[SIGNATURE].as_str()) {
        (_, Some(SECRET)) => {
            let text = match (json["plaintext"].as_str(), json["ciphertext"].as_str(), cipher) {
                (Some(text), ..) => text.to_owned(),
                // Inside another secret, Pulumi leaves one in clear under this name too.
                (_, Some(text), _) if parse::<Json>(text.as_bytes()).is_ok() => text.to_owned(),
                (_, Some(sealed), Some(cipher)) => cipher.decrypt(sealed)?.into_exposed(),
                _ => return Err(Problem::new("a secret cannot be read")),
            };
            inner(&parse(text.as_bytes()).map_err(|_| malformed("a secret"))?)?.into_secret()
        }
        (_, Some(ASSET | ARCHIVE)) => {
            Value::Asset(asset(json).ok_or_else(|| malformed("an asset or archive"))?.into())
        }
        (_, Some(REFERENCE)) => {
            Value::Reference(reference(json).ok_or_else(|| malformed("a reference"))?.into())
        }
        (_, Some(_)) => {
            return Err(Problem::unsupported(
                "a value that is binary, infinite or of an unknown kind",
            ));
        }
        (Json::Array(items), _) => Value::Array(items.iter().map(inner).collect::<Result<_, _>>()?),
        (Json::Object(map), _) => {
            let entries = map.iter().map(|(key, json)| Ok((key.clone(), inner(json)?)));
            Value::Object(entries.collect::<Result<_, Problem>>()?)
        }
        (scalar, _) => scalar.clone().into(),
    })
}

fn text(json: &Json, key: &str) -> Option<String> {
    json[key].as_str().filter(|it| !it.is_empty()).map(str::to_owned)
}

fn asset(json: &Json) -> Option<Asset> {
    let is_archive =
        json[SIGNATURE].as_str().filter(|it| [ASSET, ARCHIVE].contains(it))? == ARCHIVE;
    let content = match Content::located(is_archive, text(json, "path"), text(json, "uri")) {
        Some(content) => content,
        None if !is_archive => Content::Text(text(json, "text").unwrap_or_default()),
        None => {
            let members = json["assets"].as_object().into_iter().flatten();
            let members = members.map(|(name, it)| Some((name.clone(), asset(it)?)));
            Content::Archive(members.collect::<Option<_>>()?)
        }
    };
    Some(Asset { hash: text(json, "hash"), content })
}

fn reference(json: &Json) -> Option<Reference> {
    let id = match json["id"].as_str() {
        None => ReferenceId::None,
        Some("") => ReferenceId::Unknown,
        Some(id) => ReferenceId::Known(id.into()),
    };
    Some(Reference {
        urn: text(json, "urn")?.parse().ok()?,
        id,
        version: text(json, "packageVersion"),
    })
}
