// Declares as many ConfigMaps as OBJECTS says.

const k8s = require("@pulumi/kubernetes");

for (let n = 0; n < Number(process.env.OBJECTS); n++) {
  const name = `map-${n}`;
  const metadata = { name, namespace: process.env.NAMESPACE };
  new k8s.core.v1.ConfigMap(name, { metadata, data: { n: `${n}` } });
}
