// Runs a Pulumi program for plumb, through the runner inside the program's own SDK.
//
// The settings are in the environment, and the configuration is JSON on standard input. On its way
// out the launcher writes a report of how the program ended: without one, plumb takes even an exit
// status of 0 for an early end. It also writes one ahead of the SDK's shutdown signal, on which
// plumb may start deleting.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { inspect } = require("node:util");

/**
 * What plumb writes to standard input.
 * @typedef {object} Input
 * @property {string} entry
 * @property {string} report
 * @property {Record<string, string>} config
 * @property {string[]} secretKeys
 * @property {boolean} tune
 * @property {string | null} cache The file in which to keep compiled code.
 */

/** @typedef {{end: "finished" | "stalled"} | {end: "exited", call: string, at?: string}} Report */

/** Components whose children the SDK declares only after an invoke has answered. */
const GROUPS = new Set([
  "kubernetes:helm.sh/v3:Chart",
  "kubernetes:kustomize:Directory",
  "kubernetes:yaml:ConfigFile",
  "kubernetes:yaml:ConfigGroup",
]);

// A program that has no request under way for this many looks in a row waits for itself.
const IDLE_LOOKS = 10;
const LOOK_MILLISECONDS = 500;

const directory = process.cwd();
const requireAsProgram = createRequire(path.join(directory, "index.js"));

/**
 * Where `callee` was called, as `file:line`.
 * @param {Function} callee
 * @returns {string | undefined}
 */
function callSite(callee) {
  const trace = { stack: "" };
  Error.captureStackTrace(trace, callee);
  const [, file, line] = /(?:\(|at )(?:file:\/\/)?(\/.*):(\d+):\d+\)?$/m.exec(trace.stack) ?? [];
  return file && `${path.relative(directory, file)}:${line}`;
}

/**
 * Whether the SDK still waits for a promise. Asking stands in for the SDK's own check at exit,
 * which remains if this private function ever moves.
 * @returns {boolean}
 */
function sdkIsWaiting() {
  try {
    const [leaks] = requireAsProgram("@pulumi/pulumi/runtime/debuggable").leakedPromises();
    return leaks.size > 0;
  } catch {
    return false;
  }
}

/**
 * Arranges to write the report. It must come before the SDK's own exit handlers.
 * @param {string} file
 */
function reportOnExit(file) {
  /** @type {Report | undefined} */
  let exited;
  const realExit = process.exit.bind(process);
  process.exit = function exit(...args) {
    exited ??= { end: "exited", call: "process.exit", at: callSite(exit) };
    return realExit(...args);
  };

  // Node emits this only when it has run out of work.
  let drained = false;
  process.on("beforeExit", () => {
    drained = true;
  });

  process.on("exit", () => {
    const end = sdkIsWaiting() ? "stalled" : "finished";
    if (exited || drained) {
      fs.writeFileSync(file, JSON.stringify(exited ?? { end }));
    }
  });
}

/**
 * Reports a finished program ahead of the signal, which the SDK sends when it has stalled too.
 * @param {string} file
 */
function vouchForSignal(file) {
  try {
    const settings = requireAsProgram("@pulumi/pulumi/runtime/settings");
    const { getStore } = requireAsProgram("@pulumi/pulumi/runtime/state");
    const send = settings.signalAndWaitForShutdown;
    let drained = false;
    process.once("beforeExit", () => {
      drained = true;
    });
    settings.signalAndWaitForShutdown = () => {
      if (drained && getStore().leakCandidates?.size === 0) {
        fs.writeFileSync(file, JSON.stringify({ end: "finished" }));
      }
      return send();
    };
  } catch {
    // These modules are private. Without a report, deleting waits until the program has exited.
  }
}

/**
 * Counts the SDK's requests to plumb.
 * @returns {<T>(work: Promise<T>) => Promise<T | undefined>} Waits for work, unless the program
 * comes to a standstill first.
 */
function watchRequests() {
  const { prototype } = requireAsProgram(
    "@pulumi/pulumi/proto/resource_grpc_pb",
  ).ResourceMonitorClient;
  let sent = 0;
  let answered = 0;
  for (const method of ["registerResource", "readResource", "invoke", "call"]) {
    const send = prototype[method];
    prototype[method] = function (/** @type {any[]} */ ...args) {
      const callback = args.pop();
      sent += 1;
      return send.call(this, ...args, (/** @type {unknown[]} */ ...answer) => {
        answered += 1;
        return callback(...answer);
      });
    };
  }
  return (work) =>
    new Promise((resolve, reject) => {
      let idle = 0;
      let seen = answered;
      const timer = setInterval(() => {
        idle = sent === seen ? idle + 1 : 0;
        seen = answered;
        if (idle === IDLE_LOOKS) {
          clearInterval(timer);
          resolve(undefined);
        }
      }, LOOK_MILLISECONDS);
      work.then(resolve, reject).finally(() => clearInterval(timer));
    });
}

/**
 * A resource and, if it is a local component, all that it stands for so far.
 * @param {any} resource
 * @returns {any[]}
 */
function family(resource) {
  const isLocal = resource.__pulumiComponentResource && !resource.__remote;
  return [resource, ...[...((isLocal && resource.__childResources) || [])].flatMap(family)];
}

