//! Names that a program leaves to be drawn, as Pulumi's AWS plugin draws them.

use plumb_core::{Map, Problem, Urn, Value};

use crate::{
    Package,
    schema::{Field, Schema, Type},
};

/// The input that lists those which the program did not set. Pulumi's plugins keep it too.
pub(crate) const DEFAULTS: &str = "__defaults";
const SUFFIX_LENGTH: usize = 7;

/// How a type's name is made of the resource's.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// `name-1a2b3c4`.
    Plain,
    Lower,
    /// In lower case, with no dash.
    Joined,
    /// After this prefix.
    Prefixed(&'static str),
    /// With `.fifo` at the end, if this input is true.
    Fifo(&'static str),
    /// With nothing drawn.
    Verbatim,
}

/// The attribute that names a type's objects, the most that it may hold, and its style.
fn rule(type_name: &str) -> Option<(&'static str, usize, Style)> {
    Some(match type_name.strip_prefix("aws_")? {
        "directory_service_directory" | "route53_record" => return None,
        "cloudwatch_event_rule" | "iam_role" => ("name", 64, Style::Plain),
        "cloudwatch_event_target" => ("target_id", 255, Style::Plain),
        "cloudwatch_metric_alarm" => ("alarm_name", 255, Style::Plain),
        "codedeploy_deployment_config" => ("deployment_config_name", 255, Style::Plain),
        "db_instance" => ("identifier", 63, Style::Joined),
        "db_option_group"
        | "db_parameter_group"
        | "db_subnet_group"
        | "elasticache_subnet_group"
        | "rds_cluster_parameter_group" => ("name", 255, Style::Lower),
        "efs_file_system" => ("creation_token", 255, Style::Plain),
        "eks_fargate_profile" => ("fargate_profile_name", 255, Style::Plain),
        "eks_node_group" => ("node_group_name", 255, Style::Plain),
        "elasticache_cluster" => ("cluster_id", 50, Style::Lower),
        "elasticache_replication_group" => ("replication_group_id", 40, Style::Lower),
        "elasticsearch_domain" | "opensearch_domain" => ("domain_name", 28, Style::Lower),
        "key_pair" => ("key_name", 255, Style::Plain),
        "kms_alias" => ("name", 238, Style::Prefixed("alias/")),
        "lambda_function" => ("function_name", 64, Style::Plain),
        "lambda_permission" => ("statement_id", 100, Style::Plain),
        "mq_broker" => ("broker_name", 55, Style::Plain),
        "msk_cluster" | "msk_serverless_cluster" => ("cluster_name", 64, Style::Plain),
        "s3_bucket" => ("bucket", 63, Style::Lower),
        "s3_bucket_object" | "s3_object" => ("key", 1024, Style::Verbatim),
        "sns_topic" => ("name", 256, Style::Fifo("fifoTopic")),
        "sqs_queue" => ("name", 80, Style::Fifo("fifoQueue")),
        _ => ("name", 255, Style::Plain),
    })
}

/// The naming of one type.
pub(crate) struct Naming<'a> {
    schema: &'a Schema,
    field: &'a Field,
    limit: usize,
    style: Style,
}

impl<'a> Naming<'a> {
    /// `None` if the type's objects have no name to draw.
    pub(crate) fn of(schema: &'a Schema) -> Option<Self> {
        let (name, limit, style) = rule(schema.name).filter(|_| schema.package == Package::Aws)?;
        let field = schema.field(name).filter(|it| it.is_input && matches!(it.ty, Type::String))?;
        Some(Self { schema, field, limit, style })
    }

