import { expect, test, vi } from "vitest";
import { startRuntime } from "../../src/hosts/opencode/runtime.ts";
import { fakeJev } from "../fakes/jev.ts";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";

const listed = (provider, id, sentBy = "@ai-sdk/openai") => ({
  provider,
  id,
  wireId: id,
  package: sentBy,
  options: {},
  variants: ["max"],
});
const MODELS = ["gpt-6.1-terra", "gpt-6.1-sol", "gpt-6-astra"].map((id) => listed("jev-router", id));

async function started(options) {
  const show = vi.fn();
  const stateDir = scratch();
  const setMetadata = vi.fn();
  const runtime = closing(
    await startRuntime({ stateDir, ...options }, { show, getSession: async () => ({}), setMetadata }),
  );
  /** Gives the model that the prompt was switched to. */
  async function route(text, more) {
    let switched;
    await runtime.auto.route({
      session: "ses_1",
      turn: text,
      text,
      attachments: 0,
      selected: { provider: "jev-router", id: "gpt-auto" },
      agent: "build",
      agentModel: async () => undefined,
      loginOnly: async () => false,
      context: async () => ({ earlier: [] }),
      models: async () => MODELS,
      async switchTo(model) {
        switched = model;
      },
      ...more,
    });
    return switched;
  }
  return { runtime, route, show, setMetadata, log: () => readLog(`${stateDir}/decisions.jsonl`) };
}

test("the rules always choose medium, and that is said once", async () => {
  const { route, show } = await started({ classifier: "rules" });
  expect([(await route("rename a")).id, (await route("redesign it all")).id]).toEqual([
    "gpt-6.1-sol",
    "gpt-6.1-sol",
  ]);
  expect(show.mock.calls).toMatchObject([[{ message: expect.stringContaining("cannot tell how hard") }]]);
});

test.each([
  ["simple", {}, "medium"],
  ["simple", { minEffort: "low" }, "low"],
  ["simple", { maxEffort: "low" }, "low"],
  ["medium", {}, undefined],
])("on the %s tier with %j, the lowest effort is %s", async (tier, options, min) => {
  const jev = closing(await fakeJev({ choose: (_, labels) => (labels.includes(tier) ? tier : "low") }));
  const { route, runtime } = await started({ jevApiKey: jev.key, jevBaseUrl: jev.url, ...options });
  const { provider, id: model } = await route("rename a");
  const { bounds } = await runtime.overrides.apply({
    session: "ses_1",
    provider,
    model,
    intent: { kind: "route" },
  });
  expect(bounds.min).toBe(min);
});

test("a newer prompt supersedes a pending classification, and unloading cancels one", async () => {
  const jev = closing(await fakeJev({ choose: () => new Promise(() => {}) }));
  const { route, runtime } = await started({ jevApiKey: jev.key, jevBaseUrl: jev.url, jevTimeoutMs: 60_000 });
  const older = route("older");
  await vi.waitFor(() => expect(jev.calls).toHaveLength(2));
  const newer = route("newer");
  expect(await older).toBeUndefined();
  await vi.waitFor(() => expect(jev.calls).toHaveLength(4));
  await runtime.close();
  expect(await newer).toBeUndefined();
  await vi.waitFor(() => expect(jev.calls.map((call) => call.abandoned)).toEqual([true, true, true, true]));
});

test("a switch that fails is not logged, shown or remembered as made", async () => {
  const jev = closing(await fakeJev({ choose: ({ prompt }) => prompt ?? "low" }));
  const { route, runtime, show, setMetadata, log } = await started({
    jevApiKey: jev.key,
    jevBaseUrl: jev.url,
  });
  const selected = await route("simple");
  await route("complex", { selected, switchTo: () => Promise.reject(new Error("No.")) });
  expect((await runtime.sessions.read("ses_1")).auto.model).toBe("jev-router/gpt-6.1-terra");
  expect(show.mock.calls).toMatchObject([[{ message: expect.stringContaining("could not switch") }]]);
  await runtime.status.flush();
  expect(JSON.stringify(setMetadata.mock.calls)).not.toContain("astra");

  await route("complex", { selected });
  await runtime.close();
  expect(log().map(({ tier, model, reason }) => [tier, model, reason])).toEqual([
    ["simple", "jev-router/gpt-6.1-terra", null],
    ["complex", "jev-router/gpt-6.1-terra", "switch_failed"],
    ["complex", "jev-router/gpt-6-astra", null],
  ]);
});

