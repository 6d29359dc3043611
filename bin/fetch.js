// The library, for `import` on Node. The hook is gone again before the importing module runs.
import { registerTypeStripping, withoutWarnings } from "./strip-types.js";

withoutWarnings(() => process.getBuiltinModule("node:sqlite"));
const deregister = registerTypeStripping();
export const { createRouterFetch } = await import("../src/hosts/library/index.ts").finally(deregister);
