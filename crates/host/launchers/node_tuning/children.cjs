// Builds the children of a chart or YAML group only if the program looks at them.
//
// plumb answers such a component with a reference to each child. For each, the SDK builds a
// resource and asks plumb for its state.
"use strict";

const fs = require("node:fs");

const { expect } = require("./probe.cjs");

/** @typedef {(name: string) => any} Sdk Loads one of the SDK's modules. */

const GROUPS = new Set([
  "kubernetes:helm.sh/v4:Chart",
  "kubernetes:kustomize/v2:Directory",
  "kubernetes:yaml/v2:ConfigFile",
  "kubernetes:yaml/v2:ConfigGroup",
]);

// After one of these requests, children are built at once. A hook may run when it is too late to
// ask for their state, and an invoke transform sees each such question.
const CLOSERS = ["registerErrorHook", "registerResourceHook", "registerStackInvokeTransform"];

/** Stands for a group's children between the SDK's decoding of an answer and its use of it. */
class Undecoded {
  /** @param {() => unknown} decode */
  constructor(decode) {
    this.decode = decode;
  }
}

/**
 * Whether building a group's children would run none of the program's code, and find every class.
 * @param {Sdk} sdk
 * @param {any} outputs
 */
function isQuietToBuild(sdk, outputs) {
  const { resources, ...others } = outputs.toJavaScript();
  const hasTransformations = sdk("runtime/state").getStackResource()?.__transformations?.length;
  if (hasTransformations || !Array.isArray(resources) || Object.keys(others).length > 0) {
    return false;
  }
  const kinds = new Map(
    resources.map((it) => [it?.urn?.split("::")[2].split("$").pop(), it?.packageVersion]),
  );
  return [...kinds].every(([type, version]) => {
    const module = type && sdk("runtime/rpc").getResourceModule(...type.split(":", 2), version);
    return type && (!module || String(module.construct).includes(`case "${type}":`));
  });
}

/**
 * Runs `build` without the stack's transformations: there were none when the answer came.
 * @param {any} stack
 * @param {() => unknown} build
 */
function untransformed(stack, build) {
  const added = stack.__transformations;
  stack.__transformations = [];
  try {
    return build();
  } finally {
    stack.__transformations = added;
  }
}

/**
 * @param {Sdk} sdk
 * @param {(name: string) => string} resolve Finds a module's file.
 */
function buildOnDemand(sdk, resolve) {
  const rpc = sdk("runtime/rpc");
  const { deserializeProperties, resolveProperties, transferProperties } = rpc;
  expect("deserializeProperties", deserializeProperties, "90504fa9");
  expect("resolveProperties", resolveProperties, "41bcb602");
  expect("transferProperties", transferProperties, "440d6344");
  const file = fs.readFileSync(resolve("@pulumi/pulumi/runtime/resource"), "utf8");
  expect("resolveOutputs", /^async function resolveOutputs\(.*?^}/ms.exec(file)?.[0], "d26dd50c");
  const { prototype } = sdk("proto/resource_grpc_pb").ResourceMonitorClient;
  const { registerResource } = prototype;

  /** The outputs in plumb's answers to groups. */
  const answers = new WeakSet();
  /** @type {Map<any, (() => void) | undefined>} Groups whose children nobody has asked for. */
  const unread = new Map();
  let isClosed = false;

  prototype.registerResource = function (/** @type {any[]} */ ...args) {
    if (args[0].getRemote() && GROUPS.has(args[0].getType())) {
      const callback = args.pop();
      args.push((/** @type {unknown} */ error, /** @type {any} */ answer) => {
        if (answer?.getObject()) {
          answers.add(answer.getObject());
        }
        return callback(error, answer);
      });
    }
    return registerResource.apply(this, args);
  };

  for (const name of CLOSERS) {
    const send = prototype[name];
    prototype[name] &&= function (/** @type {unknown[]} */ ...args) {
      isClosed = true;
      [...unread.keys()].forEach((group) => group.resources);
      return send.apply(this, args);
    };
  }

  rpc.transferProperties = (/** @type {any} */ group, /** @type {unknown[]} */ ...args) => {
    const resolvers = transferProperties(group, ...args);
    if (!isClosed && GROUPS.has(group.__pulumiType) && resolvers.resources) {
      const plain = { ...Object.getOwnPropertyDescriptor(group, "resources") };
      const read = () => {
        const build = unread.get(group);
        unread.delete(group);
        Object.defineProperty(group, "resources", plain);
        build?.();
        return group.resources;
      };
      const set = (/** @type {unknown} */ value) => {
        read();
        group.resources = value;
      };
      Object.defineProperty(group, "resources", { get: read, set });
      unread.set(group, undefined);
    }
    return resolvers;
  };

  rpc.deserializeProperties = (/** @type {any} */ outputs, /** @type {unknown[]} */ ...args) => {
    const decode = () => deserializeProperties(outputs, ...args);
    return answers.has(outputs) && isQuietToBuild(sdk, outputs)
      ? { resources: new Undecoded(() => decode().resources) }
      : decode();
  };

  rpc.resolveProperties = (/** @type {any[]} */ ...args) => {
    const [group, resolvers, type, name, values, ...rest] = args;
    if (!(values.resources instanceof Undecoded)) {
      return resolveProperties(...args);
    }
    const stack = sdk("runtime/state").getStackResource();
    const decode = () => untransformed(stack, values.resources.decode);
    if (unread.has(group)) {
      // The output that the SDK has made is resolved unseen, and a new one takes its place.
      unread.set(group, () => {
        delete group.resources;
        const label = `resource:${name}[${type}]`;
        const own = transferProperties(group, label, { resources: undefined });
        resolveProperties(group, own, type, name, { resources: decode() }, ...rest);
      });
    }
    const resources = unread.has(group) ? [] : decode();
    return resolveProperties(group, resolvers, type, name, { ...values, resources }, ...rest);
  };
}

module.exports = { buildOnDemand };
