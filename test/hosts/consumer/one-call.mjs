// Loads the library by `import` or `require`, makes one model call, and prints how a file of its own then loads.
import { createRequire } from "node:module";

const [how, url, body] = process.argv.slice(2);
const load = how === "require" ? createRequire(import.meta.url) : (name) => import(name);

const { createRouterFetch } = await load("opencode-jev-router/fetch");
await (await createRouterFetch()(new Request(url, { method: "POST", body }))).text();

// Node refuses TypeScript under node_modules, so even a file of the package shows whether a hook was left behind.
const { default: own } = await import("./own.cjs");
const unloaded = new URL("node_modules/opencode-jev-router/src/package-root.ts", import.meta.url);
console.log(
  own,
  await import(unloaded).then(
    () => "loaded",
    (error) => error.code,
  ),
);
