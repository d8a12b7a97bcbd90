"""What no rule pairs."""

ELB = {
    "AppCookieStickinessPolicy": "app_cookie_stickiness_policy",
    "Attachment": "elb_attachment",
    "ListenerPolicy": "load_balancer_listener_policy",
    "LoadBalancer": "elb",
    "LoadBalancerBackendServerPolicy": "load_balancer_backend_server_policy",
    "LoadBalancerCookieStickinessPolicy": "lb_cookie_stickiness_policy",
    "LoadBalancerPolicy": "load_balancer_policy",
    "SslNegotiationPolicy": "lb_ssl_negotiation_policy",
    "getHostedZoneId": "elb_hosted_zone_id",
    "getLoadBalancer": "elb",
    "getServiceAccount": "elb_service_account",
}
LB = {
    "Listener": "lb_listener",
    "ListenerCertificate": "lb_listener_certificate",
    "ListenerRule": "lb_listener_rule",
    "LoadBalancer": "lb",
    "TargetGroup": "lb_target_group",
    "TargetGroupAttachment": "lb_target_group_attachment",
    "getListener": "lb_listener",
    "getLoadBalancer": "lb",
    "getTargetGroup": "lb_target_group",
}

TYPES = {
    "chime:VoiceConnectorOrganization": "chime_voice_connector_origination",
    "directoryservice:ConditionalForwader": "directory_service_conditional_forwarder",
    "directoryservice:LogService": "directory_service_log_subscription",
    "ec2:getVpcIamPool": "vpc_ipam_pool",
    "ec2:getVpcIamPoolCidrs": "vpc_ipam_pool_cidrs",
    "ec2:getVpcIamPools": "vpc_ipam_pools",
    "index:getElasticIp": "eip",
    "ses:ConfgurationSet": "ses_configuration_set",
    "vpc:getVpcEndpointAssociations": "vpc_endpoint_associations",
    **{f"applicationloadbalancing:{name}": f"a{it}" for name, it in LB.items()},
    **{f"elasticloadbalancing:{name}": it for name, it in ELB.items()},
    **{f"elasticloadbalancingv2:{name}": it for name, it in LB.items()},
}
"""The types of the tokens that only older SDKs have, without the provider's prefix."""

REST_API = ("authorizer", "deployment", "integration", "integration_response", "method")
REST_API += ("method_response", "method_settings", "model", "request_validator", "resource")

RENAMED = {
    **{f"aws_api_gateway_{it}": {"rest_api_id": "restApi"} for it in REST_API},
    "aws_api_gateway_base_path_mapping": {"api_id": "restApi"},
    "aws_api_gateway_stage": {"deployment_id": "deployment", "rest_api_id": "restApi"},
    "aws_batch_compute_environment": {
        "name": "computeEnvironmentName",
        "name_prefix": "computeEnvironmentNamePrefix",
    },
    "aws_cloudwatch_log_subscription_filter": {"log_group_name": "logGroup"},
    "aws_cloudwatch_metric_alarm": {"alarm_name": "name"},
    "aws_elastic_beanstalk_environment": {"version_label": "version"},
    "aws_elasticache_reserved_cache_node": {"id": "elasticacheReservedCacheNodeId"},
    "aws_glue_catalog_table": {"partition_index": "partitionIndices"},
    "aws_iot_topic_rule": {"kinesis": "kineses"},
    "aws_lambda_function": {"filename": "code", "function_name": "name"},
    "aws_lambda_layer_version": {"filename": "code"},
    "aws_lambda_permission": {"function_name": "function"},
    "aws_s3_bucket_website_configuration": {"routing_rules": "routingRuleDetails"},
    "aws_sns_topic_subscription": {"topic_arn": "topic"},
}
"""By type: the property of an attribute at any depth, in the SDKs that have that property."""
