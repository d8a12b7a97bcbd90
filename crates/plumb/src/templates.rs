//! The projects that `plumb new` starts from. Their files are in `templates/`.

use plumb_core::{ProjectName, yaml};
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Template {
    /// A Deployment and its Service, in Python
    KubernetesPython,
    /// The same in TypeScript
    KubernetesTypescript,
    /// The same in Go
    KubernetesGo,
    /// A VPC and an EKS cluster with its nodes, in Python
    #[value(alias = "kubernetes-aws-python")]
    EksPython,
    /// The same in TypeScript
    #[value(alias = "kubernetes-aws-typescript")]
    EksTypescript,
    /// The same in Go
    #[value(alias = "kubernetes-aws-go")]
    EksGo,
}

/// A file that is only for version control, and so gives way to one that is there.
pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// `go.mod` is kept under another name, since without a `go.sum` it is no module yet.
macro_rules! files {
    ($folder:literal: $($name:literal $(+ $suffix:literal)?),*) => {
        vec![$(($name, include_str!(concat!("../templates/", $folder, "/", $name $(, $suffix)?)))),*]
    };
}

impl Template {
    pub(crate) fn needs_aws(self) -> bool {
        matches!(self, Self::EksPython | Self::EksTypescript | Self::EksGo)
    }

    /// Each file's name and text.
    pub(crate) fn files(
        self,
        name: &ProjectName,
        description: Option<&str>,
    ) -> Vec<(&'static str, String)> {
        let python =
            ("\n  name: python\n  options:\n    virtualenv: venv", "__pycache__/\nvenv/\n");
        let (node, go) = ((" nodejs", "node_modules/\n"), (" go", ""));
        let ((runtime, ignored), mut files) = match self {
            Self::KubernetesPython => {
                (python, files!("kubernetes-python": "__main__.py", "requirements.txt"))
            }
            Self::KubernetesTypescript => {
                (node, files!("kubernetes-typescript": "index.ts", "package.json", "tsconfig.json"))
            }
            Self::KubernetesGo => (go, files!("kubernetes-go": "main.go", "go.mod" + ".txt")),
            Self::EksPython => (python, files!("eks-python": "__main__.py", "requirements.txt")),
            Self::EksTypescript => {
                (node, files!("eks-typescript": "index.ts", "package.json", "tsconfig.json"))
            }
            Self::EksGo => (go, files!("eks-go": "main.go", "go.mod" + ".txt")),
        };
        files.extend((!ignored.is_empty()).then_some((IGNORE_FILE, ignored)));

        let usual = match self.needs_aws() {
            true => "A VPC and an EKS cluster",
            false => "A web server on Kubernetes",
        };
        let head = entry("name", name.as_str());
        let tail = entry("description", description.unwrap_or(usual));
        let project = ("Pulumi.yaml", format!("{head}{tail}runtime:{runtime}\n"));
        // Last, so that a folder which could not be filled is no project.
        files.into_iter().map(|(name, text)| (name, text.into())).chain([project]).collect()
    }
}

/// One entry of a mapping in block style, so that others can follow it.
fn entry(key: &str, text: &str) -> String {
    match yaml::write(&json!({key: text})) {
        flow if flow.starts_with('{') => format!("{key}: {}\n", yaml::from_json(&json!(text))),
        block => block,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_looks_like_a_number_stays_text() {
        for name in ["shop", "2024", "0x1F", "0o17", "0b11", "1_000", "1e3", "1.", ".5", "no"] {
            let files = Template::KubernetesGo.files(&name.parse().unwrap(), Some(name));
            let (_, project) = files.last().unwrap();
            let (read, _) = yaml::documents::<serde_json::Value>(project).unwrap();
            assert_eq!(read, [json!({"name": name, "description": name, "runtime": "go"})]);
        }
    }
}
