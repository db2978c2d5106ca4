import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    files: ["jazz/console/**/*.js", "jazz/demo/sample_host/page/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-lines": ["error", 400],
      "no-console": "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "prefer-const": "error",
      // People's text stays text. The one exception is the server's rendered Markdown.
      "no-restricted-syntax": [
        "error",
        {
          selector: "AssignmentExpression > MemberExpression.left[property.name=/^(inner|outer)HTML$/]",
          message: "Build elements with h().",
        },
        { selector: "MemberExpression[property.name='insertAdjacentHTML']", message: "Build elements with h()." },
      ],
    },
  },
  {
    // State knows nothing of elements. What it needs of one is the `Host` in state/app.js.
    files: ["jazz/console/state/**/*.js"],
    rules: {
      "no-restricted-globals": ["error", "document", "matchMedia", "location"],
      "no-restricted-imports": ["error", { patterns: ["**/ui/*", "**/views/**", "**/elements/*"] }],
    },
  },
];
