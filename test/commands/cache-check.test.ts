import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeOpenAI } from "../fakes/openai.ts";
import { effortOf, isUpdate } from "../fakes/openai-rules.ts";
import { json } from "../fakes/server.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

/** `gateway` may change each body on its way to the fake. */
async function check(args, gateway = () => {}) {
  const upstream = closing(await fakeOpenAI({ keys: ["dummy"] }));
  upstream.intercept = ({ body }) => void gateway(body, upstream);
  const env = { UPSTREAM_BASE_URL: upstream.baseUrl, UPSTREAM_AUTH: "bearer", UPSTREAM_API_KEY: "dummy" };
  const result = await cli(["cache-check", ...args], { env }).exited();
  return { ...result, sent: upstream.requests.length, failed: result.stdout.match(/(?<=^FAIL +)\w+/gm) };
}

const strip = (body) => Object.assign(body, { input: body.input.filter((item) => !isUpdate(item)) });

test("sends nothing without --live, or without a yes", async () => {
  expect(await check([])).toMatchObject({
    code: 0,
    sent: 0,
    stdout: expect.stringMatching(/^pass +Placement.*\npass +Prefixes/),
  });
  expect(await check(["--live"])).toMatchObject({
    code: 1,
    sent: 0,
    stderr: expect.stringMatching(/26 requests.*\$\d+\.\d\d[\s\S]*--yes/),
  });
});

test.each([
  ["is strict", undefined, null],
  ["strips updates", strip, ["Effort"]],
  [
    "never caches",
    (body, { requests }) => Object.assign(body, { prompt_cache_key: `${requests.length}` }),
    ["Cache"],
  ],
  [
    "moves the effort to the top",
    (body) => strip(Object.assign(body, { reasoning: { effort: effortOf(body) } })),
    ["Cache"],
  ],
])("--live, on an upstream that %s", async (_, gateway, failed) => {
  expect(await check(["--live", "--yes"], gateway)).toMatchObject({ code: failed ? 1 : 0, sent: 26, failed });
});

test("sends the provider's own headers, and shows no credential that an error quotes", async () => {
  const [cwd, upstream] = [scratch(), closing(await fakeOpenAI())];
  upstream.intercept = ({ headers }, response) => {
    const message = `Not valid: ${headers.authorization.slice(7)} or ${headers["x-team-key"]}`;
    json(response, 400, { error: { message } });
    return true;
  };
  const options = {
    baseURL: upstream.baseUrl.replace("//", "//me:plain-password@"),
    apiKey: "plain-words",
    headers: { "x-team-key": "plain-team" },
  };
  writeFileSync(join(cwd, "opencode.json"), JSON.stringify({ provider: { openai: { options } } }));
  const { code, output } = await cli(["cache-check", "--live", "--yes"], { cwd }).exited();
  expect([code, upstream.requests[0].headers["x-team-key"]]).toEqual([1, "plain-team"]);
  expect(output).toContain("Not valid");
  expect(output).not.toContain("plain-");
});

test("where only .env names an upstream, nothing goes to another, and --proxy is suggested", async () => {
  const [gateway, openai] = [closing(await fakeOpenAI()), closing(await fakeOpenAI())];
  const cwd = scratch();
  writeFileSync(join(cwd, ".env"), `UPSTREAM_BASE_URL=${gateway.baseUrl}\n`);
  const env = { OPENAI_API_KEY: "dummy", OPENAI_BASE_URL: openai.baseUrl };
  const { code, stderr } = await cli(["cache-check", "--live", "--yes"], { env, cwd }).exited();
  expect([code, gateway.requests, openai.requests]).toEqual([1, [], []]);
  expect(stderr).toContain("Add --proxy");
  expect((await cli(["doctor"], { env, cwd }).exited()).stdout).toMatch(/^note +Proxy.*Add --proxy/);
});
