//! Finds the kubeconfig, and the cluster and credentials in it.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use plumb_core::{Problem, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest `kubeconfig` setting that a message repeats.
const LONGEST_PATH: usize = 200;

/// How a provider reaches its cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Access {
    /// A path, a list of paths, or the contents. `None` is the ambient one.
    pub(crate) kubeconfig: Option<Secret<String>>,
    pub(crate) context: Option<String>,
    pub(crate) cluster: Option<String>,
}

impl Access {
    pub(crate) fn file(path: &Path) -> Self {
        Self { kubeconfig: Some(Secret::new(path.display().to_string())), ..Self::default() }
    }

    /// Whether the cluster is whichever this machine's current context names.
    pub(crate) fn is_ambient(&self) -> bool {
        self.kubeconfig.is_none() && self.context.is_none()
    }

    /// Whether the setting holds the kubeconfig itself.
    pub(super) fn is_inline(&self) -> bool {
        self.kubeconfig.as_ref().is_some_and(|given| is_contents(given.expose()))
    }

    /// The server that a given kubeconfig leads straight to, if it is fit for use.
    pub(crate) fn server(&self, root: &Path) -> Option<String> {
        let kubeconfig = given_kubeconfig(self.kubeconfig.as_ref()?.expose(), root).ok()?;
        let context = self.context.as_ref().or(kubeconfig.current_context.as_ref())?;
        let context =
            kubeconfig.contexts.iter().find(|it| it.name == *context)?.context.as_ref()?;
        let name = self.cluster.as_ref().unwrap_or(&context.cluster);
        let cluster = kubeconfig.clusters.iter().find(|it| it.name == *name)?.cluster.as_ref()?;
        cluster.server.clone().filter(|_| cluster.proxy_url.is_none())
    }

    /// The client's configuration, and the name of its context. Relative paths start at `root`.
    pub(super) async fn load(&self, root: &Path) -> Result<(Config, String), Problem> {
        let kubeconfig = match &self.kubeconfig {
            Some(given) => Some(given_kubeconfig(given.expose(), root)?),
            None => merge(ambient_paths())?,
        };
        let (mut config, context) = match kubeconfig {
            Some(kubeconfig) => self.select(kubeconfig).await?,
            None => (self.in_cluster()?, "in-cluster".to_owned()),
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // The engine retries, and only what is known not to have happened.
        config.default_retry = false;
        Ok((config, context))
    }

    async fn select(&self, kubeconfig: Kubeconfig) -> Result<(Config, String), Problem> {
        let names: Vec<_> = kubeconfig.contexts.iter().map(|it| it.name.clone()).collect();
        let context = self.context.clone().or_else(|| kubeconfig.current_context.clone());
        let Some(context) = context.clone().filter(|context| names.contains(context)) else {
            let wanted = context.filter(|name| !name.is_empty());
            let wanted =
                wanted.map_or("current context".into(), |name| format!("context `{name}`"));
            return Err(Problem::new(format!("the kubeconfig has no {wanted}"))
                .detail(format!("Its contexts are: [{}].", names.join(", ")))
                .hint("choose one with the provider's `context`, or `kubernetes:context` for the stack"));
        };
        let options = KubeConfigOptions {
            context: Some(context.clone()),
            cluster: self.cluster.clone(),
            user: None,
        };
        let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
        Ok((config.map_err(|e| unusable(&format!("context `{context}`"), &e))?, context))
    }

    fn in_cluster(&self) -> Result<Config, Problem> {
        let unnamed = self.context.is_none() && self.cluster.is_none();
        Config::incluster().ok().filter(|_| unnamed).ok_or_else(|| {
            let files: Vec<_> = ambient_paths().iter().map(|it| it.display().to_string()).collect();
            let files = match listed_paths() {
                Some(_) => format!("KUBECONFIG: no such file as {}", files.join(", ")),
                None => format!("KUBECONFIG: not set\n{}: no such file", files.join(", ")),
            };
            let pod = if unnamed { "there is none" } else { "it has no contexts to choose from" };
            Problem::new("no kubeconfig was found")
                .detail("The provider's `kubeconfig` setting: not given")
                .detail(files)
                .detail(format!("A pod's service account: {pod}"))
                .hint("set KUBECONFIG to a kubeconfig file")
                .hint("to rehearse on a local cluster instead, add `--sandbox`")
        })
    }
}

fn is_contents(given: &str) -> bool {
    given.trim_end().contains('\n') || given.contains(": ") || given.trim_start().starts_with('{')
}

/// A broken kubeconfig is an error, and never a reason to use the ambient one.
fn given_kubeconfig(given: &str, root: &Path) -> Result<Kubeconfig, Problem> {
    if is_contents(given) {
        return Kubeconfig::from_yaml(given).map_err(|e| unusable("the `kubeconfig` setting", &e));
    }
    let resolve = |path: PathBuf| match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => root.join(path),
    };
    let paths = env::split_paths(given.trim_end()).filter(|path| !path.as_os_str().is_empty());
    merge(paths.map(resolve))?.ok_or_else(|| {
        // Encoded contents look like a path, and hold credentials.
        let named = if given.len() <= LONGEST_PATH { format!("`{given}`") } else { "file".into() };
        Problem::new(format!("the kubeconfig {named} does not exist"))
            .hint("set the provider's `kubeconfig` to a file, or to the contents of one")
    })
}

