use super::*;
use crate::project::tests::{project, stack_file};

fn resolve(declarations: &str, values: &str) -> String {
    let decrypt = |text: &str| text.strip_prefix("sealed-").map(str::to_owned);
    let settings = project(&format!("name: shop\nruntime: go\nconfig:\n{declarations}"))
        .and_then(|project| all(&project, &stack_file(&format!("config:\n{values}"))?, &decrypt));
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
    Pulumi.dev.yaml:7: `0x1F` in `k8s:f` reaches the program as written, and under Pulumi as 31; quote it, or write that
    Pulumi.dev.yaml:2: `1.10` in `shop:a` reaches the program as written, and under Pulumi as 1.1; quote it, or write that
    Pulumi.dev.yaml:3: `007` in `shop:b` reaches the program as written, and under Pulumi as 7; quote it, or write that
    Pulumi.dev.yaml:6: `null` in `shop:e` reaches the program as empty text; quote it to keep its text
    Pulumi.yaml:4: `2.50` in `shop:p` reaches the program as written, and under Pulumi as 2.5; quote it, or write that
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
fn a_secret_with_no_type_that_is_in_clear_is_only_pointed_out() {
    let resolved = resolve("  a: {secret: true}", "  a: plain");
    assert!(
        resolved.starts_with("shop:a = \"plain\"\nPulumi.dev.yaml:2: `shop:a` must be encrypted")
    );
}

#[test]
fn a_declared_path_fills_in_a_part_of_a_value() {
    let declarations = "  db.port: 5432\n  db.host: {type: string, default: here}";
    assert_eq!(
        resolve(declarations, "  db: {host: there}"),
        r#"shop:db = "{\"host\":\"there\",\"port\":5432}""#
    );
    assert!(resolve("  db.user: {type: string}", "").contains("--path 'shop:db.user'"));
}

#[test]
fn values_that_break_their_declaration_are_refused() {
    let cases = [
        ("  a: {type: string, description: The host.}\n  b: {secret: true}", ""),
        ("  a: {type: string, secret: true}", "  a: plain"),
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

#[test]
fn a_setting_outside_config_is_warned_of() {
    let values = "  a: 1\nb: 2\nshop:c: [3]\nConfig: {d: 4}\nshared: &shared {e: 5}";
    insta::assert_snapshot!(resolve("", values), @r#"
    shop:a = "1"
    Pulumi.dev.yaml:3: `b` has no effect; settings stand indented under `config:`
    Pulumi.dev.yaml:4: `shop:c` has no effect; settings stand indented under `config:`
    Pulumi.dev.yaml:5: `Config` has no effect; settings stand indented under `config:`
    "#);
}
