import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { ROOT, versions } from "./programs.ts";
import { MODEL, stage, UPSTREAM_KEY } from "./stage.ts";

const OPENAI_KEY = "openai-dummy-key";

describe.each(versions("1.19.5", "1.18.29"))("setting up OpenCode %s", (version) => {
  let s;
  beforeEach(async () => {
    s = await stage(version);
    s.box.env.OPENAI_API_KEY = OPENAI_KEY;
  });
  afterEach(() => s.close());

  test.each([
    [
      "a wrong option",
      { maxEffort: "huge" },
      {},
      "maxEffort must be one of none, low, medium, high, xhigh, max",
    ],
    ["an empty key", { jevApiKey: "{env:UNSET}" }, {}, "jevApiKey is empty"],
    // The number makes OpenCode try again, whatever the status.
    ["an option that looks like a status", { retry503: true }, {}, 'Unknown option "retry503"'],
    [
      "another SDK",
      {},
      { provider: { "jev-router": { npm: "@ai-sdk/openai-compatible" } } },
      "around the router",
    ],
  ])("%s is explained on screen, once", async (_, options, config, message) => {
    s.configure(options, config);
    const { code, output } = await s.host.run(["hello"]);
    expect(output.split(message)).toHaveLength(2);
    expect(code).toBe(1);
    expect(s.upstream.requests).toEqual([]);
  });

  test("OPENAI_API_KEY never reaches a custom upstream", async () => {
    s.configure({ upstreamApiKey: undefined });
    expect((await s.host.run(["hello"])).code).toBe(0);
    expect(s.efforts()).toEqual(["high"]);
    expect(s.upstream.requests.map((request) => request.headers.authorization)).toEqual(
      s.upstream.requests.map(() => undefined),
    );
  });

  test("a stored credential serves a custom upstream", async () => {
    s.configure({ upstreamApiKey: undefined });
    s.box.write(".local/share/opencode/auth.json", {
      "jev-router": { type: "api", key: "stored-dummy-key" },
    });
    await s.host.run(["hello"]);
    expect(s.upstream.steps()[0].headers.authorization).toBe("Bearer stored-dummy-key");
  });

  test("with no options it goes to OpenAI on the rules, says so once, and flushes the log", async () => {
    s.host.configure({ plugin: [ROOT], model: MODEL });
    const { stderr } = await s.host.run(["list files"]);
    expect(stderr.match(/built-in rules choose the effort/g)).toHaveLength(1);
    expect(s.upstream.steps()[0].headers).toMatchObject({
      host: "api.openai.com",
      authorization: `Bearer ${OPENAI_KEY}`,
    });
    expect(s.box.log().filter((line) => line.kind === "step")).toMatchObject([
      { effort: "medium", source: "rules", outcome: "completed" },
      { effort: "low", source: "rules", outcome: "completed" },
    ]);
  });

  test("listed twice, the later entry serves", async () => {
    const later = { plugin: [[ROOT, { ...s.options, minEffort: "max" }]] };
    await s.host.run(["hello"], { env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(later) } });
    expect(s.efforts()).toEqual(["max"]);
  });

  test("a rejected Jev key is told, and the work goes on", async () => {
    s.configure({ jevApiKey: "wrong-dummy-key" });
    const { code, stderr } = await s.host.run(["break things"]);
    expect(stderr.match(/rejected its key/g)).toHaveLength(1);
    expect(code).toBe(0);
    expect(s.efforts()).toEqual(["medium", "low", "medium"]);
  });

  test("models carry their metadata, under the user's own block", async () => {
    const own = {
      name: "Mine",
      options: { baseURL: `${s.upstream.url}/own/v1`, apiKey: "own-dummy-key" },
      models: {
        "gpt-6-sol": { name: "Sunny", limit: { context: 300_000, output: 64_000 } },
        "gpt-6.9-astra": {},
      },
    };
    s.configure({}, { provider: { "jev-router": own } });
    await s.host.serve();
    const provider = (await s.host.api("GET", "/config/providers")).providers.find(
      ({ id }) => id === "jev-router",
    );
    expect(provider.name).toBe("Mine");
    expect(JSON.stringify(provider)).not.toMatch(new RegExp(`own-dummy-key|${UPSTREAM_KEY}`));
    expect(provider.models["gpt-6-astra"]).toMatchObject({
      limit: { context: 1_050_000, input: 922_000, output: 128_000 },
      cost: { input: 10, output: 50, cache: { read: 1, write: 12.5 } },
      capabilities: { input: { image: true, pdf: true } },
      release_date: expect.stringMatching(/^20/),
    });
    expect(Object.keys(provider.models["gpt-6-astra"].variants)).toEqual([
      "low",
      "medium",
      "high",
      "xhigh",
      "max",
    ]);
    expect(provider.models["gpt-6-sol"]).toMatchObject({
      name: "Sunny",
      limit: { context: 300_000 },
      cost: { input: 2 },
    });

    const reply = await s.host.prompt(await s.host.session(), "hello");
    expect(reply.info.cost).toBeGreaterThan(0);
    expect(reply.parts.find((part) => part.type === "reasoning").text).toMatch(/^Thought/);
    await s.host.prompt(await s.host.session(), "hello", { model: "jev-router/gpt-6.9-astra" });
    expect(s.upstream.steps()).toMatchObject([
      { path: "/own/v1/responses", headers: { authorization: "Bearer own-dummy-key" } },
      { body: { model: "gpt-6.9-astra" }, effort: "high" },
    ]);
  });
});
