// npm run package [-- TARGET...]: one .vsix for each platform, in dist/.
import path from "node:path";

import { pack, TARGETS } from "./lib/extension.mjs";
import { root } from "./lib/run.mjs";

const named = process.argv.slice(2);
for (const [index, target] of (named.length > 0 ? named : Object.keys(TARGETS)).entries()) {
  // The packages differ only in psutil's compiled part.
  console.log(path.relative(root, await pack(target, { searchForSecrets: index === 0 })));
}
