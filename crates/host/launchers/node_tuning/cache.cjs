// Keeps the code that V8 has compiled in one file, from run to run.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const v8 = require("node:v8");
const vm = require("node:vm");

const { checksum } = require("./probe.cjs");

// V8 checks only the length of a script's source, and may crash on damaged code. So each entry has
// its source's checksum, and the file starts with its own.
const CHECKSUM_LENGTH = 40;

/** @typedef {Map<string, {source: string, code: Buffer}>} Entries By the script's path. */

/** @param {Buffer} contents */
const seal = (contents) => checksum(process.version + process.arch + checksum(contents));

/**
 * @param {string} file
 * @returns {Entries}
 */
function read(file) {
  try {
    const bytes = fs.readFileSync(file);
    const contents = bytes.subarray(CHECKSUM_LENGTH);
    if (bytes.toString("latin1", 0, CHECKSUM_LENGTH) === seal(contents)) {
      return v8.deserialize(contents);
    }
  } catch {
    // The scripts are compiled instead.
  }
  return new Map();
}

class CodeCache {
  /** @param {string} file */
  constructor(file) {
    this.file = file;
    this.entries = read(file);
    /** @type {Map<string, {source: string, script: vm.Script}>} */
    this.compiled = new Map();
  }

  /**
   * @param {string} name
   * @param {string} text
   * @param {vm.ScriptOptions} options
   * @returns {vm.Script | undefined} Nothing if it has a syntax error.
   */
  script(name, text, options) {
    const source = checksum(text);
    const entry = this.entries.get(name);
    const cachedData = entry?.source === source ? entry.code : undefined;
    try {
      const script = new vm.Script(text, { ...options, cachedData });
      if (!cachedData || script.cachedDataRejected) {
        this.compiled.set(name, { source, script });
      }
      return script;
    } catch {
      return undefined;
    }
  }

  /** Adds what has been compiled. By the end of a run, that has the functions that it called. */
  save() {
    if (this.compiled.size === 0) {
      return;
    }
    const draft = `${this.file}.${process.pid}`;
    try {
      fs.mkdirSync(path.dirname(this.file), { recursive: true, mode: 0o700 });
      const entries = new Map([...this.entries].filter(([name]) => fs.existsSync(name)));
      for (const [name, { source, script }] of this.compiled) {
        entries.set(name, { source, code: script.createCachedData() });
      }
      const contents = v8.serialize(entries);
      fs.writeFileSync(draft, Buffer.concat([Buffer.from(seal(contents)), contents]), {
        mode: 0o600,
      });
      fs.renameSync(draft, this.file);
    } catch {
      // The next run compiles them again.
      if (fs.existsSync(draft)) {
        fs.rmSync(draft);
      }
    }
  }
}

module.exports = { CodeCache };
