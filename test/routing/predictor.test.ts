import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { simulate } from "../../scripts/bench/verdicts.ts";
import { json } from "../fakes/server.ts";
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
  expect(lines.map((line) => line.source).join()).toMatch(/^(?:jev,){8,15}predicted(?:,predicted)+$/);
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

test("the record outlives a restart, for that classifier and model alone", async () => {
  const { step, restart } = await trained();
  await restart();
  expect((await step()).source).toBe("predicted");
  for (const _ of "ab") expect((await step(undefined, { model: "gpt-6-sol" })).source).toBe("jev");
  await restart({ jevModel: "another" });
  for (const _ of "ab") expect((await step()).source).toBe("jev");
});

test("after a guess that was too low, or a failed call, the next step waits", async () => {
  const { step, jev } = await trained();
  jev.choose = () => "high";
  for (let n = 0; n < 20; n++) await step();
  jev.choose = () => "medium";
  expect(await step()).toMatchObject({ source: "predicted", effort: "high", verdict: "medium" });
  for (let n = 0; n < 20; n++) await step();
  jev.choose = () => "high";
  expect(await step()).toMatchObject({ source: "predicted", effort: "medium", verdict: "high" });
  expect((await step()).source).toBe("jev");

  jev.intercept = (_, response) => json(response, 422, {}) ?? true;
  expect(await step()).toMatchObject({ source: "predicted", fallback: "jev_error" });
  jev.intercept = undefined;
  expect((await step()).source).toBe("jev");
});

test("a classifier that turns erratic loses its trust within tens of steps", async () => {
  const { step, jev, lines } = await trained();
  jev.choose = () => (jev.calls.length % 2 ? "medium" : "low");
  for (let n = 0; n < 40; n++) await step();
  expect(new Set(lines.slice(-20).map((line) => line.source))).toEqual(new Set(["jev"]));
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

test("on simulated verdicts it halves the waits where it can, and holds back where it cannot", async () => {
  const drifting = await simulate(0.975, 5000, 1);
  expect(drifting.repeats).toBeCloseTo(0.9, 1);
  expect(drifting.waited).toBeLessThanOrEqual(0.5);
  expect(drifting.equal).toBeGreaterThanOrEqual(0.96);
  const independent = await simulate(0, 5000, 2);
  expect(independent.equal).toBeGreaterThanOrEqual(0.98);
  expect(Math.max(drifting.below, independent.below)).toBeLessThanOrEqual(0.015);
});
