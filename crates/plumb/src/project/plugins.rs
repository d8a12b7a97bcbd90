//! What a project and its stacks say of plugins.

use std::{collections::BTreeMap, path::PathBuf};

use plumb_core::{Problem, StackName};
use plumb_host::plugin::Name;

use super::{Project, StackFile, node::Kind};

/// The configuration key that lists the packages whose plugins may run under `--sandbox`.
pub(crate) const SANDBOX_PLUGINS: &str = "plumb:sandboxPlugins";
/// The configuration key that lists the packages for which Pulumi's plugin is used, not plumb's code.
pub(crate) const STOCK_PLUGINS: &str = "plumb:stockPlugins";

impl Project {
    /// The folder of each plugin in `plugins.providers`. It serves whichever version is asked for.
    pub(crate) fn plugin_folders(&self) -> Result<BTreeMap<Name, PathBuf>, Problem> {
        let (source, mut folders) = (&self.source, BTreeMap::new());
        let plugins = source.map(&source.root, "plugins")?.and_then(|it| it.entries());
        for (kind, list) in plugins.into_iter().flatten().filter(|(_, list)| !list.is_empty()) {
            if kind != "providers" {
                return Err(source.unsupported(list, format!("`plugins.{kind}`")));
            }
            let malformed = |node| {
                source
                    .problem(node, "`plugins.providers` must list a `name` and a `path` for each")
                    .hint("write each one as `- {name: <plugin>, path: <its folder>}`")
            };
            let Kind::List(items) = &list.kind else { return Err(malformed(list)) };
            for item in items {
                let named = source.text(item, "name")?.zip(source.text(item, "path")?);
                let (name, path) = named.ok_or_else(|| malformed(item))?;
                if name == plumb_kube::PACKAGE {
                    let what = format!("a plugin in place of the built-in `{name}` provider");
                    return Err(source.unsupported(item, what));
                }
                let parsed = name.parse().map_err(|problem| source.locate(item, problem))?;
                if folders.insert(parsed, self.root.join(path)).is_some() {
                    return Err(source
                        .problem(item, format!("the plugin `{name}` is listed twice"))
                        .hint("keep one entry: it serves every version"));
                }
            }
        }
        Ok(folders)
    }

    /// The value of [`SANDBOX_PLUGINS`].
    pub(crate) fn sandbox_plugins(&self, stack: &StackName) -> Result<Vec<String>, Problem> {
        self.packages_in(Some(&self.stack_file(stack)?), SANDBOX_PLUGINS)
    }

    /// The packages that go to a plugin although plumb could serve them: those in
    /// [`STOCK_PLUGINS`], and those in `plugins.providers`.
    pub(crate) fn stock_plugins(&self, stack: &StackName) -> Result<Vec<String>, Problem> {
        // A migration asks before the file has a key that plumb can use, and a destroy needs no file.
        let file = self.stack_file_of_pulumi(stack).ok();
        let mut packages = self.packages_in(file.as_ref(), STOCK_PLUGINS)?;
        if packages.iter().any(|it| it == plumb_kube::PACKAGE) {
            return Err(Problem::unsupported(format_args!("`kubernetes` in `{STOCK_PLUGINS}`")));
        }
        packages.extend(self.plugin_folders()?.keys().map(Name::to_string));
        Ok(packages)
    }

    fn packages_in(&self, file: Option<&StackFile>, key: &str) -> Result<Vec<String>, Problem> {
        let Some(node) = self.own_setting(file, key)? else { return Ok(Vec::new()) };
        let read = node
            .text()
            .map_or_else(|| serde_json::from_value(node.to_json()), serde_json::from_str);
        read.map_err(|_| {
            Problem::new(format!("`{key}` is not a list of package names"))
                .hint(r#"write it in clear, as `["command"]`"#)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{super::tests::project, *};

    fn folders(plugins: &str) -> Result<BTreeMap<Name, PathBuf>, Problem> {
        project(&format!("name: a\nruntime: go\nplugins:\n  {plugins}"))?.plugin_folders()
    }

    #[test]
    fn providers_are_read_and_anything_else_is_refused_with_its_line() {
        let read = folders("providers: [{name: dice, path: bin, version: 1.0.0}]");
        assert_eq!(read, Ok([("dice".parse().unwrap(), "bin".into())].into()));
        for plugins in [
            "analyzers: [{name: a, path: b}]",
            "providers: dice",
            "providers: [{name: dice}]",
            "providers: [{name: ../dice, path: b}]",
            "providers: [{name: kubernetes, path: b}]",
            "providers: [{name: dice, path: a}, {name: dice, path: b}]",
        ] {
            assert!(
                folders(plugins).unwrap_err().message.starts_with("Pulumi.yaml:4:"),
                "{plugins}"
            );
        }
    }
}
