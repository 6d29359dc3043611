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
  const route = (text) =>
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
