import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, test } from "node:test";

import { findPython, type Search } from "../src/python";

// Shell scripts stand in for the Pythons that a machine may have. tests/installs runs the real launcher.
const posix = { skip: process.platform === "win32" };
const temporary = mkdtempSync(path.join(tmpdir(), "worktidy-"));
after(() => rmSync(temporary, { recursive: true }));

function program(file: string, script: string): string {
  const full = path.join(temporary, file);
  mkdirSync(path.dirname(full), { recursive: true });
  writeFileSync(full, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return full;
}

const good = program("good one/python3.12", "echo 'worktidy: ok'");
const old = program("old/python3", "echo 'worktidy: is Python 3.9.6'");
const shim = program("shim/python3", "echo 'pyenv: python3: command not found' >&2; exit 127");
const local = program("project/.venv/bin/python3", "echo 'worktidy: ok'");

function find(programs: string[], more: Partial<Search> = {}): Promise<string> {
  return findPython({
    launcher: path.join(temporary, "launch.py"),
    setting: "",
    searchPath: programs.map((file) => path.dirname(file)).join(path.delimiter),
    workspaceFolders: [path.join(temporary, "project")],
    ...more,
  });
}

test("old and broken Pythons are passed over", posix, async () => {
  assert.equal(await find([old, shim, good]), good);
});

test("the failure says what is wrong with each", posix, async () => {
  await assert.rejects(
    find([old, shim]),
    /3\.11 or newer, but .*old\/python3 is Python 3\.9\.6; .*command not found/,
  );
});

test("a Python in the workspace, or on a relative PATH, is not used", posix, async () => {
  assert.equal(await find([local, good]), good);
  await assert.rejects(find([local, path.relative(process.cwd(), good)]), /none outside this workspace/);
});

test("the setting wins, and a wrong one does not fall back", posix, async () => {
  assert.equal(await find([good], { setting: ` "${local}" ` }), local);
  assert.equal(await find([old, good], { setting: "python3.12" }), good);
  await assert.rejects(find([good], { setting: `${old}.gone` }), /does not exist\. Correct or clear/);
  await assert.rejects(find([good], { setting: temporary }), /is not a program/);
  await assert.rejects(find([good], { setting: "python9" }), /python9 is not on the PATH/);
  await assert.rejects(find([good], { setting: ".venv/bin/python3" }), /must be an absolute path/);
});
