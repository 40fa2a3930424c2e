// npm test [-- PYTEST_ARGUMENT...]: the client's unit tests, then pytest. With arguments, only pytest.
import { readdirSync } from "node:fs";
import path from "node:path";

import { bundle } from "./lib/extension.mjs";
import { pytest } from "./lib/pytest.mjs";
import { root, run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

const args = process.argv.slice(2);
const python = setUpPython();

if (args.length === 0) {
  const sources = readdirSync(path.join(root, "client-vscode", "test"));
  const outdir = path.join(root, "build", "client-tests");
  await bundle({ entryPoints: sources.map((name) => `test/${name}`), outdir });
  const built = sources.map((name) => path.join(outdir, name.replace(/\.ts$/, ".js")));
  run(process.execPath, ["--test", "--test-reporter=spec", ...built]);
}
pytest(python, args.length > 0 ? args : ["-m", "not slow"]);
