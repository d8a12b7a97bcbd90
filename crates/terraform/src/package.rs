//! The packages that a Terraform provider serves.

use std::fmt;

use plumb_core::{Map, Problem, package};
use plumb_tools::Tool;

/// A Pulumi package, and the pinned Terraform provider behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Package {
    /// `aws`.
    Aws,
    /// `random`.
    Random,
    /// `tls`.
    Tls,
}

impl Package {
    /// The one that serves a provider of the package `name`, unless a plugin is to: because that is
    /// among the `stock` ones, or as the `settings` are those of a parameterized package.
    pub fn serving(name: &str, settings: &Map, stock: &[String]) -> Option<Self> {
        let is_plugins = stock.iter().any(|it| it == name)
            || package::Package::recorded_in(settings).base.is_some();
        [Self::Aws, Self::Random, Self::Tls].into_iter().find(|it| it.name() == name && !is_plugins)
    }

    /// What both Pulumi and Terraform call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Random => "random",
            Self::Tls => "tls",
        }
    }

    pub(crate) fn tool(self) -> Tool {
        match self {
            Self::Aws => Tool::TerraformAws,
            Self::Random => Tool::TerraformRandom,
            Self::Tls => Tool::TerraformTls,
        }
    }

    /// The error for something that an SDK has and the pinned provider has not.
    pub(crate) fn lacks(self, what: impl fmt::Display) -> Problem {
        let (name, version) = (self.name(), self.tool().pinned_version());
        Problem::new(format!("{what} is not in Terraform's {name} provider {version}"))
            .detail(format!("plumb serves the `{name}` package with that provider."))
            .hint(format!(
                "do without it, or use Pulumi's own plugin with \
                 `plumb config set --path 'plumb:stockPlugins[0]' {name}`"
            ))
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
