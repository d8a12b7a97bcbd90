"""Declares as many ConfigMaps as OBJECTS says."""

import os

from pulumi_kubernetes.core.v1 import ConfigMap

count = int(os.environ["OBJECTS"])
for n in range(count):
    name = f"map-{n}"
    change = os.environ.get("CHANGE", "") if n == count // 2 else ""
    metadata = {"name": name, "namespace": os.environ["NAMESPACE"]}
    ConfigMap(name, metadata=metadata, data={"n": f"{n}{change}"})
