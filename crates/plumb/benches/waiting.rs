//! What waiting costs as more objects wait, and how soon a dependent follows one that is ready.
//!
//! `docs/performance.md` gives the method and the results.

#![allow(clippy::print_stdout, reason = "the table is the result")]

mod support;

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, Client, ResourceExt as _,
    api::{ListParams, Patch, PatchParams},
    runtime::wait::await_condition,
};
use serde_json::{Value as Json, json};
use tokio::time::sleep;

use self::support::{Home, REQUIREMENTS, Result, folder, output, spread};

const COUNTS: [usize; 3] = [25, 100, 500];
/// How many Deployments are let go, one after the other.
const SAMPLES: usize = 25;
/// For how long requests are counted, after as long a pause.
const WINDOW: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(600);

/// Each Deployment's pod can't pull its image, until its annotation is taken off.
const PROGRAM: &str = r#"
import os
from pulumi import ResourceOptions
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import ConfigMap

for n in range(int(os.environ["DEPLOYMENTS"])):
    name = f"app-{n}"
    metadata = {"labels": {"app": name}, "annotations": {"sandbox.plumb/fail": "pull"}}
    template = {"metadata": metadata, "spec": {"containers": [{"name": "app", "image": "app"}]}}
    spec = {"selector": {"match_labels": {"app": name}}, "template": template}
    app = Deployment(name, metadata={"name": name}, spec=spec)
    ConfigMap(name, ResourceOptions(depends_on=[app]), metadata={"name": name})
"#;

/// plumb's requests so far, as the audit log has them at this `stage`.
fn requests(home: &Home, stage: &str) -> Result<Vec<Json>> {
    let log = fs_err::read_to_string(home.audit_log())?;
    let own = log.lines().filter(|line| line.contains(r#""userAgent":"plumb/"#));
    Ok(own.flat_map(serde_json::from_str::<Json>).filter(|it| it["stage"] == stage).collect())
}

async fn until_stuck(client: &Client, count: usize) -> Result<()> {
    let pods = Api::<Pod>::default_namespaced(client.clone());
    let is_stuck =
        |pod: &&Pod| pod.status.as_ref().is_some_and(|it| it.container_statuses.is_some());
    while pods.list(&ListParams::default()).await?.iter().filter(is_stuck).count() < count {
        sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}

/// Mends a Deployment's pod. Returns the milliseconds from its being ready to its ConfigMap's being there.
async fn release(client: &Client, name: &str) -> Result<f64> {
    let is_ready = |it: Option<&Deployment>| {
        it.and_then(|it| it.status.as_ref()?.available_replicas) == Some(1)
    };
    let exists = |it: Option<&ConfigMap>| it.is_some();
    let ready = async {
        await_condition(Api::default_namespaced(client.clone()), name, is_ready).await?;
        Result::<_>::Ok(Instant::now())
    };
    let written = async {
        await_condition(Api::default_namespaced(client.clone()), name, exists).await?;
        Ok(Instant::now())
    };
    let mend = async {
        // The watches above begin meanwhile.
        sleep(Duration::from_millis(300)).await;
        let pods = Api::<Pod>::default_namespaced(client.clone());
        let patch = Patch::Merge(json!({"metadata": {"annotations": null}}));
        for pod in pods.list(&ListParams::default().labels(&format!("app={name}"))).await? {
            pods.patch(&pod.name_any(), &PatchParams::default(), &patch).await?;
        }
        Ok(())
    };
    let (ready, written, ()) = tokio::try_join!(ready, written, mend)?;
    Ok(written.duration_since(ready).as_secs_f64() * 1000.0)
}

/// A row of the table, for an `up` that is under way.
async fn measure(home: &Home, count: usize) -> Result<String> {
    let client = home.client().await?;
    until_stuck(&client, count).await?;

    sleep(WINDOW).await;
    let (began, before) = (Instant::now(), requests(home, "ResponseComplete")?.len());
    sleep(WINDOW).await;
    let (seconds, after) =
        (began.elapsed().as_secs_f64(), requests(home, "ResponseComplete")?.len());
    let rate = (after - before) as f64 / seconds;

    let mut delays = Vec::new();
    for n in 0..SAMPLES {
        delays.push(release(&client, &format!("app-{n}")).await?);
    }
    let [least, median, greatest] = spread(delays);
    let watches =
        requests(home, "ResponseStarted")?.iter().filter(|it| it["verb"] == "watch").count();
    Ok(format!(
        "| {count} | {watches} | {rate:.0} | {median:.0} ms | {least:.0} to {greatest:.0} ms |"
    ))
}

#[tokio::main]
async fn main() -> Result<()> {
    // It fails if it has been done before.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let about = "{name: waiting, runtime: {name: python, options: {virtualenv: ../venv}}}";
    let files =
        [("Pulumi.yaml", about), ("requirements.txt", REQUIREMENTS), ("__main__.py", PROGRAM)];
    let (home, project) = (Home::new()?, folder("waiting", &files)?);
    output(home.plumb("install").current_dir(&project))?;

    println!(
        "| Deployments waiting | Watches | Requests a second | Ready to written, median | Range |"
    );
    println!("|---|---|---|---|---|");
    for count in COUNTS {
        output(&mut home.plumb("sandbox start"))?;
        let mut up = tokio::process::Command::from(home.plumb("up --sandbox --skip-preview"));
        up.env("DEPLOYMENTS", count.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut up = up.current_dir(&project).kill_on_drop(true).spawn()?;
        println!("{}", tokio::time::timeout(PATIENCE, measure(&home, count)).await??);
        up.kill().await?;
        output(&mut home.plumb("sandbox reset"))?;
    }
    Ok(())
}
