// The rules for the page's scripts and the tests'. scripts/lint-page runs them.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "max-len": ["error", 100],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) =>
          ({ property, message: "Names must stay text: use make() and fill()." }))],
    },
  },
  { files: ["src/**/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: ["tests/**/*.js"],
    languageOptions: {
      sourceType: "commonjs",
      globals: { ...globals.browser, ...globals.node, speedscope: "readonly" },
    },
    // The test of speedscope appends the call of this one.
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^importAndSave$" }] },
  },
];
