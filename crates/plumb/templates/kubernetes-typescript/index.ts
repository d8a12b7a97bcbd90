// A web server, in a namespace of its own.

import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const labels = { app: "web" };

export const namespace = new k8s.core.v1.Namespace("web").metadata.name;

export const deployment = new k8s.apps.v1.Deployment("web", {
  metadata: { namespace },
  spec: {
    replicas: config.getNumber("replicas") ?? 2,
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { containers: [{ name: "web", image: config.get("image") ?? "nginx:1.29" }] },
    },
  },
}).metadata.name;

export const service = new k8s.core.v1.Service("web", {
  metadata: { namespace },
  spec: { selector: labels, ports: [{ port: 80 }] },
}).metadata.name;
