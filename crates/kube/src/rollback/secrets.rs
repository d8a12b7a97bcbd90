//! Puts the present secrets into an object's earlier inputs.

use std::collections::BTreeMap;

use plumb_core::{Map, PropertyPath, Segment, Urn, Value};

use super::{Nature, nature};
use crate::object::text_at;

/// What a key of a checksum says if it is over something that does not go back.
const CONFIDENTIAL: [&str; 5] = ["secret", "cert", "tls", "password", "credential"];

/// What the stack has now, of the things that don't go back.
#[derive(Debug, Default)]
pub struct Present {
    /// Every secret value that is in use.
    values: Vec<Value>,
    /// The names of the Secrets that have changed since.
    renewed: Vec<String>,
    /// By their earlier addresses: the names of Secrets and claims, or `None` for a Secret that is gone.
    names: BTreeMap<(Referent, Option<String>, String), Option<String>>,
    /// The Secrets that exist, by their addresses. A failed update leaves a resource with several.
    secrets: BTreeMap<(Option<String>, String), Held>,
}

/// A Secret that the stack has.
#[derive(Debug)]
struct Held {
    resource: String,
    keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Referent {
    Secret,
    Claim,
}

impl Present {
    /// Takes note of one resource. Each must be noted before any is judged.
    pub fn note(&mut self, urn: &Urn, then: Option<&Map>, now: Option<&Map>) {
        for mut input in
            now.into_iter().flat_map(Map::values).filter(|it| it.contains_secret()).cloned()
        {
            input.walk_mut(&mut |part| {
                if matches!(part, Value::Secret(_)) {
                    self.values.push(part.clone());
                }
            });
        }
        if let Some(now) = now.filter(|now| nature(urn, now) == Nature::Secret)
            && let Some(name) = metadata(now, "name")
        {
            let data = now.get("data").map(Value::exposed).and_then(Value::as_object);
            let keys = data.into_iter().flat_map(Map::keys).cloned().collect();
            let held = Held { resource: urn.name().into(), keys };
            self.secrets.insert((metadata(now, "namespace"), name), held);
        }
        let Some(then) = then else { return };
        let referent = match nature(urn, then) {
            Nature::Secret => Referent::Secret,
            Nature::Storage if now.is_some() => Referent::Claim,
            _ => return,
        };
        if let Some(old) = metadata(then, "name") {
            if referent == Referent::Secret
                && now.is_some_and(|now| now.get("data") != then.get("data"))
            {
                self.renewed.push(old.clone());
            }
            let new = now.and_then(|now| metadata(now, "name"));
            self.names.insert((referent, metadata(then, "namespace"), old), new);
        }
    }

    /// The inputs to apply and the paths that keep their present values, or why there are none.
    pub(super) fn carry_into(
        &self,
        then: &Map,
        now: Option<&Map>,
    ) -> Result<(Map, Vec<String>), String> {
        let namespace = metadata(then, "namespace");
        let mut walk = Walk { present: self, namespace, path: Vec::new(), kept: Vec::new() };
        let mut inputs = then.clone();
        walk.object(&mut inputs, now)?;
        Ok((inputs, walk.kept))
    }
}

fn metadata(object: &Map, key: &str) -> Option<String> {
    text_at(object, &["metadata", key]).map(str::to_owned)
}

struct Walk<'a> {
    present: &'a Present,
    namespace: Option<String>,
    path: Vec<Segment>,
    kept: Vec<String>,
}

