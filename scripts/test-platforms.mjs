// npm run test:platforms [-- fuse|wine [PYTEST_ARGUMENT... | python ARGUMENT...]]: the stand-ins for macOS and Windows.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import path from "node:path";

import { fuse } from "./lib/fuse.mjs";
import { temporaryRoot } from "./lib/pytest.mjs";
import { fail, root } from "./lib/run.mjs";
import { setUpPython } from "./lib/setup.mjs";
import { wine } from "./lib/wine.mjs";

const STAND_INS = { fuse, wine };
const IMPORT_PATH = [path.join(root, "tests", "platforms", "stand_ins"), path.join(root, "tests")];

async function passes(name, args) {
  const scratch = mkdtempSync(path.join(temporaryRoot() ?? tmpdir(), `${name}-`));
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const { python, env } = STAND_INS[name](scratch, IMPORT_PATH);
  // Under Wine, Python cannot start unless all three streams are pipes.
  const child = spawn(python[0], [...python.slice(1), ...args], {
    cwd: root,
    env: { ...process.env, ...env, TEST_STAND_IN: name, PYTHONDONTWRITEBYTECODE: undefined },
  });
  child.stdin.end();
  child.stdout.pipe(process.stdout);
  child.stderr.pipe(process.stderr);
  const [code] = await once(child, "exit");
  // A process that a test left behind holds the pipes, and must not keep this one waiting.
  const letGo = () => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy());
  setTimeout(letGo, 10_000).unref();
  return code === 0;
}

function pythonArguments(given) {
  if (given[0] === "python") return given.slice(1);
  const scenarios = ["--scenarios", `--numprocesses=${availableParallelism()}`];
  return ["-m", "pytest", "-p", "stand_in_run", ...(given.length > 0 ? given : scenarios)];
}

const [only, ...given] = process.argv.slice(2);
if (only && !(only in STAND_INS)) fail(`There is no stand-in ${only}. Name fuse or wine.`);
if (process.platform !== "linux") fail("The stand-ins run on Linux. On this system, run `npm test`.");
setUpPython();

const failed = [];
for (const name of only ? [only] : Object.keys(STAND_INS)) {
  if (!(await passes(name, pythonArguments(given)))) failed.push(name);
}
if (failed.length > 0) fail(`Failed on: ${failed.join(", ")}`);
