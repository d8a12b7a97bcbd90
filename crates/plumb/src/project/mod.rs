//! `Pulumi.yaml` and the stack files beside it.

mod address;
mod declaration;
mod edit;
mod key;
mod node;
mod plugins;
mod policy;
mod render;
mod secrets_provider;
pub(crate) mod settings;
mod source;
mod stack_file;
mod tree;
mod written;

use std::path::{Path, PathBuf};

use plumb_core::{Problem, ProjectName, StackName};
use plumb_host::{Prepared, Program, Runtime};
use serde_json::Value as Json;

pub(crate) use self::{
    address::Address,
    plugins::{SANDBOX_PLUGINS, STOCK_PLUGINS},
    secrets_provider::SecretsProvider,
    source::{remove, save},
    stack_file::{Keying, StackFile},
    written::{Type, Written},
};
use self::{declaration::Declaration, node::Node, source::Source};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Debug)]
pub(crate) struct Project {
    pub(crate) name: ProjectName,
    /// The folder of the project file.
    pub(crate) root: PathBuf,
    /// A project whose program is given inline needs none.
    runtime: Option<String>,
    runtime_options: serde_json::Map<String, Json>,
    main: Option<String>,
    /// `backend.url`, and where it stands.
    pub(crate) backend: Option<(String, String)>,
    /// Whether `options.refresh` is `always`.
    pub(crate) always_refreshes: bool,
    stack_folder: PathBuf,
    /// From `--config-file`. It stands in for the file of whichever stack is meant.
    pub(crate) config_file: Option<PathBuf>,
    declarations: Vec<Declaration>,
    source: Source,
    /// The empty folder that stands in for that of a project which is not at hand.
    stand_in: Option<tempfile::TempDir>,
}

impl Project {
    /// The project in `start`, or in the nearest folder above it that has one.
    pub(crate) fn find(start: &Path) -> Result<Self, Problem> {
        for folder in start.ancestors() {
            if let Some(path) = existing(folder, "Pulumi")? {
                return Self::new(Source::read(path)?);
            }
        }
        Err(Problem::new(format!("no Pulumi.yaml found in {} or above it", start.display()))
            .hint("run plumb in a project's folder, or name the folder with `-C <dir>`")
            .hint("`plumb new` starts a project"))
    }

    /// A project of which only the name is known: it has no program, settings or files.
    pub(crate) fn absent(name: &ProjectName) -> Result<Self, Problem> {
        let folder = tempfile::tempdir()
            .map_err(|error| Problem::caused("cannot make a temporary folder", &error))?;
        let source = Source::parse(folder.path().join("Pulumi.yaml"), format!("name: '{name}'"))?;
        Ok(Self { stand_in: Some(folder), ..Self::new(source)? })
    }

    fn new(source: Source) -> Result<Self, Problem> {
        let top = &source.root;
        let missing = |node, key: &str, example: &str| {
            source.problem(node, format!("`{key}` is missing")).hint(format!("add {example}"))
        };
        let name = source.text(top, "name")?;
        let name = name.ok_or_else(|| missing(top, "name", "a line such as `name: my-project`"))?;
        let name: ProjectName = name
            .parse()
            .map_err(|problem| source.locate(top.get("name").unwrap_or(top), problem))?;

        let (runtime, options) = match top.get("runtime") {
            Some(node) => {
                let runtime = node.text().or(source.text(node, "name")?);
                let missing = || missing(node, "runtime.name", "`name: python`");
                (Some(runtime.ok_or_else(missing)?), source.map(node, "options")?)
            }
            None => (None, None),
        };
        let runtime_options = match options.map(Node::to_json) {
            Some(Json::Object(options)) => options,
            _ => serde_json::Map::new(),
        };

        refuse_unsupported(&source)?;
        let backend = match source.map(top, "backend")? {
            Some(node) => source.text(node, "url")?.map(|url| (url.to_owned(), source.place(node))),
            None => None,
        };
        let root = source.path.parent().unwrap_or(Path::new("")).to_owned();
        // An old form of `stackConfigDir` is a `config` that holds text. With a colon, that is
        // more likely a key that lacks its space.
        let old_folder = top.get("config").and_then(Node::text).filter(|it| !it.contains(':'));
        let (folder, entries) = match (source.text(top, "stackConfigDir")?, old_folder) {
            (None, Some(folder)) => (Some(folder), Vec::new()),
            (folder, _) => (folder, key::entries(&source, &name)?),
        };
        let declare = |entry| Declaration::read(&source, &name, entry);
        Ok(Self {
            runtime: runtime.map(str::to_owned),
            runtime_options,
            main: source.text(top, "main")?.map(str::to_owned),
            backend,
            always_refreshes: always_refreshes(&source)?,
            stack_folder: folder.map_or(root.clone(), |it| root.join(it)),
            config_file: None,
            stand_in: None,
            declarations: entries.into_iter().map(declare).collect::<Result<_, _>>()?,
            name,
            root,
            source,
        })
    }

