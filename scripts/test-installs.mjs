// npm run test:installs [-- PYTEST_OPTION...]: installs the Python package in every way, and checks each .vsix.
import { run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

run(process.execPath, ["scripts/package.mjs"]);
run(setUpPython(), ["-m", "pytest", "tests/installs", ...process.argv.slice(2)]);
