"""A component that serves a few files with nginx."""

from collections.abc import Mapping

import pulumi
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import ConfigMap, ContainerArgsDict, ProbeArgsDict, Service
from pulumi_kubernetes.meta.v1 import ObjectMetaArgsDict

PROBE: ProbeArgsDict = {"http_get": {"path": "/", "port": "http"}}

NGINX: ContainerArgsDict = {
    "name": "nginx",
    "image": "nginxinc/nginx-unprivileged:1.27-alpine",
    "ports": [{"name": "http", "container_port": 8080}],
    "volume_mounts": [{"name": "files", "mount_path": "/usr/share/nginx/html", "read_only": True}],
    "liveness_probe": PROBE,
    "readiness_probe": PROBE,
    "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "64Mi"}},
}


class StaticSite(pulumi.ComponentResource):
    """Files in a ConfigMap, the nginx pods that serve them, and a Service in front."""

    def __init__(
        self,
        name: str,
        *,
        namespace: pulumi.Input[str],
        files: Mapping[str, str],
        replicas: int,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("examples:web:StaticSite", name, None, opts)
        child = pulumi.ResourceOptions(parent=self)
        labels = {"app.kubernetes.io/name": name}
        metadata: ObjectMetaArgsDict = {"namespace": namespace, "labels": labels}

        # It has no fixed name, so new files make a new ConfigMap, and that rolls the pods.
        content = ConfigMap(name, metadata=metadata, data=files, opts=child)

        self.deployment = Deployment(
            name,
            metadata=metadata,
            spec={
                "replicas": replicas,
                "selector": {"match_labels": labels},
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {
                        "containers": [NGINX],
                        "volumes": [
                            {"name": "files", "config_map": {"name": content.metadata.name}},
                        ],
                    },
                },
            },
            opts=child,
        )
        self.service = Service(
            name,
            metadata=metadata,
            spec={"selector": labels, "ports": [{"port": 80, "target_port": "http"}]},
            opts=child,
        )
        self.url = pulumi.Output.format("http://{}.{}.svc", self.service.metadata.name, namespace)
        self.register_outputs({"url": self.url})
