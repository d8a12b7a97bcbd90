//! The kubeconfig of a cluster, which logs in by `aws eks get-token`.

use plumb_core::{Map, Problem, Value};
use serde::Deserialize;
use serde_json::json;

use crate::{
    facts::region,
    kit::{Resource, Val, as_json},
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Login {
    role_arn: Option<String>,
    profile_name: Option<String>,
}

/// The kubeconfig as JSON text. `login` may have a `roleArn` and a `profileName`.
pub(super) fn of(cluster: &Resource, login: &Val) -> Result<Val, Problem> {
    let facts = ["name", "endpoint", "certificateAuthority.data"].map(|it| cluster.out(it));
    list![Val::from_iter(facts), region(cluster), login].derive(
        |([name, endpoint, authority], region, login): ([String; 3], String, Option<Login>)| {
            let args = ["--region", &region, "eks", "get-token", "--cluster-name", &name];
            Ok(text(&endpoint, &authority, &args, &login.unwrap_or_default()))
        },
    )
}

pub(super) fn parsed(text: &Val) -> Val {
    text.map(|text| text.as_str().and_then(as_json))
}

/// `Cluster.getKubeconfig`: the cluster's own kubeconfig, with another login.
pub(crate) fn method(args: &Map, cluster: &Map) -> Result<Map, Problem> {
    let mut login = args.clone();
    login.remove("__self__");
    if let Some(key) = login.keys().find(|key| !["roleArn", "profileName"].contains(&key.as_str()))
    {
        return Err(Problem::unsupported(format_args!("the argument `{key}` of `getKubeconfig`")));
    }
    let own = Val::from(cluster.get("kubeconfig").cloned().unwrap_or(Value::Unknown));
    let (place, args) = (own.at("clusters.0.cluster"), own.at("users.0.user.exec.args"));
    let facts = list![place.at("server"), place.at("certificate-authority-data")];
    let result = list![facts, args, Value::Object(login)].derive(
        |([endpoint, authority], args, login): ([String; 2], Vec<String>, Login)| {
            let args = args.iter().map(String::as_str);
            let args: Vec<_> = args.take_while(|it| !["--output", "--role"].contains(it)).collect();
            Ok(text(&endpoint, &authority, &args, &login))
        },
    )?;
    Ok(Map::from([("result".into(), result.value)]))
}

/// The keys are in the order that Pulumi has, since programs store this text in other resources.
fn text(endpoint: &str, authority: &str, args: &[&str], login: &Login) -> String {
    let mut args = [args, &["--output", "json"]].concat();
    for (flag, value) in [("--role", &login.role_arn), ("--profile", &login.profile_name)] {
        args.extend(value.iter().filter(|it| !it.is_empty()).flat_map(|it| [flag, it]));
    }
    let (server, authority, args) = (json!(endpoint), json!(authority), json!(args));
    let version = json!("client.authentication.k8s.io/v1beta1");
    let info = format!(r#"{{"apiVersion": {version}}}"#);
    let env = json!([{"name": "KUBERNETES_EXEC_INFO", "value": info}]);
    [
        r#"{"apiVersion":"v1","clusters":[{"cluster":"#,
        &format!(r#"{{"server":{server},"certificate-authority-data":{authority}}}"#),
        r#","name":"kubernetes"}],"contexts":[{"context":{"cluster":"kubernetes","user":"aws"},"#,
        r#""name":"aws"}],"current-context":"aws","kind":"Config","#,
        r#""users":[{"name":"aws","user":{"exec":"#,
        &format!(r#"{{"apiVersion":{version},"command":"aws","args":{args},"env":{env}}}"#),
        "}}]}",
    ]
    .concat()
}
