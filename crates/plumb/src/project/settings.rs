//! A stack's configuration: its file's values over the project's, as programs get them.

use plumb_core::{Config, Problem, Value};
use serde_json::Value as Json;

use super::{
    Project,
    declaration::Declaration,
    key::Key,
    node::{Kind, Node},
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
    let mut settings = Settings::default();
    let mut missing = Vec::new();
    let declared = project.declarations.iter().map(|declaration| &declaration.key);
    for key in declared.chain(file.keys()).collect::<std::collections::BTreeSet<_>>() {
        let Some(setting) = one(project, file, key, decrypt)? else {
            missing.extend(project.declaration(key));
            continue;
        };
        settings.config.insert(key.to_string(), setting.text, !setting.secrets.is_empty());
        settings.secrets.extend(setting.secrets);
        settings.warnings.extend(setting.warnings);
    }
    if missing.is_empty() { Ok(settings) } else { Err(unset(file, &missing)) }
}

/// Resolves one key. `None` if neither file gives it a value.
pub(crate) fn one(
    project: &Project,
    file: &StackFile,
    key: &Key,
    decrypt: Decrypt<'_>,
) -> Result<Option<Setting>, Problem> {
    let declaration = project.declaration(key);
    let (source, written) = match (file.get(key), declaration.and_then(|it| it.default.as_ref())) {
        (Some(node), _) => (&file.source, node),
        (None, Some(node)) => (&project.source, node),
        (None, None) => return Ok(None),
    };
    let mut reader = Reader { source, key, decrypt, secrets: Vec::new(), warnings: Vec::new() };
    let node = reader.read(written, false)?;
    if let Some(declaration) = declaration {
        if declaration.secret && reader.secrets.is_empty() {
            return Err(source
                .problem(written, format!("`{key}` must be encrypted"))
                .detail(format!("{} declares it secret.", declaration.place))
                .hint(format!("run `plumb config set -s {} --secret {key}`", file.stack())));
        }
        if let Some(shape) = declaration.shape.as_ref().filter(|shape| !shape.admits(&node)) {
            return Err(source
                .problem(written, format!("`{key}` must be of type {}", shape.name()))
                .detail(format!("{} declares its type.", declaration.place))
                .hint("change the value, or the declaration"));
        }
    }
    let (text, structure) = match &node.kind {
        Kind::Scalar { value: Json::Null, .. } => (String::new(), None),
        Kind::Scalar { text, .. } => (text.clone(), None),
        _ => (node.to_json().to_string(), Some(node.to_json())),
    };
    Ok(Some(Setting { text, structure, secrets: reader.secrets, warnings: reader.warnings }))
}

fn unset(file: &StackFile, missing: &[&Declaration]) -> Problem {
    let keys: Vec<_> = missing.iter().map(|it| format!("`{}`", it.key)).collect();
    let message = format!("stack '{}' is missing configuration {}", file.stack(), keys.join(", "));
    missing.iter().fold(Problem::new(message), |problem, it| {
        let (Declaration { key, place, .. }, stack) = (it, file.stack());
        let about = it.description.as_ref().map_or(".".into(), |text| format!(": {}", text.trim()));
        problem.detail(format!("{place} declares `{key}` with no default{about}")).hint(
            if it.secret {
                format!("run `plumb config set -s {stack} --secret {key}`")
            } else {
                format!("run `plumb config set -s {stack} {key} <value>`")
            },
        )
    })
}

struct Reader<'a> {
    source: &'a Source,
    key: &'a Key,
    decrypt: Decrypt<'a>,
    secrets: Vec<Value>,
    warnings: Vec<String>,
}

