// npm run test:builds [-- PYTEST_OPTION...]: frees the space of real installs and builds. It needs cargo and CMake.
import { temporaryRoot } from "./lib/pytest.mjs";
import { run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

const env = { ...process.env, PYTEST_DEBUG_TEMPROOT: temporaryRoot() };
run(setUpPython(), ["-m", "pytest", "tests/builds", ...process.argv.slice(2)], { env });
