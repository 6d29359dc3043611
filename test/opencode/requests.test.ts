import { describe, expect, test, vi } from "vitest";
import { startRuntime } from "../../src/hosts/opencode/runtime.ts";
import { describeRequest } from "../../src/hosts/opencode/v2/describe-request.ts";
import { followEvents } from "../../src/hosts/opencode/v2/hooks.ts";
import { readHostError } from "../../src/hosts/opencode/v2/host-sends.ts";
import { createHttpRequests } from "../../src/hosts/opencode/v2/http-requests.ts";
import { createMarkerRequests } from "../../src/hosts/opencode/v2/marker-requests.ts";
import { fakeJev } from "../fakes/jev.ts";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";
import { byName } from "../support/users.ts";

// OpenCode 2's request path, with the test in the host's place.

const says = (role, text) => ({ role, content: [{ type: "text", text }], metadata: {} });
const refusal = (message, status = 400) => ({
  status,
  message,
  response: { body: JSON.stringify({ error: { message } }) },
});
const VARIANTS = ["low", "max"].map((id) => ({ id, settings: { reasoningEffort: id, effort: id } }));

async function host({ providerID = "jev-router", id = "gpt-6-astra", model = {}, options } = {}) {
  const jev = closing(await fakeJev({ choose: byName }));
  const stateDir = scratch();
  const notices = [];
  const runtime = closing(
    await startRuntime(
      { stateDir, jevApiKey: jev.key, jevBaseUrl: jev.url, maxEffort: "max", ...options },
      { show: ({ message }) => notices.push(message), getSession: async () => ({}), setMetadata() {} },
    ),
  );
  const requests = createMarkerRequests(runtime);
  const sentBy = `@opencode/ai/providers/${providerID === "anthropic" ? "anthropic" : "openai"}`;
  const catalogue = {
    model: () => ({ id, providerID, package: sentBy, variants: VARIANTS, ...model }),
    provider() {},
  };
  const history = [];

  /** What would go out: the request-level effort, then each message, with a marker as its effort. */
  async function build({ variant, kind = "primary" } = {}) {
    const event = { sessionID: "s", model: { providerID, id, variant }, messages: [...history], options: {} };
    await requests.revise(event, kind, await describeRequest({}, runtime, catalogue, event, kind));
    const first = event.messages.find(({ role }) => role === "system")?.content[0];
    const base = first ? first.previous : (event.options.reasoningEffort ?? event.options.effort);
    return `${base ?? "-"}: ${event.messages.map(({ role, content }) => content[0].effort ?? role).join(" ")}`;
  }
  const emit = (type, data) =>
    requests.open.onEvent({ type, created: Date.now() + 1, data: { sessionID: "s", ...data } });

  return {
    jev,
    notices,
    build,
    emit,
    fail: (error) => requests.failed("s", error),
    prompt: (text, options) => history.push(says("user", text)) && build(options),
    answer() {
      emit("session.text.started");
      emit("session.step.ended", {
        tokens: { input: 5, output: 2, reasoning: 1, cache: { read: 4, write: 0 } },
      });
      history.push(says("assistant", `Answer ${history.length}.`));
    },
    history,
    async log() {
      await runtime.close();
      return readLog(`${stateDir}/decisions.jsonl`);
    },
  };
}

test("a refused update is left out of the host's retry, and stays out once that is answered", async () => {
  const h = await host();
  await h.prompt("low");
  h.answer();
  expect(await h.prompt("max")).toBe("medium: low user assistant max user");
  expect(await h.fail(refusal("Provider returned error"))).toBe(true);
  expect(await h.build()).toBe("medium: low user assistant user");
  h.answer();
  expect(await h.prompt("high")).toBe("medium: low user assistant user assistant high user");
  expect((await h.log()).slice(1, 2)).toMatchObject([
    { effort: "low", reason: "update_refused", outcome: "completed", input_tokens: 9, output_tokens: 3 },
  ]);
});

test("the user's own error changes nothing, however often it comes", async () => {
  const h = await host({ providerID: "anthropic", id: "claude-opus-5-5" });
  const jev = { variant: "jev" };
  await h.prompt("low", jev);
  h.answer();
  const planned = await h.prompt("max", jev);
  const sent = [];
  for (const _ of "abc") {
    while (await h.fail(refusal("Own fault."))) sent.push(await h.build(jev));
    await h.build(jev);
  }
  expect(sent).toEqual([
    "-: user low assistant user",
    "-: user low assistant user",
    "-: user assistant user",
  ]);
  expect([await h.build(jev), h.notices, h.jev.calls.length]).toEqual([planned, [], 2]);
});

