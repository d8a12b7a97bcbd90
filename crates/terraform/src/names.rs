//! Pulumi's tokens, property names and shapes, from the tables that `scripts/terraform` writes.
//!
//! A table has a line for each token: `module:Name`, Terraform's type, and then a word for each
//! attribute that departs from the default. By default a property has its attribute's name in camel
//! case, and a list is one object if the schema allows no more.
//!
//! A word is `place[=name][:flags]`. The place is an attribute's name at any depth, `parent.name`,
//! or a whole path after a dot; the most exact one holds. The flags are `s` for a plural by that
//! letter, `1` for one object, `*` for a list, and `n`, `b` or `t` where Pulumi has a number, a
//! boolean or text and Terraform has not. An older SDK's table has only the lines that differ.

use std::collections::HashMap;

use plumb_core::TypeToken;

use crate::Package;

/// The line of a provider's settings.
pub(crate) const SETTINGS: &str = "provider";

/// A package's tables. The first is whole, and the others have their SDK's major version.
fn tables(package: Package) -> &'static [(Option<u32>, &'static str)] {
    match package {
        Package::Aws => &[
            (None, include_str!("../names/aws.txt")),
            (Some(6), include_str!("../names/aws-6.txt")),
            (Some(5), include_str!("../names/aws-5.txt")),
        ],
        Package::Random => &[(None, include_str!("../names/random.txt"))],
        Package::Tls => &[(None, include_str!("../names/tls.txt"))],
    }
}

/// What the tables call a token: `aws:ec2/vpc:Vpc` is `ec2:Vpc`.
pub(crate) fn key(token: &TypeToken) -> String {
    let mut parts = token.as_str().split(':').skip(1);
    let module = parts.next().and_then(|it| it.split('/').next());
    format!("{}:{}", module.unwrap_or_default(), parts.next().unwrap_or_default())
}

/// What the SDKs say of one token.
pub(crate) struct Names {
    /// Terraform's type.
    pub type_name: &'static str,
    /// The words of each SDK that has the token. The program's own come first.
    lines: Vec<HashMap<&'static str, &'static str>>,
}

/// What one SDK makes of an attribute.
#[derive(Debug, PartialEq)]
pub(crate) struct Look {
    pub name: String,
    /// Whether a list is one object, where the schema does not tell.
    pub single: Option<bool>,
    pub scalar: Option<Scalar>,
}

/// The type of a property whose attribute has another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Number,
    Bool,
    Text,
}

impl Names {
    /// `sdk` is the major version of the program's SDK.
    pub(crate) fn find(package: Package, key: &str, sdk: Option<u32>) -> Option<Self> {
        let mut lines: Vec<_> = tables(package)
            .iter()
            .filter_map(|(major, table)| Some((*major, line(table, key)?)))
            .collect();
        lines.sort_by_key(|(major, _)| *major != sdk);
        Self::parse(lines.into_iter().map(|(_, line)| line))
    }

    /// From lines without their keys.
    pub(crate) fn parse(lines: impl IntoIterator<Item = &'static str>) -> Option<Self> {
        let lines: Vec<_> = lines.into_iter().collect();
        let word = |it: &'static str| it.split_at(it.find(['=', ':']).unwrap_or(it.len()));
        Some(Self {
            type_name: lines.first()?.split(' ').next()?,
            lines: lines.iter().map(|line| line.split(' ').skip(1).map(word).collect()).collect(),
        })
    }

    /// How each SDK shows the attribute at `path`, such as `.vpc_config.subnet_ids`.
    pub(crate) fn looks(&self, path: &str) -> impl Iterator<Item = Look> {
        let mut tails = path.rmatch_indices('.').map(|(at, _)| &path[at + 1..]);
        let name = tails.next().unwrap_or(path);
        let places = [path, tails.next().unwrap_or(name), name];
        self.lines.iter().map(move |words| {
            look(name, places.iter().find_map(|it| words.get(it)).copied().unwrap_or_default())
        })
    }
}

fn line(table: &'static str, key: &str) -> Option<&'static str> {
    table.split_once(&format!("\n{key} "))?.1.lines().next()
}

fn look(attribute: &str, word: &str) -> Look {
    let (name, flags) = word.split_once(':').unwrap_or((word, ""));
    let mut name = name.strip_prefix('=').map_or_else(|| camel(attribute), str::to_owned);
    let (mut single, mut scalar) = (None, None);
    for flag in flags.chars() {
        match flag {
            's' => name.push('s'),
            '1' | '*' => single = Some(flag == '1'),
            'n' => scalar = Some(Scalar::Number),
            'b' => scalar = Some(Scalar::Bool),
            _ => scalar = Some(Scalar::Text),
        }
    }
    Look { name, single, scalar }
}

fn camel(attribute: &str) -> String {
    let mut words = attribute.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(letters.next().map(|it| it.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{schema::Type, testing::aws};

    #[test]
    fn the_most_exact_word_holds() {
        let names = Names::parse(["aws_a rule:s1 filter.rule .top.filter.rule=only:*n"]).unwrap();
        for (path, name, single, scalar) in [
            (".vpc_id", "vpcId", None, None),
            (".a.b.rule", "rules", Some(true), None),
            (".a.filter.rule", "rule", None, None),
            (".top.filter.rule", "only", Some(false), Some(Scalar::Number)),
        ] {
            assert_eq!(names.looks(path).next(), Some(Look { name: name.into(), single, scalar }));
        }
    }

    fn assert_distinct(ty: &Type, token: &str) {
        if let Type::List(inner) | Type::Set(inner) | Type::Map(inner) = ty {
            return assert_distinct(inner, token);
        }
        let mut seen = BTreeSet::new();
        for field in ty.fields() {
            assert!(seen.insert(&field.property), "{token} has `{}` twice", field.property);
            assert_distinct(&field.ty, token);
        }
    }

    #[test]
    fn every_token_has_a_type_in_the_pinned_provider_whose_properties_are_distinct() {
        for (sdk, table) in tables(Package::Aws) {
            let keys = table.lines().skip(1).filter_map(|line| line.split(' ').next());
            // These two modules are most of the schema.
            let is_vast = |key: &str| key.starts_with("wafv2:") || key.starts_with("quicksight:");
            for key in keys.filter(|it| *it != SETTINGS && !is_vast(it)) {
                let token = format!("aws:{key}").parse().unwrap();
                let schema = match key.contains(":get") {
                    true => aws().function(&token, *sdk),
                    false => aws().resource(&token, *sdk).or_else(|_| aws().function(&token, *sdk)),
                };
                assert_distinct(&schema.unwrap().root, key);
            }
        }
    }
}
