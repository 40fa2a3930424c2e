// npm run setup -- python|node: installs the locked dependencies. Each other command does so when it must.
import { fail } from "./lib/run.mjs";
import { setUpNode, setUpPython } from "./lib/setup.mjs";

const setUp = { python: setUpPython, node: setUpNode }[process.argv[2]] ?? fail("Name python or node.");
setUp();
