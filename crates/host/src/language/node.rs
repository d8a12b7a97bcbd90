//! JavaScript and TypeScript: the SDK's own runner, started from our launcher.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use plumb_core::Problem;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Executable, Launcher,
    options::{Options, invalid},
    source,
};
use crate::{
    install::{Installer, Start, tool},
    program::{Location, folder_of},
};

const LAUNCHER: Launcher = Launcher {
    script: ("launcher.cjs", source!("node.cjs").1),
    tunings: &[
        source!("node_tuning/cache.cjs"),
        source!("node_tuning/children.cjs"),
        source!("node_tuning/index.cjs"),
        source!("node_tuning/loading.cjs"),
        source!("node_tuning/probe.cjs"),
        source!("node_tuning/runtime.cjs"),
    ],
    cache: None,
};

const SDK: &str = "@pulumi/pulumi";
const GET_NODE: &str = "install Node.js, with npm, from https://nodejs.org";

/// Lock files, and the package managers that write them.
const LOCK_FILES: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

#[derive(Clone, Debug)]
pub(crate) struct Node {
    typescript: bool,
    tsconfig: Option<String>,
    args: Vec<String>,
    manager: Option<&'static str>,
}

impl Node {
    pub(crate) fn parse(options: &mut Options) -> Result<Self, Problem> {
        let managers =
            [("auto", None), ("npm", Some("npm")), ("pnpm", Some("pnpm")), ("yarn", Some("yarn"))];
        Ok(Self {
            typescript: options.flag("typescript")?.unwrap_or(true),
            tsconfig: options.text("tsconfig")?.map(str::to_owned),
            args: shlex::split(options.text("nodeargs")?.unwrap_or_default())
                .ok_or_else(|| invalid("the runtime option `nodeargs` has an unclosed quote"))?,
            manager: options.choice("packagemanager", &managers)?.flatten(),
        })
    }

    pub(crate) async fn ready(
        &self,
        location: &Location,
        installer: &Installer<'_>,
    ) -> Result<Executable, Problem> {
        let node = tool::find(&["node"], GET_NODE)?;
        if let Some(package) = Package::of(location)? {
            let present = async { package.is_installed() };
            let install = |start| self.install(&package, start, installer);
            installer.ensure(&package.workspace, &package.manifests(), present, install).await?;
        }
        let Some(sdk) = resolve(SDK, &location.dir) else {
            return Err(Problem::new(format!(
                "cannot find `{SDK}` in a node_modules folder in `{}` or above",
                location.dir.display()
            ))
            .hint(format!("add `{SDK}` to the `dependencies` in the project's package.json"))
            .hint("with Yarn 2 or later, set `nodeLinker: node-modules` in .yarnrc.yml"));
        };
        // Projects that share their packages share the compiled code too.
        let cache = sdk.canonicalize().ok().map(|sdk| installer.folder(&sdk).join("compiled"));
        Ok(Executable {
            path: node,
            args: self.args.clone(),
            env: vec![
                ("PULUMI_NODEJS_TYPESCRIPT", self.typescript.then(|| "true".into())),
                ("PULUMI_NODEJS_TSCONFIG_PATH", self.tsconfig.as_ref().map(Into::into)),
            ],
            launcher: Some(Launcher { cache, ..LAUNCHER }),
            ..Executable::default()
        })
    }

    async fn install(
        &self,
        package: &Package,
        start: Start,
        installer: &Installer<'_>,
    ) -> Result<(), Problem> {
        let name = self.manager.map_or_else(|| package.manager(), Ok)?;
        let (args, fix): (&[_], _) = match name {
            "npm" => (&["install", "--no-audit", "--no-fund"], GET_NODE.to_owned()),
            _ => (&["install"], format!("run `npm install --global {name}`")),
        };
        let command = tool::command(tool::find(&[name], &fix)?, args, &package.dir);
        // Package managers take a half-unpacked package for a whole one. A link is not ours to empty.
        let modules = package.dir.join("node_modules");
        if start == Start::Afresh && modules.is_dir() && !modules.is_symlink() {
            fs_err::remove_dir_all(modules).map_err(|error| {
                Problem::caused("cannot remove what an interrupted install left", &error)
            })?;
        }
        tool::run("installing Node.js dependencies", command, installer.events).await
    }
}

/// What we read of a package.json.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    dependencies: BTreeMap<String, IgnoredAny>,
    dev_dependencies: BTreeMap<String, IgnoredAny>,
    package_manager: Option<String>,
    workspaces: Option<IgnoredAny>,
}

impl Manifest {
    fn read(dir: &Path) -> Result<Self, Problem> {
        let path = dir.join("package.json");
        let unreadable = |error: &dyn std::error::Error| {
            Problem::caused(format!("cannot read `{}`", path.display()), error)
        };
        let text = fs_err::read_to_string(&path).map_err(|error| unreadable(&error))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|it| unreadable(&it))
    }
}

