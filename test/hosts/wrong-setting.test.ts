import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { closing } from "../support/scratch.ts";
import { ROOT, versions } from "./programs.ts";
import { stage } from "./stage.ts";

const WRONG = { route: true, maxEffort: "huge" };
const OPUS = "anthropic.claude-opus-5-5";

async function isStopped(host, model, { variant, by = "maxEffort must be" } = {}) {
  const id = await host.session();
  await host.prompt(id, "hello", { model, variant });
  const shown = [await host.messages(id), await host.api("GET", `/session/${id}`)];
  return JSON.stringify(shown).includes(by);
}

/** One provider with a Bedrock API key, and one whose requests are signed. */
function bedrock({ generation }, baseURL) {
  const models = { [OPUS]: {} };
  if (generation === 1) {
    const block = (headers) => ({
      npm: "@ai-sdk/anthropic",
      options: { baseURL, apiKey: "mine", headers },
      models,
    });
    // Here another plugin's fetch would do the signing.
    return { provider: { keyed: block(), signed: block({ authorization: "AWS4-HMAC-SHA256 dummy" }) } };
  }
  const region = "us-east-1";
  const block = (settings) => ({
    package: "@opencode/ai/providers/amazon-bedrock/mantle/messages",
    settings: { baseURL, region, ...settings },
    models,
  });
  const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy", region };
  return { providers: { keyed: block({ apiKey: "mine" }), signed: block({ credentials }) } };
}

describe("a wrong setting does not stop a model that its login keeps from being routed", () => {
  test.each(versions("1.19.5", "2.2.5", "2.1.2"))("SigV4 in OpenCode %s", async (version) => {
    const { host, box, configure } = closing(await stage(version));
    const claude = closing(await fakeAnthropic());
    box.env.AWS_EC2_METADATA_DISABLED = "true";
    configure(WRONG, bedrock(host, claude.baseUrl));
    await host.serve();
    expect(await isStopped(host, "jev-router/gpt-6-astra")).toBe(true);
    expect(await isStopped(host, `keyed/${OPUS}`)).toBe(true);
    expect(await isStopped(host, `signed/${OPUS}`)).toBe(false);
    const steps = claude.requests.filter(({ body }) => body.tools?.length > 0);
    expect(steps.map(({ headers }) => headers.authorization)).toEqual([expect.stringMatching(/^AWS4/)]);
    expect(Object.keys(steps[0].headers).join()).not.toContain("x-jev");
  });

  test("the token-sharing ChatGPT login in OpenCode 2", async () => {
    const { host, upstream, configure } = closing(await stage("2.2.5"));
    configure(WRONG);
    const tokens = { access: "dummy", refresh: "dummy", expires: 4e12, accountId: "dummy" };
    await host.login({ type: "oauth", methodID: "chatgpt-token-sharing", ...tokens });
    await host.serve();
    expect(await isStopped(host, "jev-router/gpt-6-astra")).toBe(true);
    expect(await isStopped(host, "openai/gpt-6-astra")).toBe(false);
    expect(upstream.steps()).toHaveLength(1);
  });
});

test.each(["1.19.5", "2.2.5"])(
  "in OpenCode %s, missing packages stop only what is picked for routing by name",
  async (version) => {
    const { host, box, upstream } = closing(await stage(version));
    const copy = join(box.home, "opencode-jev-router");
    for (const name of ["src", "vocabulary", "package.json", "server.ts"])
      cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    const own = host.provider("openai", { baseURL: upstream.baseUrl, apiKey: "mine" });
    host.configure({ plugin: [[copy, { route: true }]], ...own });
    await host.serve();
    const by = "npm ci";
    expect(await isStopped(host, "jev-router/gpt-6-astra", { by })).toBe(true);
    expect(await isStopped(host, "openai/gpt-6-astra", { by, variant: "jev" })).toBe(true);
    expect(await isStopped(host, "openai/gpt-6-astra", { by })).toBe(false);
    expect(upstream.steps()).toHaveLength(1);
  },
);
