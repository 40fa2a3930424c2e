// npm run lock [-- --upgrade]: pins the dependencies of pyproject.toml in requirements/, for every platform.
import { output } from "./lib/run.mjs";
import { setUpPython, venvProgram } from "./lib/setup.mjs";

function compile(file, ...options) {
  output(venvProgram("uv"), [
    ...["pip", "compile", "pyproject.toml", "--universal", "--python-version=3.11", "--no-annotate"],
    ...["--custom-compile-command=npm run lock", `--output-file=requirements/${file}`],
    ...options,
    ...process.argv.slice(2),
  ]);
}

setUpPython();
compile("dev.txt", "--extra=dev");
// The extension ships the very versions that the tests ran on, without those that only `pick` needs.
const pickerOnly = ["textual", "mdit-py-plugins", "linkify-it-py"].map((name) => `--no-emit-package=${name}`);
compile("bundle.txt", "--constraint=requirements/dev.txt", "--generate-hashes", ...pickerOnly);
