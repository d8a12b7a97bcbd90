"""What no rule pairs. Each entry was checked against both sides' documentation."""

TYPES: dict[str, str] = {}
"""The type of a token, without the provider's prefix. It is empty if there is none."""

RENAMED: dict[str, dict[str, str]] = {
    "aws_cloudwatch_log_subscription_filter": {"log_group_name": "logGroup"},
    "aws_cloudwatch_metric_alarm": {"alarm_name": "name"},
    "aws_lambda_function": {"filename": "code", "function_name": "name"},
    "aws_lambda_layer_version": {"filename": "code"},
    "aws_lambda_permission": {"function_name": "function"},
    "aws_s3_bucket_website_configuration": {"routing_rules": "routingRuleDetails"},
}
"""By type: the property of an attribute, at any depth."""
