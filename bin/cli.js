#!/usr/bin/env node
// Everything else is imported after this check, since an older Node would fail to load it.
const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 22 || (major === 22 && minor < 19)) {
  console.error(`opencode-jev-router needs Node 22.19 or later, and this is ${process.version}.`);
  process.exit(1);
}

// Node 22 calls its SQLite experimental on every start, which users can do nothing about.
process.removeAllListeners("warning").on("warning", (warning) => {
  if (warning.name !== "ExperimentalWarning") console.error(`${warning.name}: ${warning.message}`);
});

const { registerTypeStripping } = await import("./strip-types.cjs");
registerTypeStripping();
await import("../src/commands/main.ts");
