// npm run test:sweeps [-- PYTEST_OPTION...]: the exhaustive tests, and those that need git-lfs.
import path from "node:path";

import { root, run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

const python = setUpPython();
// git finds `git-filter-repo` and `git-lfs` on the PATH.
const tools = [path.dirname(python), process.env.PATH, path.join(root, ".tools", "git-lfs", "bin")];
process.env.PATH = tools.join(path.delimiter);
const folders = ["tests/sweeps", "tests/real_tools"];
run(python, ["-m", "pytest", "--numprocesses=auto", ...folders, ...process.argv.slice(2)]);
