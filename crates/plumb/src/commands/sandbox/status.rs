use plumb_core::Problem;
use plumb_sandbox::{AwsStatus, EksCluster, EksState, Running, Sandbox, Status};
use serde_json::json;

use crate::{
    context::Context,
    display::{
        Stream,
        text::{self, Line, Tone},
    },
};

/// Say whether the sandbox runs, and where
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context, sandbox: &Sandbox) -> Result<(), Problem> {
        let mut facts = match sandbox.status().await? {
            Status::Stopped { failure } => {
                let failure = failure.map(|problem| ("failure", json!(problem.to_string())));
                [("status", json!("stopped"))].into_iter().chain(failure).collect()
            }
            Status::Starting { pid } => vec![("status", json!("starting")), ("pid", json!(pid))],
            Status::Running(Running { server, version, pid, webhooks }) => vec![
                ("status", json!("running")),
                ("server", json!(server)),
                ("version", json!(version)),
                ("webhooks", json!(webhooks)),
                ("pid", json!(pid)),
                ("kubeconfig", json!(sandbox.kubeconfig_path().to_string_lossy())),
                ("auditLog", json!(sandbox.audit_log_path().to_string_lossy())),
            ],
        };
        let mut clusters = Vec::new();
        match sandbox.aws_status()? {
            AwsStatus::Stopped => {}
            AwsStatus::Failed(problem) => facts.push(("awsFailure", json!(problem.to_string()))),
            AwsStatus::Running { endpoint, clusters: all } => {
                let log = json!(sandbox.aws_log_path().to_string_lossy());
                facts.extend([("aws", json!(endpoint)), ("awsLog", log)]);
                facts.extend(self.json.then(|| ("clusters", json!(all))));
                clusters = all;
            }
        }
        if self.json {
            cx.ui.json(&facts.into_iter().collect());
            return Ok(());
        }
        facts.extend(clusters.iter().map(|it| ("cluster", json!(describe(it)))));
        for (name, fact) in facts {
            let fact = fact.as_str().map_or_else(|| fact.to_string(), str::to_owned);
            let mut label = Line::new(Tone::Strong, format!("{name}:"));
            for line in text::foreign(&fact) {
                cx.ui.lines(Stream::Out, &[std::mem::take(&mut label).pad(12).append(line)]);
            }
        }
        Ok(())
    }
}

fn describe(EksCluster { arn, endpoint, state, .. }: &EksCluster) -> String {
    match state {
        EksState::Starting => format!("{arn} is starting at {endpoint}"),
        EksState::Running => format!("{arn} is running at {endpoint}"),
        EksState::Failed(why) => format!("{arn} has failed: {why}"),
    }
}
