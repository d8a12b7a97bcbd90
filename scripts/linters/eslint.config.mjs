// scripts/lint-languages copies this file next to the packages that it imports.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["**/*.{ts,mts,cts}"], extends: [ts.configs.strict] },
);
