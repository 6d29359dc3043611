// The library, on Node. It loads synchronously, so that none of the program's own files can meet the hook.
const { createRequire } = require("node:module");
const { tooOld } = require("./check-node.cjs");
const { registerTypeStripping, withoutWarnings } = require("./strip-types.cjs");

if (tooOld) throw new Error(tooOld);

// Under a loader such as tsx, Node 22 gives this file a `require` that cannot load ES modules.
const load = createRequire(__filename);

withoutWarnings(() => load("node:sqlite"));
const deregister = registerTypeStripping();
try {
  exports.createRouterFetch = load("../src/hosts/library/index.ts").createRouterFetch;
} finally {
  deregister();
}
