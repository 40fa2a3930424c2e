// npm run test:sweeps [-- PYTEST_OPTION...]: the slow and the exhaustive tests, and those that need git-lfs.
import path from "node:path";

import { pytest } from "./lib/pytest.mjs";
import { root } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

const python = setUpPython();
// git finds `git-filter-repo` and `git-lfs` on the PATH.
const tools = [path.dirname(python), process.env.PATH, path.join(root, ".tools", "git-lfs", "bin")];
process.env.PATH = tools.join(path.delimiter);
pytest(python, ["-m", "slow", ...process.argv.slice(2)]);
pytest(python, ["tests/sweeps", "tests/real_tools", ...process.argv.slice(2)]);
