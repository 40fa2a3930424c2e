// npm run bench [-- ARGUMENT...]
import { run } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";

run(setUpPython(), ["benchmarks/run.py", ...process.argv.slice(2)]);
