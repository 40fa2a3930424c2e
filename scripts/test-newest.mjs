// npm run test:newest -- PYTHON [PYTEST_OPTION...]: what a newer Python, a newer git or reftable can break.
import { pytest } from "./lib/pytest.mjs";
import { fail } from "./lib/run.mjs";

const [python, ...options] = process.argv.slice(2);
if (!python) fail("Name a Python that has requirements/dev.txt and worktidy installed.");
pytest(python, ["-p", "support.newest", "--run-reftable", ...options]);
