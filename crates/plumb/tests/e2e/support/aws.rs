//! A sandbox's emulator of AWS, as a bystander sees it: through boto3, and in its log.

use std::{cell::RefCell, collections::BTreeMap, path::PathBuf, process::Command};

use serde_json::Value as Json;

use super::{
    Home, Project, Running, cache,
    cluster::{Audit, Bystander, Write},
    plane, until,
};

/// The account that `--sandbox` uses. Any other twelve digits are an account too.
pub(crate) const ACCOUNT: &str = "123456789012";

/// What each boto3 snippet starts with.
const PRELUDE: &str = include_str!("boto3_prelude.py");

/// The shared sandbox's emulator, as the administrator of [`ACCOUNT`].
pub(crate) fn emulator() -> Aws {
    plane().aws(ACCOUNT)
}

/// An account's administrator, in `us-east-1`.
#[derive(Clone)]
pub(crate) struct Aws {
    /// What `plumb sandbox env` prints.
    pub(crate) variables: BTreeMap<String, String>,
}

impl Aws {
    pub(crate) fn endpoint(&self) -> &str {
        &self.variables["AWS_ENDPOINT_URL"]
    }

    /// The access key's id and secret.
    pub(crate) fn keys(&self) -> [&str; 2] {
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| self.variables[name].as_str())
    }

    /// Runs Python with the names of `boto3_prelude.py`, and returns what it passed to `give`.
    #[track_caller]
    pub(crate) fn boto3(&self, snippet: &str) -> Json {
        let mut python = Command::new(moto_python());
        python.args(["-I", "-c", PRELUDE, snippet]).env_clear().envs(&self.variables);
        Running::start(python).wait().json()
    }

    /// One call, such as `call("iam", "get_role", json!({"RoleName": name}))`. A refusal is
    /// `{"Error": {"Code": …}}`.
    #[track_caller]
    pub(crate) fn call(&self, service: &str, action: &str, arguments: Json) -> Json {
        let arguments = Json::from(arguments.to_string());
        self.boto3(&format!(
            "give(attempt(client({service:?}).{action}, **json.loads({arguments})))"
        ))
    }
}

/// The newest virtual environment that plumb has installed moto into. It has boto3 too.
pub(crate) fn moto_python() -> PathBuf {
    let folders = fs_err::read_dir(cache("plumb")).unwrap().map(|entry| entry.unwrap().path());
    let whole = folders
        .filter(|it| it.to_string_lossy().contains("/moto-") && it.join("installed").exists());
    whole.max().unwrap().join("bin/python")
}

impl Home {
    /// Starts its sandbox's emulator unless it runs.
    pub(crate) fn aws(&self, account: &str) -> Aws {
        let variables = self.plumb(&format!("sandbox env --json --account {account}")).json();
        Aws { variables: serde_json::from_value(variables).unwrap() }
    }

    /// The requests that its emulator has answered, with `service`, `action`, `writes`, `status`,
    /// `accessKey`, `account`, `region` and `userAgent`.
    pub(crate) fn aws_requests(&self) -> Vec<Json> {
        let log =
            fs_err::read_to_string(self.sandbox_file("data/logs/aws.log")).unwrap_or_default();
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// What `sandbox status` says of the EKS cluster with this name or ARN, if there is one.
    pub(crate) fn eks_status(&self, name: &str) -> Option<Json> {
        let status = self.plumb("sandbox status --json").json();
        let mut clusters = status["clusters"].as_array()?.iter();
        clusters.find(|it| it["name"] == name || it["arn"] == name).cloned()
    }

    /// The EKS cluster with this name or ARN, once it exists and answers.
    pub(crate) fn eks(&self, name: &str) -> Eks {
        let status = until("the EKS cluster answers", || {
            let status = self.eks_status(name)?;
            assert_ne!(status["status"], "failed", "{}", status["failure"]);
            (status["status"] == "running").then_some(status)
        });
        let text = |key: &str| status[key].as_str().unwrap().to_owned();
        let cluster = &*Box::leak(Box::new(Bystander::new(text("kubeconfig").as_ref())));
        let audit = Audit::from_start(cluster, text("auditLog").into()).into();
        Eks { endpoint: text("endpoint"), cluster, audit }
    }
}

/// An EKS cluster, as its administrator.
pub(crate) struct Eks {
    pub(crate) endpoint: String,
    pub(crate) cluster: &'static Bystander,
    audit: RefCell<Audit>,
}

impl Eks {
    /// What `project` has written here since the last call, or since the cluster began.
    pub(crate) fn audit(&self, project: &Project) -> Vec<Write> {
        self.audit.borrow_mut().writes(&project.name)
    }

    /// As [`Self::audit`], in short: `create configmaps`.
    pub(crate) fn writes(&self, project: &Project) -> Vec<String> {
        self.audit(project).into_iter().map(|write| write.what).collect()
    }
}

/// What a project's AWS providers add to their user agent.
pub(super) fn agent(project: &str) -> String {
    format!("project/{project}/0")
}

impl Project {
    /// Makes an account of the emulator the machine's own, for runs without `--sandbox`.
    ///
    /// A bucket also needs `aws:httpProxy` to be the endpoint, and `aws:s3UsePathStyle`.
    pub(crate) fn use_aws(&mut self, account: &str) -> Aws {
        let aws = self.home.aws(account);
        aws.variables.iter().for_each(|(name, value)| self.set_env(name, value));
        aws
    }

    /// Every request of its AWS providers so far, as [`Home::aws_requests`] gives them.
    pub(crate) fn aws_requests(&self) -> Vec<Json> {
        let (mut requests, agent) = (self.home.aws_requests(), agent(&self.name));
        requests.retain(|it| it["userAgent"].as_str().is_some_and(|it| it.contains(&agent)));
        requests
    }

    /// Its writes since the last call, refused ones included: `iam CreateRole`, `eks POST /clusters`.
    pub(crate) fn aws_writes(&self) -> Vec<String> {
        let short = |it: Json| ["service", "action"].map(|key| it[key].as_str().unwrap()).join(" ");
        let writes = self.aws_requests().into_iter().filter(|it| it["writes"] == true);
        let mut writes: Vec<_> = writes.map(short).collect();
        writes.split_off(self.aws_seen.replace(writes.len()).min(writes.len()))
    }
}
