// npm run test:editors [-- PYTEST_OPTION...]: drives VS Code, with the packaged extension, and Neovim.
import { HOST, pack } from "./lib/extension.mjs";
import { temporaryRoot } from "./lib/pytest.mjs";
import { run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

await pack(HOST);
const env = { ...process.env, PYTEST_DEBUG_TEMPROOT: temporaryRoot() };
run(setUpPython(), ["-m", "pytest", "tests/editors", ...process.argv.slice(2)], { env });
