import { expect, test, vi } from "vitest";
import { startRuntime } from "../../src/hosts/opencode/runtime.ts";
import { fakeJev } from "../fakes/jev.ts";
import { closing, scratch } from "../support/scratch.ts";

async function started(options) {
  const show = vi.fn();
  const runtime = closing(
    await startRuntime(
      { stateDir: scratch(), ...options },
      { show, getSession: async () => ({}), setMetadata() {} },
    ),
  );
  const route = (text, more) =>
    runtime.auto.route({
      session: "ses_1",
      turn: text,
      text,
      attachments: 0,
      selected: { provider: "jev-router", id: "gpt-auto" },
      agent: "build",
      agentModel: async () => undefined,
      loginOnly: async () => false,
      context: async () => ({ earlier: [] }),
      find: async () => ({}),
      ...more,
    });
  return { runtime, route, show };
}

test("the rules always choose medium, and that is said once", async () => {
  const { route, show } = await started({ classifier: "rules" });
  expect([(await route("rename a")).id, (await route("redesign it all")).id]).toEqual([
    "gpt-6.1-sol",
    "gpt-6.1-sol",
  ]);
  expect(show.mock.calls).toMatchObject([[{ message: expect.stringContaining("cannot tell how hard") }]]);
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
