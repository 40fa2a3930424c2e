// Lays out the VS Code extension for one platform under build/, and packs it into dist/.
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

import { fail, root, run } from "./run.mjs";
import { fingerprint, nodeProgram, once, pip, read, setUpNode, setUpPython } from "./setup.mjs";

/** VS Code's name for each platform, and the wheel tags that run on it. */
export const TARGETS = {
  "linux-x64": ["manylinux_2_28_x86_64", "manylinux2014_x86_64"],
  "linux-arm64": ["manylinux_2_28_aarch64", "manylinux2014_aarch64"],
  "alpine-x64": ["musllinux_1_2_x86_64"],
  "alpine-arm64": ["musllinux_1_2_aarch64"],
  "darwin-x64": ["macosx_11_0_x86_64"],
  "darwin-arm64": ["macosx_11_0_arm64"],
  "win32-x64": ["win_amd64"],
  "win32-arm64": ["win_arm64"],
};
const musl = process.platform === "linux" && !process.report.getReport().header.glibcVersionRuntime;
export const HOST = `${musl ? "alpine" : process.platform}-${process.arch}`;

const client = path.join(root, "client-vscode");
const remove = (target) => rmSync(target, { recursive: true, force: true });

function install(requirements, folder, tags, ...options) {
  const file = `${folder}.txt`;
  writeFileSync(file, requirements.join("\n"));
  pip(
    ...["install", "--requirement", file, "--target", folder, "--require-hashes", "--no-deps"],
    ...["--no-compile", "--only-binary=:all:", "--python-version=3.11", "--ignore-installed"],
    ...tags.map((tag) => `--platform=${tag}`),
    ...options,
  );
  remove(file);
}

/** The server's dependencies, in a form that every Python from 3.11 on can import. */
function libraries(target) {
  const folder = path.join(root, "build", "libraries", target);
  const lock = read("requirements/bundle.txt");
  once(path.join(folder, ".stamp"), fingerprint(lock, read("scripts/lib/extension.mjs")), () => {
    console.error(`Fetching the server's libraries for ${target}`);
    remove(folder);
    mkdirSync(folder, { recursive: true });
    // pip would judge markers such as colorama's by this machine, so they are dropped and all is bundled.
    const requirements = lock
      .replace(/\\\r?\n/g, "")
      .split(/\r?\n/)
      .filter((line) => /^\w/.test(line))
      .map((line) => line.replace(/;.*?(?=--hash)/, ""));
    const isYaml = (line) => line.startsWith("pyyaml==");
    const portable = requirements.filter((line) => !isYaml(line));
    install(portable, folder, TARGETS[target], "--abi=abi3", "--abi=none");
    // PyYAML has neither a pure nor an abi3 wheel, but any of its wheels works without the C extension.
    install(requirements.filter(isYaml), folder, TARGETS["linux-x64"]);
    const compiled = readdirSync(path.join(folder, "yaml")).filter((name) => name.endsWith(".so"));
    for (const unused of ["bin", "_yaml", ...compiled.map((name) => `yaml/${name}`)]) {
      remove(path.join(folder, unused));
    }
  });
  return folder;
}

export async function bundle(options) {
  setUpNode();
  const esbuild = await import("esbuild");
  return esbuild.build({
    absWorkingDir: client,
    bundle: true,
    platform: "node",
    format: "cjs",
    target: "node20",
    external: ["vscode"],
    logLevel: "warning",
    ...options,
  });
}

/** The licences of the npm packages in the bundle. Those of the Python libraries travel in their .dist-info. */
function notices(inputs) {
  const packages = new Set(
    inputs.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  return [...packages]
    .sort()
    .map((relative) => {
      const folder = path.join(client, relative);
      const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
      if (!licence) fail(`${folder} has no licence file to ship with it.`);
      return `=== ${path.basename(folder)} ===\n\n${read(path.join(folder, licence))}`;
    })
    .join("\n");
}

/** Returns a folder that VS Code can load as the extension. */
export async function layOut(target) {
  if (!(target in TARGETS)) {
    fail(`The extension is not built for ${target}. The targets are ${Object.keys(TARGETS).join(", ")}.`);
  }
  setUpPython();
  const folder = path.join(root, "build", "extension", target);
  remove(folder);
  const outfile = path.join(folder, "extension.js");
  const { metafile } = await bundle({
    entryPoints: ["src/extension.ts"],
    outfile,
    minify: true,
    metafile: true,
  });
  const webview = await bundle({
    entryPoints: ["webview/page.ts", "webview/page.css"],
    outdir: path.join(folder, "webview"),
    platform: "browser",
    format: "iife",
    target: "chrome120",
    loader: { ".ttf": "file" },
    assetNames: "[name]",
    minify: true,
    metafile: true,
  });
  const inputs = Object.keys({ ...metafile.inputs, ...webview.metafile.inputs });
  writeFileSync(path.join(folder, "ThirdPartyNotices.txt"), notices(inputs));

  const copy = (from, to) =>
    cpSync(from, path.join(folder, to), {
      recursive: true,
      filter: (file) => !["__pycache__", ".stamp"].includes(path.basename(file)),
    });
  for (const name of ["package.json", "README.md", "media", "server"]) copy(path.join(client, name), name);
  copy(libraries(target), "server/libs");
  copy(path.join(root, "server", "worktidy"), "server/libs/worktidy");
  return folder;
}

/** Returns the path of the .vsix. vsce's search for secrets takes ten times as long as the packing. */
export async function pack(target, { searchForSecrets = false } = {}) {
  const folder = await layOut(target);
  const vsix = path.join(root, "dist", `worktidy-${target}.vsix`);
  mkdirSync(path.dirname(vsix), { recursive: true });
  writeFileSync(path.join(folder, ".vscodeignore"), "");
  const [node, vsce] = nodeProgram("@vscode/vsce", "vsce");
  const options = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
  if (!searchForSecrets) options.push("--allow-package-all-secrets", "--allow-package-env-file");
  run(node, [vsce, "package", "--target", target, "--out", vsix, ...options], {
    cwd: folder,
    stdio: ["ignore", "ignore", "inherit"],
  });
  return vsix;
}
