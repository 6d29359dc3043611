import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { doctorCommand } from "../../src/commands/doctor/command.ts";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { stripping } from "../fakes/gateway.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { fakeOpenCode } from "../fakes/opencode.ts";
import { fakeOpenRouter } from "../fakes/openrouter.ts";
import { json } from "../fakes/server.ts";
import { trap } from "../fakes/trap.ts";
import { ROOT } from "../hosts/programs.ts";
import { inProcess } from "../support/in-process.ts";
import { closing, scratch } from "../support/scratch.ts";

const SOL = "openai/gpt-6-sol";
const ROUTE = { route: true };

async function doctor({ config, options, files, env, args = [] }) {
  const home = scratch();
  const openai = closing(await fakeOpenAI());
  const outside = closing(await trap(home, { "api.openai.com": openai }));
  const all = {
    ".config/opencode/opencode.json": { plugin: [[ROOT, options ?? {}]], ...config },
    ".config/opencode/tui.json": { plugin: [ROOT] },
    "project/.git": "",
    ...files,
  };
  for (const [name, content] of Object.entries(all)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    if (content !== null) writeFileSync(join(home, name), JSON.stringify(content));
  }
  closing(await fakeOpenCode(home));
  const result = await inProcess(doctorCommand, args, {
    cwd: join(home, "project"),
    env: { HOME: home, PATH: home, OPENAI_API_KEY: "dummy", ...outside.env, ...env },
  });
  expect(result.output).not.toContain("dummy");
  expect(openai.requests.map(({ path }) => path)).not.toContain("/v1/responses");
  return result;
}

const custom = (npm, baseURL, id) => ({
  model: `mine/${id}`,
  provider: { mine: { npm, options: { baseURL, apiKey: "mine-dummy" }, models: { [id]: {} } } },
});
const login = (type) => ({ ".local/share/opencode/auth.json": { openai: { type, key: "dummy" } } });

test("answers for the next prompt first, and then for each agent", async () => {
  const agent = {
    plan: { reasoningEffort: "low" },
    deep: { model: "jev-router/gpt-6-astra", variant: "max" },
    old: { model: "openai/gpt-5" },
    title: { model: "openai/gpt-5" },
  };
  const files = { ".local/state/opencode/model.json": { variant: { [SOL]: "high" } } };
  const { code, stdout } = await doctor({ config: { model: SOL, agent }, options: ROUTE, files });
  expect([
    code,
    stdout
      .split("\n")
      .filter((line) => /^\S/.test(line))
      .slice(0, 6),
  ]).toEqual([
    0,
    [
      `ok    Next prompt build: ${SOL} is routed. Own effort medium, range low to high.`,
      `ok    Agent       plan: ${SOL} is routed. Own effort low, range low to medium.`,
      "ok    Agent       deep: jev-router/gpt-6-astra#max is pinned at max by agent.deep.",
      expect.stringMatching(/^note +Agent +old: openai\/gpt-5 is not routed/),
      `note  On screen   The terminal UI starts with the variant "high": ${SOL}#high is pinned at high by its variant.`,
      expect.stringMatching(/^ok +Host/),
    ],
  ]);
});

test("agents that fare alike share one line, and nothing is said twice", async () => {
  const { stdout } = await doctor({ config: { model: SOL, agent: { explore: {} } }, options: ROUTE });
  expect(stdout.match(/.* is routed/g)).toEqual([`ok    Next prompt build, plan, explore: ${SOL} is routed`]);
});

const remembering = (variant) => ({ ".local/state/opencode/model.json": { variant: { [SOL]: variant } } });
const configured = (reasoningEffort) => ({ model: SOL, agent: { build: { reasoningEffort } } });

