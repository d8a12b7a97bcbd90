// Tells whether a part of the SDK is the one that a tuning was written for.
"use strict";

const { createHash } = require("node:crypto");

/** @param {string | Buffer} text */
const checksum = (text) => createHash("sha1").update(text).digest("hex");

/**
 * Throws unless a function, or the text of a file, is as the start of its checksum says.
 * @param {string} name
 * @param {unknown} source
 * @param {string} expected
 */
function expect(name, source, expected) {
  const actual = checksum(String(source)).slice(0, 8);
  if (actual !== expected) {
    throw new Error(`${name} has the checksum ${actual}`);
  }
}

module.exports = { checksum, expect };
