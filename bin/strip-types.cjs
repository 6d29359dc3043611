// The package ships TypeScript, because OpenCode cannot install a git package that has a build step. Node runs
// that by itself in a checkout, but not under node_modules, where this file strips the types for it.
const { hash, randomUUID } = require("node:crypto");
const { mkdirSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { registerHooks, stripTypeScriptTypes } = require("node:module");
const { pathToFileURL } = require("node:url");

const SOURCES = new URL("../src/", pathToFileURL(__filename)).href;
/** Inside the package, so that only those who could change its code can write there, and it goes with it. */
const CACHE = new URL("../.cache/stripped/", pathToFileURL(__filename));

/** Lets Node load this package's `.ts` files, and no others. Returns the function that undoes it. */
function registerTypeStripping() {
  const hooks = registerHooks({
    load(url, context, nextLoad) {
      if (!url.startsWith(SOURCES) || !url.endsWith(".ts")) return nextLoad(url, context);
      return {
        format: "module",
        source: toJavaScript(readFileSync(new URL(url), "utf8")),
        shortCircuit: true,
      };
    },
  });
  return () => hooks.deregister();
}

/** Stripping takes longer than all the rest of a start, and Node's compile cache does not keep its result. */
function toJavaScript(source) {
  const file = new URL(hash("sha256", source), CACHE);
  const cached = attempt(() => readFileSync(file, "utf8"));
  // Types become spaces, so another length means a file that a crash has cut short.
  if (cached?.length === source.length) return cached;

  const stripped = withoutWarnings(() => stripTypeScriptTypes(source));
  attempt(() => {
    mkdirSync(CACHE, { recursive: true });
    const unfinished = new URL(randomUUID(), CACHE);
    writeFileSync(unfinished, stripped);
    renameSync(unfinished, file);
  });
  return stripped;
}

/** Without a cache, as in a read-only install, a start is only slower. */
function attempt(useCache) {
  try {
    return useCache();
  } catch {
    return undefined;
  }
}

/** Node warns that stripping and SQLite are experimental, which users can do nothing about. */
function withoutWarnings(synchronousWork) {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return synchronousWork();
  } finally {
    process.emitWarning = emitWarning;
  }
}

module.exports = { registerTypeStripping, withoutWarnings };
