// Lowers the CPU time that the SDK takes, without changing what it does.
//
// Each tuning first probes all that it relies on, and only then changes anything. One that throws
// leaves the SDK as it was. A program finds out which did, and why, in
// `globalThis[Symbol.for("plumb.tuning")]`.
"use strict";

const children = require("./children.cjs");
const loading = require("./loading.cjs");
const runtime = require("./runtime.cjs");

/** @type {{active: string[], skipped: Record<string, string>}} */
const outcome = { active: [], skipped: {} };
Reflect.set(globalThis, Symbol.for("plumb.tuning"), outcome);

/**
 * @template {unknown[]} A
 * @param {(...args: A) => void} tuning
 * @param {A} args
 * @returns {boolean} Whether it is in effect.
 */
function attempt(tuning, ...args) {
  try {
    tuning(...args);
    outcome.active.push(tuning.name);
    return true;
  } catch (error) {
    outcome.skipped[tuning.name] = String(error);
    return false;
  }
}

/**
 * Applies the tunings that shorten the loading of the SDK.
 * @param {NodeJS.Require} requireAsProgram
 * @param {string | null} cache The file in which to keep compiled code.
 */
exports.beforeRunner = (requireAsProgram, cache) => {
  if (attempt(loading.keepCompiledCode, cache)) {
    attempt(loading.loadToolsOnDemand, requireAsProgram);
  }
};

/**
 * Applies those that need the SDK. The program must not have started yet.
 * @param {NodeJS.Require} requireAsProgram
 */
exports.beforeProgram = (requireAsProgram) => {
  /** @param {string} name */
  const sdk = (name) => requireAsProgram(`@pulumi/pulumi/${name}`);
  attempt(runtime.dropDebugMessages, sdk);
  attempt(runtime.skipPromiseStacks, sdk);
  attempt(runtime.rememberStackTraces, sdk);
  attempt(children.buildOnDemand, sdk, requireAsProgram.resolve);
};
