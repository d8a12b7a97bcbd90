// Shortens the loading of the SDK, of TypeScript, and of the other packages in node_modules.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const v8 = require("node:v8");

const { CodeCache } = require("./cache.cjs");
const { expect } = require("./probe.cjs");

/** @type {Map<string, (name: string) => boolean>} By file, the imports that can wait. */
const postponed = new Map();

/** Only code that Node has compiled itself can call `import`. */
const DYNAMIC_IMPORT = /\bimport\s*\(/;
/** It has `import(` only in texts and comments. */
const COMPILER = /\/(typescript\/lib|typescript@3\.8\.3)\/typescript\.js$/;

const HEAP_SIZE = /^--m(ax|in)[-_](old|semi)[-_]space[-_]size=/;
const WRAPPER = "function (exports, require, module, __filename, __dirname)";

/**
 * Stands for a module until one of its exports is used.
 * @param {() => any} load
 */
function onDemand(load) {
  // The mark keeps TypeScript's `import *` from copying the exports.
  return new Proxy({}, { get: (_, key) => key === "__esModule" || load()[key] });
}

/**
 * The `require` of a module.
 * @param {any} module
 * @param {string} file
 */
function requireOf(module, file) {
  const canWait = postponed.get(file);
  /** @param {string} name */
  const require = (name) =>
    canWait?.(name) ? onDemand(() => module.require(name)) : module.require(name);
  return Object.assign(require, Module.createRequire(file));
}

/**
 * Has V8 take a package's code from the last run, and not compile it again.
 * @param {string | null} file
 */
function keepCompiledCode(file) {
  /** @type {any} */
  const prototype = Module.prototype;
  const compile = prototype._compile;
  const options = [...process.execArgv, process.env.NODE_OPTIONS ?? ""].join(" ").split(/\s+/);
  // Other options may ask for a loader, source maps or a debugger, which Node serves from here.
  const other = options.find((it) => it && !HEAP_SIZE.test(it));
  if (other || process.env.NODE_V8_COVERAGE || !file || !String(compile).includes("wrapSafe(")) {
    throw new Error("Node does not load modules in the usual way");
  }
  // The SDK sets it while it loads, and V8 takes no code that was compiled with other flags.
  v8.setFlagsFromString("--allow-natives-syntax");
  const cache = new CodeCache(file);
  process.on("exit", () => cache.save());

  /**
   * @this {any}
   * @param {string} source
   * @param {string} filename
   * @param {unknown[]} more
   */
  function compileFromCache(source, filename, ...more) {
    const isPlain = (more[0] ?? "commonjs") === "commonjs" && /\.c?js$/.test(filename);
    if (isPlain && (COMPILER.test(filename) || !DYNAMIC_IMPORT.test(source))) {
      const wrapped = `(${WRAPPER} {\n${source}\n})`;
      const script = cache.script(filename, wrapped, { filename, lineOffset: -1 });
      if (script) {
        const names = [this.exports, requireOf(this, filename), this, filename];
        return script.runInThisContext().call(this.exports, ...names, path.dirname(filename));
      }
    }
    return compile.call(this, source, filename, ...more);
  }

  // With a getter, no frame of ours is in the stack traces of the program's own files.
  Object.defineProperty(prototype, "_compile", {
    get() {
      return this.filename?.includes("/node_modules/") ? compileFromCache : compile;
    },
    set(value) {
      Object.defineProperty(this, "_compile", { value, configurable: true, writable: true });
    },
  });
}

/**
 * The SDK loads npm's resolver and a tracing library, which few programs make it use.
 * @param {NodeJS.Require} requireAsProgram
 */
function loadToolsOnDemand(requireAsProgram) {
  const closures = requireAsProgram.resolve("@pulumi/pulumi/runtime/closure/codePaths");
  const tracing = requireAsProgram.resolve("@pulumi/pulumi/cmd/run/tracing");
  expect("codePaths.js", fs.readFileSync(closures), "318aef66");
  expect("tracing.js", fs.readFileSync(tracing), "9a3221e9");
  postponed.set(closures, (name) => name === "@npmcli/arborist");
  postponed.set(tracing, (name) => /^@opentelemetry\/(?!api$)/.test(name));
}

module.exports = { keepCompiledCode, loadToolsOnDemand };
