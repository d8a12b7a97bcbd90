//! Answers the API servers' webhooks: whose a token is, and what an access policy allows.

use jiff::Timestamp;
use k8s_openapi::api::authorization::v1::{SubjectAccessReview, SubjectAccessReviewSpec};
use kube::{Api, Client, api::PostParams};
use plumb_core::lock;
use serde_json::{Value as Json, json};

use super::{
    Eks, Hosted, Outcome,
    aws_auth::{self, Mapping},
    catalog, chores,
    cluster::{Cluster, Mode},
    parts::{items, text},
    token,
};
use crate::aws::{
    answer::Refusal,
    call::Call,
    keys::{Keys, Principal},
};

/// How the webhooks' paths begin. No bucket can have this name.
pub(in crate::aws) const JUDGE: &str = "/_eks/";

impl Eks {
    /// Answers a TokenReview or a SubjectAccessReview.
    pub(in crate::aws) async fn judge(&self, call: &Call, keys: &Keys) -> Outcome {
        let segments = call.segments();
        let [_, port, question] = &segments[..] else { return Err(catalog::unknown(call)) };
        let is_asked = |it: &&Hosted| port.parse() == Ok(it.instance.port);
        let hosted = lock(&self.clusters).values().find(is_asked).cloned();
        let Hosted { cluster, instance } = hosted.ok_or(Refusal::missing("no such cluster"))?;
        let client = instance.client.get().ok_or(Refusal::untimely("the cluster is starting"))?;
        let review = call.json()?;
        let status = match question.as_str() {
            "authenticate" => {
                authenticate(&cluster, client, text(&review["spec"]["token"]), keys).await?
            }
            "authorize" => json!({"allowed": authorize(&cluster, client, &review["spec"]).await?}),
            _ => return Err(catalog::unknown(call)),
        };
        Ok(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "status": status}))
    }
}

/// The API server logs the reason for a refusal, and tells its caller none.
async fn authenticate(cluster: &Cluster, client: &Client, token: &str, keys: &Keys) -> Outcome {
    let refused = |why: &str| Ok(json!({"authenticated": false, "error": why}));
    let who = match token::verify(token, cluster.name(), keys, Timestamp::now()) {
        Ok(who) => who,
        Err(why) => return refused(&why),
    };
    let mut mapping = known_to_eks(cluster, &who);
    if mapping.is_none() && cluster.mode != Mode::Api {
        let object = chores::config_maps(client).get_opt(aws_auth::NAME).await;
        let data = object.map_err(Refusal::internal)?.and_then(|it| it.data).unwrap_or_default();
        mapping = aws_auth::find(&data, &who);
    }
    match mapping {
        Some(mapping) => Ok(json!({"authenticated": true, "user": user(&mapping, &who)})),
        None => refused(&format!("{} has no access to the cluster", who.arn)),
    }
}

/// What counts before `aws-auth`: an access entry or, where there are none, having made the cluster.
fn known_to_eks(cluster: &Cluster, who: &Principal) -> Option<Mapping> {
    let arn = who.canonical_arn();
    if cluster.mode == Mode::ConfigMap && cluster.creator.as_ref() == Some(&arn) {
        return Some(Mapping::new(&json!("kubernetes-admin"), &json!(["system:masters"])));
    }
    cluster.entry_of(&arn).map(|entry| Mapping::new(&entry["username"], &entry["kubernetesGroups"]))
}

fn user(Mapping { username, groups }: &Mapping, who: &Principal) -> Json {
    let session = who.session().unwrap_or_default();
    let fill = |template: &String| {
        template
            .replace("{{AccountID}}", who.account())
            .replace("{{SessionName}}", &session.replace('@', "-"))
            .replace("{{SessionNameRaw}}", session)
            .replace("{{EC2PrivateDNSName}}", session)
    };
    json!({
        "username": if username.is_empty() { who.canonical_arn() } else { fill(username) },
        "uid": format!("aws-iam-authenticator:{}", who.account()),
        "groups": groups.iter().map(fill).collect::<Json>(),
        "extra": {"arn": [who.arn], "canonicalArn": [who.canonical_arn()], "sessionName": [session]},
    })
}

/// Whether the caller's access policies allow what RBAC has not.
async fn authorize(cluster: &Cluster, client: &Client, request: &Json) -> Outcome<bool> {
    let roles = roles(cluster, request);
    if roles.is_empty() || roles.contains(&"cluster-admin") {
        return Ok(!roles.is_empty());
    }
    // Without `extra`, this question is left to RBAC when it comes back here.
    let spec = SubjectAccessReviewSpec {
        groups: Some(roles.into_iter().map(chores::group_for).collect()),
        user: None,
        extra: None,
        ..serde_json::from_value(request.clone()).map_err(Refusal::invalid)?
    };
    let review = SubjectAccessReview { spec, ..Default::default() };
    let answer = Api::all(client.clone()).create(&PostParams::default(), &review).await;
    Ok(answer.map_err(Refusal::internal)?.status.is_some_and(|it| it.allowed))
}

/// The ClusterRoles of the caller's policies whose scope covers the request.
fn roles(cluster: &Cluster, request: &Json) -> Vec<&'static str> {
    let Some(entry) = cluster.entry_of(text(&request["extra"]["canonicalArn"][0])) else {
        return Vec::new();
    };
    let namespace = text(&request["resourceAttributes"]["namespace"]);
    let names = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => !namespace.is_empty() && namespace.starts_with(start),
        None => pattern == namespace,
    };
    let covers = |scope: &Json| {
        scope["type"] == "cluster" || items(&scope["namespaces"]).iter().map(text).any(names)
    };
    let role = |policy: &Json| {
        let name = text(&policy["policyArn"]).rsplit('/').next()?;
        catalog::POLICIES.iter().find(|(it, _)| *it == name).map(|(_, role)| *role)
    };
    let policies = cluster.policies_of(text(&entry["principalArn"]));
    policies.filter(|it| covers(&it["accessScope"])).filter_map(role).collect()
}

#[cfg(test)]
mod tests {
    use super::{
        super::cluster::tests::{CREATOR, cluster},
        *,
    };

    fn request(arn: &str, namespace: &str) -> Json {
        json!({"extra": {"canonicalArn": [arn]}, "resourceAttributes": {"namespace": namespace}})
    }

    #[test]
    fn the_creator_stays_an_administrator_when_entries_are_turned_on() {
        let (mut cluster, creator) = (cluster("CONFIG_MAP"), Principal { arn: CREATOR.into() });
        assert_eq!(known_to_eks(&cluster, &creator).unwrap().groups, ["system:masters"]);
        let mode = json!({"accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"}});
        cluster.update_config(mode).unwrap();
        assert_eq!(known_to_eks(&cluster, &creator).unwrap().username, CREATOR);
        assert_eq!(roles(&cluster, &request(CREATOR, "")), ["cluster-admin"]);
    }

    #[test]
    fn a_policy_holds_only_in_its_namespaces() {
        let (mut cluster, role) = (cluster("API"), "arn:aws:iam::1:role/team/dev");
        cluster.add_entry(json!({"principalArn": role})).unwrap();
        let scope = json!({"type": "namespace", "namespaces": ["shop", "dev-*"]});
        let policy = catalog::policy_arn("AmazonEKSEditPolicy");
        cluster.associate(role, json!({"policyArn": policy, "accessScope": scope})).unwrap();
        let holds = |it| roles(&cluster, &request("arn:aws:iam::1:role/dev", it)) == ["edit"];
        assert_eq!(["shop", "dev-1", "shops", ""].map(holds), [true, true, false, false]);
    }
}