test.each([
  ["baseEffort", { options: { baseEffort: "xhigh" } }, /Next prompt .* Own effort xhigh, range low to xhigh/],
  [
    "an agent's bounds",
    { options: { maxEffort: "max", agents: { plan: { minEffort: "high", maxEffort: "high" } } } },
    /build.* range low to max\.\n.*plan.* Own effort medium, always high/,
  ],
  ["an effort that it does not know", { config: configured("minimal") }, /not routed.* effort "minimal"/],
  [
    "how to be routed from a remembered variant",
    { files: remembering("high") },
    /Clear the variant.* set baseEffort to "high"/,
  ],
  [
    "no baseEffort where a configured effort would hide it",
    { config: configured("low"), files: remembering("high") },
    /Clear the variant.* to have it routed\.\n/,
  ],
  [
    "compareWith",
    { config: configured("high"), options: { compareWith: "high" } },
    /^ok +Comparison +compareWith is high/m,
  ],
  [
    "that a variant leaves nothing to compare",
    { options: { compareWith: "high" }, files: remembering("low") },
    /no turn can be compared while .* pinned at low by its variant/,
  ],
  [
    "that shadow leaves nothing to compare",
    { options: { compareWith: "high", shadow: true } },
    /no turn can be compared .* shadow only logs/,
  ],
  [
    "that a comparison needs the log",
    { options: { compareWith: "high", decisionsLogPath: false } },
    /^note +Comparison .* no turn is logged/m,
  ],
  [
    "the one name in agents that matches no agent",
    {
      config: { agent: { "Sisyphus - ultraworker": {} } },
      options: { agents: { sisyphus: { maxEffort: "low" }, Plan: {}, biuld: {} } },
    },
    /ultraworker: .* always low\.\nnote +Agent +agents\.biuld matches no agent.*\n.*\nok +Host/,
  ],
])("shows %s", async (_, { config, options, files }, pattern) => {
  const result = await doctor({
    config: { model: SOL, ...config },
    options: { ...ROUTE, ...options },
    files,
  });
  expect([result.code, result.stdout]).toEqual([0, expect.stringMatching(pattern)]);
});

test.each([
  [
    "a model that route leaves out",
    { config: { model: SOL }, options: { route: ["anthropic"] } },
    "does not cover it",
  ],
  [
    "routing that is turned off",
    { config: { model: SOL }, options: { route: true, enabled: false } },
    "turned off",
  ],
  ["shadow", { config: { model: SOL }, options: { route: true, shadow: true } }, "shadow only logs"],
  [
    "Claude with no OpenAI key",
    { config: { model: "anthropic/claude-opus-5-5" }, options: ROUTE, env: { OPENAI_API_KEY: "" } },
    "is routed, but little will change",
  ],
])("passes %s", async (_, setup, words) => {
  const { code, stdout } = await doctor(setup);
  expect([code, stdout.split("\n")[0]]).toEqual([0, expect.stringContaining(words)]);
});

test.each([
  [
    "a project that overrides the model",
    { config: { model: "jev-router/gpt-6-sol" }, files: { "project/opencode.json": { model: SOL } } },
    /Next prompt .*project\/opencode\.json overrides your global set-up/,
  ],
  [
    "a project that lists the plugin without route",
    { config: { model: SOL }, options: ROUTE, files: { "project/opencode.json": { plugin: [ROOT] } } },
    /Next prompt .* overrides your global set-up/,
  ],
  [
    "an unsupported provider",
    { config: custom("@ai-sdk/openai-compatible", "http://localhost:1", "gpt-6-sol"), options: ROUTE },
    /Next prompt .* through the Chat Completions API/,
  ],
  ["a misspelt model", { config: { model: "jev-router/gpt-6-astro" } }, /Next prompt .* does not offer it/],
  [
    "an agent's misspelt model",
    { config: { model: SOL, agent: { x: { model: "jev-router/gpt-6-astro" } } } },
    /Agent +x: .* does not offer it/,
  ],
  [
    "the variant on an older model",
    { config: { model: SOL, agent: { x: { model: "openai/gpt-5", variant: "jev" } } } },
    /Agent +x: .* not routed/,
  ],
  [
    "an allow-list without jev-router",
    { config: { model: "jev-router/gpt-6-sol", enabled_providers: ["openai"] } },
    /Next prompt .* does not offer it.*\n.*enabled_providers/,
  ],
  [
    "a misspelt model for a tier",
    {
      config: { model: "jev-router/gpt-auto" },
      options: { auto: { models: { complex: "jev-router/gpt-6-astro" } } },
    },
    /Auto +auto.models.complex: .* does not offer it/,
  ],
  [
    "a misspelt name of a tier",
    { options: { auto: { models: { simpel: SOL } } } },
    /Settings +Unknown option "auto.models.simpel"/,
  ],
  ["Auto with no classifier", { config: { model: "jev-router/gpt-auto" } }, /Auto +Auto has no classifier/],
  [
    "a login that the model cannot use",
    { config: { model: "jev-router/gpt-6-sol" }, files: login("oauth") },
    /Next prompt .* cannot run.*\n.*cannot use your ChatGPT login/,
  ],
  [
    "experimental WebSockets",
    {
      config: { model: SOL },
      options: ROUTE,
      files: login("api"),
      env: { OPENCODE_EXPERIMENTAL_WEBSOCKETS: "1" },
    },
    /Next prompt .* around the router/,
  ],
  [
    "a missing tui.json",
    { files: { ".config/opencode/tui.json": null } },
    /Plugin +No tui.json lists the plugin/,
  ],
  [
    "an entry that another file hides",
    { files: { ".config/opencode/opencode.jsonc": { plugin: [] } } },
    /Plugin +OpenCode does not load the plugin, although/,
  ],
])("fails %s", async (_, setup, pattern) => {
  const { code, stdout } = await doctor(setup);
  expect([code, stdout]).toEqual([1, expect.stringMatching(new RegExp(`^FAIL +${pattern.source}`, "m"))]);
});

