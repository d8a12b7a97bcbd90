"""A one-page website in a namespace of its own."""

import html

import pulumi
from pulumi_kubernetes.core.v1 import Namespace

from static_site import StaticSite

config = pulumi.Config()
replicas = config.get_int("replicas", 2)
message = config.get("message", "Hello from Python")

page = f"<!doctype html>\n<title>Website</title>\n<h1>{html.escape(message)}</h1>\n"

namespace = Namespace("website")
site = StaticSite(
    "website",
    namespace=namespace.metadata.name,
    files={"index.html": page},
    replicas=replicas,
)

pulumi.export("namespace", namespace.metadata.name)
pulumi.export("deployment", site.deployment.metadata.name)
pulumi.export("service", site.service.metadata.name)
pulumi.export("url", site.url)