test.each([
  ["@ai-sdk/openai", "max", 3],
  ["@ai-sdk/openai-compatible", undefined, 2],
])(
  "a tier's model on %s gets a pin and an effort question only if it is routed",
  async (sentBy, pin, calls) => {
    const jev = closing(await fakeJev({ choose: ({ prompt }) => prompt ?? "low" }));
    const auto = { models: { medium: "mine/gpt-6-sol" } };
    const { route } = await started({ jevApiKey: jev.key, jevBaseUrl: jev.url, route: true, auto });
    const models = async () => [listed("mine", "gpt-6-sol", sentBy)];
    await route("medium", { models });
    const selected = { provider: "jev-router", id: "gpt-auto", variant: "max" };
    expect((await route("medium", { models, selected })).variant).toBe(pin);
    await vi.waitFor(() => expect(jev.calls).toHaveLength(calls));
  },
);

test.each([
  ["a queued prompt", ({ overrides }) => overrides.setBusy("ses_1", true)],
  ["/jev off", ({ overrides }) => overrides.command("ses_1", "off")],
])("with %s the model stays, but at the effort that is picked with Auto", async (_, stopChoosing) => {
  const { route, runtime } = await started({ classifier: "rules" });
  const auto = (variant) => ({ selected: { provider: "jev-router", id: "gpt-auto", variant } });
  await route("first");
  await stopChoosing(runtime);
  expect(await route("pinned", auto("max"))).toMatchObject({ id: "gpt-6.1-sol", variant: "max" });
  expect(await route("unpinned", auto())).toMatchObject({ id: "gpt-6.1-sol", variant: undefined });
});

test("with the router off, an effort that is picked with Auto holds for the conversation's last model", async () => {
  const { route } = await started({ enabled: false });
  const last = { provider: "jev-router", id: "gpt-6-luna", tokens: 10, ageMs: 0 };
  expect(
    await route("pinned", {
      selected: { provider: "jev-router", id: "gpt-auto", variant: "max" },
      context: async () => ({ earlier: [], last }),
      models: async () => [...MODELS, listed("jev-router", "gpt-6-luna")],
    }),
  ).toMatchObject({ id: "gpt-6-luna", variant: "max" });
});

const [AUTO, SOL, LUNA] = ["gpt-auto", "gpt-6.1-sol", "gpt-6-luna"];

// Each prompt is an agent and the model in its picker. The rules always choose Sol, and "-" is no choice.
test.each([
  [
    "an agent's own model is left alone",
    LUNA,
    [
      ["plan", LUNA],
      ["plan", LUNA],
      ["build", SOL],
    ],
    ["-", "-", SOL],
  ],
  [
    "even if Auto has chosen the same",
    SOL,
    [
      ["plan", SOL],
      ["build", SOL],
    ],
    ["-", SOL],
  ],
  [
    "and if a client carries it back",
    LUNA,
    [
      ["plan", LUNA],
      ["build", LUNA],
    ],
    ["-", SOL],
  ],
  ["Auto follows into an agent that has none", undefined, [["plan", SOL]], [SOL]],
  [
    "the user's choice pauses it",
    undefined,
    [
      ["build", LUNA],
      ["build", SOL],
      ["build", AUTO],
    ],
    ["-", "-", SOL],
  ],
])("%s", async (_, planModel, prompts, expected) => {
  const { route, show } = await started({ classifier: "rules" });
  const name = (id) => id && { provider: "jev-router", id };
  await route("first");
  const chosen = [];
  for (const [agent, id] of prompts) {
    const agentModel = async () => (agent === "plan" ? name(planModel) : undefined);
    chosen.push((await route("next", { agent, agentModel, selected: name(id) }))?.id ?? "-");
  }
  expect(chosen).toEqual(expected);
  const pauses = show.mock.calls.filter(([{ message }]) => message.includes("Auto is paused"));
  expect(pauses).toHaveLength(prompts.at(-1)[1] === AUTO ? 1 : 0);
});
