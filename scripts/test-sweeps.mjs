// npm run test:sweeps [-- PYTEST_OPTION...]: kills and faults at every step of each command.
import { pytest } from "./lib/pytest.mjs";
import { setUpPython } from "./lib/setup.mjs";

pytest(setUpPython(), ["tests/sweeps", "--dist=worksteal", ...process.argv.slice(2)]);
