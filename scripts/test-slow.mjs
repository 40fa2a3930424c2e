// npm run test:slow [-- PYTEST_OPTION...]: the slow tests, and those that need git-lfs or gh.
import path from "node:path";

import { pytest } from "./lib/pytest.mjs";
import { root } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

const python = setUpPython();
// git finds `git-filter-repo` and `git-lfs` on the PATH, and worktidy `gh`.
const tools = [
  path.dirname(python),
  process.env.PATH,
  ...["git-lfs", "gh"].map((name) => path.join(root, ".tools", name, "bin")),
];
process.env.PATH = tools.join(path.delimiter);
pytest(python, ["-m", "slow", ...process.argv.slice(2)]);
pytest(python, ["tests/real_tools", "--dist=worksteal", ...process.argv.slice(2)]);
