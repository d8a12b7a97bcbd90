// Takes out work that the SDK does for each resource, and whose result nobody sees.
"use strict";

const { expect } = require("./probe.cjs");

/** @typedef {(name: string) => any} Sdk Loads one of the SDK's modules. */

/**
 * plumb discards them, and the SDK sends each only when the one before has been answered.
 * @param {Sdk} sdk
 */
function dropDebugMessages(sdk) {
  const { prototype } = sdk("proto/engine_grpc_pb").EngineClient;
  const { LogRequest, LogSeverity } = sdk("proto/engine_pb");
  const send = prototype.log;
  if (typeof send !== "function" || typeof LogRequest.prototype.getSeverity !== "function") {
    throw new Error("the engine's client has no `log`");
  }
  prototype.log = function (/** @type {any[]} */ ...args) {
    const [request, callback] = args;
    const isDebug = request instanceof LogRequest && request.getSeverity() === LogSeverity.DEBUG;
    return isDebug && typeof callback === "function"
      ? queueMicrotask(() => callback(null))
      : send.apply(this, args);
  };
}

/**
 * The SDK keeps a stack trace for each of its promises, which it shows only on request.
 * @param {Sdk} sdk
 */
function skipPromiseStacks(sdk) {
  const debuggable = sdk("runtime/debuggable");
  const track = debuggable.debuggablePromise;
  expect("debuggablePromise", track, "dca399da");
  expect("leakedPromises", debuggable.leakedPromises, "10349ee5");
  if (debuggable.debugPromiseLeaks) {
    throw new Error("PULUMI_DEBUG_PROMISE_LEAKS is set");
  }
  debuggable.debuggablePromise = (/** @type {unknown} */ promise, /** @type {unknown} */ label) => {
    const limit = Error.stackTraceLimit;
    // With anything but a number here, an error has no stack.
    Reflect.set(Error, "stackTraceLimit", undefined);
    try {
      return track(promise, label);
    } finally {
      Reflect.set(Error, "stackTraceLimit", limit);
    }
  };
}

/** @returns {string} The places on the stack, without the source maps that make them slow. */
function rawStack() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", Infinity);
  Reflect.set(Error, "prepareStackTrace", (/** @type {Error} */ _, /** @type {any[]} */ sites) =>
    sites.map((site) => `${site.getFileName()}:${site.getPosition()}`).join(),
  );
  try {
    return String(new Error().stack);
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/**
 * Resources that a loop declares have the same stack trace.
 * @param {Sdk} sdk
 */
function rememberStackTraces(sdk) {
  const { Resource } = sdk("resource");
  const describe = Resource.stackTrace;
  expect("Resource.stackTrace", describe, "e5d97cb7");
  expect("Resource.callsites", Resource.callsites, "469ef352");
  rawStack();
  const known = new Map();
  Resource.stackTrace = (/** @type {number} */ skip) => {
    const key = `${skip} ${rawStack()}`;
    if (!known.has(key)) {
      // This function is one more frame to skip.
      known.set(key, describe(skip + 1));
    }
    return known.get(key);
  };
}

module.exports = { dropDebugMessages, rememberStackTraces, skipPromiseStacks };
