// A Caddy server that gives its message only to callers who hold its token.

import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const replicas = config.getNumber("replicas") ?? 2;
const message = config.get("message") ?? "Hello from TypeScript";

// Choose your own with `plumb config set --secret token <value>`.
export const token = config.getSecret("token") ?? pulumi.secret("example-token");

const caddyfile = `
:8080 {
	@allowed header Authorization "Bearer {$TOKEN}"
	handle /healthz {
		respond 200
	}
	handle @allowed {
		root * /etc/caddy
		rewrite * /message.txt
		file_server
	}
	handle {
		respond 401
	}
}
`;

const home = new k8s.core.v1.Namespace("gateway");
const labels = { "app.kubernetes.io/name": "gateway" };
const metadata = { namespace: home.metadata.name, labels };

// These have no fixed names, so new data makes a new object, and that rolls the pods.
const files = new k8s.core.v1.ConfigMap("gateway", {
  metadata,
  data: { Caddyfile: caddyfile, "message.txt": `${message}\n` },
});
const credentials = new k8s.core.v1.Secret("gateway", { metadata, stringData: { TOKEN: token } });

const probe = { httpGet: { path: "/healthz", port: "http" } };
const server = new k8s.apps.v1.Deployment("gateway", {
  metadata,
  spec: {
    replicas,
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: {
        containers: [
          {
            name: "caddy",
            image: "caddy:2.8-alpine",
            ports: [{ name: "http", containerPort: 8080 }],
            envFrom: [{ secretRef: { name: credentials.metadata.name } }],
            volumeMounts: [{ name: "files", mountPath: "/etc/caddy", readOnly: true }],
            livenessProbe: probe,
            readinessProbe: probe,
            resources: { requests: { cpu: "20m", memory: "32Mi" }, limits: { memory: "128Mi" } },
          },
        ],
        volumes: [{ name: "files", configMap: { name: files.metadata.name } }],
      },
    },
  },
});

const front = new k8s.core.v1.Service("gateway", {
  metadata,
  spec: { selector: labels, ports: [{ port: 80, targetPort: "http" }] },
});

export const namespace = home.metadata.name;
export const deployment = server.metadata.name;
export const service = front.metadata.name;
export const url = pulumi.interpolate`http://${service}.${namespace}.svc`;
