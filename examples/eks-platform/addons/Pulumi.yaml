name: platform-addons
description: The load balancer controller with a role for its service account, and metrics-server
runtime: nodejs
