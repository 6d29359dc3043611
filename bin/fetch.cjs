// The library, for `require` on Node, which cannot load the top-level `await` of fetch.js.
const { registerTypeStripping, withoutWarnings } = require("./strip-types.js");

withoutWarnings(() => require("node:sqlite"));
const deregister = registerTypeStripping();
try {
  exports.createRouterFetch = require("../src/hosts/library/index.ts").createRouterFetch;
} finally {
  deregister();
}
