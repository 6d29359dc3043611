// Loads the library by `import` or `require`, makes one model call, and prints how other files load meanwhile.
import { createRequire } from "node:module";

const [how, url, body] = process.argv.slice(2);
const name = "opencode-jev-router/fetch";
const [{ createRouterFetch }, { default: own }] = await Promise.all(
  how === "require"
    ? [createRequire(import.meta.url)(name), import("./own.cjs")]
    : [import(name), import("./own.cjs"), import("zod")],
);
await (await createRouterFetch()(new Request(url, { method: "POST", body }))).text();

// Node refuses TypeScript under node_modules, so a file of the package shows whether the hook was left behind.
const unused = new URL("node_modules/opencode-jev-router/src/commands/status.ts", import.meta.url);
console.log(
  own,
  await import(unused).then(
    () => "loaded",
    (error) => error.code,
  ),
);
