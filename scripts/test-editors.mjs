// npm run test:editors [-- PYTEST_OPTION...]: drives VS Code, with the packaged extension, and Neovim.
import { HOST, pack } from "./lib/extension.mjs";
import { run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

await pack(HOST);
run(setUpPython(), ["-m", "pytest", "tests/editors", ...process.argv.slice(2)]);
