// Runs pytest on every core, with its repositories in memory where that is possible.
import { readFileSync, statfsSync } from "node:fs";
import { availableParallelism } from "node:os";

import { run } from "./run.mjs";

const MEMORY = "/dev/shm";
const BYTES_NEEDED = 4e9;

function hasRoomInMemory() {
  if (process.platform !== "linux") return false;
  const mount = readFileSync("/proc/mounts", "utf8")
    .split("\n")
    .findLast((row) => row.split(" ")[1] === MEMORY);
  if (!mount || mount.includes("noexec")) return false; // tests run git hooks
  const { bavail, bsize } = statfsSync(MEMORY);
  return bavail * bsize > BYTES_NEEDED;
}

/** Syncing to a disk can take longer than all the rest of a test. */
export function temporaryRoot() {
  return process.env.PYTEST_DEBUG_TEMPROOT ?? (hasRoomInMemory() ? MEMORY : undefined);
}

export function pytest(python, args) {
  // Without the bytecode, each worker would compile every test on every run.
  const env = { ...process.env, PYTEST_DEBUG_TEMPROOT: temporaryRoot(), PYTHONDONTWRITEBYTECODE: undefined };
  // The server's tests spend much of their time waiting.
  const workers = [`--numprocesses=${availableParallelism() + 1}`, "--dist=worksteal"];
  run(python, ["-m", "pytest", ...workers, "-rfEs", ...args], { env });
}
