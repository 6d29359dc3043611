import { fakeOpenAI } from "../test/fakes/openai.ts";
import { scripted, shell } from "../test/fakes/script.ts";
import { opencode1 } from "../test/hosts/opencode-1.ts";
import { ROOT } from "../test/hosts/programs.ts";
import { sandbox } from "../test/hosts/sandbox.ts";

const PROMPT = "Make the failing test pass.";
const PATCH =
  "*** Begin Patch\n*** Update File: sum.mjs\n@@\n-  return a - b;\n+  return a + b;\n*** End Patch";
const PLAY = [
  ["the prompt", shell("ls")],
  ["a listing", shell("node --test")],
  ["a failing test", { tool: "read", args: { filePath: "sum.mjs" } }],
  ["reading the code", { tool: "apply_patch", args: { patchText: PATCH } }],
  ["the edit", shell("node --test")],
  ["a passing test", { text: "Done." }],
];

console.log("Real OpenCode runs the plugin on a small project with a failing test.");
console.log("The model is scripted and its cache is simulated.");
console.log("The built-in rules choose each effort, for a user whose own effort is high.\n");

const upstream = await fakeOpenAI({ model: scripted({ [PROMPT]: PLAY.map(([, move]) => move) }) });
const box = await sandbox();
try {
  box.write("project/sum.mjs", "export function sum(a, b) {\n  return a - b;\n}\n");
  box.write(
    "project/sum.test.mjs",
    'import assert from "node:assert";\nimport { sum } from "./sum.mjs";\n\nassert.equal(sum(2, 3), 5);\n',
  );
  const host = opencode1(box, "1.19.5");
  host.configure({
    plugin: [[ROOT, { classifier: "rules", baseEffort: "high", upstreamBaseURL: upstream.baseUrl }]],
    model: "jev-router/gpt-6-astra",
  });
  const run = await host.run([PROMPT]);
  const check = await box.start(process.execPath, ["--test"]).exited();
  if (run.code !== 0 || check.code !== 0) throw new Error(`The demo did not finish:\n${run.output}`);

  const row = (step, after, effort, cached) =>
    `${step.padEnd(6)}${after.padEnd(19)}${effort.padEnd(8)}${cached.padStart(6)}`;
  console.log(row("Step", "Responds to", "Effort", "Cached"));
  for (const [index, line] of box
    .log()
    .filter(({ kind }) => kind === "step")
    .entries()) {
    const cached = Math.round((100 * line.cached_input_tokens) / line.input_tokens);
    console.log(row(`${index + 1}`, PLAY[index][0], line.effort, `${cached}%`));
  }
  console.log("\nThe test passes now. The rows come from the decision log.");
} finally {
  await box.close();
  await upstream.close();
}
