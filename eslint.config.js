import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config(
  js.configs.recommended,
  {
    files: ["tools/serve/page/**/*.ts"],
    extends: [ts.configs.strictTypeChecked, ts.configs.stylisticTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }] },
  },
  {
    // The tests run in Node, and hand some of their functions to the page.
    files: ["tests/app/*.js"],
    languageOptions: {
      globals: Object.fromEntries(
        ["process", "Buffer", "URL", "console", "performance", "document", "window"].map((name) => [name, "readonly"]),
      ),
    },
  },
);