    /// The attribute that holds the name.
    pub(crate) fn attribute(&self) -> &'a str {
        &self.field.name
    }

    /// The input that holds the name.
    pub(crate) fn property(&self) -> &'a str {
        &self.field.property
    }

    /// Gives `inputs` a name unless they have one: that which `prior` was given, or a new one.
    ///
    /// If `is_ignored`, the name in `inputs` is a copy of the recorded one, drawn or not.
    pub(crate) fn complete(
        &self,
        inputs: &mut Map,
        prior: Option<&Map>,
        is_ignored: bool,
        (urn, seed): (&Urn, u64),
    ) -> Result<(), Problem> {
        let property = self.property();
        let prefix = self.schema.field(&format!("{}_prefix", self.field.name));
        let kept = prior.filter(|it| !self.is_chosen(it)).and_then(|it| given(it, property));
        let has_prefix =
            |inputs: &Map| prefix.is_some_and(|it| given(inputs, &it.property).is_some());
        // An older plugin of Pulumi's has left this name to the provider, and so it stays.
        let is_providers = self.field.is_computed
            && prior.is_some_and(|it| given(it, property).is_none() && !has_prefix(it));
        let is_ours = if given(inputs, property).is_some() {
            is_ignored && kept.is_some()
        } else if has_prefix(inputs) || is_providers {
            false
        } else {
            let name = kept.cloned().map_or_else(|| self.draw(inputs, urn, seed), Ok)?;
            inputs.insert(property.to_owned(), name);
            true
        };
        inputs.insert(
            DEFAULTS.into(),
            Value::Array(Vec::from_iter(is_ours.then(|| property.into()))),
        );
        Ok(())
    }

    /// Whether the program has set the name. That of an imported object counts as drawn.
    pub(crate) fn is_chosen(&self, inputs: &Map) -> bool {
        let is_listed = match inputs.get(DEFAULTS) {
            Some(Value::Array(listed)) => listed.contains(&self.property().into()),
            _ => true,
        };
        given(inputs, self.property()).is_some() && !is_listed
    }

    /// Whether the name has a part that was drawn, so that no other object can have had it.
    pub(crate) fn is_unique(&self, inputs: &Map) -> bool {
        self.style != Style::Verbatim
            && given(inputs, self.property()).is_some()
            && !self.is_chosen(inputs)
    }

    fn draw(&self, inputs: &Map, urn: &Urn, seed: u64) -> Result<Value, Problem> {
        let (base, suffix) = (urn.name(), suffix(urn, seed));
        let is_true = |key| inputs.get(key).map(Value::exposed) == Some(&Value::Bool(true));
        let name = match self.style {
            Style::Lower => format!("{base}-{suffix}").to_lowercase(),
            Style::Joined => format!("{base}{suffix}").to_lowercase(),
            Style::Prefixed(prefix) if !base.starts_with(prefix) => {
                format!("{prefix}{base}-{suffix}")
            }
            Style::Fifo(flag) if is_true(flag) => format!("{base}-{suffix}.fifo"),
            Style::Verbatim => base.to_owned(),
            _ => format!("{base}-{suffix}"),
        };
        if name.chars().count() > self.limit {
            let (property, limit) = (self.property(), self.limit);
            return Err(Problem::new(format!("the name `{name}` is over {limit} characters long"))
                .hint(format!("give the resource a shorter name, or set `{property}`")));
        }
        Ok(name.into())
    }
}

fn suffix(urn: &Urn, seed: u64) -> String {
    let chance = [&seed.to_le_bytes(), urn.as_str().as_bytes()].concat();
    plumb_core::digest(chance)[..SUFFIX_LENGTH].to_owned()
}

/// Names a role's inline policies that have no name, which the provider would silently skip.
pub(crate) fn complete_policies(inputs: &mut Map, prior: Option<&Map>, (urn, seed): (&Urn, u64)) {
    const POLICIES: &str = "inlinePolicies";
    let Some(Value::Array(policies)) = inputs.get_mut(POLICIES).map(Value::exposed_mut) else {
        return;
    };
    let mark = Value::Array(vec!["name".into()]);
    let mut kept = match prior.and_then(|it| it.get(POLICIES)).map(Value::exposed) {
        Some(Value::Array(recorded)) => recorded.as_slice(),
        _ => &[],
    }
    .iter()
    .filter_map(|it| it.get("name").filter(|_| it.get(DEFAULTS) == Some(&mark)));
    for (index, policy) in (0..).zip(policies.iter_mut().filter_map(Value::as_object_mut)) {
        if given(policy, "name").is_none() && given(policy, "policy").is_some() {
            let draw =
                || format!("{}-{}", urn.name(), suffix(urn, seed.wrapping_add(index))).into();
            policy.insert("name".into(), kept.next().cloned().unwrap_or_else(draw));
            policy.insert(DEFAULTS.into(), mark.clone());
        }
    }
}

/// Recorded inputs without those that the program did not set.
pub(crate) fn declared(inputs: &Map) -> Map {
    let mut declared = inputs.clone();
    if let Some(Value::Array(listed)) = inputs.get(DEFAULTS) {
        declared.retain(|key, _| !listed.contains(&key.as_str().into()));
    }
    declared
}

fn given<'a>(inputs: &'a Map, property: &str) -> Option<&'a Value> {
    inputs.get(property).filter(|it| *it.exposed() != Value::Null)
}

/// Whether an object must go before its successor comes, as both would be one thing in AWS.
pub(crate) fn deletes_first(schema: &Schema, inputs: &Map) -> bool {
    const NAMELESS: [&str; 9] = [
        "aws_cloudwatch_log_subscription_filter",
        "aws_ecr_lifecycle_policy",
        "aws_efs_mount_target",
        "aws_iam_account_alias",
        "aws_iam_group_policy_attachment",
        "aws_iam_policy_attachment",
        "aws_iam_role_policy_attachment",
        "aws_iam_user_policy_attachment",
        "aws_security_group_rule",
    ];
    NAMELESS.contains(&schema.name) || Naming::of(schema).is_some_and(|it| it.is_chosen(inputs))
}

#[cfg(test)]
mod tests;
