"""Deploys the YAML files that MANIFESTS names."""

import os

from pulumi_kubernetes.yaml.v2 import ConfigGroup

ConfigGroup("all", files=os.environ["MANIFESTS"].split(os.pathsep))