/**
 * What `dependent` waits for in a group, once that has declared its children. One that the program
 * has put under the group waits for the group's own objects, and one of those waits for none.
 * @param {any} group
 * @param {any} dependent
 * @returns {Promise<any[]>}
 */
async function awaitedPart(group, dependent) {
  const own = Object.values((await group.resources.promise()) ?? {});
  if (!family(group).includes(dependent)) {
    return [group];
  }
  return family(dependent).some((it) => own.includes(it)) ? [] : own;
}

/** Makes a dependency on a chart or YAML group one on its children, which come later. */
function dependOnWholeGroups() {
  /** @param {string} message */
  const warn = (message) => requireAsProgram("@pulumi/pulumi/log").warn(message);
  try {
    const sdk = requireAsProgram("@pulumi/pulumi/runtime/dependsOn");
    const expand = sdk.getAllTransitivelyReferencedResourceURNs.bind(sdk);
    const unlessStalled = watchRequests();
    sdk.getAllTransitivelyReferencedResourceURNs = async (
      /** @type {Set<any>} */ resources,
      /** @type {Set<any>} */ exclude,
    ) => {
      const urns = await expand(resources, exclude);
      const [dependent] = exclude;
      const groups = (dependent ? [...resources].flatMap(family) : []).filter(
        (it) => GROUPS.has(it.__pulumiType) && it.resources && !family(dependent).includes(it),
      );
      if (groups.length === 0) {
        return urns;
      }
      const declared = Promise.all(groups.map((group) => awaitedPart(group, dependent)));
      const children = await unlessStalled(
        declared.then((parts) => expand(new Set(parts.flat()), exclude)),
      );
      if (!children) {
        warn(
          `\`${dependent.__name}\` goes ahead without the chart or YAML group that it depends on, ` +
            "since they seem to wait for each other",
        );
      }
      return new Set([...urns, ...(children ?? [])]);
    };
  } catch {
    // These modules are private.
    process.once("exit", () => {
      if (Object.keys(require.cache).some((file) => file.includes("/@pulumi/kubernetes/"))) {
        console.error("warning: with this SDK, `dependsOn` does not wait for a chart or YAML group");
      }
    });
  }
}

/**
 * Node tells where a syntax error in an ES module is only when that error ends the process. The
 * SDK catches it, so it is thrown again once the SDK has finished.
 */
function locateSyntaxErrors() {
  const fromLoader = /^SyntaxError: .*\n +at .*\(node:internal\/modules\/esm/;
  process.once("unhandledRejection", (error) => {
    if (error instanceof SyntaxError && fromLoader.test(error.stack ?? "")) {
      process.on("exit", () => {
        // The SDK's source map support replaces `emit`, and would catch it too.
        Reflect.deleteProperty(process, "emit");
        process.removeAllListeners("uncaughtException");
        error.stack = String(error);
        throw error;
      });
    }
  });
}

/**
 * Has the SDK format errors without colour. Node 20 takes tens of seconds, and gigabytes, to colour
 * some of the paths that the SDK's source maps put in a stack.
 */
function formatErrorsPlainly() {
  try {
    const errors = requireAsProgram("@pulumi/pulumi/cmd/run/error");
    const original = errors.defaultErrorMessage;
    errors.defaultErrorMessage = (/** @type {unknown} */ error) => {
      try {
        return error instanceof Error ? inspect(error) : original(error);
      } catch {
        return original(error);
      }
    };
  } catch {
    // The module is private, and only some versions have it.
  }
}

/**
 * The arguments of the SDK's runner.
 * @param {string} entry
 * @returns {string[]}
 */
function runnerArguments(entry) {
  const { env } = process;
  return [
    `--monitor=${env.PULUMI_MONITOR}`,
    `--engine=${env.PULUMI_ENGINE}`,
    `--organization=${env.PULUMI_ORGANIZATION}`,
    `--project=${env.PULUMI_PROJECT}`,
    `--stack=${env.PULUMI_STACK}`,
    `--root-directory=${env.PULUMI_ROOT_DIRECTORY}`,
    `--parallel=${env.PULUMI_PARALLEL}`,
    ...(env.PULUMI_DRY_RUN === "true" ? ["--dry-run"] : []),
    entry === "." ? entry : path.join(directory, entry),
  ];
}

/** @type {Input} */
const input = JSON.parse(fs.readFileSync(0, "utf8"));
reportOnExit(input.report);
locateSyntaxErrors();
const tuning = input.tune ? require("./node_tuning/index.cjs") : undefined;
tuning?.beforeRunner(requireAsProgram, input.cache);

// Loading the runner starts it, but the program begins only on a later turn of the event loop.
const runner = requireAsProgram.resolve("@pulumi/pulumi/cmd/run");
process.argv = [process.execPath, runner, ...runnerArguments(input.entry)];
requireAsProgram(runner);
tuning?.beforeProgram(requireAsProgram);
formatErrorsPlainly();
dependOnWholeGroups();
vouchForSignal(input.report);
if (process.env.PULUMI_CONFIG === undefined) {
  requireAsProgram("@pulumi/pulumi/runtime/config").setAllConfig(input.config, input.secretKeys);
}