fn listed_paths() -> Option<Vec<PathBuf>> {
    let list = env::var_os("KUBECONFIG").filter(|list| !list.is_empty())?;
    Some(env::split_paths(&list).collect())
}

fn ambient_paths() -> Vec<PathBuf> {
    let usual = || env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect();
    listed_paths().unwrap_or_else(usual)
}

/// Merges the files that exist, as `kubectl` does.
fn merge(paths: impl IntoIterator<Item = PathBuf>) -> Result<Option<Kubeconfig>, Problem> {
    paths.into_iter().filter(|path| path.exists()).try_fold(
        None,
        |merged: Option<Kubeconfig>, path| {
            Kubeconfig::read_from(&path)
                .and_then(|next| merged.unwrap_or_default().merge(next))
                .map(Some)
                .map_err(|error| unusable(&format!("the kubeconfig {}", path.display()), &error))
        },
    )
}

fn unusable(what: &str, error: &KubeconfigError) -> Problem {
    // Later lines of a parse error quote the file, which holds credentials.
    let reason = error.to_string().lines().next().unwrap_or_default().to_owned();
    Problem::new(format!("cannot use {what}")).detail(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KUBECONFIG: &str = "
current-context: one
contexts: [{name: one, context: {cluster: one}}, {name: two, context: {cluster: two, namespace: shop}}]
clusters:
  - {name: one, cluster: {server: 'https://127.0.0.1:1'}}
  - {name: two, cluster: {server: 'https://127.0.0.1:2'}}
";

    async fn load(kubeconfig: &str, context: &str) -> Result<(Config, String), Problem> {
        let kubeconfig = Some(Secret::new(kubeconfig.to_owned()));
        Access { kubeconfig, context: Some(context.into()), cluster: None }
            .load(Path::new("/no"))
            .await
    }

    #[tokio::test]
    async fn a_context_chooses_the_cluster_and_namespace() {
        let (config, _) = load(KUBECONFIG, "two").await.unwrap();
        assert_eq!((&*config.default_namespace, config.cluster_url.port_u16()), ("shop", Some(2)));
    }

    #[tokio::test]
    async fn a_missing_context_or_file_is_named() {
        let problem = load(KUBECONFIG, "three").await.unwrap_err().to_string();
        assert!(problem.contains("no context `three`") && problem.contains("[one, two]"));
        let problem = load("/no/such/file", "one").await.unwrap_err();
        assert_eq!(problem.message, "the kubeconfig `/no/such/file` does not exist");
    }

    #[tokio::test]
    async fn a_broken_kubeconfig_is_not_quoted() {
        let encoded = "hunter2".repeat(40);
        for given in ["users:\n- user: {token: hunter2\n", "users: hunter2", &encoded] {
            let problem = load(given, "one").await.unwrap_err();
            assert!(!problem.to_string().contains("hunter2"), "{problem}");
        }
    }
}
