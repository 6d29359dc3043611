import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { startRuntime } from "../../src/hosts/opencode/runtime.ts";
import { applyCommand, parseCommand, USAGE } from "../../src/hosts/opencode/steering/command.ts";
import { resolveBounds } from "../../src/hosts/opencode/steering/resolve-bounds.ts";
import { EFFORTS, rank } from "../../src/routing/effort.ts";
import { closing, scratch } from "../support/scratch.ts";

const SEEDED = { seed: 16, numRuns: 300 };
const effort = fc.constantFrom(...EFFORTS);
const command = fc.oneof(
  fc.record({ kind: fc.constantFrom("effort", "cap", "floor"), effort }),
  fc.record({ kind: fc.constantFrom("off", "on") }),
);
const wordsOf = ({ kind, effort }) => (kind === "effort" ? [effort] : effort ? [kind, effort] : [kind]);

describe("the command's parser", () => {
  test("reads every command in any letter case and spacing", async () => {
    const space = fc.constantFrom(" ", "   ", "\t", "\r\n", "\u00a0");
    await fc.assert(
      fc.property(command, space, fc.boolean(), (given, gap, upper) => {
        const text = gap + wordsOf(given).join(gap) + gap;
        expect(parseCommand(upper ? text.toUpperCase() : text)).toEqual(given);
      }),
      SEEDED,
    );
  });

  test("takes nothing else for a command", async () => {
    const word = fc.oneof(effort, fc.constantFrom("cap", "floor", "on", "off", "constructor"), fc.string());
    await fc.assert(
      fc.property(fc.array(word, { maxLength: 4 }), (words) => {
        const text = words.join(" ");
        const parsed = parseCommand(text);
        if (parsed) expect(wordsOf(parsed)).toEqual(text.trim().toLowerCase().split(/\s+/));
      }),
      SEEDED,
    );
    for (const text of ["", "cap", "cap off", "max fix the bug", "off now", "maximum"])
      expect(parseCommand(text)).toBeUndefined();
  });
});

test("bounds never cross, and always lie within what /jev has set", async () => {
  const range = fc.tuple(effort, effort).map((pair) => pair.toSorted((a, b) => rank(a) - rank(b)));
  const agent = fc
    .tuple(range, fc.boolean(), fc.boolean())
    .map(([[min, max], low, high]) => ({ ...(low && { minEffort: min }), ...(high && { maxEffort: max }) }));
  await fc.assert(
    fc.property(range, agent, fc.array(command), fc.boolean(), ([low, high], own, commands, subagent) => {
      const steering = commands.reduce(applyCommand, {});
      const { min, max } = resolveBounds({ min: low, max: high }, own, steering, subagent);
      const ranks = [steering.floor ?? "none", min, max, steering.cap ?? "max"].map(rank);
      expect(ranks).toEqual(ranks.toSorted());
    }),
    SEEDED,
  );
});

test.each([
  ["the global bounds", {}, {}, false, "low high"],
  ["an agent's, over them", { minEffort: "xhigh" }, {}, false, "xhigh xhigh"],
  ["/jev, over the global cap", {}, { cap: "max" }, false, "low max"],
  ["/jev, over an agent's floor", { minEffort: "high" }, { cap: "low" }, false, "low low"],
  ["/jev, over the agent's own cap", { maxEffort: "low" }, { cap: "high" }, false, "low high"],
  ["a subagent's tighter cap", { maxEffort: "low" }, { cap: "high" }, true, "low low"],
  ["/jev, where a subagent's cap conflicts", { maxEffort: "low" }, { floor: "high" }, true, "high high"],
])("%s", (_, agent, steering, subagent, expected) => {
  const { min, max } = resolveBounds({ min: "low", max: "high" }, agent, steering, subagent);
  expect(`${min} ${max}`).toBe(expected);
});

/** The shared runtime, in a host that is slow to save metadata and replaces it whole. */
async function started(options) {
  const later = { created: Date.now() + 60_000 };
  const sessions = {
    old: { time: { created: 1 }, metadata: { theirs: 1 } },
    child: { parentID: "old", time: later },
    grandchild: { parentID: "child", time: later },
    first: { time: later },
    second: { time: later },
  };
  const homeSteeringTaken = vi.fn();
  const show = vi.fn();
  const host = {
    show,
    homeSteeringTaken,
    getSession: async (id) => structuredClone(sessions[id]),
    async setMetadata(id, metadata) {
      await new Promise(setImmediate);
      sessions[id].metadata = metadata;
    },
  };
  const runtime = closing(await startRuntime({ stateDir: scratch(), classifier: "rules", ...options }, host));
  const { overrides } = runtime;
  const model = { provider: "openai", model: "gpt-6-astra", knownAs: "gpt-6-astra" };
  const call = async (session, request) =>
    runtime.describe(await overrides.apply({ session, ...model, intent: { kind: "route" }, ...request }));
  const say = async (text, session = "old") => (await overrides.command(session, text)).message;
  return { runtime, overrides, sessions, homeSteeringTaken, show, call, say };
}

