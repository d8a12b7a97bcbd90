//! What is said when the sandbox, or one of its processes, fails.

use std::{
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use plumb_core::Problem;

pub(crate) const RESET_HINT: &str =
    "if its data is damaged, `plumb sandbox reset` deletes the cluster and its stacks";

pub(crate) fn cannot(verb: &'static str) -> impl Fn(io::Error) -> Problem {
    move |error| Problem::caused(format!("cannot {verb} the sandbox"), &error)
}

pub(crate) fn unresponsive() -> Problem {
    Problem::new("the sandbox's supervisor does not respond")
        .hint("run `plumb sandbox stop`, then try again")
}

/// Adds the end of a log to `problem`, and the ways out of a sandbox that does not run.
pub(crate) fn quote_log(problem: Problem, log: &Path) -> Problem {
    with_last_words(problem, log).hint("run `plumb sandbox start` to try again").hint(RESET_HINT)
}

/// Adds the end of a log to `problem`.
pub(crate) fn with_last_words(problem: Problem, log: &Path) -> Problem {
    match last_lines(log).ok().filter(|lines| !lines.is_empty()) {
        Some(lines) => problem.detail(format!("{} ends with:", log.display())).detail(lines),
        None => problem,
    }
}

pub(crate) fn last_lines(log: &Path) -> io::Result<String> {
    const LINES: usize = 8;
    const BYTES: u64 = 4096;
    let mut file = fs_err::File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
    let mut end = Vec::new();
    file.take(BYTES).read_to_end(&mut end)?;
    let end = String::from_utf8_lossy(&end);
    let lines: Vec<_> = end.lines().filter(|line| !line.trim().is_empty()).collect();
    Ok(lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_end_of_a_long_log_is_quoted() {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("log");
        fs_err::write(&log, (0..9000).map(|n| format!("é{n}\n\n")).collect::<String>()).unwrap();
        let problem = quote_log(Problem::new("it died"), &log);
        assert_eq!(problem.details[1], "é8992\né8993\né8994\né8995\né8996\né8997\né8998\né8999");
    }
}
