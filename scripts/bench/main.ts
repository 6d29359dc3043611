import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { program } from "../../test/hosts/programs.ts";
import { sandbox } from "../../test/hosts/sandbox.ts";
import { conversation, SIZES } from "./conversation.ts";
import { median, ms, ratio, table } from "./figures.ts";
import { outputs } from "./outputs.ts";
import { added, proxies } from "./proxy.ts";
import { redaction } from "./redaction.ts";
import { report } from "./report.ts";
import { streams } from "./streams.ts";
import { traffic } from "./traffic.ts";

// New conversations on every run, so that nothing can be tuned to them.
let seed = Date.now() % 1e6;

const WIRES = { Responses: "responses", Messages: "messages", "Chat Completions": "chat/completions" };

async function latency(running, title, wire) {
  const history = (bytes) => conversation(bytes, seed++, undefined, wire);
  // Many short conversations, because a long one would outgrow its size.
  async function small(conversations, options) {
    const measured = [];
    for (let n = 0; n < conversations; n++) measured.push(await running.measure(history(35e3), 6, options));
    return added(...measured);
  }
  const large = async (bytes, steps, options) => added(await running.measure(history(bytes), steps, options));

  await small(100);
  const results = [await small(100)];
  for (const bytes of Object.values(SIZES).slice(1)) results.push(await large(bytes, 31));
  results.push(await small(15, { events: 5000 }));
  table(`Latency that a proxy adds to a plain pipe's, on ${title}`, [
    ["Request", ...Object.keys(SIZES), "Reply of 5,000 events"],
    ["The pipe's own time", ...results.map((each) => ms(each.pipe))],
    ["Baseline", ...results.map((each) => ms(each.baseline))],
    ["Ours", ...results.map((each) => ms(each.ours))],
    ["Baseline ÷ ours", ...results.map((each) => ratio(each.baseline, each.ours))],
  ]);
}

async function proxy(box) {
  let running = await proxies(box);
  for (const [title, wire] of Object.entries(WIRES)) await latency(running, title, wire);

  const growth = [["Request", "Items", "Ours, whole request", "Per MB"]];
  for (const [bytes, outputBytes] of [
    [8e6, 3000],
    [40e6, 3000],
    [1.9e6, 150],
    [9.5e6, 150],
  ]) {
    const history = conversation(bytes, seed++, outputBytes);
    const time = median((await running.measure(history, 7)).ours);
    growth.push([`${bytes / 1e6} MB`, history.input.length, ms(time), ms(time / (bytes / 1e6))]);
  }
  table("Growth with size", growth);
  await running.close();

  running = await proxies(box);
  await running.measure(conversation(SIZES["8 MB"], seed++), 31);
  const { pipe, baseline, ours } = await running.close();
  table("Peak memory over a conversation of 8 MB", [
    ["Pipe", "Baseline", "Ours", "Baseline ÷ ours"],
    [...[pipe, baseline, ours].map((peak) => `${Math.round(peak)} MB`), ratio(baseline, ours)],
  ]);
}

async function plugin(box) {
  async function run(runtime, task) {
    const args = [join(import.meta.dirname, "plugin.ts"), task, box.stateDir];
    const { code, stdout, stderr } = await box.start(runtime, args, { env: { BUN_BE_BUN: "1" } }).exited();
    if (code !== 0) throw new Error(stderr);
    return JSON.parse(stdout);
  }
  const onBun = (task) => run(program("opencode 1.19.5"), task);
  const [adapter, hook] = [await onBun("adapter"), await onBun("hook")];
  table("Time that the plugin adds to a step, in process on OpenCode's Bun", [
    ["Request", ...Object.keys(SIZES)],
    ["Parse, hash and serialise alone", ...adapter.map((each) => ms(each.baseline))],
    ["OpenCode 1 adapter", ...adapter.map((each) => ms(each.ours))],
    ["The same, first step after a restart", ...adapter.map((each) => ms(each.restart))],
    ["OpenCode 2 hook", ...hook.map((each) => ms(each.ours))],
    ["The same, first step after a restart", ...hook.map((each) => ms(each.restart))],
  ]);
  const library = await run(process.execPath, "library");
  table("Time that the library adds to a step, in process on Node", [
    ["Request", ...Object.keys(SIZES)],
    ["Parse, hash and serialise alone", ...library.map((each) => ms(each.baseline))],
    ["The library", ...library.map((each) => ms(each.ours))],
    ["The same, first step after a restart", ...library.map((each) => ms(each.restart))],
  ]);
  const starts = [];
  for (let run = 0; run < 7; run++) starts.push(await onBun("start"));
  console.log(`\nLoading and starting the plugin: ${ms(median(starts))}`);
}

async function timings(chosen) {
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
  const box = await sandbox();
  try {
    for (const [name, part] of Object.entries({ proxy, streams, plugin, redaction, report }))
      if (chosen.length === 0 || chosen.includes(name)) await part(box);
  } finally {
    await box.close();
  }
}

const { values, positionals } = parseArgs({
  options: { traffic: { type: "string" }, outputs: { type: "string" } },
  allowPositionals: true,
});
if (values.traffic) await traffic(values.traffic);
if (values.outputs) outputs(values.outputs);
if (positionals.length > 0 || !(values.traffic || values.outputs)) await timings(positionals);
