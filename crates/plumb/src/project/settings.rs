//! A stack's configuration: its file's values over the project's, as programs get them.

use std::collections::BTreeSet;

use plumb_core::{Config, Problem, Value};
use serde_json::Value as Json;

use super::{
    Address, Project,
    declaration::Declaration,
    key::Key,
    node::{Kind, Node},
    render,
    source::Source,
    stack_file::StackFile,
};

/// Turns the text under a `secure:` into what it hides, if the key fits.
pub(crate) type Decrypt<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One key's value.
pub(crate) struct Setting {
    /// A scalar as it was written, or a list or map as JSON.
    pub(crate) text: String,
    /// The list or map, if it is one.
    pub(crate) structure: Option<Json>,
    /// The parts that were encrypted. One is enough to make the whole value secret.
    pub(crate) secrets: Vec<Value>,
    /// Where YAML's reading differs from the text that was written.
    pub(crate) warnings: Vec<String>,
}

/// Every key's value.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) secrets: Vec<Value>,
    pub(crate) warnings: Vec<String>,
}

/// Resolves all keys, and checks them against the project's declarations.
pub(crate) fn all(
    project: &Project,
    file: &StackFile,
    decrypt: Decrypt<'_>,
) -> Result<Settings, Problem> {
    let is_unset = |it: &&Declaration| it.default.is_none() && file.at(&it.address).is_none();
    let missing: Vec<_> = project.declarations.iter().filter(is_unset).collect();
    if !missing.is_empty() {
        return Err(unset(file, &missing));
    }
    let mut settings = Settings { warnings: file.strays(), ..Settings::default() };
    for declaration in &project.declarations {
        settings.warnings.extend(check(project, file, declaration, decrypt)?);
    }
    for (key, setting) in each(project, file, decrypt)? {
        settings.config.insert(key.to_string(), setting.text, !setting.secrets.is_empty());
        settings.secrets.extend(setting.secrets);
        settings.warnings.extend(setting.warnings);
    }
    Ok(settings)
}

/// Resolves every key that has a value, in order, whatever the project demands of it.
pub(crate) fn each(
    project: &Project,
    file: &StackFile,
    decrypt: Decrypt<'_>,
) -> Result<Vec<(Key, Setting)>, Problem> {
    let declared = project.declarations.iter().map(|declaration| &declaration.address.key);
    let keys: BTreeSet<_> = declared.chain(file.keys()).collect();
    let resolve = |key: &Key| {
        let setting = one(project, file, &key.clone().into(), decrypt).transpose()?;
        Some(setting.map(|setting| (key.clone(), setting)))
    };
    keys.into_iter().filter_map(resolve).collect()
}

/// Resolves one value. `None` if neither file gives it.
pub(crate) fn one(
    project: &Project,
    file: &StackFile,
    address: &Address,
    decrypt: Decrypt<'_>,
) -> Result<Option<Setting>, Problem> {
    let (mut secrets, mut warnings) = (Vec::new(), Vec::new());
    let whole = merged(project, file, &address.key, &mut warnings)?;
    let Some(sealed) = whole.as_ref().and_then(|whole| whole.at(&address.path)) else {
        return Ok(None);
    };
    let node = unsealed(file, &address.key, sealed, decrypt, &mut secrets)?;
    let (text, structure) = match &node.kind {
        Kind::Scalar { value: Json::Null, .. } => (String::new(), None),
        Kind::Scalar { text, .. } => (text.clone(), None),
        _ => (render::for_program(&node.to_json()), Some(node.to_json())),
    };
    Ok(Some(Setting { text, structure, secrets, warnings }))
}

/// The stack's value, with the project's defaults wherever it has nothing.
fn merged(
    project: &Project,
    file: &StackFile,
    key: &Key,
    warnings: &mut Vec<String>,
) -> Result<Option<Node>, Problem> {
    let mut whole = file.get(key).map(|node| typed(&file.source, key, node, false, warnings));
    for Declaration { address, default, place, .. } in &project.declarations {
        let is_set = whole.as_ref().is_some_and(|whole| whole.at(&address.path).is_some());
        let Some(default) = default.as_ref().filter(|_| address.key == *key && !is_set) else {
            continue;
        };
        let default = typed(&project.source, key, default, !address.path.is_empty(), warnings);
        whole.get_or_insert_with(Node::null).put(&address.path, default).map_err(|problem| {
            let message = format!("{place}: the default of `{address}` has no place in `{key}`");
            Problem::new(message).detail(problem.message).hint("change the value, or the default")
        })?;
    }
    Ok(whole)
}

