//! How the emulator is installed, and what becomes of a stack when it stops.

use std::{os::unix::fs::PermissionsExt as _, path::Path};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;

use crate::support::{Home, Project, aws, until};

const PROGRAM: &str = r#"
    import json, pulumi_aws as aws
    cluster = aws.eks.Cluster(
        "shop", name="shop", role_arn="arn:aws:iam::123456789012:role/eks",
        vpc_config={"subnet_ids": aws.ec2.get_subnets().ids[:2]},
    )
    login = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws",
             "args": ["eks", "get-token", "--cluster-name", "shop"]}
    kubeconfig = pulumi.Output.json_dumps({
        "current-context": "eks",
        "contexts": [{"name": "eks", "context": {"cluster": "eks", "user": "eks"}}],
        "users": [{"name": "eks", "user": {"exec": login}}],
        "clusters": [{"name": "eks", "cluster": {
            "server": cluster.endpoint, "certificate-authority-data": cluster.certificate_authority.data}}],
    })
    ConfigMap("in-eks", opts=ResourceOptions(provider=k8s.Provider("eks", kubeconfig=kubeconfig)))
    ConfigMap("in-sandbox")"#;

fn kill(pid: &str) {
    kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

/// The id of a server of the EKS cluster that has this kubeconfig.
fn server_beside(kubeconfig: &Path) -> String {
    let folder = kubeconfig.with_file_name("data/cluster");
    let mut processes = fs_err::read_dir("/proc").unwrap().flatten();
    let found = processes.find(|it| it.path().join("cwd").read_link().is_ok_and(|it| it == folder));
    found.unwrap().file_name().into_string().unwrap()
}

fn says_how_to_get_moto(home: &Home) {
    let attempt = |variable: &str, value: &str| {
        let mut command = home.command("sandbox env");
        command.env("PLUMB_CACHE", home.path.join("cache")).env(variable, value);
        crate::support::Running::start(command).wait()
    };
    attempt("PATH", "/no/programs").fails(&["cannot install moto", "3.11", "PLUMB_MOTO"]);
    attempt("PIP_NO_INDEX", "1").fails(&["cannot install moto", "PIP_INDEX_URL", "PLUMB_MOTO"]);
    attempt("PLUMB_MOTO", "/no/moto").fails(&["PLUMB_MOTO names `/no/moto`"]);
    attempt("PLUMB_MOTO", "/bin/false").fails(&["moto ended"]);
}

#[test]
fn a_stack_outlives_the_failure_of_its_cluster_and_the_loss_of_its_account() {
    let home = Home::new();
    let status = || home.plumb("sandbox status --json").json();
    home.plumb("sandbox start").ok();
    assert!(!home.sandbox_file("data/aws").exists());
    says_how_to_get_moto(&home);

    // A copy of one's own, which tells its id.
    aws::emulator();
    let (own, python) = (home.path.join("moto_server"), aws::moto_python());
    let script = format!("#!/bin/sh\necho $$ >\"$0.pid\"\nexec {python:?} -m moto.server \"$@\"");
    fs_err::write(&own, script).unwrap();
    fs_err::set_permissions(&own, std::fs::Permissions::from_mode(0o700)).unwrap();
    let mut project = Project::aws_python("emulator-lifetime", PROGRAM);
    project.set_env("PLUMB_HOME", &home.path);
    project.set_env("PLUMB_MOTO", &own);
    project.up().ok();
    let before = status();
    let is_tagged = |it: &Json| it["userAgent"].to_string().contains("project/emulator-lifetime/");
    assert!(home.aws_requests().iter().any(is_tagged), "no test could tell its own AWS writes");

    kill(&server_beside(before["clusters"][0]["kubeconfig"].as_str().unwrap().as_ref()));
    until("the cluster has failed", || {
        (status()["clusters"][0]["status"] == "failed").then_some(())
    });
    assert_eq!(status()["aws"], before["aws"]);

    kill(&fs_err::read_to_string(own.with_extension("pid")).unwrap());
    until("moto is missed", || status()["awsFailure"].is_string().then_some(()));
    project.up().says(&["has lost 2 resources", "2 created"]);
    assert_eq!(status()["aws"], before["aws"]);
    assert_ne!(status()["clusters"][0]["endpoint"], before["clusters"][0]["endpoint"]);

    home.plumb("sandbox stop").says(&["EKS clusters are gone"]);
    project.destroy().says(&["has lost 2 resources", "in-sandbox"]);
    assert!(status()["aws"].is_null());
}