test("an answer that is interrupted still counts as accepted", async () => {
  const h = await host();
  await h.prompt("max");
  await h.fail(refusal("No.", 422));
  await h.build();
  h.emit("session.reasoning.started");
  expect(await h.fail({ status: 200, response: { body: '{"type":"error"}' } })).toBe(false);
  h.history.push(says("assistant", "Half an"));
  expect(await h.prompt("low")).toBe("medium: user assistant low user");
});

test("a prompt that arrives before the retry is decided anew", async () => {
  const h = await host();
  await h.prompt("max");
  await h.fail(refusal("No."));
  expect(await h.prompt("low")).toBe("medium: max user low user");
});

test("a compaction replays the updates", async () => {
  const h = await host();
  await h.prompt("max");
  h.answer();
  expect(await h.build({ kind: "compaction" })).toBe("medium: max user assistant");
});

test("an interrupt while the classifier runs ends the request, and an old event does not", async () => {
  const h = await host({ options: { jevTimeoutMs: 60_000 } });
  h.jev.choose = () => new Promise(() => {});
  const building = h.prompt("max");
  await vi.waitFor(() => expect(h.jev.calls).toHaveLength(1));
  h.emit("session.execution.interrupted", { sessionID: "another" });
  h.emit("session.execution.interrupted");
  await expect(building).rejects.toThrow();
  expect(await h.log()).toMatchObject([{ outcome: "cancelled" }]);
});

test("where the host drops markers, the user's own effort runs", async () => {
  const h = await host({ providerID: "openai", model: { compatibility: { supportsEffortUpdates: false } } });
  expect(await h.prompt("max", { variant: "jev" })).toBe("-: user");
  expect([h.jev.calls, h.notices]).toEqual([[], [expect.stringContaining("your own effort")]]);
});

test("a model that the user has not opted in is left alone, and can join with its effort", async () => {
  const h = await host({ providerID: "openai" });
  expect(await h.prompt("low", { variant: "max" })).toBe("-: user");
  h.answer();
  expect(await h.prompt("low", { variant: "jev" })).toBe("max: user assistant low user");
  expect(await h.log()).toHaveLength(1);
});

describe("the host's error", () => {
  test.each([
    [refusal("No."), false, "unknown"],
    [{ status: 422, response: { body: "" } }, false, "unknown"],
    [{ response: { body: '{"type":"error","status":400}' } }, false, "unknown"],
    [{ response: { body: '{"type":"error","status":429}' } }, false, "unrelated"],
    [{ status: 200, response: { body: '{"type":"error"}' } }, false, "unknown"],
    [{ status: 200, message: "ended unexpectedly" }, true, "unknown"],
    [{ status: 200, message: "ended unexpectedly" }, false, "unrelated"],
    [refusal("Down.", 502), false, "unknown"],
    [refusal("Key.", 401), false, "unrelated"],
    [{ message: "No route to host" }, false, "unrelated"],
  ])("%j, with a JSON reply: %s, is %s", (error, json, kind) =>
    expect(readHostError(error, json).cause).toBe(kind),
  );
});

test("a provider's key is kept from the classifier, however plain it looks", async () => {
  const h = await host({ model: { settings: { apiKey: "blue-table" } } });
  await h.prompt("why is blue-table refused");
  expect(JSON.stringify(h.jev.calls.map(({ body, raw }) => body ?? String(raw)))).toMatch(
    /why is \[redacted\] refused/,
  );
});

test("a generated text that is not routed never gets the reply of an earlier one that was", async () => {
  const host = { show() {}, getSession: async () => ({}), setMetadata() {} };
  const runtime = closing(await startRuntime({ stateDir: scratch(), classifier: "rules" }, host));
  const requests = createHttpRequests(runtime);
  async function generate(described, text) {
    requests.expect("s", "generate", described);
    const body = JSON.stringify({ model: "gpt-6-astra", input: "hello" });
    const request = new Request("https://api.openai.com/v1/responses", { method: "POST", body });
    const event = { sessionID: "s", kind: "generate", request };
    await requests.onRequest(event);
    event.response = Response.json({ text });
    await requests.onResponse(event);
    return (await event.response.json()).text;
  }
  const side = { session: "s", provider: "opencode", model: "gpt-6-astra", intent: { kind: "side" } };
  expect(await generate(await runtime.overrides.apply(side), "first")).toBe("first");
  expect(requests.open.get("s", "generate")).toBeUndefined();
  expect(await generate(undefined, "second")).toBe("second");
});

test("the host's events are followed again after their stream breaks or ends, until the plugin stops", async () => {
  const stop = new AbortController();
  const seen = [];
  async function* subscribe() {
    yield { type: `event ${seen.length}` };
    if (seen.length === 1) throw new Error("The stream broke.");
    if (seen.length === 3) stop.abort();
  }
  await followEvents({ subscribe }, stop.signal, ({ type }) => seen.push(type));
  expect(seen).toEqual(["event 0", "event 1", "event 2"]);
});
