// npm run lint: every linter and type checker. All run, even after one has failed.
import { attempt, fail } from "./lib/run.mjs";
import { nodeProgram, setUpNode, setUpPython, venvProgram } from "./lib/setup.mjs";

setUpPython();
setUpNode();

const checks = {
  "ruff check": [venvProgram("ruff"), "check"],
  "ruff format": [venvProgram("ruff"), "format", "--check"],
  mypy: [venvProgram("mypy")],
  "lint-imports": [venvProgram("lint-imports")],
  eslint: [...nodeProgram("eslint"), "--max-warnings=0"],
  prettier: [...nodeProgram("prettier"), "--check", "**/*.{ts,mjs,css}"],
  tsc: [...nodeProgram("typescript", "tsc"), "--project", "client-vscode"],
  "tsc (webview)": [...nodeProgram("typescript", "tsc"), "--project", "client-vscode/webview"],
};

const failed = [];
for (const [name, [program, ...args]] of Object.entries(checks)) {
  console.log(`\n> ${name}`);
  if (attempt(program, args).status !== 0) failed.push(name);
}
if (failed.length > 0) fail(`\nFailed: ${failed.join(", ")}`);
