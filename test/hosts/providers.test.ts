import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { refusing, updatesIn } from "../fakes/gateway.ts";
import { fakeOpenRouter } from "../fakes/openrouter.ts";
import { json, listen } from "../fakes/server.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { byName } from "../support/users.ts";
import { ROOT } from "./programs.ts";
import { PATIENT, stage } from "./stage.ts";

const [ASTRA, OPUS] = ["gpt-6-astra", "claude-opus-5-5"];
const ANTHROPIC_MESSAGES = /\/messages(?:\?|$)|:streamRawPredict/;

/** One address for all three wires, as a provider that serves both families has. */
async function services(gpt) {
  const claude = await fakeAnthropic({ model: gpt.model });
  const chat = await fakeOpenRouter({ model: gpt.model });
  const others = [];
  const front = await listen(async ({ path, headers, raw }, response) => {
    if (headers.upgrade) return json(response, 426, {});
    if (path === "/token")
      return json(response, 200, { access_token: "google-vertex-key", expires_in: 3600 });
    const target = ANTHROPIC_MESSAGES.test(path)
      ? claude
      : /openrouter/.test(path)
        ? chat
        : /\/responses/.test(path) && gpt;
    if (!target) {
      others.push({ path, headers, raw });
      return json(response, 400, { message: "This test ends here." });
    }
    // Vertex has the model in the path, and the API's version in the body.
    const vertex = /models\/(.*)(?:@|%40)default:/.exec(path)?.[1];
    const { "content-length": _, connection: __, ...sent } = headers;
    // OpenCode 2 sends these two `block_binding` with no beta header, so they must add it themselves.
    if (/^\/(?:github-copilot|vercel)\//.test(path) && target === claude)
      sent["anthropic-beta"] = [sent["anthropic-beta"] ?? [], "thinking-binding-controls-2026-08-01"]
        .flat()
        .join(",");
    const reply = await fetch(`${target.url}${vertex ? "/v1/messages" : path}`, {
      method: "POST",
      headers: { ...sent, ...(vertex && { "anthropic-version": "vertex" }) },
      body: vertex ? JSON.stringify({ ...JSON.parse(raw), model: vertex }) : raw,
    });
    response
      .writeHead(reply.status, { "content-type": reply.headers.get("content-type") ?? "" })
      .end(await reply.text());
  });
  const fakes = [gpt, claude, chat];
  return {
    url: front.url,
    fakes,
    others,
    steps: () => fakes.flatMap((fake) => fake.steps()),
    close: () => Promise.all([front, claude, chat].map((each) => each.close())),
  };
}

/** Every provider that the host can send to loopback, each with a key of its own. */
function configure({ host, box, options }, url, plugin, env = {}) {
  const at = (id, rest) => ({ baseURL: `${url}/${id}/v1`, apiKey: `${id}-key`, ...rest });
  const own = [
    "openai",
    "anthropic",
    "opencode",
    "azure",
    "github-copilot",
    "openrouter",
    "vercel",
    "amazon-bedrock",
  ];
  const custom = (id, npm, models) => ({ [id]: { npm, options: at(id), models } });
  const priced = { reasoning: true, cost: { input: 3, output: 9, cache_read: 1 } };
  Object.assign(box.env, {
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    AWS_REGION: "us-east-1",
    AZURE_RESOURCE_NAME: "dummy",
    GITHUB_TOKEN: "github-copilot-key",
    GOOGLE_CLOUD_PROJECT: "dummy",
    GOOGLE_VERTEX_PROJECT: "dummy",
    // This kind of credential names its own token service, so that nothing is asked of Google.
    GOOGLE_APPLICATION_CREDENTIALS: box.write("google.json", {
      type: "external_account",
      audience: "dummy",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `${url}/token`,
      credential_source: { file: box.write("google-subject", "dummy") },
    }),
    ...env,
  });
  const bedrockMessages = { [`anthropic.${OPUS}`]: {} };
  host.configure({
    plugin: plugin
      ? [
          [
            ROOT,
            {
              jevApiKey: options.jevApiKey,
              jevBaseUrl: options.jevBaseUrl,
              predict: false,
              maxEffort: "max",
              ...plugin,
            },
          ],
        ]
      : [],
    provider: {
      ...Object.fromEntries(own.map((id) => [id, { options: at(id) }])),
      azure: { options: at("azure"), models: { "gpt-6-sol": { id: "our-deployment" } } },
      "google-vertex": { options: { baseURL: `${url}/google-vertex/v1/publishers/anthropic/models` } },
      ...custom("gateway", "@ai-sdk/openai", {
        [ASTRA]: {},
        "gpt-7-nova": priced,
      }),
      ...custom("claude-gateway", "@ai-sdk/anthropic", { [OPUS]: {} }),
      ...custom("compatible", "@ai-sdk/openai-compatible", { [ASTRA]: {} }),
      ...(host.generation === 1 && custom("mantle", "@ai-sdk/anthropic", bedrockMessages)),
    },
    ...(host.generation === 2 && {
      providers: Object.fromEntries(
        [
          ["mantle", at("mantle")],
          [
            "signed",
            {
              baseURL: `${url}/signed/v1`,
              region: "us-east-1",
              credentials: { accessKeyId: "dummy", secretAccessKey: "dummy", region: "us-east-1" },
            },
          ],
        ].map(([id, settings]) => [
          id,
          {
            package: "@opencode/ai/providers/amazon-bedrock/mantle/messages",
            settings,
            models: bedrockMessages,
          },
        ]),
      ),
    }),
  });
}

const ROUTED = [
  `openai/${ASTRA}`,
  `anthropic/${OPUS}`,
  `opencode/${ASTRA}`,
  `opencode/${OPUS}`,
  `azure/${ASTRA}`,
  `azure/${OPUS}`,
  "azure/gpt-6-sol",
  `github-copilot/${ASTRA}`,
  `google-vertex/${OPUS}@default`,
  `mantle/anthropic.${OPUS}`,
  `openrouter/openai/${ASTRA}`,
  "openrouter/anthropic/claude-opus-5.5",
  `gateway/${ASTRA}`,
  "gateway/gpt-7-nova",
  `claude-gateway/${OPUS}`,
];
const ONLY_ON_2 = [
  "github-copilot/claude-opus-5.5",
  `vercel/openai/${ASTRA}`,
  "vercel/anthropic/claude-opus-5.5",
];

describe.each(["1.19.5", "2.2.5"])("the user's own models in OpenCode %s", (version) => {
  const onTwo = version.startsWith("2");
  let s;
  let all;
  const efforts = () => all.steps().flatMap(({ usage, effort }) => (usage ? [effort] : []));
  const warnings = async (id) => JSON.stringify((await s.host.api("GET", `/session/${id}`)).metadata);
  function forget() {
    s.forget();
    all.others.length = 0;
    for (const fake of all.fakes) Object.assign(fake, { requests: [], gateway: undefined });
  }

  beforeAll(async () => {
    s = await stage(version);
    all = await services(s.upstream);
    s.jev.choose = byName;
    configure(s, all.url, { route: true });
    await s.host.serve();
  });
  afterAll(() => Promise.all([s.close(), all.close()]));
  beforeEach(forget);

  test.each([...ROUTED, ...(onTwo ? ONLY_ON_2 : [])])(
    "%s is routed over two turns, with its own key",
    async (model) => {
      const id = await s.host.session();
      await s.host.prompt(id, "max: list files", { model });
      await s.host.prompt(id, "xhigh: list files", { model });

      const isClaude = model.includes("claude-opus");
      const expected = isClaude ? ["max", "max", "xhigh", "xhigh"] : ["max", "low", "xhigh", "low"];
      expect(efforts()).toEqual(expected);
      expectCacheHits(all.steps());
      for (const { headers, body, error, dropped = [] } of all.steps()) {
        expect([error, dropped]).toEqual([undefined, []]);
        expect(JSON.stringify(headers)).toContain(`${model.split("/")[0]}-key`);
        expect(JSON.stringify([headers, body])).not.toContain("x-jev");
        if (!model.startsWith("openrouter"))
          expect(body.reasoning?.summary ?? body.thinking?.display).toMatch(/auto|summarized/);
      }
      expect(await s.logged(id, 4)).toMatchObject(
        expected.map((effort) => ({ effort, outcome: "completed" })),
      );
      if (!model.includes("gpt-7")) expect(await s.host.variants(model)).toContain("jev");
    },
  );

  test.each([`opencode/${ASTRA}`, `azure/${OPUS}`, "openrouter/anthropic/claude-opus-5.5"])(
    "on %s a variant pins, and a refusal is not seen",
    async (model) => {
      const id = await s.host.session();
      await s.host.prompt(id, "low", { model });
      await s.host.prompt(id, "low", { model, variant: "high" });
      await s.host.prompt(id, "xhigh", { model, variant: "default" });
      for (const fake of all.fakes)
        fake.gateway = refusing(({ body }) => updatesIn(body).includes("max"), 422);
      await s.host.prompt(id, "max", { model });
      expect(efforts()).toEqual(["low", "high", "xhigh", "xhigh"]);
      expectCacheHits(all.steps().filter(({ usage }) => usage));
      expect((await s.logged(id, 4)).map(({ source }) => source)).toEqual(["jev", "pinned", "jev", "held"]);
    },
  );

  test.each([`openai/${ASTRA}`, `gateway/${ASTRA}`])(
    "on %s an account that is refused summaries is still routed",
    async (model) => {
      s.upstream.gateway = refusing(
        ({ body }) => body.reasoning?.summary,
        400,
        "Your organization must be verified.",
      );
      await s.host.prompt(await s.host.session(), "max: list files", { model });
      // The one resend leaves out all that is new, the first update too.
      expect(efforts()).toEqual([undefined, "low"]);
      expect(s.upstream.requests.filter(({ refused, body }) => refused && body.tools)).toHaveLength(1);
    },
  );

  test("a title stays on the host's small model, and a model that we have no price for gets the host's", async () => {
    await s.host.prompt(await s.host.session(), "low", { model: `anthropic/${OPUS}` });
    const titles = () => all.fakes[1].requests.filter(({ body }) => !body.tools?.length);
    await vi.waitFor(
      () => expect(titles()).toMatchObject([{ body: { model: expect.stringContaining("haiku") } }]),
      PATIENT,
    );
    expect(updatesIn(titles()[0].body)).toEqual([]);

    const id = await s.host.session();
    await s.host.prompt(id, "low", { model: "gateway/gpt-7-nova" });
    const [line] = await s.logged(id, 1);
    const uncached = line.input_tokens - line.cached_input_tokens - line.cache_write_tokens;
    expect(line.host_cost_usd).toBeGreaterThan((3 * uncached + 9 * line.output_tokens) / 1e6 - 1e-9);
  });

  test("an interrupt while classifying starts no generation", async () => {
    s.jev.choose = () => new Promise(() => {});
    const id = await s.host.session();
    await s.host.submit(id, "never mind", { model: `opencode/${OPUS}` });
    await vi.waitFor(() => expect(s.jev.calls).toHaveLength(1), PATIENT);
    await s.host.interrupt(id);
    expect((await s.logged(id, 1))[0].outcome).toBe("cancelled");
    s.jev.choose = byName;
    expect(all.steps()).toEqual([]);
  });

  test("what cannot be routed goes out as without the plugin, and the user is told why, once", async () => {
    const cases = {
      [`amazon-bedrock/us.anthropic.${OPUS}`]: "Converse",
      [`compatible/${ASTRA}`]: "Chat Completions",
      "openai/gpt-5.5": "only GPT-6",
      ...(onTwo
        ? { [`signed/anthropic.${OPUS}`]: "SigV4" }
        : {
            [`vercel/openai/${ASTRA}`]: "Vercel's own",
            "github-copilot/claude-opus-5.5": "other than its maker's own",
          }),
    };
    async function play() {
      const seen = {};
      for (const model of Object.keys(cases)) {
        forget();
        await s.host.prompt(await s.host.session(), "hello", { model });
        const { raw, headers } = [...all.others, ...all.fakes.flatMap(({ requests }) => requests)].find(
          (each) => each.raw.length > 10_000,
        );
        seen[model] = [raw.toString().replace(/ses_\w+|msg_\w+/g, ""), Object.keys(headers).sort()];
      }
      return seen;
    }
    const withPlugin = await play();
    expect(s.jev.calls).toEqual([]);
    const id = await s.host.session();
    await s.host.prompt(id, "low", { model: `openai/${ASTRA}` });
    await vi.waitFor(async () => {
      const told = await warnings(id);
      for (const [model, why] of Object.entries(cases))
        expect(told.match(new RegExp(`${model} is not routed[^"]*${why}`, "g")), model + told).toHaveLength(
          1,
        );
    }, PATIENT);

    configure(s, all.url, undefined);
    await s.host.serve();
    expect(await play()).toEqual(withPlugin);
  });

  test("patterns choose which models are routed, and the variant routes any other", async () => {
    configure(s, all.url, { route: ["opencode/claude-*", "GATEWAY"] });
    await s.host.serve();
    for (const [model, variant] of [
      [`opencode/${ASTRA}`],
      [`gateway/${ASTRA}`],
      [`azure/${ASTRA}`, "jev"],
      [`opencode/${OPUS}`],
    ])
      await s.host.prompt(await s.host.session(), "max", { model, variant });
    expect(efforts()).toEqual([undefined, "max", "max", "max"]);
    expect(s.box.outside.asked.filter((each) => !each.includes("githubcopilot"))).toEqual([]);
  });
});
