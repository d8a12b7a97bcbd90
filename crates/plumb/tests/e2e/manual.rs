//! What the manual says is so.

use crate::support::{Project, files, python_environment, repository};

fn page(name: &str) -> String {
    fs_err::read_to_string(repository("docs").join(name)).unwrap()
}

#[test]
fn the_commands_of_getting_started_work() {
    let text = page("getting-started.md");
    let (rehearsed, _) = text.split_once("## A real cluster").unwrap();
    let blocks = rehearsed.split("```sh\n").skip(1).map(|it| it.split_once("```").unwrap().0);
    // The SDKs are installed already.
    let share = format!("cd shop\nln -s '{}' venv\n", python_environment().display());
    let script = blocks.collect::<String>().replace("cd shop\n", &share);

    let project = Project::empty("getting-started");
    let expected = ["spec.replicas: 2 => 3", "message: Three replicas", "No drift", "4 deleted"];
    project.shell(&script).says(&expected);
}

#[test]
fn each_error_under_troubleshooting_is_one_that_plumb_has() {
    let sources = files(&repository("crates")).into_iter();
    let sources = sources.filter(|it| it.extension().is_some_and(|it| it == "rs"));
    let code: String = sources.map(|it| fs_err::read_to_string(it).unwrap()).collect();
    let text = page("troubleshooting.md");
    let quoted = text.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let (known, unknown): (Vec<_>, Vec<_>) = quoted.partition(|(it, _)| code.contains(it));
    assert!(unknown.is_empty() && !known.is_empty(), "{unknown:#?}");
}

#[test]
fn each_link_leads_to_a_file_and_to_a_heading_in_it() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        kept.replace(|c: char| !(c.is_alphanumeric() || "-_".contains(c)), "")
    };
    let pages = files(&repository("docs")).into_iter().chain([repository("README.md")]);
    let mut broken = Vec::new();
    for page in pages.filter(|it| it.extension().is_some_and(|it| it == "md")) {
        let text = fs_err::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs_err::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !(target.exists() && (heading.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