/// The package that a program belongs to.
struct Package {
    dir: PathBuf,
    manifest: Manifest,
    /// The folder with the lock file: the root of its workspace, or else `dir`.
    workspace: PathBuf,
}

impl Package {
    /// A package.json above the project is somebody else's, unless it depends on Pulumi.
    fn of(location: &Location) -> Result<Option<Self>, Problem> {
        let Some(file) = location.nearest("package.json") else { return Ok(None) };
        let dir = folder_of(&file);
        let manifest = Manifest::read(dir)?;
        let mut names = manifest.dependencies.keys().chain(manifest.dev_dependencies.keys());
        if !dir.starts_with(&location.root) && !names.any(|name| name.starts_with("@pulumi/")) {
            return Ok(None);
        }
        let workspace = dir.ancestors().find(|dir| {
            dir.join("pnpm-workspace.yaml").exists()
                || Manifest::read(dir).is_ok_and(|it| it.workspaces.is_some())
        });
        let has_own_lock = LOCK_FILES.iter().any(|(name, _)| dir.join(name).exists());
        let workspace = workspace.filter(|_| !has_own_lock).unwrap_or(dir).to_owned();
        Ok(Some(Self { dir: dir.to_owned(), manifest, workspace }))
    }

    fn manifests(&self) -> Vec<PathBuf> {
        let locks = LOCK_FILES.map(|(name, _)| self.workspace.join(name));
        [&self.dir, &self.workspace]
            .map(|dir| dir.join("package.json"))
            .into_iter()
            .chain(locks)
            .collect()
    }

    /// Development dependencies are left out of many installs on purpose, so they are not required.
    fn is_installed(&self) -> bool {
        let mut names = self.manifest.dependencies.keys().map(String::as_str).chain([SDK]);
        names.all(|name| resolve(name, &self.dir).is_some())
    }

    /// The package manager that package.json names, or else the one whose lock file is there.
    fn manager(&self) -> Result<&'static str, Problem> {
        let Some(named) = Manifest::read(&self.workspace).unwrap_or_default().package_manager
        else {
            let locked = LOCK_FILES.iter().find(|(file, _)| self.workspace.join(file).exists());
            return Ok(locked.map_or("npm", |(_, manager)| manager));
        };
        let name = named.split('@').next();
        LOCK_FILES.iter().map(|(_, manager)| *manager).find(|it| Some(*it) == name).ok_or_else(
            || {
                Problem::unsupported(format_args!("installing with `{named}`")).hint(
                    "install the dependencies yourself, or set the runtime option `packagemanager`",
                )
            },
        )
    }
}

/// Where Node would find the package `name` from `dir`.
fn resolve(name: &str, dir: &Path) -> Option<PathBuf> {
    let mut folders = dir.ancestors().map(|dir| dir.join("node_modules").join(name));
    folders.find(|folder| folder.join("package.json").is_file())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::project;

    const APP: (&str, &str) = ("app/package.json", r#"{"dependencies": {"yaml": "2"}}"#);
    const WORKSPACE: (&str, &str) = ("package.json", r#"{"workspaces": ["app"]}"#);

    #[test]
    fn the_manager_is_the_one_that_the_package_or_its_workspace_uses() {
        let cases: [(&[_], _); 6] = [
            (&[APP], "npm"),
            (&[APP, ("app/yarn.lock", "")], "yarn"),
            (&[("app/package.json", r#"{"packageManager": "pnpm@9.0.0"}"#)], "pnpm"),
            (&[APP, WORKSPACE, ("yarn.lock", "")], "yarn"),
            (&[APP, WORKSPACE, ("yarn.lock", ""), ("app/package-lock.json", "")], "npm"),
            (&[APP, ("package.json", "{}"), ("yarn.lock", "")], "npm"),
        ];
        for (files, manager) in cases {
            let (_root, location) = project(files, "app");
            assert_eq!(
                Package::of(&location).unwrap().unwrap().manager(),
                Ok(manager),
                "{files:?}"
            );
        }
    }

    #[test]
    fn hoisted_packages_count_as_installed_if_all_are_there() {
        let sdk = ("node_modules/@pulumi/pulumi/package.json", "{}");
        let yaml = ("app/node_modules/yaml/package.json", "{}");
        let cases: [(&[_], _); 2] = [(&[APP, sdk, yaml], true), (&[APP, sdk], false)];
        for (files, installed) in cases {
            let (_root, location) = project(files, "app");
            assert_eq!(Package::of(&location).unwrap().unwrap().is_installed(), installed);
        }
    }

    #[test]
    fn a_package_above_the_project_is_left_alone_unless_it_uses_pulumi() {
        for (manifest, ours) in [("{}", false), (r#"{"dependencies": {"@pulumi/eks": "4"}}"#, true)]
        {
            let (root, _) = project(&[("package.json", manifest), ("infra/index.js", "")], ".");
            let location = Location::new(&root.path().join("infra"), None).unwrap();
            assert_eq!(Package::of(&location).unwrap().is_some(), ours);
        }
    }
}
