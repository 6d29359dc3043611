import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { listen } from "../fakes/server.ts";
import { closing } from "../support/scratch.ts";
import { GLOBAL, user } from "./init-user.ts";
import { ROOT } from "./programs.ts";

const FILE = `${GLOBAL}/opencode.json`;
const SOL = "openai/gpt-6-sol";

async function withKey(version) {
  const u = closing(await user(version));
  u.box.env.OPENAI_API_KEY = "openai-dummy";
  return u;
}

describe.each(["1.19.5", "2.2.5"])("on OpenCode %s", (version) => {
  test("with no configuration, init --model leads to a routed prompt", async () => {
    const { command, prompt, host, box } = await withKey(version);
    const { code, stdout } = await command("init", "--yes", "--model", "jev-router/gpt-6-sol");
    expect([code, stdout.includes("tui.json")]).toEqual([0, host.generation === 1]);
    expect(stdout).toMatch(/Routed on openai: gpt-6-sol, /);
    expect(await command("doctor")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`OpenCode ${version}`),
    });
    expect(await prompt()).toMatchObject({ effort: "high", logged: { source: "jev" } });
    expect(existsSync(join(box.home, ".local/state/opencode/service.json"))).toBe(false);
  });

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
      [["-y", "--model", "anthropic/claude-opus-5-5"], 1, 'no login or key for "anthropic"'],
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
        /^FAIL +Next prompt .*astro cannot run[\s\S]*^FAIL +Auto +simple: .*lunar cannot run/m,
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
