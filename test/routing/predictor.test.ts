import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { EFFORTS, rank } from "../../src/routing/effort.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { json } from "../fakes/server.ts";
import { bareRouter } from "../support/bare-router.ts";
import { request, toolRound, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

/** One conversation whose classifier has said `medium` for long enough to be trusted. */
async function trained(options) {
  const r = await rig(options);
  r.jev.choose = () => "medium";
  let input = [user("go")];
  const append = (items = toolRound(input.length), rest = {}) => {
    input = [...input, ...items];
    return r.send(request(input, rest));
  };
  /** A step, and then the time for its verdict to come in. */
  const step = async (items, rest) => {
    const written = r.lines.length;
    await append(items, rest);
    await vi.waitFor(() => expect(r.lines).toHaveLength(written + 1), { interval: 2 });
    return r.lines.at(-1);
  };
  for (let n = 0; n < 25; n++) await step();
  return { ...r, append, step };
}

test("waits at first, then sends at once and still asks once a step", async () => {
  const { lines, jev } = await trained();
  expect(lines.map((line) => line.source).join()).toMatch(/^(?:jev,){11}predicted(?:,predicted)+$/);
  expect(lines.at(-1)).toMatchObject({
    effort: "medium",
    verdict: "medium",
    waited_ms: 0,
    jev_latency_ms: expect.any(Number),
  });
  expect(jev.calls).toHaveLength(25);
});

test("predict: false always waits", async () => {
  const { lines } = await trained({ predict: false });
  expect(new Set(lines.map((line) => line.source))).toEqual(new Set(["jev"]));
});

test("prompts and failures wait", async () => {
  const { step } = await trained();
  expect((await step([user("and this")])).source).toBe("jev");
  expect((await step(toolRound("failed", "Error: no"))).source).toBe("jev");
  expect((await step()).source).toBe("predicted");
});

test("what was learned outlives a restart, for that classifier alone", async () => {
  const { step, restart } = await trained();
  await restart();
  expect((await step()).source).toBe("predicted");
  await restart({ jevModel: "another" });
  expect((await step()).source).toBe("jev");
});

test("a guess stays within bounds that have narrowed", async () => {
  const { step, restart, jev } = await trained();
  await restart({ minEffort: "high" });
  jev.choose = () => "high";
  const lines = [];
  for (let n = 0; n < 15; n++) lines.push(await step());
  expect(lines.at(-1).source).toBe("predicted");
  expect(lines.map((line) => line.effort)).not.toContain("medium");
});

test("after a failed call the next step waits", async () => {
  const { step, jev } = await trained();
  jev.intercept = (_, response) => json(response, 422, {}) ?? true;
  expect(await step()).toMatchObject({ source: "predicted", fallback: "jev_error" });
  jev.intercept = undefined;
  expect((await step()).source).toBe("jev");
});

test("a conversation whose guesses fell short waits on another replica too, and alone", async () => {
  const store = createMemoryStore();
  let guessed;
  let fallsShort = false;
  // A guessed step has gone out by the time that this answers, and one that waits has not.
  const answer = async () => {
    await sleep(0);
    return { choice: fallsShort && guessed ? EFFORTS[rank(guessed) + 1] : "low", confidence: 0.9 };
  };
  const replicas = [1, 2].map(() => bareRouter({ answer, open: () => store }));
  const inputs = { erratic: [user("a")], steady: [user("b")] };
  async function step(replica, name) {
    guessed = undefined;
    inputs[name].push(...toolRound(`${name}${inputs[name].length}`));
    const body = Buffer.from(JSON.stringify(request(inputs[name])));
    const { facts } = await replicas[replica].route(createResponsesWire().read(body));
    if (facts.source === "predicted") guessed = facts.effort;
    await facts.pendingClassification;
    await sleep(0);
    return facts.source;
  }

  for (let n = 0; n < 20; n++) for (const replica of [0, 1]) await step(replica, "steady");
  fallsShort = true;
  for (let n = 0; n < 5; n++) await step(0, "erratic");
  fallsShort = false;
  expect([await step(1, "erratic"), await step(1, "steady")]).toEqual(["classifier", "predicted"]);
});

test("no step waits for an earlier call, and a late verdict alters nothing that was sent", async () => {
  const { append, jev, lines } = await trained({ jevTimeoutMs: 60_000 });
  const late = Promise.withResolvers();
  jev.choose = () => late.promise;
  const guessed = await append();
  await vi.waitFor(() => expect(jev.calls).toHaveLength(26));
  jev.choose = () => "medium";
  const next = await append();
  late.resolve("max");
  await vi.waitFor(() => expect(lines.at(-1)).toMatchObject({ source: "predicted", verdict: "max" }));
  await sleep(10);
  const { sent } = await append();
  expect([guessed.sent.effort, sent.items.slice(0, next.sent.items.length)]).toEqual([
    "medium",
    next.sent.items,
  ]);
});

test("background calls are bounded, and end with the router", async () => {
  const { send, jev, close } = await rig({ shadow: true, jevTimeoutMs: 60_000 });
  jev.choose = () => new Promise(() => {});
  for (let n = 0; n < 50; n++) await send(request([user(`${n}`)]));
  await vi.waitFor(() => expect(jev.calls).toHaveLength(32));
  await close();
  await vi.waitFor(() => expect(jev.calls.filter((call) => call.abandoned)).toHaveLength(32));
});
