//! Which folder holds a project's state.

use std::path::{Path, PathBuf};

use plumb_core::Problem;

use crate::{env, home::Home, project::Project};

/// The folder that a `file://` backend names, or else the one in plumb's home.
pub(super) fn folder(project: Option<&Project>, home: &Home) -> Result<PathBuf, Problem> {
    let from_env = env::text(env::BACKEND_URL)?.filter(|url| !url.is_empty());
    let configured = project.and_then(|it| it.backend.clone());
    let root =
        project.map_or_else(|| std::env::current_dir().unwrap_or_default(), |it| it.root.clone());
    match from_env.map(|url| (url, env::BACKEND_URL.to_owned())).or(configured) {
        Some((url, origin)) => resolve(&url, &origin, &root, etcetera::home_dir().ok()),
        None => Ok(home.state()),
    }
}

fn resolve(
    url: &str,
    origin: &str,
    root: &Path,
    user: Option<PathBuf>,
) -> Result<PathBuf, Problem> {
    let Some(path) = url.strip_prefix("file://") else {
        // The rest of the address may hold credentials.
        let kind =
            url.split_once("://").map_or("this".into(), |(scheme, _)| format!("the `{scheme}://`"));
        return Err(Problem::unsupported(format!("{origin}: {kind} backend")).hint(format!(
            "to keep state on this machine, set {} to `file://~`",
            env::BACKEND_URL
        )));
    };
    if path.contains('?') {
        return Err(Problem::unsupported(format!("{origin}: a query in a `file://` backend")));
    }
    let folder = match Path::new(path).strip_prefix("~") {
        Ok(below) => user.map(|user| user.join(below)).ok_or_else(|| {
            Problem::new(format!("{origin}: cannot tell what `~` stands for"))
                .hint("write the path out")
        })?,
        Err(_) => root.join(path),
    };
    Ok(folder.join(".plumb/state"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(url: &str) -> Result<PathBuf, Problem> {
        resolve(url, "Pulumi.yaml:4", Path::new("/shop"), Some("/home/me".into()))
    }

    #[test]
    fn a_file_backend_is_absolute_in_the_project_or_at_home() {
        for (url, folder) in
            [("file:///srv", "/srv"), ("file://.", "/shop"), ("file://~/a", "/home/me/a")]
        {
            assert_eq!(resolved(url).unwrap(), Path::new(folder).join(".plumb/state"));
        }
    }

    #[test]
    fn another_backend_is_refused_without_its_credentials() {
        let message = resolved("postgres://me:hunter2@db").unwrap_err().message;
        assert_eq!(message, "Pulumi.yaml:4: the `postgres://` backend is not supported");
    }
}
