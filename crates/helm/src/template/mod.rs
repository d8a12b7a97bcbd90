//! One run of `helm template`, in which the chart asks plumb for all that its inputs don't settle.
//!
//! Templates can reach the outside by `lookup` alone. So helm gets a copy of the chart in which
//! each call that draws from chance or asks the cluster goes through a `lookup` of plumb's own
//! (`rewrite`, `prelude`), and a stand-in for the API server (`stand_in`), behind which the
//! `oracle` answers. The chart is then a function of its values and those answers.

mod facts;
mod functions;
mod oracle;
mod prelude;
mod rewrite;
mod script;
mod stand_in;

use std::collections::BTreeMap;

use plumb_core::{Problem, provider::Failure, yaml};

pub(crate) use self::{
    facts::{Facts, Question, is_present},
    script::{Carried, Pass, Script},
};
use self::{oracle::Oracle, stand_in::StandIn};
use crate::{
    Chart, Document, Helm, Request, chance, document,
    loopback::Loopback,
    program::{self, unprepared},
};

/// What helm prints before each file.
const HEADING: &str = "---\n# Source: ";
/// A template that renders to no YAML. Given one and `--debug`, helm prints every file and stops.
/// It would otherwise go on to check the objects against a cluster that may lack their CRDs yet.
/// By its name it is rendered last, and so most often printed last.
const STOP: &str = "templates/!plumb-stop";
/// A template in each chart that prints that chart's folder, and so shows it to be enabled.
const ROLL_CALL: &str = "templates/plumb-roll-call";

const MOST_TRIES: usize = 16;

/// A chart that is ready to be run any number of times.
pub(crate) struct Template<'a> {
    helm: &'a Helm,
    request: &'a Request<'a>,
    facts: &'a Facts<'a>,
    name: &'a str,
    chart: Chart,
    /// Whether it reads the list of APIs otherwise than by `Has`.
    reads_apis: bool,
}

impl<'a> Template<'a> {
    pub(crate) fn new(
        helm: &'a Helm,
        request: &'a Request<'a>,
        facts: &'a Facts<'a>,
        name: &'a str,
        mut chart: Chart,
    ) -> Self {
        let roots = chart.roots();
        let mut templates = Vec::new();
        for (path, bytes) in &chart.files {
            let within = |root| path.strip_prefix(root)?.strip_prefix("templates/");
            let file = roots.iter().find_map(|root| within(root.as_str()));
            if let (Some(file), Ok(text)) = (file, str::from_utf8(bytes)) {
                let rewritten = rewrite::rewrite(text.trim_start_matches('\u{feff}'));
                templates.push((path.clone(), file.to_owned(), rewritten));
            }
        }
        let reads_apis = templates.iter().any(|(.., it)| it.reads_apis);
        let is_followed = request.revision.is_some() || templates.iter().any(|(.., it)| it.draws);
        for (path, file, rewritten) in templates {
            let is_partial = file.rsplit('/').next().is_some_and(|name| name.starts_with('_'));
            let text = match is_followed && !is_partial {
                true => prelude::framed(&file, &rewritten.text),
                false => rewritten.text,
            };
            chart.files.insert(path, text.into());
        }
        for root in roots {
            chart.files.insert(format!("{root}{ROLL_CALL}"), format!("#{root}").into());
        }
        chart.files.insert("templates/_plumb.tpl".into(), prelude::definitions().into());
        chart.files.insert(STOP.into(), "[".into());
        Self { helm, request, facts, name, chart, reads_apis }
    }

    /// Helm prints the files in a random order, and trims the last. Where that matters, it runs again.
    pub(crate) async fn run(&self, script: &Script) -> Result<Pass, Failure> {
        for _ in 1..MOST_TRIES {
            if let (pass, false) = self.attempt(script).await? {
                return Ok(pass);
            }
        }
        Ok(self.attempt(script).await?.0)
    }

