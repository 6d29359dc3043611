import { dirname } from "node:path";
import { expect, test, vi } from "vitest";
import { byEvidence } from "../fakes/jev.ts";
import { layout } from "../support/items.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { PATIENT, stage } from "./stage.ts";

const JEV = { model: "openai/gpt-6-astra", variant: "jev" };

/** The user's own OpenAI, which talks WebSocket. */
async function overWebSocket(settings) {
  const s = closing(await stage("2.2.5"));
  const { jevApiKey, jevBaseUrl } = s.options;
  const openai = s.host.provider("openai", { baseURL: s.upstream.baseUrl, apiKey: "mine", ...settings });
  s.host.configure({
    plugins: [{ package: ROOT, options: { jevApiKey, jevBaseUrl, maxEffort: "max" } }],
    ...openai,
  });
  await s.host.serve();
  return { ...s, id: await s.host.session() };
}

test("over WebSocket, later frames hold only what is new", async () => {
  const { host, upstream, efforts, id } = await overWebSocket();
  await host.prompt(id, "break things", JEV);
  await host.prompt(id, "thanks");
  expect(efforts()).toEqual(["high", "low", "xhigh", "high"]);
  expect(
    upstream.steps().map(({ body, socket }) => [socket, "previous_response_id" in body, layout(body.input)]),
  ).toEqual([
    [true, false, "high user"],
    [true, true, "output low"],
    [true, true, "output xhigh"],
    [true, true, "high user"],
  ]);
});

test.each([
  ["steer", ["high", "max"]],
  ["queue", ["high", "low", "max"]],
])("a prompt delivered by %s", async (delivery, expected) => {
  const { host, upstream, jev, efforts, id } = await overWebSocket();
  jev.choose = async (state) => {
    if (jev.calls.length === 1) await host.submit(id, "one more thing", { delivery });
    return state.user_request === "one more thing" ? "max" : byEvidence(state);
  };
  await host.prompt(id, "list files", JEV);
  expect(efforts()).toEqual(expected);
  expectPrefixIntact(upstream.steps());
});

test("native compaction keeps the prefix, and the effort is stated after it", async () => {
  const { host, upstream, jev, id } = await overWebSocket({
    transport: "http",
    compaction: { type: "native" },
  });
  await host.prompt(id, "list files", JEV);
  await host.compact(id);
  jev.choose = () => "medium";
  await host.prompt(id, "go on");
  const [, , trigger, after] = upstream.steps();
  expect(layout(trigger.items)).toMatch(/^high user .* low .* compaction_trigger$/);
  expectCacheHits(upstream.steps().slice(0, 3));
  expect([layout(after.items), after.error]).toEqual([
    expect.stringMatching(/compaction medium user$/),
    undefined,
  ]);
});

test("two project directories, and a changed option", async () => {
  const { host, box, configure, efforts, forget } = closing(await stage("2.2.5"));
  await host.serve();
  const ids = [await host.session(), await host.session(dirname(box.write("other/a.txt", "")))];
  await Promise.all(ids.map((id, n) => host.prompt(id, `list files in project ${n}`)));
  expect(efforts().sort()).toEqual(["high", "high", "low", "low"]);
  const steps = (id) => box.log().filter((line) => line.session === id && line.kind === "step");
  await vi.waitFor(
    () =>
      expect(ids.map((id) => steps(id).map((line) => line.outcome))).toEqual(
        ids.map(() => ["completed", "completed"]),
      ),
    PATIENT,
  );

  configure({ minEffort: "max" });
  await vi.waitFor(async () => {
    forget();
    await host.prompt(ids[0], "again");
    expect(efforts()).toEqual(["max"]);
  }, PATIENT);
  await vi.waitFor(() =>
    expect(steps(ids[0]).at(-1)).toMatchObject({ source: "pinned", lineage_status: "preserved" }),
  );
});

test.each([
  ["a wrong option", { maxEffort: "huge" }, {}, "maxEffort must be one of"],
  ["an empty key", { jevApiKey: "{env:UNSET}" }, { OPENAI_API_KEY: "dummy" }, "opencode service stop"],
  [
    "no key at all",
    { upstreamBaseURL: undefined, upstreamApiKey: undefined },
    {},
    "There is no key for OpenAI",
  ],
])("%s is explained, and the prompt goes to no other provider", async (_, options, env, message) => {
  const { host, configure, upstream } = closing(await stage("2.2.5"));
  configure(options);
  const { code, output } = await host.run(["hello"], { env });
  expect([code, output, upstream.requests]).toEqual([1, expect.stringContaining(message), []]);
});

test("a wrong option stops only the models that would have been routed", async () => {
  const { host, configure, upstream } = closing(await stage("2.2.5"));
  const options = { baseURL: upstream.baseUrl, apiKey: "mine" };
  const chat = { npm: "@ai-sdk/openai-compatible", options, models: { "gpt-6-astra": {} } };
  const azure = { options, models: { "gpt-6-sol": { id: "our-deployment" } } };
  configure({ route: true, maxEffort: "huge" }, { provider: { openai: { options }, chat, azure } });
  await host.serve();
  const stopped = [];
  for (const model of [
    "openai/gpt-6-astra",
    "openai/gpt-6-astra-pro",
    "chat/gpt-6-astra",
    "azure/gpt-6-sol",
  ]) {
    const id = await host.session();
    await host.prompt(id, "hello", { model });
    if (
      JSON.stringify([await host.messages(id), await host.api("GET", `/session/${id}`)]).includes(
        "maxEffort must be",
      )
    )
      stopped.push(model);
  }
  expect(stopped).toEqual(["openai/gpt-6-astra", "azure/gpt-6-sol"]);
  expect(upstream.steps().map(({ body }) => body.reasoning.mode)).toEqual(["pro"]);
});
