//! How to find what an interrupted creation may have made. Nothing here does I/O.

use plumb_aws::Arn;
use plumb_core::{Map, Problem, Value};

use crate::{datum::Datum, schema::Schema};

/// The id by which a type is imported. `{name}` is an attribute, and `{account}` and `{partition}`
/// are the caller's.
fn pattern(type_name: &str) -> Option<&'static str> {
    Some(match type_name.strip_prefix("aws_")? {
        "autoscaling_group"
        | "cloudwatch_log_group"
        | "db_parameter_group"
        | "db_subnet_group"
        | "dynamodb_table"
        | "ecr_repository"
        | "eks_cluster"
        | "iam_group"
        | "iam_instance_profile"
        | "iam_role"
        | "iam_user"
        | "kms_alias"
        | "launch_configuration"
        | "placement_group"
        | "ssm_parameter" => "{name}",
        "cloudwatch_metric_alarm" => "{alarm_name}",
        "db_instance" => "{identifier}",
        "ecr_lifecycle_policy" | "ecr_repository_policy" => "{repository}",
        "eks_access_entry" => "{cluster_name}:{principal_arn}",
        "eks_access_policy_association" => "{cluster_name}#{principal_arn}#{policy_arn}",
        "eks_addon" => "{cluster_name}:{addon_name}",
        "eks_fargate_profile" => "{cluster_name}:{fargate_profile_name}",
        "eks_node_group" => "{cluster_name}:{node_group_name}",
        "iam_group_policy" => "{group}:{name}",
        "iam_group_policy_attachment" => "{group}/{policy_arn}",
        "iam_openid_connect_provider" => "arn:{partition}:iam::{account}:oidc-provider/{url}",
        "iam_policy" => "arn:{partition}:iam::{account}:policy{path}{name}",
        "iam_role_policy" => "{role}:{name}",
        "iam_role_policy_attachment" => "{role}/{policy_arn}",
        "iam_user_policy" => "{user}:{name}",
        "iam_user_policy_attachment" => "{user}/{policy_arn}",
        "key_pair" => "{key_name}",
        "lambda_function" => "{function_name}",
        "s3_bucket" => "{bucket}",
        "sns_topic" => "arn:{partition}:sns:{region}:{account}:{name}",
        "sqs_queue" => "https://sqs.{region}.{domain}/{account}/{name}",
        _ => return None,
    })
}

/// Whether the type has an [`import_id`].
pub(crate) fn can_find(schema: &Schema) -> bool {
    pattern(schema.name).is_some()
}

/// Whether [`import_id`] needs to know who calls.
pub(crate) fn needs_caller(schema: &Schema) -> bool {
    pattern(schema.name).is_some_and(|it| it.contains("{account}"))
}

/// The id of the object that `planned` describes, if it follows from that and the `caller`'s ARN.
pub(crate) fn import_id(schema: &Schema, planned: &Datum, caller: Option<&str>) -> Option<String> {
    let mut parts = pattern(schema.name)?.split(['{', '}']);
    let mut id = parts.next()?.to_owned();
    while let Some(name) = parts.next() {
        id += match name {
            "partition" => Arn::parse(caller?)?.partition,
            "account" => Arn::parse(caller?)?.account,
            "domain" => plumb_aws::domain(planned.get("region").text()?),
            "url" => planned.get(name).text()?.trim_start_matches("https://"),
            _ => planned.get(name).text()?,
        };
        id += parts.next()?;
    }
    Some(id)
}

/// Whether the name that can be drawn for the type is a part of its [`import_id`].
pub(crate) fn includes(schema: &Schema, attribute: &str) -> bool {
    pattern(schema.name).is_some_and(|it| it.contains(&format!("{{{attribute}}}")))
}

/// The inputs by which a person would know the object, as ` with …`. Secrets are masked.
pub(crate) fn description(inputs: &Map) -> String {
    const MOST: usize = 6;
    const LONGEST: usize = 120;
    let is_name = |key: &str| key == "tags" || key.to_lowercase().contains("name");
    let mut telling: Vec<_> = inputs
        .iter()
        .filter(|(key, it)| {
            *key == "tags" || matches!(it, Value::String(it) if it.len() <= LONGEST)
        })
        .collect();
    telling.sort_by_key(|(key, _)| !is_name(key));
    let shown = telling.iter().take(MOST).map(|(key, it)| format!("{key} {}", it.to_masked_json()));
    match shown.collect::<Vec<_>>().join(", ") {
        all if all.is_empty() => all,
        all => format!(" with {all}"),
    }
}

/// Whether an error is of a request that AWS gave no clear answer to, and may have carried out.
pub(crate) fn is_unanswered(problem: &Problem) -> bool {
    let signs = ["StatusCode: 0,", "StatusCode: 5", "request send failed"];
    problem.details.iter().any(|detail| signs.iter().any(|it| detail.contains(it)))
}

/// The status of an object that AWS is still working on.
pub(crate) fn work_in_progress(state: &Datum) -> Option<&str> {
    let busy = ["CREATING", "UPDATING", "DELETING"];
    state.get("status").text().filter(|it| busy.iter().any(|busy| it.eq_ignore_ascii_case(busy)))
}

/// Whether EKS has given up on creating the object. No other step leads to these statuses.
pub(crate) fn has_failed(schema: &Schema, state: &Datum) -> bool {
    schema.name.starts_with("aws_eks_")
        && matches!(state.get("status").text(), Some("FAILED" | "CREATE_FAILED"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{datum, map, schema};

    #[test]
    fn an_id_follows_from_the_plan_and_the_caller_or_not_at_all() {
        for (key, planned, expected) in [
            ("eks:NodeGroup", json!({"clusterName": "a", "nodeGroupName": "b"}), Some("a:b")),
            (
                "iam:Policy",
                json!({"name": "a", "path": "/b/"}),
                Some("arn:aws-cn:iam::1:policy/b/a"),
            ),
            (
                "iam:OpenIdConnectProvider",
                json!({"url": "https://a.test/b"}),
                Some("arn:aws-cn:iam::1:oidc-provider/a.test/b"),
            ),
            ("iam:Role", json!({"name": "?", "namePrefix": "a"}), None),
            ("ec2:Vpc", json!({"cidrBlock": "a"}), None),
        ] {
            let (schema, caller) = (schema(key), Some("arn:aws-cn:sts::1:assumed-role/a/b"));
            assert_eq!(import_id(&schema, &datum(&schema, planned), caller).as_deref(), expected);
        }
    }

    #[test]
    fn a_description_has_names_and_tags_first_and_no_secret() {
        let inputs =
            map(json!({"cidr": "a", "key": "!b", "size": 1, "tags": {"Name": "c", "d": "!e"}}));
        assert_eq!(description(&inputs), r#" with tags {"Name":"c","d":"[secret]"}, cidr "a""#);
    }
}
