// Running programs, without a shell, from the repository's root.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const windows = process.platform === "win32";

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Runs a program and returns the result, whatever its exit code. */
export function attempt(program, args, options = {}) {
  const result = spawnSync(program, args, { cwd: root, stdio: "inherit", encoding: "utf8", ...options });
  if (result.error) fail(`Could not run ${program}: ${result.error.message}`);
  return result;
}

/** Runs a program, and exits as it did if it fails. */
export function run(program, args, options = {}) {
  const result = attempt(program, args, options);
  if (result.status !== 0) process.exit(result.status ?? 1);
  return result;
}

/** Like `run`, for a download, which may fail for a moment. */
export function retry(program, args, options = {}) {
  for (const seconds of [10, 30]) {
    if (attempt(program, args, options).status === 0) return;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
  }
  run(program, args, options);
}

export function output(program, args) {
  return run(program, args, { stdio: ["ignore", "pipe", "inherit"] }).stdout;
}

export function which(name) {
  const endings = windows ? [".exe", ".cmd"] : [""];
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .filter(Boolean)
    .flatMap((folder) => endings.map((ending) => path.join(folder, name + ending)))
    .find((file) => existsSync(file) && statSync(file).isFile());
}
