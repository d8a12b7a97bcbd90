name: platform-app
description: A web service behind an Ingress, with its certificate and its DNS record
runtime: go
