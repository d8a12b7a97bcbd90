use std::path::{Path, PathBuf};

use clap::ValueEnum as _;
use plumb_core::{Problem, ProjectName, event::Severity};

use super::stack::init;
use crate::{
    context::Context,
    display::{
        Stream,
        text::{self, Line, Tone},
    },
    project,
    stacks::{self, Stacks},
    templates::{IGNORE_FILE, Template},
};

/// Start a project from a built-in template
///
/// It only writes files: the first `up` installs the dependencies, and makes the stack `dev`.
/// With --stack, that stack is created and selected.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The template. On a terminal it is asked for
    template: Option<Template>,
    /// The folder, which is created if it is missing [default: the working folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The project's name [default: the folder's]
    #[arg(short, long)]
    name: Option<String>,
    /// The project's description
    #[arg(short, long, value_name = "TEXT")]
    description: Option<String>,
    /// Overwrite the files that are in the way
    #[arg(short, long)]
    force: bool,
    /// Ask nothing
    #[arg(short, long)]
    yes: bool,
    /// List the templates, and write nothing
    #[arg(short, long, conflicts_with_all = ["template", "dir", "name", "description", "force"])]
    list_templates: bool,
    /// Pulumi's way to ask for files alone.
    #[arg(short = 'g', long = "generate-only", hide = true, conflicts_with = "stack")]
    _generate_only: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        if self.list_templates {
            cx.ui.lines(Stream::Out, &catalogue());
            return Ok(());
        }
        let template = self.template(cx).await?;
        let folder = cx.path(self.dir.as_deref().unwrap_or(Path::new(".")));
        let name = self.name(&folder)?;
        let stack = cx.globals.stack.as_deref().map(|it| stacks::parse(it, &name)).transpose()?;

        // A link that leads nowhere is in the way too.
        let exists = |file: &str| folder.join(file).symlink_metadata().is_ok();
        let mut files = template.files(&name, self.description.as_deref());
        let kept = files.extract_if(.., |(file, _)| *file == IGNORE_FILE && exists(file)).next();
        if let Some(rival) = ["Pulumi.yml", "Pulumi.json"].into_iter().find(|file| exists(file)) {
            return Err(Problem::new(format!("{} already has {rival}", folder.display()))
                .detail("Nothing was written.")
                .hint("name another folder with `--dir`, or remove that file"));
        }
        let taken: Vec<_> = files.iter().map(|(file, _)| *file).filter(|it| exists(it)).collect();
        if !taken.is_empty() && !self.force {
            return Err(Problem::new(format!(
                "{} already has {}",
                folder.display(),
                taken.join(", ")
            ))
            .detail("Nothing was written.")
            .hint("name another folder with `--dir`, or overwrite them with `--force`"));
        }
        files.iter().try_for_each(|(file, text)| project::save(&folder.join(file), text))?;
        cx.ui.note(format!("Created the project `{name}` in {}.", folder.display()));
        if let Some((file, text)) = kept {
            let lines = text.lines().collect::<Vec<_>>().join(", ");
            cx.ui.note(format!("Your {file} stays as it is. The template's has: {lines}"));
        }

        let mut cx = cx.clone();
        cx.globals.cwd = Some(folder.clone());
        if has_stacks(&cx).await == Ok(true) {
            let message = format!(
                "a project named `{name}` has stacks already, and an `up` here would replace what \
                 they hold; if this is another project, change `name` in Pulumi.yaml"
            );
            cx.ui.events().say(Severity::Warning, message);
        }
        if let Some(stack) = stack {
            let stacks = Stacks::open(&cx).await?;
            init::create(&cx, &stacks, &stack).await?;
            stacks.select(&stack)?;
        }
        cx.ui.paragraph(Stream::Err, &next_steps(template, &folder));
        Ok(())
    }

    async fn template(&self, cx: &Context) -> Result<Template, Problem> {
        if let Some(template) = self.template {
            return Ok(template);
        }
        let Some(prompt) = cx.prompt().filter(|_| !self.yes) else {
            return Err(Problem::new("no template is named")
                .detail(text::render(&catalogue(), false))
                .hint("name one, as in `plumb new kubernetes-python`"));
        };
        cx.ui.lines(Stream::Err, &catalogue());
        loop {
            if let Ok(template) = Template::from_str(prompt.text("Template:").await?.trim(), true) {
                return Ok(template);
            }
            cx.ui.note("Type one of the names above.");
        }
    }

    fn name(&self, folder: &Path) -> Result<ProjectName, Problem> {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let own = folder.file_name().unwrap_or_default().to_string_lossy();
        match &self.name {
            Some(name) => name.parse(),
            None => own.parse().map_err(|why: Problem| why.hint("choose one with `--name`")),
        }
    }
}

/// Only a backend on this machine is asked, since writing files should need no account.
async fn has_stacks(cx: &Context) -> Result<bool, Problem> {
    Ok(stacks::location(cx)?.is_local() && !Stacks::open(cx).await?.names().await?.is_empty())
}

fn catalogue() -> Vec<Line> {
    let values = Template::value_variants().iter().filter_map(|it| it.to_possible_value());
    let row = |it: clap::builder::PossibleValue| {
        [it.get_name().into(), it.get_help().map(ToString::to_string).unwrap_or_default()]
    };
    text::table(["TEMPLATE", "WHAT IT DEPLOYS"], values.map(row).collect())
}

fn next_steps(template: Template, folder: &Path) -> Vec<Line> {
    let here = std::env::current_dir().unwrap_or_default();
    let way = folder.strip_prefix(here).unwrap_or(folder).display().to_string();
    let enter = format!("cd {}", shlex::try_quote(&way).unwrap_or_default());
    let real =
        if template.needs_aws() { "your AWS account, at a cost" } else { "your current context" };
    let steps = [
        (!way.is_empty()).then_some((enter.as_str(), String::new())),
        Some(("plumb up --sandbox", "# rehearse on this machine".into())),
        template.needs_aws().then(|| ("plumb config set aws:region us-east-1", String::new())),
        Some(("plumb up", format!("# deploy to {real}"))),
    ];
    let step = |(command, remark)| Line::plain(command).pad(20).push(Tone::Faint, remark).indent(4);
    [Line::new(Tone::Strong, "Next:")]
        .into_iter()
        .chain(steps.into_iter().flatten().map(step))
        .collect()
}
