"""A web server, in a namespace of its own."""

import pulumi
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import Namespace, Service

config = pulumi.Config()
labels = {"app": "web"}

namespace = Namespace("web")

deployment = Deployment(
    "web",
    metadata={"namespace": namespace.metadata.name},
    spec={
        "replicas": config.get_int("replicas", 2),
        "selector": {"match_labels": labels},
        "template": {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "web", "image": config.get("image", "nginx:1.29")}]},
        },
    },
)

service = Service(
    "web",
    metadata={"namespace": namespace.metadata.name},
    spec={"selector": labels, "ports": [{"port": 80}]},
)

pulumi.export("namespace", namespace.metadata.name)
pulumi.export("deployment", deployment.metadata.name)
pulumi.export("service", service.metadata.name)