/// Fails if a value breaks its declaration, or returns a warning where Pulumi lets that pass.
fn check(
    project: &Project,
    file: &StackFile,
    declaration: &Declaration,
    decrypt: Decrypt<'_>,
) -> Result<Option<String>, Problem> {
    let Declaration { address, place, .. } = declaration;
    let (source, written) = match (file.at(address), &declaration.default) {
        (Some(node), _) => (&file.source, node),
        (None, Some(node)) => (&project.source, node),
        (None, None) => return Ok(None),
    };
    if declaration.secret && written.ciphertexts().is_empty() {
        let (stack, arguments) = (file.stack(), address.arguments());
        let problem = source
            .problem(written, format!("`{address}` must be encrypted"))
            .detail(format!("{place} declares it secret."))
            .hint(format!("run `plumb config set -s {stack} --secret {arguments}`"));
        return if declaration.shape.is_some() {
            Err(problem)
        } else {
            Ok(Some(problem.to_string()))
        };
    }
    let node = unsealed(file, &address.key, written, decrypt, &mut Vec::new())?;
    match &declaration.shape {
        Some(shape) if !shape.admits(&node) => Err(source
            .problem(written, format!("`{address}` must be of type {}", shape.name()))
            .detail(format!("{place} declares its type."))
            .hint("change the value, or the declaration")),
        _ => Ok(None),
    }
}

fn unset(file: &StackFile, missing: &[&Declaration]) -> Problem {
    let keys: Vec<_> = missing.iter().map(|it| format!("`{}`", it.address)).collect();
    let message = format!("stack '{}' is missing configuration {}", file.stack(), keys.join(", "));
    missing.iter().fold(Problem::new(message), |problem, it| {
        let (Declaration { address, place, .. }, stack) = (it, file.stack());
        let about = it.description.as_ref().map_or(".".into(), |text| format!(": {}", text.trim()));
        problem.detail(format!("{place} declares `{address}` with no default{about}")).hint(
            if it.secret {
                format!("run `plumb config set -s {stack} --secret {}`", address.arguments())
            } else {
                format!("run `plumb config set -s {stack} {} <value>`", address.arguments())
            },
        )
    })
}

/// `node` with its secrets in clear.
fn unsealed(
    file: &StackFile,
    key: &Key,
    node: &Node,
    decrypt: Decrypt<'_>,
    secrets: &mut Vec<Value>,
) -> Result<Node, Problem> {
    let mut node = node.clone();
    for leaf in node.leaves_mut() {
        let Some(ciphertext) = leaf.ciphertext() else { continue };
        let text = decrypt(ciphertext).ok_or_else(|| {
            file.source
                .problem(leaf, format!("cannot decrypt `{key}`"))
                .detail("It is damaged, or was encrypted with another key.")
                .hint("set it again with `plumb config set --secret`")
        })?;
        secrets.push(Value::from(text.as_str()).into_secret());
        leaf.kind = Kind::string(text);
    }
    Ok(node)
}

/// Scalars `inside` a list or map go to the program typed, and not as the text that was written.
fn typed(
    source: &Source,
    key: &Key,
    node: &Node,
    inside: bool,
    warnings: &mut Vec<String>,
) -> Node {
    let (inside, mut node) = (inside || !node.is_leaf(), node.clone());
    for leaf in node.leaves_mut() {
        let place = source.place(leaf);
        let Kind::Scalar { text, value } = &mut leaf.kind else { continue };
        if let Some(number) = value.as_f64().filter(|_| value.is_f64()) {
            // Pulumi writes a whole number without a fraction, and programs may parse it so.
            *value = Value::Number(number).to_masked_json();
        }
        let (read, keep) = (value.to_string(), "quote it to keep its text");
        let how = match value {
            Json::Number(_) if inside && read != *text => format!("the number {read}; {keep}"),
            Json::Number(_) | Json::Bool(_) if !inside && read != *text => {
                format!("written, and under Pulumi as {read}; quote it, or write that")
            }
            Json::Null if !inside && !text.is_empty() => format!("empty text; {keep}"),
            _ => continue,
        };
        warnings.push(format!("{place}: `{text}` in `{key}` reaches the program as {how}"));
    }
    node
}

#[cfg(test)]
mod tests;