test("bounds and off reach subagents at any depth, and one turn's effort does not", async () => {
  const { call, say } = await started({ agents: { Explore: { minEffort: "none" } } });
  expect(await call("old")).toMatchObject({ steered: false, parentId: undefined });
  await say("cap medium");
  await say("max");
  expect(await call("grandchild", { agent: "explore" })).toMatchObject({
    intent: { kind: "route" },
    bounds: { min: "none", max: "medium" },
    steered: true,
    agent: "explore",
    parentId: "child",
    parentSession: "child",
  });
  await say("off");
  expect((await call("grandchild")).intent.kind).toBe("not_routed");
  await say("on");
  expect(await call("grandchild")).toMatchObject({ steered: false, intent: { kind: "route" } });
});

test.each([
  ["max", { intent: { kind: "not_routed" } }, { kind: "pin", effort: "max" }],
  ["max", { intent: { kind: "not_routed" }, knownAs: undefined }, { kind: "not_routed" }],
  ["max", { hostEffort: "low", effortIsTyped: true }, { kind: "pin", effort: "max" }],
  ["max", { intent: { kind: "side" } }, { kind: "side" }],
  ["off", { hostEffort: "low" }, { kind: "not_routed" }],
  ["off", { intent: { kind: "side" } }, { kind: "not_routed_side" }],
  ["off", { provider: "jev-router" }, { kind: "pin", effort: "medium" }],
])("after /jev %s, %j becomes %j", async (text, request, intent) => {
  const { call, say } = await started();
  await say(text);
  expect((await call("old", request)).intent).toEqual(intent);
});

test("an effort lasts until the end of the turn that it began in, even if the host was stopped", async () => {
  const { overrides, call, say } = await started();
  await say("max");
  await overrides.prompted("old");
  overrides.setBusy("old", true);
  await call("old");
  overrides.sending("old", { effort: "max" });
  await overrides.prompted("old");
  expect((await call("old")).intent.kind).toBe("pin");
  overrides.setBusy("old", false);
  expect((await call("old")).intent.kind).toBe("route");

  await say("low");
  await call("old");
  overrides.sending("old", { effort: "low" });
  await overrides.prompted("old");
  expect((await call("old")).intent.kind).toBe("route");
});

test("an effort that cannot reach the model is withdrawn, and the user is told", async () => {
  const { runtime, overrides, show, say } = await started();
  await say("max");
  runtime.leftAlone("old", undefined);
  await vi.waitFor(() => expect(show.mock.lastCall[0].message).toContain("/jev max was not applied"));
  expect((await overrides.inForce("old", "build")).steering.effort).toBeUndefined();
});

test("what is set on the home screen goes to the next new conversation alone", async () => {
  const { overrides, call, homeSteeringTaken } = await started();
  await overrides.command(undefined, "cap low");
  const caps = [];
  for (const id of ["old", "child", "first", "second"]) caps.push((await call(id)).bounds.max);
  expect([caps, overrides.waiting()]).toEqual([[undefined, undefined, "low", undefined], {}]);
  expect(homeSteeringTaken).toHaveBeenCalledOnce();
});

test("steering, the totals and another plugin's metadata all survive one another", async () => {
  const { runtime, sessions, say } = await started();
  const step = () => runtime.status.ended({ session: "old", kind: "step", source: "rules", effort: "low" });
  await Promise.all([step(), say("cap high"), step(), say("floor low"), step()]);
  await runtime.status.flush();
  expect(sessions.old.metadata).toMatchObject({
    theirs: 1,
    "jev-router": { efforts: { low: 3 }, steering: { cap: "high", floor: "low" } },
  });
});

test("the reply says what stands in a command's way", async () => {
  const { call, say } = await started();
  expect(await say("louder")).toBe(USAGE);
  await call("old", { knownAs: "claude-opus-5-5" });
  expect(await say("cap low")).toContain("On Claude, a change waits for your next prompt.");
  await call("old", { intent: { kind: "not_routed" } });
  expect(await say("cap low")).toContain("only routed steps");
  await say("off");
  expect(await say("cap low")).toContain("routing is off");
  expect(await (await started({ enabled: false })).say("on")).toContain("enabled (JEV_ENABLED) is false");
});

test.each(["Sisyphus - ultraworker", "\u200bSisyphus (Ultraworker)", "SISYPHUS"])(
  "a bound for sisyphus finds the agent %j",
  async (agent) => {
    const { call } = await started({ agents: { sisyphus: { maxEffort: "low" } } });
    expect((await call("old", { agent })).bounds.max).toBe("low");
    expect((await call("old", { agent: "Sisyphus-Junior" })).bounds.max).toBeUndefined();
  },
);

test("the user is told once how to have a variant's effort routed", async () => {
  const { call, show } = await started();
  for (const id of ["old", "first"]) await call(id, { hostEffort: "high", effortIsTyped: true });
  expect(show.mock.calls).toEqual([
    [{ level: "info", message: expect.stringContaining("clear the variant") }],
  ]);
});

test("an effort that is typed during a turn's last step ends with that turn", async () => {
  const { overrides, call, say } = await started();
  overrides.setBusy("old", true);
  await call("old");
  await say("max");
  overrides.setBusy("old", false);
  expect((await call("old")).intent.kind).toBe("route");
});
