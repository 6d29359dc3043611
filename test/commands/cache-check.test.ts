import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cacheCheckCommand } from "../../src/commands/cache-check/command.ts";
import { doctorCommand } from "../../src/commands/doctor/command.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { effortOf, isUpdate } from "../fakes/openai-rules.ts";
import { json } from "../fakes/server.ts";
import { inProcess } from "../support/in-process.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

/** `gateway` may change each body on its way to the fake. */
async function check(args, gateway = () => {}) {
  const upstream = closing(await fakeOpenAI({ keys: ["dummy"] }));
  upstream.intercept = ({ body }) => void gateway(body, upstream);
  const env = { UPSTREAM_BASE_URL: upstream.baseUrl, UPSTREAM_AUTH: "bearer", UPSTREAM_API_KEY: "dummy" };
  const result = await inProcess(cacheCheckCommand, args, { env });
  return { ...result, sent: upstream.requests.length, failed: result.stdout.match(/(?<=^FAIL +)\w+/gm) };
}

const strip = (body) => Object.assign(body, { input: body.input.filter((item) => !isUpdate(item)) });

test("the installed command checks the router's own requests", async () => {
  expect(await cli(["cache-check"]).exited()).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^pass/),
  });
});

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
  const { code, output } = await inProcess(cacheCheckCommand, ["--live", "--yes"], { cwd });
  expect([code, upstream.requests[0].headers["x-team-key"]]).toEqual([1, "plain-team"]);
  expect(output).toContain("Not valid");
  expect(output).not.toContain("plain-");
});

test("where only .env names an upstream, nothing goes to another, and --proxy is suggested", async () => {
  const [gateway, openai] = [closing(await fakeOpenAI()), closing(await fakeOpenAI())];
  const cwd = scratch();
  writeFileSync(join(cwd, ".env"), `UPSTREAM_BASE_URL=${gateway.baseUrl}\n`);
  const env = { OPENAI_API_KEY: "dummy", OPENAI_BASE_URL: openai.baseUrl };
  const { code, stderr } = await inProcess(cacheCheckCommand, ["--live", "--yes"], { env, cwd });
  expect([code, gateway.requests, openai.requests]).toEqual([1, [], []]);
  expect(stderr).toContain("Add --proxy");
  expect((await inProcess(doctorCommand, [], { env, cwd })).stdout).toMatch(/^note +Proxy.*Add --proxy/);
});
