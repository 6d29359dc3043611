import { describe, expect, test, vi } from "vitest";
import { isUpdate } from "../fakes/openai-rules.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { ROOT, versions } from "./programs.ts";
import { MODEL, stage } from "./stage.ts";

const OWN = "openai/gpt-6-astra";
const JEV = { model: OWN, variant: "jev" };
const KEY = { type: "api", key: "stored-dummy-key" };
const CHATGPT = {
  type: "oauth",
  access: "chatgpt-dummy-token",
  refresh: "dummy",
  expires: 4e12,
  accountId: "dummy-account",
};

/** A host with a login, and of the plugin nothing but its path. */
async function loggedIn(version, credential, config = {}) {
  const s = closing(await stage(version));
  s.host.configure({ plugin: [ROOT], ...config });
  await s.host.login(credential);
  await s.host.serve();
  return { ...s, id: await s.host.session() };
}

describe.each(versions("1.19.5", "1.18.29", "2.2.5", "2.1.2"))(
  "the jev variant in OpenCode %s",
  (version) => {
    test.each([
      ["an API key", KEY, { host: "api.openai.com", authorization: `Bearer ${KEY.key}` }],
      [
        "a ChatGPT login",
        CHATGPT,
        {
          host: "chatgpt.com",
          authorization: `Bearer ${CHATGPT.access}`,
          "chatgpt-account-id": "dummy-account",
        },
      ],
    ])("routes over %s, and keeps the prefix through high and back", async (_, credential, headers) => {
      const { host, upstream, efforts, id } = await loggedIn(version, credential);
      await host.prompt(id, "list files", JEV);
      await host.prompt(id, "list files at high", { model: OWN, variant: "high" });
      await host.prompt(id, "list files again", JEV);
      expect(efforts()).toEqual(["medium", "low", "high", "high", "medium", "low"]);
      for (const step of upstream.steps()) expect(step.headers).toMatchObject(headers);
      expect(JSON.stringify(upstream.requests.map((each) => each.headers))).not.toContain("x-jev");
      expectPrefixIntact(upstream.steps());
      expectCacheHits(upstream.steps());
    });
  },
);

describe.each(["1.19.5", "2.2.5"])("the user's own OpenAI in OpenCode %s", (version) => {
  test("what is not chosen goes out as without the plugin, and can join with its cache", async () => {
    const { host, box, upstream, efforts } = await loggedIn(version, KEY);
    const play = async () => {
      const id = await host.session();
      await host.prompt(id, "list files", { model: OWN, variant: "xhigh" });
      return id;
    };
    const shape = ({ raw, headers }) => [
      raw.toString().replace(/ses_\w+|_\d+\b|Thought \d+/g, ""),
      Object.keys(headers).sort(),
    ];
    // Another conversation, which is routed, opens with the same prompt.
    await host.prompt(await host.session(), "list files", JEV);
    await vi.waitFor(() => expect(box.log()).toHaveLength(2));
    upstream.requests.length = 0;
    const id = await play();
    const withPlugin = upstream.steps().map(shape);
    expect(box.log()).toHaveLength(2);
    expect(await host.variants(OWN)).toContain("jev");
    expect(await host.variants("openai/gpt-6-astra-pro")).not.toContain("jev");

    await host.serve();
    await host.prompt(id, "list files routed", JEV);
    expect(efforts()).toEqual(["xhigh", "xhigh", "medium", "low"]);
    expectCacheHits(upstream.steps());

    upstream.requests.length = 0;
    host.configure({});
    await host.serve();
    await play();
    expect(upstream.steps().map(shape)).toEqual(withPlugin);
  });

  test("jev-router takes its endpoint, key and model overrides", async () => {
    const s = closing(await stage(version));
    const models = {
      "gpt-6-astra": { headers: { "x-mine": "1" }, limit: { context: 400_000, output: 9000 } },
    };
    const openai = s.host.provider("openai", { baseURL: `${s.upstream.url}/mine`, apiKey: "mine" }, models);
    s.host.configure({ plugin: [ROOT], model: MODEL, ...openai });
    const { output } = await s.host.run(["list files"]);
    expect(s.efforts(), output).toEqual(["medium", "low"]);
    expect(s.upstream.steps()[0]).toMatchObject({
      path: "/mine/responses",
      headers: { authorization: "Bearer mine", "x-mine": "1" },
    });
  });

  test.each([
    ["an option", (s) => ({ plugin: [[ROOT, { upstreamBaseURL: s.upstream.baseUrl }]] })],
    [
      "the provider's block",
      (s) => ({ plugin: [ROOT], ...s.host.provider("jev-router", { baseURL: s.upstream.baseUrl }) }),
    ],
  ])("no OpenAI credential reaches an upstream set by %s", async (_, config) => {
    const s = closing(await stage(version));
    s.box.env.OPENAI_API_KEY = "openai-dummy-key";
    s.host.configure({ model: MODEL, ...config(s) });
    await s.host.login(CHATGPT);
    await s.host.run(["hello"]);
    expect(s.efforts()).toEqual(["medium"]);
    expect(JSON.stringify(s.upstream.requests.map((each) => each.headers))).not.toMatch(
      /dummy|authorization/,
    );
  });
});