    /// Also says whether the end of a text may have been trimmed away.
    async fn attempt(&self, script: &Script) -> Result<(Pass, bool), Failure> {
        let Request { release, namespace, values, .. } = self.request;
        let (program, loopback) =
            (self.helm.program().await?, Loopback::open().await.map_err(unprepared)?);
        let archive = loopback.folder().join("chart.tgz");
        self.chart.pack(&archive).map_err(unprepared)?;

        let mut command = program.command();
        loopback.receive(&mut command);
        command.env("HELM_DRIVER", "secret");
        // Hooks are among the files, and would be printed a second time.
        command.args(["template", "--debug", "--dry-run=server", "--no-hooks", "--values=-"]);
        command.args((program.major == 3).then_some("--validate"));
        command.args((script.revision > 1).then_some("--is-upgrade"));
        command.arg(format!("--namespace={namespace}")).args(["--", release]).arg(archive);

        let oracle = Oracle::new(self.facts, script, self.helm.now);
        let stand_in = StandIn::new(&oracle, self.reads_apis).await?;
        let values = yaml::from_json(values.expose());
        let output = program::run(command, values.as_bytes());
        let output = loopback.serve(output, |request| stand_in.answer(request)).await?;
        let mut pass = oracle.finish()?;

        let stdout = String::from_utf8_lossy(&output.stdout);
        let files: BTreeMap<_, _> = files(&stdout).collect();
        if pass.lacks_key {
            return Ok((pass, false));
        }
        if !files.keys().any(|source| source.ends_with(STOP)) {
            let problem = Problem::new(format!("cannot render the chart `{}`", self.name));
            return Err(problem.detail(prelude::unwrapped(&program::complaint(&output))).into());
        }
        pass.documents = self.documents(&files)?;
        chance::trace(&mut pass.draws, &pass.documents, self.request.home);
        pass.carry(&script.carried, self.request.home);
        Ok((pass, ends_in_block(&stdout)))
    }

    /// Those of `crds/` folders come first, as helm installs them first.
    fn documents(&self, files: &BTreeMap<&str, &str>) -> Result<Vec<Document>, Problem> {
        let (mut definitions, mut rendered) = (BTreeMap::new(), Vec::new());
        for (source, text) in files.iter().filter(|(source, _)| !source.ends_with(STOP)) {
            if !source.ends_with(ROLL_CALL) {
                rendered.extend(document::parse(source, false, text)?);
            } else if self.request.crds {
                let folder = format!("{}crds/", text.trim().trim_start_matches('#'));
                let is_definition = |path: &str| {
                    let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
                    path.starts_with(&folder) && matches!(&*ending, "yaml" | "yml" | "json")
                };
                definitions.extend(self.chart.files.iter().filter(|(path, _)| is_definition(path)));
            }
        }
        let mut documents = Vec::new();
        for (path, bytes) in definitions {
            let source = format!("{}/{path}", self.name);
            documents.extend(document::parse(&source, true, &String::from_utf8_lossy(bytes))?);
        }
        documents.append(&mut rendered);
        Ok(documents)
    }
}

/// Whether the last line is inside a block scalar, whose trailing space is data.
fn ends_in_block(text: &str) -> bool {
    let mut depth = usize::MAX;
    for line in text.lines().rev().filter(|line| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        if indent < depth {
            let header = line
                .trim_end()
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
            if header.ends_with(['|', '>']) && depth != usize::MAX {
                return true;
            }
            depth = indent;
        }
    }
    false
}

/// Each file's name and text. A heading inside a file's own text names no template, and is text.
fn files(stdout: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut seen = std::collections::HashSet::new();
    let headed = stdout.match_indices(HEADING).filter_map(|(at, _)| {
        let (source, _) = stdout[at + HEADING.len()..].split_once('\n')?;
        let starts_line = at == 0 || stdout[..at].ends_with('\n');
        (starts_line && source.contains("/templates/") && seen.insert(source))
            .then_some((at, source))
    });
    let headed: Vec<_> = headed.collect();
    let ends = headed.iter().skip(1).map(|(at, _)| *at).chain([stdout.len()]).collect::<Vec<_>>();
    headed
        .into_iter()
        .zip(ends)
        .map(|((at, source), end)| (source, &stdout[at + HEADING.len() + source.len() + 1..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_that_a_template_prints_itself_loses_no_text() {
        let stdout = "---\n# Source: c/templates/a\nx: 1\n---\n# Source: upstream\ny: 2\n\
                      ---\n# Source: c/templates/b\nz: 3\n---\n# Source: c/templates/a\nw: 4\n";
        assert_eq!(
            files(stdout).collect::<Vec<_>>(),
            [
                ("c/templates/a", "x: 1\n---\n# Source: upstream\ny: 2\n"),
                ("c/templates/b", "z: 3\n---\n# Source: c/templates/a\nw: 4\n"),
            ]
        );
    }
}
