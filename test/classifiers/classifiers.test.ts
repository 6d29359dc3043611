import { describe, expect, onTestFinished, test, vi } from "vitest";
import { TIERS, tierQuestion } from "../../src/auto/tiers.ts";
import { createDecisions } from "../../src/classifiers/decisions.ts";
import { rules } from "../../src/classifiers/rules.ts";
import { createSystemOne } from "../../src/classifiers/system-one.ts";
import { effortQuestion } from "../../src/routing/classifier/effort-question.ts";
import { fakeDecisions } from "../fakes/decisions.ts";
import { fakeJev } from "../fakes/jev.ts";
import { request, toolRound, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";
import { closing } from "../support/scratch.ts";

const signal = new AbortController().signal;
const state = (rest) => ({
  model: "gpt-6-astra",
  new_user_message: false,
  user_request: "go",
  tool_calls: [],
  ...rest,
});

const CLASSIFIERS = {
  rules: async () => rules,
  async openai() {
    const openai = closing(await fakeDecisions({ choose: (_, labels) => labels.at(-1) }));
    return createDecisions({ baseUrl: `${openai.url}/v1`, apiKey: openai.key, fetch });
  },
  async jev() {
    const jev = closing(await fakeJev({ choose: (_, labels) => labels.at(-1) }));
    return createSystemOne({ baseUrl: jev.url, apiKey: jev.key, fetch });
  },
};

describe.each(Object.entries(CLASSIFIERS))("%s", (name, create) => {
  test.each([[["low", "medium"]], [["xhigh", "max"]]])("chooses among %j", async (allowed) => {
    const classifier = await create();
    const { choice, confidence } = await classifier.ask(effortQuestion(state(), allowed), signal);
    expect(allowed).toContain(choice);
    expect(confidence ?? 1).toBeLessThanOrEqual(1);
    expect(classifier.name).toBe(name);
    expect(classifier.id).not.toContain("dummy-key");
  });

  test("names a tier", async () => {
    const { choice } = await (await create()).ask(
      tierQuestion({ prompt: "go", attachments: 0, earlier: [] }),
      signal,
    );
    expect(choice).toBe(name === "rules" ? "medium" : TIERS.at(-1));
  });
});

test.each([
  [{ "retry-after": "7" }, 7000],
  [{ "retry-after": "7", "retry-after-ms": "250" }, 250],
  [{ "retry-after": "Sun, 06 Nov 1994 08:49:37 GMT", date: "Sun, 06 Nov 1994 08:49:07 GMT" }, 30_000],
  [{ "retry-after": new Date(Date.now() + 1e9).toUTCString() }, expect.closeTo(1e9, -7)],
  [{ "retry-after": "Sun, 06 Nov 1994 08:49:37 GMT" }, 100],
  [{ "retry-after": "-5" }, 100],
  [{ "retry-after": "soon" }, 100],
])("the wait that a 429 asks for is read from its headers (%#)", async (headers, retryInMs) => {
  const fetch = async () => new Response("{}", { status: 429, headers });
  const asked = createDecisions({ baseUrl: "", fetch }).ask(effortQuestion(state(), ["low"]), signal);
  await expect(asked).rejects.toMatchObject({ traits: { retryInMs } });
});

describe("jev", () => {
  test("takes evidence that trips the SDK or the service", async () => {
    const { send, jev } = await rig();
    const { line } = await send(
      request([user(`<image:${"a".repeat(32)}> \ud83d ${"😀".repeat(5001)}`), ...toolRound(1)]),
    );
    expect([line.source, jev.calls.length]).toEqual(["jev", 1]);
  });

  test("prints nothing, although the SDK's variable asks for a debug log", async () => {
    vi.stubEnv("TYPESAFE_LOG_LEVEL", "debug");
    const spies = ["debug", "info", "warn", "error", "log"].map((name) => vi.spyOn(console, name));
    onTestFinished(() => void [vi.unstubAllEnvs(), vi.restoreAllMocks()]);
    const { send, jev } = await rig();
    await send(request([user("hello")]));
    expect(jev.calls[0].headers["x-typesafe-sdk"]).toMatch(/^typesafe-sdk/);
    expect(spies.flatMap(({ mock }) => mock.calls)).toEqual([]);
  });

  test("never sees the router's own keys", async () => {
    const { send, jev } = await rig({ upstreamApiKey: "open-table" });
    await send(request([user(`${jev.key} and open-table`)]));
    expect(jev.calls[0].state.user_request).toBe("[redacted] and [redacted]");
  });

  test.each([
    ["https://api.typesafe.ai", "jev-latest"],
    ["https://ai-gateway.vercel.sh/typesafe", "typesafe-ai/jev"],
    ["https://openrouter.ai/api", "~typesafe/jev-latest"],
  ])("at %s is %s, whatever the SDK's variables say", async (baseUrl, model) => {
    onTestFinished(() => vi.unstubAllEnvs());
    for (const name of ["API_KEY", "BASE_URL", "DEFAULT_MODEL", "LOG_LEVEL"])
      vi.stubEnv(`TYPESAFE_${name}`, "other");
    const fetch = vi.fn(async () => Response.json({ answers: { effort: { choice: "low" } } }));
    await (await createSystemOne({ baseUrl, apiKey: "key", fetch })).ask(
      effortQuestion(state(), ["low"]),
      signal,
    );
    const [url, init] = fetch.mock.calls[0];
    expect([url, JSON.parse(init.body).model]).toEqual([`${baseUrl}/v1/systemone`, model]);
    expect(JSON.stringify(init)).not.toContain("other");
  });
});

describe("openai", () => {
  async function withDecisions(options) {
    const openai = closing(await fakeDecisions());
    return {
      ...(await rig({
        classifier: "openai",
        openaiApiKey: openai.key,
        openaiBaseUrl: `${openai.url}/v1`,
        ...options,
      })),
      openai,
    };
  }

  test("judges redacted evidence, and pays for no cache write", async () => {
    const { send, openai, jev } = await withDecisions();
    const { line } = await send(
      request([user(`${openai.key} ${"word ".repeat(900)}`), ...toolRound(1, "out ".repeat(900))]),
    );
    expect(line).toMatchObject({ source: "openai", effort: "low", confidence: 0.9 });
    expect(openai.calls).toMatchObject([
      { cacheWrite: false, state: { user_request: expect.stringMatching(/^\[redacted/) } },
    ]);
    expect(jev.calls).toEqual([]);
  });

  test("a refusal falls back without opening the breaker, and silence opens it", async () => {
    const { send, openai, lines } = await withDecisions({ jevTimeoutMs: 300 });
    openai.choose = () => undefined;
    for (const text of "abc") await send(request([user(text)]));
    openai.choose = () => new Promise(() => {});
    for (const text of "def") await send(request([user(text)]));
    expect(lines.map((line) => line.jev_error_category ?? line.fallback)).toEqual([
      "blocked",
      "blocked",
      "blocked",
      "jev_timeout",
      "jev_timeout",
      "jev_circuit_open",
    ]);
  });
});
