import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { configPaths } from "../../src/hosts/opencode/config/files.ts";
import { listen } from "../fakes/server.ts";
import { closing } from "../support/scratch.ts";
import { CHATGPT, GLOBAL, user } from "./init-user.ts";
import { ROOT } from "./programs.ts";

const FILE = `${GLOBAL}/opencode.json`;
const SOL = "openai/gpt-6-sol";

async function withKey(version) {
  const u = closing(await user(version));
  u.box.env.OPENAI_API_KEY = "openai-dummy";
  return u;
}

describe.each(["1.19.5", "2.2.5"])("on OpenCode %s", (version) => {
  test("with no default model, init leaves the one that OpenCode picks", async () => {
    const { command, prompt, box } = await withKey(version);
    box.write(FILE, { disabled_providers: ["opencode"] });
    const before = await prompt();
    expect(await command("init", "--yes")).toMatchObject({ code: 0 });
    expect((await prompt()).ran).toEqual(before.ran);
  });

  test("a dry run, a refused model and an undone edit leave every byte", async () => {
    const { command, files, box } = await withKey(version);
    box.write(FILE, `\ufeff{ "model": "${SOL}" }`);
    writeFileSync(join(box.project, "opencode.jsonc"), "// caf\u00e9\n{}", "latin1");
    box.write("broken/package.json", { name: "opencode-jev-router", exports: { "./server": "./none.js" } });
    const before = files();
    for (const [args, code, words] of [
      [["--dry-run"], 0, `${SOL} is routed`],
      [["-y", "--model", "anthropic/claude-opus-5-5"], 1, "OpenCode does not offer it"],
      [["-y", "--plugin", "../broken"], 1, "did not load the plugin"],
    ]) {
      expect(await command("init", ...args)).toMatchObject({ code, output: expect.stringContaining(words) });
      expect(files()).toEqual(before);
    }
  });

  test("doctor finds the models that the host lacks", async () => {
    const { command, box } = await withKey(version);
    const auto = { models: { simple: "openai/gpt-6-lunar" } };
    box.write(FILE, { plugin: [[ROOT, { auto }]], model: "jev-router/gpt-6-astro" });
    expect(await command("doctor")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /^FAIL +Next prompt .*astro cannot run[\s\S]*^FAIL +Auto +auto.models.simple: .*lunar cannot run/m,
      ),
    });
  });
});

test("eval picks the user's model on any provider whose wire can be routed", async () => {
  const { command, box } = await withKey("2.2.5");
  Object.assign(box.env, {
    OPENROUTER_API_KEY: "dummy",
    AWS_BEARER_TOKEN_BEDROCK: "dummy",
    AWS_REGION: "us-east-1",
  });
  for (const [model, picked] of [
    [`openrouter/${SOL}`, `openrouter/${SOL}#jev`],
    ["amazon-bedrock/anthropic.claude-opus-5-5", "jev-router/gpt-6-astra"],
  ]) {
    box.write(FILE, { model });
    expect((await command("eval", "1-rename")).output).toContain(picked);
  }
});

test("doctor fails, and shows no key, if OpenCode 1 refuses the configuration", async () => {
  const { command, box } = await withKey("1.19.5");
  box.write("project/opencode.json", {
    plugin: [ROOT],
    model: 3,
    provider: { x: { options: { apiKey: "dummy" } } },
  });
  const { code, output } = await command("doctor");
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/^FAIL +Host .*does not start here.*project\/opencode\.json/m),
  ]);
  expect(output).not.toContain("dummy");
});

test("doctor fails while OpenCode 2's background service runs on old keys", async () => {
  const { command, box, host } = await withKey("2.2.5");
  box.write(FILE, { plugin: [[ROOT, { route: true }]], model: SOL });
  // The service has a fixed port, which one of the developer's own may hold.
  const free = await listen(() => {});
  await free.close();
  box.write(`${GLOBAL}/service.json`, { port: Number(new URL(free.url).port) });
  const service = (verb) => box.start(host.binary, ["service", verb]).exited();
  onTestFinished(() => service("stop"));
  await service("start");

  expect(await command("doctor")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ok +Service/m) });
  box.env.OPENAI_API_KEY = "new-dummy";
  expect(await command("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAIL +Service .*OPENAI_API_KEY.*\n +Fix: Run "opencode service stop"/m),
  });
});

test.each([
  ["1.19.5", "jev-router/gpt-6-sol"],
  ["2.2.5", "jev-router/gpt-6-sol"],
  ["2.2.5", `${SOL}#jev`],
])(
  "on OpenCode %s, a session on %s goes on after --remove in the way that it has said",
  async (version, model) => {
    const { command, host } = await withKey(version);
    await command("init", "--yes");
    await host.run(["-m", model, "hello"]);
    const { stdout } = await command("init", "--remove", "--yes");
    expect((await host.run(["--continue", "again"])).code).toBe(1);
    const [, advised] = /"opencode run (.*)"/.exec(stdout);
    expect(await host.run([...advised.split(" "), "again"])).toMatchObject({ code: 0 });
  },
);

test("on OpenCode 2, doctor names the ChatGPT logins that can be routed as the host's menu does", async () => {
  const { command, box, host } = closing(await user("2.2.5"));
  box.write(FILE, { plugin: [[ROOT, { route: true }]], model: SOL });
  await host.login({ ...CHATGPT, methodID: "chatgpt-token-sharing" });
  const { methods } = (await host.api("GET", "/integration")).find(({ id }) => id === "openai");
  const [refusing, ...working] = methods
    .filter(({ type }) => type === "oauth")
    .map(({ label }) => `"${label}"`);
  const [line, fix] = (await command("doctor")).stdout.split("\n");
  expect(line).toContain(`is not routed, because the login ${refusing} takes no`);
  expect(fix).toContain(working.join(", "));
});

test.each([
  ["OPENCODE_CONFIG_DIR", (home) => ({ OPENCODE_CONFIG_DIR: join(home, "work") })],
  ["a home that is not above the project", (home) => ({ HOME: join(home, "work") })],
  ["project files turned off", () => ({ OPENCODE_DISABLE_PROJECT_CONFIG: "1" })],
])("with %s, the commands read the files that OpenCode 2 does", async (_, variables) => {
  const { box, host } = closing(await user("2.2.5"));
  box.write("project/.git/HEAD", "");
  for (const folder of [GLOBAL, ".", ".opencode", "work", "work/.opencode", "project", "project/.opencode"])
    for (const name of ["config.json", "opencode.json"]) box.write(`${folder}/${name}`, {});
  Object.assign(box.env, variables(box.home));
  await host.serve();
  const documents = (await host.api("GET", "/config")).filter(({ type }) => type === "document");
  expect(configPaths(box.env, box.project, 2)).toEqual(documents.map(({ path }) => path));
});