test("on OpenCode 1, jev-router points a ChatGPT login to the variant", async () => {
  const { host, upstream } = await loggedIn("1.19.5", CHATGPT, { model: MODEL });
  expect((await host.run(["hello"])).output).toContain('with the variant "jev"');
  expect(upstream.requests).toEqual([]);
});

test("on OpenCode 1, a step that goes around the router is told", async () => {
  const s = closing(await stage("1.19.5"));
  s.host.configure({
    plugin: [ROOT],
    ...s.host.provider("openai", { baseURL: s.upstream.baseUrl, apiKey: "mine" }),
  });
  await s.host.login(KEY);
  const env = { OPENCODE_EXPERIMENTAL_WEBSOCKETS: "true" };
  const { stderr } = await s.host.run(["-m", OWN, "--variant", "jev", "list files"], { env });
  expect(s.upstream.steps()).toMatchObject([{ socket: true }, { socket: true }]);
  expect(stderr.match(/around the router/g)).toHaveLength(1);
  expect(JSON.stringify(s.upstream.requests.map((each) => each.headers))).not.toContain("x-jev");
});

test("on OpenCode 2, jev-router uses a ChatGPT login", async () => {
  const { host, upstream, efforts, id } = await loggedIn("2.2.5", CHATGPT, { model: MODEL });
  await host.prompt(id, "list files");
  expect(efforts()).toEqual(["medium", "low"]);
  const [{ headers, body }] = upstream.steps();
  expect(headers).toMatchObject({
    host: "chatgpt.com",
    authorization: `Bearer ${CHATGPT.access}`,
    "session-id": id,
  });
  expect(body.max_output_tokens).toBeUndefined();
});

test("on OpenCode 2, the token-sharing login runs at its own effort, and says so", async () => {
  const { host, upstream, box, id } = await loggedIn("2.2.5", {
    ...CHATGPT,
    methodID: "chatgpt-token-sharing",
  });
  await host.prompt(id, "list files", JEV);
  expect(upstream.steps().map(({ effort, items }) => [effort, items.some(isUpdate)])).toEqual([
    [undefined, false],
    [undefined, false],
  ]);
  expectCacheHits(upstream.steps());
  await vi.waitFor(async () => {
    expect(box.log()[0].reason).toBe("updates_unsupported");
    const { metadata } = await host.api("GET", `/session/${id}`);
    expect(metadata["jev-router"].warnings).toEqual([expect.stringContaining("your own effort")]);
  });
});

test("on OpenCode 2, upstreamApiKey goes to the API and not to a ChatGPT login's backend", async () => {
  const plugin = [[ROOT, { upstreamApiKey: "platform-key" }]];
  const { host, upstream, id } = await loggedIn("2.2.5", CHATGPT, { model: MODEL, plugin });
  await host.prompt(id, "hello");
  expect(upstream.steps()[0].headers).toMatchObject({
    host: "api.openai.com",
    authorization: "Bearer platform-key",
  });
  expect(JSON.stringify(upstream.requests.map((each) => each.headers))).not.toContain("dummy");
});

test("on OpenCode 2, a model's own address gets no login, even first thing after a restart", async () => {
  const { host, upstream } = closing(await stage("2.2.5"));
  const models = { "gpt-6-astra": { settings: { baseURL: upstream.baseUrl } } };
  host.configure({ plugin: [ROOT], model: MODEL, ...host.provider("jev-router", {}, models) });
  await host.login(CHATGPT);
  const id = await host.session();
  await host.prompt(id, "list files");
  await host.serve();
  await host.compact(id);
  const own = upstream.requests.filter(({ body }) => body.model === "gpt-6-astra");
  expect(own).toHaveLength(3);
  expect(JSON.stringify(own.map((each) => each.headers))).not.toMatch(/dummy|authorization/);
});

test("on OpenCode 1, Auto reaches a ChatGPT login through the variant", async () => {
  const { host, upstream, id } = await loggedIn("1.19.5", CHATGPT, { model: "jev-router/gpt-auto" });
  await host.prompt(id, "list files");
  expect(
    upstream.steps().map(({ body, effort, headers }) => `${headers.host} ${body.model} ${effort}`),
  ).toEqual(["chatgpt.com gpt-6.1-sol medium", "chatgpt.com gpt-6.1-sol low"]);
});