impl Walk<'_> {
    fn object(&mut self, then: &mut Map, now: Option<&Map>) -> Result<(), String> {
        then.iter_mut().try_for_each(|(key, value)| {
            self.enter(Segment::Key(key.clone()), value, now.and_then(|now| now.get(key)))
        })
    }

    fn enter(&mut self, at: Segment, then: &mut Value, now: Option<&Value>) -> Result<(), String> {
        self.path.push(at);
        let is_secret = |value: &Value| matches!(value, Value::Secret(_));
        match (now, then) {
            (Some(now), then) if is_secret(then) || is_secret(now) || self.follows_a_secret() => {
                self.keep(then, now.clone());
            }
            (None, then) if is_secret(then) && !self.present.values.contains(then) => {
                return Err(format!("an old secret would return at `{}`", self.place()));
            }
            (_, Value::Object(then)) => {
                self.object(then, now.and_then(Value::as_object))?;
                self.check_keys(then, now)?;
            }
            (_, Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let counterpart = counterpart(item, index, now);
                    self.enter(Segment::Index(index), item, counterpart)?;
                }
            }
            (_, then) => self.redirect(then, now)?,
        }
        self.path.pop();
        Ok(())
    }

    fn keep(&mut self, then: &mut Value, now: Value) {
        if then.exposed() != now.exposed() {
            self.kept.push(self.place());
        }
        *then = now;
    }

    /// Points a reference to a Secret or a claim at the one that there is now.
    fn redirect(&mut self, then: &mut Value, now: Option<&Value>) -> Result<(), String> {
        let referent = match self.keys()[..] {
            [.., "secretName"]
            | [.., "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets", "name"] => {
                Referent::Secret
            }
            [.., "claimName"] => Referent::Claim,
            _ => return Ok(()),
        };
        let name = then.as_str().unwrap_or_default().to_owned();
        match self.present.names.get(&(referent, self.namespace.clone(), name.clone())) {
            Some(Some(new)) => {
                // Of a resource's several Secrets, the one in use stays in use.
                let resource = |name: &str| self.secret(name).map(|it| &it.resource);
                let is_sibling =
                    |it: &&str| resource(it).is_some_and(|it| Some(it) == resource(new));
                let in_use =
                    now.and_then(Value::as_str).filter(is_sibling).filter(|_| *new != name);
                self.keep(then, in_use.unwrap_or(new).into());
            }
            Some(None) => return Err(format!("it would need the Secret `{name}`, which is gone")),
            None => {}
        }
        Ok(())
    }

    /// Refuses a reference to a key that the Secret no longer declares, unless it has that `now` too.
    fn check_keys(&self, then: &Map, now: Option<&Value>) -> Result<(), String> {
        let name = then.get("name").or(then.get("secretName")).and_then(Value::as_str);
        let is_reference = matches!(self.keys()[..], [.., "secretKeyRef" | "secret"]);
        let Some((name, held)) =
            name.filter(|_| is_reference).and_then(|it| Some((it, self.secret(it)?)))
        else {
            return Ok(());
        };
        if then.get("optional") == Some(&Value::Bool(true))
            || now.and_then(Value::as_object) == Some(then)
        {
            return Ok(());
        }
        let items = match then.get("items") {
            Some(Value::Array(items)) => &items[..],
            _ => &[],
        };
        let wanted = then.get("key").into_iter().chain(items.iter().filter_map(|it| it.get("key")));
        match wanted.filter_map(Value::as_str).find(|key| !held.keys.iter().any(|it| it == key)) {
            Some(key) => {
                Err(format!("it would need `{key}`, which the Secret `{name}` no longer has"))
            }
            None => Ok(()),
        }
    }

    fn secret(&self, name: &str) -> Option<&Held> {
        self.present.secrets.get(&(self.namespace.clone(), name.to_owned()))
    }

    /// Whether this field is no secret itself, and must match one.
    fn follows_a_secret(&self) -> bool {
        match self.keys()[..] {
            [.., "caBundle"] | ["data", "ca.crt"] => true,
            [.., "annotations", key] => {
                let key = key.to_lowercase();
                let subject = key.rsplit('/').next().unwrap_or_default().trim_end_matches(".yaml");
                key.contains("checksum")
                    && (CONFIDENTIAL.iter().any(|word| key.contains(word))
                        || self.present.renewed.iter().any(|name| name.ends_with(subject)))
            }
            _ => false,
        }
    }

    fn keys(&self) -> Vec<&str> {
        let keys = self.path.iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Index(_) => None,
        });
        keys.collect()
    }

    fn place(&self) -> String {
        PropertyPath(self.path.clone()).to_string()
    }
}

/// The element of the list `now` that `item` has become: by its name, if it has one.
fn counterpart<'a>(item: &Value, index: usize, now: Option<&'a Value>) -> Option<&'a Value> {
    let Value::Array(items) = now?.exposed() else { return None };
    let name = item.get("name");
    // Names can repeat, as those of volume mounts do.
    let mut candidates =
        items.get(index).into_iter().chain(items.iter().filter(|_| name.is_some()));
    let is_alike = |it: &&Value| match name {
        Some(_) => it.get("name") == name,
        // An argument's position says nothing, unless both are secret or neither is.
        None => matches!(item, Value::Secret(_)) == matches!(it, Value::Secret(_)),
    };
    candidates.find(is_alike)
}
