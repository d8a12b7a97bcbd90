name: platform-cluster
description: A VPC and an EKS cluster with its nodes, its access and a DNS zone
runtime:
  name: python
  options:
    virtualenv: venv
config:
  domain:
    type: string
    default: example.test
