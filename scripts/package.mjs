// npm run package [-- TARGET...]: one .vsix for each platform, in dist/.
import path from "node:path";

import { pack, TARGETS } from "./lib/extension.mjs";
import { root } from "./lib/run.mjs";

const named = process.argv.slice(2);
for (const target of named.length > 0 ? named : Object.keys(TARGETS)) {
  console.log(path.relative(root, await pack(target)));
}
