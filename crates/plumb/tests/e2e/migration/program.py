import json
import os
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions
from pulumi_kubernetes.core.v1 import ConfigMap, ConfigMapPatch, Namespace, Secret, Service

NAME, config = pulumi.get_project(), pulumi.Config()
password, edited = config.require_secret("password"), config.get_bool("edited")
generate = not config.get_bool("steady")

home = Namespace("home", metadata={"name": NAME})
inside = {"namespace": home.metadata.name}
after = ResourceOptions(depends_on=[home])

drawn = ConfigMap("drawn", metadata=inside, data={"a": "1"})
ConfigMap(
    "named",
    metadata={**inside, "name": "named"},
    data={"a": "1"} if edited else {"a": "1", "b": "2"},
)
Secret("login", metadata=inside, string_data={"password": password})
container = {"name": "app", "image": "nginx", "resources": {"limits": {"cpu": "0.5"}}}
container["env"] = [] if edited else [{"name": "PASSWORD", "value": password}]
pod = {
    "metadata": {"labels": {"app": "web"}},
    "spec": {"containers": [container], "host_network": False},
}
web = k8s.apps.v1.Deployment(
    "web",
    metadata=inside,
    spec={"selector": {"match_labels": {"app": "web"}}, "template": pod},
    opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="3m")),
)
explicit = k8s.Provider(
    "explicit", kubeconfig=Path(os.environ["KUBECONFIG"]).read_text(), namespace=NAME, opts=after
)
Service(
    "web",
    spec={"selector": {"app": "web"}, "ports": [{"port": 80}]},
    opts=ResourceOptions(provider=explicit, depends_on=[web]),
)

schema = {"type": "object", "x_kubernetes_preserve_unknown_fields": True}
kind = k8s.apiextensions.v1.CustomResourceDefinition(
    "kind",
    metadata={"name": f"widgets.{NAME}.example.com"},
    spec={
        "group": f"{NAME}.example.com",
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"open_apiv3_schema": schema}}
        ],
    },
)
k8s.apiextensions.CustomResource(
    "widget",
    api_version=f"{NAME}.example.com/v1",
    kind="Widget",
    spec={"size": 1},
    opts=ResourceOptions(depends_on=[kind]),
)

values = {"word": "one", "generate": generate}
k8s.helm.v3.Chart(
    "three", k8s.helm.v3.LocalChartOpts(path="chart", namespace=home.metadata.name, values=values)
)
k8s.helm.v4.Chart("four", chart="chart", namespace=NAME, values=values, opts=after)
k8s.helm.v3.Release(
    "release",
    chart="./chart",
    namespace=home.metadata.name,
    values={"word": password, "generate": True},
)


def text(name: str) -> str:
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": NAME},
            "data": {"a": "1"},
        }
    )


k8s.yaml.v2.ConfigGroup("group", yaml=text("group"), opts=after)
k8s.yaml.ConfigGroup("old-group", yaml=[text("old-group")], opts=after)
ConfigMapPatch(
    "patch",
    metadata={"name": f"{NAME}-host", "namespace": "default"},
    data={"ours": "1"} if edited else {"ours": "1", "more": "2"},
)
pulumi.export("seen", ConfigMap.get("seen", f"default/{NAME}-host").metadata.name)
pulumi.export("password", password)
pulumi.export("drawn", drawn.metadata.name)
