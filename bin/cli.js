#!/usr/bin/env node
import { tooOld } from "./check-node.cjs";

if (tooOld) {
  console.error(tooOld);
  process.exit(1);
}

// Node 22 calls its SQLite experimental on every start, which users can do nothing about.
process.removeAllListeners("warning").on("warning", (warning) => {
  if (warning.name !== "ExperimentalWarning") console.error(`${warning.name}: ${warning.message}`);
});

const { registerTypeStripping } = await import("./strip-types.cjs");
registerTypeStripping();
await import("../src/commands/main.ts");
