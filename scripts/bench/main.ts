import { cpus } from "node:os";
import { join } from "node:path";
import { program } from "../../test/hosts/programs.ts";
import { sandbox } from "../../test/hosts/sandbox.ts";
import { SIZES } from "./conversation.ts";
import { median, ms, ratio, table } from "./figures.ts";

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
const box = await sandbox();

async function onBun(task) {
  const args = [join(import.meta.dirname, "plugin.ts"), task, box.stateDir];
  const { code, stdout, stderr } = await box
    .start(program("opencode 1.19.5"), args, { env: { BUN_BE_BUN: "1" } })
    .exited();
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}

try {
  const steps = await onBun("steps");
  table("Time that the plugin adds to a step, in process on OpenCode's Bun", [
    ["Request", ...Object.keys(SIZES)],
    ["Parse, hash and serialise", ...steps.map((each) => ms(each.baseline))],
    ["Plugin", ...steps.map((each) => ms(each.ours))],
    ["Baseline ÷ plugin", ...steps.map((each) => ratio(each.baseline, each.ours))],
    ["Plugin, first step after a restart", ...steps.map((each) => ms(each.restart))],
  ]);
  const starts = [];
  for (let run = 0; run < 7; run++) starts.push(await onBun("start"));
  console.log(`\nLoading and starting the plugin: ${ms(median(starts))}`);
} finally {
  await box.close();
}
