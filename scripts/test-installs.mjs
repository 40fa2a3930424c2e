// npm run test:installs [-- PYTEST_OPTION...]: installs the Python package in every way, and checks each .vsix.
import { pack, TARGETS } from "./lib/extension.mjs";
import { run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

for (const target of Object.keys(TARGETS)) await pack(target);
run(setUpPython(), ["-m", "pytest", "tests/installs", ...process.argv.slice(2)]);
