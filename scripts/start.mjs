// npm start: builds everything, makes a sample repository, and opens it in VS Code with the extension.
import { HOST, layOut, pack } from "./lib/extension.mjs";
import { output, run, which, windows } from "./lib/run.mjs";
import { setUpPython, venvProgram } from "./lib/setup.mjs";

setUpPython();
const worktidy = venvProgram("worktidy");
const code = which("code");
const built = code ? await layOut(HOST) : await pack(HOST);

const sample = JSON.parse(output(worktidy, ["demo", "--json"])).repository;
run(worktidy, ["-C", sample, "status"]);

if (code) {
  const args = ["--new-window", `--extensionDevelopmentPath=${built}`, sample];
  // On Windows `code` is a batch file, which only a shell can start.
  if (windows) run([code, ...args].map((word) => `"${word}"`).join(" "), [], { shell: true });
  else run(code, args);
  console.log(`\nOpened ${sample} in VS Code. Trust the folder, then run "Worktidy: Clean up phase".`);
} else {
  console.log(`
VS Code's \`code\` command is not on the PATH. To see the sample in VS Code:
  1. Run "Extensions: Install from VSIX..." and pick ${built}
  2. Open and trust the folder ${sample}
  3. Run "Worktidy: Clean up phase"`);
}
console.log(`\nIn the terminal, try:\n  "${worktidy}" -C "${sample}" cleanup 3`);