    /// The program. Commands that don't run it work whatever its language is.
    pub(crate) fn program(&self) -> Result<Program, Problem> {
        if self.stand_in.is_some() {
            return Err(Problem::new(format!("the folder of `{}` is not at hand", self.name)));
        }
        let (source, top) = (&self.source, &self.source.root);
        let at = |key| move |problem| source.locate(top.get(key).unwrap_or(top), problem);
        if let Some(range) = source.text(top, "requiredPulumiVersion")? {
            plumb_host::require_version(range).map_err(at("requiredPulumiVersion"))?;
        }
        let runtime = self.runtime.as_deref().ok_or_else(|| {
            source
                .problem(top, "`runtime` is missing")
                .hint("add `runtime: python`, `runtime: nodejs` or `runtime: go`")
        })?;
        let runtime = Runtime::parse(runtime, &self.runtime_options).map_err(at("runtime"))?;
        Program::new(self.root.clone(), self.main.as_deref(), runtime).map_err(at("main"))
    }

    /// The program of the Automation API client at `address`, whose own folder is `main`.
    pub(crate) fn inline_program(&self, address: &str) -> Result<Prepared, Problem> {
        Prepared::inline(address, &self.root, self.main.as_deref())
    }

    /// Where the stack's file is, or would be made.
    pub(crate) fn stack_path(&self, stack: &StackName) -> Result<PathBuf, Problem> {
        let stem = format!("Pulumi.{stack}");
        let extension = self.source.path.extension().unwrap_or_default().display();
        let new = || self.stack_folder.join(format!("{stem}.{extension}"));
        Ok(existing(&self.stack_folder, &stem)?.unwrap_or_else(new))
    }

    /// The stack's file, which is empty if it has none yet.
    pub(crate) fn stack_file(&self, stack: &StackName) -> Result<StackFile, Problem> {
        match &self.config_file {
            // A mistyped name must not pass for a stack with no configuration.
            Some(path) if !path.exists() => {
                Err(Problem::new(format!("{} does not exist", path.display()))
                    .hint("check `--config-file`, which is relative to the working folder"))
            }
            _ => self.stack_file_to_write(stack),
        }
    }

    /// As [`Self::stack_file`], but the file that `--config-file` names need not exist yet.
    pub(crate) fn stack_file_to_write(&self, stack: &StackName) -> Result<StackFile, Problem> {
        let path = self.config_file.clone().map_or_else(|| self.stack_path(stack), Ok)?;
        StackFile::new(Source::read(path)?, self.name.clone(), stack.clone())
    }

    /// Waits until no other plumb edits a stack file, and keeps it so while the result lives.
    pub(crate) async fn take_turn(&self) -> Option<std::fs::File> {
        let folder = std::fs::File::open(&self.root).ok()?;
        // Some file systems can't lock a folder. An edit there is still whole, but may be lost.
        tokio::task::spawn_blocking(|| folder.lock().ok().map(|()| folder)).await.ok()?
    }

    /// Whether the project demands that the value at `address` be encrypted.
    pub(crate) fn declares_secret(&self, address: &Address) -> bool {
        self.declarations.iter().any(|it| it.secret && it.address == *address)
    }
}

/// The file `stem` in `folder`, under whichever extension it has.
fn existing(folder: &Path, stem: &str) -> Result<Option<PathBuf>, Problem> {
    let paths = EXTENSIONS.iter().map(|extension| folder.join(format!("{stem}.{extension}")));
    let mut found = paths.filter(|path| path.exists());
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => {
            Err(Problem::new(format!("both {} and {} exist", one.display(), other.display()))
                .hint("keep one of them"))
        }
        (Some(one), None) => Ok(Some(one)),
        (None, _) => {
            // Passing it over would leave a stack with no configuration, and no word of it.
            let upper = EXTENSIONS.map(|it| folder.join(format!("{stem}.{}", it.to_uppercase())));
            upper.iter().find(|path| path.exists()).map_or(Ok(None), |path| {
                Err(Problem::new(format!("{} has its extension in capitals", path.display()))
                    .hint("rename it, with the extension in lower case"))
            })
        }
    }
}

fn refuse_unsupported(source: &Source) -> Result<(), Problem> {
    let packages = source.root.get("packages").filter(|node| !node.is_empty());
    packages.map_or(Ok(()), |node| Err(source.unsupported(node, "`packages`")))
}

