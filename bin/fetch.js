// The library, for `import` on Node. Its packages are loaded first, because `require` fails on an ES module that
// the program is importing at that same moment.
import "eventsource-parser";
import "lru-cache";
import "unbash";
import "zod";

export { createRouterFetch } from "./fetch.cjs";
