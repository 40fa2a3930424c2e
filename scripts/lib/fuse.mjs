// The stand-in for macOS: a file system that ignores case and Unicode form, and no use of /proc.
import { mkdirSync } from "node:fs";
import path from "node:path";

import { output, run } from "./run.mjs";
import { fingerprint, read, tool, venvProgram } from "./setup.mjs";

const SOURCE = "tests/platforms/stand_ins/folding_fs.c";
const MOUNT_AND_RUN = '"$1" "$2" "$3" && shift 3 && "$@"';

function build(folder) {
  mkdirSync(folder);
  const libraries = output("pkg-config", ["--cflags", "--libs", "fuse3", "libutf8proc"]).trim().split(/\s+/);
  run("cc", ["-O2", "-Wall", "-o", path.join(folder, "folding_fs"), SOURCE, ...libraries]);
}

/** How to start Python there. The mount is private, and it ends with Python, as do all processes left behind. */
export function fuse(scratch, importPath) {
  const program = path.join(tool("fuse", fingerprint(read(SOURCE)), build), "folding_fs");
  const [store, disk] = ["store", "disk"].map((name) => path.join(scratch, name));
  [store, disk].forEach((folder) => mkdirSync(folder));
  const namespaces = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  return {
    python: [
      "unshare",
      ...namespaces,
      "sh",
      "-c",
      MOUNT_AND_RUN,
      "sh",
      program,
      store,
      disk,
      venvProgram("python"),
    ],
    env: { PYTHONPATH: importPath.join(":"), PYTEST_DEBUG_TEMPROOT: disk },
  };
}