fn always_refreshes(source: &Source) -> Result<bool, Problem> {
    match source.map(&source.root, "options")?.and_then(|options| options.get("refresh")) {
        Some(node) if node.text() == Some("always") => Ok(true),
        Some(node) if !matches!(node.text(), Some("" | "never")) => {
            Err(source.problem(node, "`options.refresh` must be `always` or `never`".to_owned()))
        }
        _ => Ok(false),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    pub(super) fn project(text: &str) -> Result<Project, Problem> {
        Project::new(Source::parse("Pulumi.yaml".into(), text.into())?)
    }

    pub(super) fn stack_file(text: &str) -> Result<StackFile, Problem> {
        let source = Source::parse("Pulumi.dev.yaml".into(), text.into())?;
        StackFile::new(source, "shop".parse()?, "dev".parse()?)
    }

    #[test]
    fn a_runtime_is_a_name_or_has_options() {
        assert_eq!(project("name: 007\nruntime: go\nauthor: x").unwrap().name.as_str(), "007");
        let text = "name: a\nruntime:\n  name: nodejs\n  options: {typescript: false}\nmain: src/";
        let project = project(text).unwrap();
        assert_eq!(
            (project.runtime.as_deref(), project.main.as_deref()),
            (Some("nodejs"), Some("src/"))
        );
        assert_eq!(Json::Object(project.runtime_options), json!({"typescript": false}));
    }

    #[test]
    fn a_project_file_opens_however_it_was_saved() {
        for text in [
            "\u{feff}name: shop\r\nruntime: go\r\nconfig:\r\n  size: 3",
            "--- # ours\nx: &n shop\nname: *n\nconfig: {size: {default: 3}}\n...\n",
            "backend: null\nconfig:\n  size: {default: 3, type: null}\nmain: /srv\nname: shop\nruntime: {name: go, options: null}",
            "{\n\t\"name\": \"shop\", \"main\": null,\n\t\"config\": {\"size\": 3}\n}",
        ] {
            let settings =
                settings::all(&project(text).unwrap(), &stack_file("").unwrap(), &|_| None);
            assert_eq!(Vec::from_iter(settings.unwrap().config.exposed()), [("shop:size", "3")]);
        }
        assert_eq!(project("name: a\nconfig: dir").unwrap().stack_folder, Path::new("dir"));
    }

    #[test]
    fn a_faulty_project_file_is_explained_with_its_line() {
        let cases = [
            "",
            "- a list",
            "name: a\nruntime: [go",
            "name: a\nname: b",
            "runtime: go\nname: my shop",
            "name: a",
            "name: a\nruntime:\n  options: {}",
            "name: a\nruntime: go\nmain: [x]",
            "name: a\nruntime: go\nconfig: size:3",
            "name: a\nruntime: go\noptions:\n  refresh: often",
            "name: a\nruntime: go\npackages: {x: y}",
        ];
        insta::assert_snapshot!(cases.map(|text| project(text).and_then(|it| it.program()).err().unwrap().to_string()).join("\n\n"), @r"
        Pulumi.yaml:1: `name` is missing
        hint: add a line such as `name: my-project`

        Pulumi.yaml:1: the file must hold keys and values
        hint: write one `key: value` on each line

        Pulumi.yaml is not valid YAML
          unclosed bracket '[' at line 2, column 10
        hint: check the indentation, quotes and brackets at and above that line

        Pulumi.yaml is not valid YAML
          duplicate mapping key `name` is not allowed here at line 2, column 1
        hint: check the indentation, quotes and brackets at and above that line

        Pulumi.yaml:2: `my shop` is not a valid project name
        hint: use 1 to 100 letters, digits, `-`, `_` and `.`, and not dots alone

        Pulumi.yaml:1: `runtime` is missing
        hint: add `runtime: python`, `runtime: nodejs` or `runtime: go`

        Pulumi.yaml:3: `runtime.name` is missing
        hint: add `name: python`

        Pulumi.yaml:3: `main` must be text, not a list or a map
        hint: write it as `main: <text>`

        Pulumi.yaml:3: `config` must hold keys and values
        hint: write one indented `key: value` on each line under `config:`

        Pulumi.yaml:4: `options.refresh` must be `always` or `never`

        Pulumi.yaml:3: `packages` is not supported
        hint: docs/compatibility.md lists what plumb supports
        ");
    }

    #[test]
    fn the_project_is_found_above_and_its_stack_files_follow_it() {
        let root = tempfile::tempdir().unwrap();
        let below = root.path().join("a/b");
        std::fs::create_dir_all(&below).unwrap();
        let text = "{\n\t\"name\": \"shop\", \"runtime\": \"go\", \"stackConfigDir\": \"a\"\n}";
        std::fs::write(root.path().join("Pulumi.json"), text).unwrap();
        std::fs::write(root.path().join("a/Pulumi.old.yml"), "").unwrap();

        let project = Project::find(&below).unwrap();

        let path = |stack: &str| project.stack_path(&stack.parse().unwrap()).unwrap();
        assert_eq!(project.root, root.path());
        assert_eq!(path("new"), root.path().join("a/Pulumi.new.json"));
        assert_eq!(path("old"), root.path().join("a/Pulumi.old.yml"));
        std::fs::write(root.path().join("a/Pulumi.loud.YAML"), "").unwrap();
        let loud = project.stack_path(&"loud".parse().unwrap()).map(|path| path.exists());
        assert_ne!(loud, Ok(false), "the file was passed over");
    }
}
