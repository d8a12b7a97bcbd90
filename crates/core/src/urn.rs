use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::Problem;

const PREFIX: &str = "urn:pulumi:";
/// The type of the resource that stands for a stack.
pub const STACK_TYPE: &str = "pulumi:pulumi:Stack";
const PROVIDER_PREFIX: &str = "pulumi:providers:";

/// The type of a resource, such as `kubernetes:apps/v1:Deployment`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeToken(String);

impl TypeToken {
    /// The type of the provider resources of `package`.
    pub fn provider_of(package: &str) -> Result<Self, Problem> {
        format!("{PROVIDER_PREFIX}{package}").parse()
    }

    /// The token as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The package that serves this type.
    pub fn package(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// The package that this type configures, if it is the type of a provider resource.
    pub fn provided_package(&self) -> Option<&str> {
        self.0.strip_prefix(PROVIDER_PREFIX)
    }
}

impl FromStr for TypeToken {
    type Err = Problem;

    fn from_str(token: &str) -> Result<Self, Problem> {
        // A colon at either end would join a URN's separators and move the name.
        if token.is_empty() || token.starts_with(':') || token.ends_with(':') {
            return Err(Problem::new(format!("`{token}` is not a valid resource type"))
                .hint("write the type as `package:module:Name`"));
        }
        Ok(Self(token.to_owned()))
    }
}

impl fmt::Display for TypeToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A resource's name in a stack: `urn:pulumi:<stack>::<project>::<qualified type>::<name>`.
///
/// The qualified type is the ancestors' types and its own, joined by `$`. Cloning is cheap.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Urn(Arc<str>);

impl Urn {
    /// The URN of a resource under `parent`. The root stack adds nothing to its children's types.
    pub fn new(
        stack: &str,
        project: &str,
        parent: Option<&Self>,
        token: &TypeToken,
        name: &str,
    ) -> Self {
        let (ancestors, joint) = match parent {
            Some(parent) if !parent.is_root() => (parent.qualified_type(), "$"),
            _ => ("", ""),
        };
        Self(format!("{PREFIX}{stack}::{project}::{ancestors}{joint}{token}::{name}").into())
    }

    /// The URN as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name of its stack.
    pub fn stack(&self) -> &str {
        self.part(0)
    }

    /// The resource's own type, without its ancestors'.
    pub fn type_token(&self) -> TypeToken {
        TypeToken(Self::own_type(self.qualified_type()).to_owned())
    }

    /// The last of the types in a [qualified one](Self::qualified_type).
    pub fn own_type(qualified: &str) -> &str {
        qualified.rsplit('$').next().unwrap_or_default()
    }

    /// The name that the program gave. It may hold `::`.
    pub fn name(&self) -> &str {
        self.part(3)
    }

    /// Whether this is the resource that stands for the stack itself.
    pub fn is_root(&self) -> bool {
        self.qualified_type() == STACK_TYPE
    }

    /// Its ancestors' types and its own. With the name, that tells it from all others of its stack.
    pub fn qualified_type(&self) -> &str {
        self.part(2)
    }

    fn part(&self, index: usize) -> &str {
        self.0[PREFIX.len()..].splitn(4, "::").nth(index).unwrap_or_default()
    }
}

impl FromStr for Urn {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        if text.strip_prefix(PREFIX).is_some_and(|rest| rest.splitn(4, "::").count() == 4) {
            return Ok(Self(text.into()));
        }
        Err(Problem::new(format!("`{text}` is not a URN"))
            .hint("a URN reads `urn:pulumi:<stack>::<project>::<type>::<name>`"))
    }
}

impl TryFrom<String> for Urn {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urn(parent: Option<&Urn>, token: &str, name: &str) -> Urn {
        Urn::new("dev", "shop", parent, &token.parse().unwrap(), name)
    }

    #[test]
    fn ancestors_add_their_types_but_the_root_does_not() {
        let root = urn(None, STACK_TYPE, "shop-dev");
        let app = urn(Some(&root), "my:index:App", "app");
        let web = urn(Some(&app), "kubernetes:apps/v1:Deployment", "web");
        assert_eq!(
            web.as_str(),
            "urn:pulumi:dev::shop::my:index:App$kubernetes:apps/v1:Deployment::web"
        );
        assert_eq!(web.type_token().as_str(), "kubernetes:apps/v1:Deployment");
        assert!(root.is_root() && !app.is_root());
    }

    #[test]
    fn text_with_too_few_parts_is_no_urn() {
        assert!("urn:pulumi:dev::shop::type".parse::<Urn>().is_err());
        assert!("dev::shop::type::name".parse::<Urn>().is_err());
    }

    proptest::proptest! {
        #[test]
        fn any_name_survives(name in "[a-z:$/ ]{0,12}") {
            let parsed: Urn = urn(None, "a:b:C", &name).as_str().parse().unwrap();
            assert_eq!(parsed.name(), name);
            assert_eq!(parsed.type_token().as_str(), "a:b:C");
        }

        #[test]
        fn what_is_taken_for_a_urn_is_the_sum_of_its_parts(text in "(urn:pulumi:)?(::|[:$aé]){0,12}") {
            crate::laws::urn(&text);
        }
    }
}