const viaProxy = (url) => ({ args: ["--proxy"], env: { UPSTREAM_BASE_URL: url } });
const viaProvider = (npm, id) => (url) => ({ config: custom(npm, url, id), options: ROUTE });

test.each([
  ["the proxy's upstream", fakeOpenAI, viaProxy],
  [
    "jev-router's upstream",
    fakeOpenAI,
    (url) => ({ config: { model: "jev-router/gpt-6-sol" }, options: { upstreamBaseURL: url } }),
  ],
  ["a gateway for Responses", fakeOpenAI, viaProvider("@ai-sdk/openai", "gpt-6-sol")],
  ["a gateway for Messages", fakeAnthropic, viaProvider("@ai-sdk/anthropic", "claude-opus-5-5")],
  [
    "OpenRouter",
    fakeOpenRouter,
    (baseURL) => ({
      config: {
        model: `openrouter/${SOL}`,
        provider: {
          openrouter: {
            npm: "@openrouter/ai-sdk-provider",
            options: { baseURL, apiKey: "dummy" },
            models: { [SOL]: {} },
          },
        },
      },
      options: ROUTE,
    }),
  ],
])("checks %s for stripped updates, with one request", async (_, start, setup) => {
  const fake = closing(await start());
  const passing = await doctor(setup(fake.baseUrl));
  expect([passing.code, passing.stdout]).toEqual([
    0,
    expect.stringContaining("does not strip effort updates"),
  ]);
  expect(passing.stdout).not.toContain("cache-check");
  expect([fake.checks.length, fake.requests.filter(({ method }) => method === "POST")]).toEqual([1, []]);

  fake.gateway = (request) => request.body && stripping(request);
  expect(await doctor(setup(fake.baseUrl))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAIL +Upstream .* removes effort updates/m),
  });
});

test("points to cache-check only where the check could not tell", async () => {
  const fake = closing(await fakeOpenAI());
  fake.gateway = ({ method }, response) => method === "POST" && !json(response, 429, {});
  expect(await doctor(viaProxy(fake.baseUrl))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/answered 429, so it may or may not strip.*\n.*cache-check --live --proxy/),
  });
});

test("names a provider that rejects its key, or is down", async () => {
  const fake = closing(await fakeOpenAI({ keys: [] }));
  const check = () => doctor(viaProvider("@ai-sdk/openai", "gpt-6-sol")(fake.baseUrl));
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringContaining("rejected its key") });
  await fake.close();
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringContaining("cannot be reached") });
});

test("a project's entry that only bounds agents keeps the global options", async () => {
  const files = {
    "project/opencode.json": { plugin: [[ROOT, { agents: { plan: { minEffort: "high" } } }]] },
  };
  const { code, stdout } = await doctor({ config: { model: SOL }, options: ROUTE, files });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Next prompt .* is routed/)]);
});