impl Reader<'_> {
    /// Decrypts `node`. Scalars `inside` a list or map go to the program typed, and not as text.
    fn read(&mut self, node: &Node, inside: bool) -> Result<Node, Problem> {
        if let Some(ciphertext) = node.ciphertext() {
            let text = (self.decrypt)(ciphertext).ok_or_else(|| {
                self.source
                    .problem(node, format!("cannot decrypt `{}`", self.key))
                    .detail("It is damaged, or was encrypted with another key.")
                    .hint("set it again with `plumb config set --secret`")
            })?;
            self.secrets.push(Value::from(text.as_str()).into_secret());
            return Ok(Node { line: node.line, kind: Kind::string(text) });
        }
        let kind = match &node.kind {
            Kind::Scalar { text, value } => {
                // Pulumi writes a whole number without a fraction, and programs may parse it so.
                let value = match value.as_f64().filter(|_| value.is_f64()) {
                    Some(number) => Value::Number(number).to_masked_json(),
                    None => value.clone(),
                };
                if inside && value.is_number() && value.to_string().as_str() != text {
                    self.warn(node, text, &format!("the number {value}"));
                } else if !inside && value.is_null() && !text.is_empty() {
                    self.warn(node, text, "empty text");
                }
                Kind::Scalar { text: text.clone(), value }
            }
            Kind::List(items) => Kind::List(
                items.iter().map(|item| self.read(item, true)).collect::<Result<_, _>>()?,
            ),
            Kind::Map(entries) => Kind::Map(
                entries
                    .iter()
                    .map(|(key, item)| Ok((key.clone(), self.read(item, true)?)))
                    .collect::<Result<_, Problem>>()?,
            ),
        };
        Ok(Node { line: node.line, kind })
    }

    fn warn(&mut self, node: &Node, written: &str, read: &str) {
        self.warnings.push(format!(
            "{}: `{written}` in `{}` reaches the program as {read}; quote it to keep its text",
            self.source.place(node),
            self.key,
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::tests::{project, stack_file};

    fn resolve(declarations: &str, values: &str) -> String {
        let decrypt = |text: &str| text.strip_prefix("sealed-").map(str::to_owned);
        let settings = project(&format!("name: shop\nruntime: go\nconfig:\n{declarations}"))
            .and_then(|project| {
                all(&project, &stack_file(&format!("config:\n{values}"))?, &decrypt)
            });
        let settings = match settings {
            Ok(settings) => settings,
            Err(problem) => return problem.to_string(),
        };
        let secret = |key| settings.config.secret_keys().any(|secret| secret == key);
        let line =
            |(key, text)| format!("{key} = {text:?}{}", if secret(key) { " (secret)" } else { "" });
        settings
            .config
            .exposed()
            .map(line)
            .chain(settings.warnings.clone())
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[test]
    fn scalars_reach_the_program_as_written() {
        insta::assert_snapshot!(resolve("  p: 2.50", "  a: 1.10\n  b: 007\n  c: yes\n  d:\n  e: null\n  k8s:config:f: 0x1F"), @r#"
        k8s:f = "0x1F"
        shop:a = "1.10"
        shop:b = "007"
        shop:c = "yes"
        shop:d = ""
        shop:e = ""
        shop:p = "2.50"
        Pulumi.dev.yaml:6: `null` in `shop:e` reaches the program as empty text; quote it to keep its text
        "#);
    }

    #[test]
    fn structures_become_json_and_a_respelled_number_is_pointed_out() {
        insta::assert_snapshot!(resolve("", "  a:\n    on: yes\n    all: [1, 2.5, true, ~, '007']\n    tag: 1.10\n    mode: 0644\n    one: 1.0"), @r#"
        shop:a = "{\"all\":[1,2.5,true,null,\"007\"],\"mode\":420,\"on\":\"yes\",\"one\":1,\"tag\":1.1}"
        Pulumi.dev.yaml:5: `1.10` in `shop:a` reaches the program as the number 1.1; quote it to keep its text
        Pulumi.dev.yaml:6: `0644` in `shop:a` reaches the program as the number 420; quote it to keep its text
        Pulumi.dev.yaml:7: `1.0` in `shop:a` reaches the program as the number 1; quote it to keep its text
        "#);
    }

    #[test]
    fn one_secret_leaf_makes_the_key_secret() {
        insta::assert_snapshot!(resolve("", "  a: {secure: sealed-x}\n  b:\n    - user: ann\n      pass: {secure: sealed-y}\n  c: {secure: true}"), @r#"
        shop:a = "x" (secret)
        shop:b = "[{\"pass\":\"y\",\"user\":\"ann\"}]" (secret)
        shop:c = "{\"secure\":true}"
        "#);
    }

    #[test]
    fn the_stack_wins_over_the_project() {
        let declarations = "  a: {type: integer, default: 1}\n  b: {default: [x]}\n  k8s:c: {value: {k: v}}\n  d: {type: array, items: {type: integer}}";
        insta::assert_snapshot!(resolve(declarations, "  shop:a: '3'\n  d: '[1]'"), @r#"
        k8s:c = "{\"k\":\"v\"}"
        shop:a = "3"
        shop:b = "[\"x\"]"
        shop:d = "[1]"
        "#);
    }

    #[test]
    fn values_that_break_their_declaration_are_refused() {
        let cases = [
            ("  a: {type: string, description: The host.}\n  b: {secret: true}", ""),
            ("  a: {secret: true}", "  a: plain"),
            ("  a: {type: integer}", "  a: {secure: sealed-hunter2}"),
            ("  a: {type: array, items: {type: boolean}}", "  a: [true, 3]"),
            ("  a: {type: string, defualt: x}", ""),
            ("", "  a: 1\n  shop:config:a: 2"),
            ("", "  a: {secure: other}"),
        ];
        insta::assert_snapshot!(cases.map(|(project, stack)| resolve(project, stack)).join("\n\n"), @r"
        stack 'dev' is missing configuration `shop:a`, `shop:b`
          Pulumi.yaml:4 declares `shop:a` with no default: The host.
          Pulumi.yaml:5 declares `shop:b` with no default.
        hint: run `plumb config set -s dev shop:a <value>`
        hint: run `plumb config set -s dev --secret shop:b`

        Pulumi.dev.yaml:2: `shop:a` must be encrypted
          Pulumi.yaml:4 declares it secret.
        hint: run `plumb config set -s dev --secret shop:a`

        Pulumi.dev.yaml:2: `shop:a` must be of type integer
          Pulumi.yaml:4 declares its type.
        hint: change the value, or the declaration

        Pulumi.dev.yaml:2: `shop:a` must be of type array<boolean>
          Pulumi.yaml:4 declares its type.
        hint: change the value, or the declaration

        Pulumi.yaml:4: `defualt` has no meaning in the declaration of `shop:a`
        hint: a declaration has `type`, `items`, `default`, `value`, `secret`, `description`
        hint: to give a map as the value, put it under `value:`

        Pulumi.dev.yaml:3: `shop:config:a` and `a` are the same key
        hint: remove one of them

        Pulumi.dev.yaml:2: cannot decrypt `shop:a`
          It is damaged, or was encrypted with another key.
        hint: set it again with `plumb config set --secret`
        ");
    }
}
