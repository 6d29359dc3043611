import { existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { ROOT } from "../hosts/programs.ts";
import { scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const COMMENTED =
  '\ufeff// Mine\r\n{\r\n\t"plugin": [\r\n\t\t"other"\r\n\t],\r\n\t"model": "openai/gpt-6-sol", // the usual\r\n\t"provider": {   "x": { "options": { "apiKey": "hunter2" } } }, // last\r\n}\r\n';

function home(text) {
  const cwd = scratch();
  const folder = join(cwd, ".config/opencode");
  mkdirSync(folder, { recursive: true });
  const path = join(folder, "opencode.jsonc");
  writeFileSync(join(cwd, "dotfile"), text);
  symlinkSync(join(cwd, "dotfile"), path);
  const init = (args, env) => cli(["init", ...args], { cwd, env }).exited();
  return { init, path, tui: join(folder, "tui.json"), read: () => readFileSync(path, "utf8") };
}

test("adds the plugin, keeps comments and layout, writes no key, and is safe to repeat", async () => {
  const { init, read, path, tui } = home(COMMENTED);
  const { code, output } = await init(["--yes"], { JEV_API_KEY: "hunter2" });
  expect([code, output]).toEqual([
    0,
    expect.stringMatching(/^- .*openai\/gpt-6-sol[\s\S]*^\+ .*jev-router\/gpt-6-sol/m),
  ]);
  expect(output).not.toContain("hunter2");
  const written = read();
  expect(parse(written.slice(1))).toMatchObject({
    plugin: ["other", [ROOT, { jevApiKey: "{env:JEV_API_KEY}" }]],
    model: "jev-router/gpt-6-sol",
  });
  for (const line of COMMENTED.split("\n").filter((each) => !/other|model/.test(each)))
    expect(written).toContain(line);
  expect(written).toContain('"jev-router/gpt-6-sol", // the usual\r\n');
  expect([/[^\r]\n|^ /m.test(written), lstatSync(path).isSymbolicLink()]).toEqual([false, true]);
  expect(JSON.parse(readFileSync(tui, "utf8"))).toEqual({ plugin: [ROOT] });

  expect((await init([], { JEV_API_KEY: "hunter2" })).output).toContain("Nothing to change");
  await init(["-y", "--upstream-base-url", "http://localhost:1/v1", "--upstream-key-env", "MY_KEY"]);
  expect(parse(read().slice(1)).plugin[1][1]).toEqual({
    jevApiKey: "{env:JEV_API_KEY}",
    upstreamBaseURL: "http://localhost:1/v1",
    upstreamApiKey: "{env:MY_KEY}",
  });
});

test("does not show a key that stands on a changed line", async () => {
  const { init } = home(
    '{ "plugin": ["other"], "provider": { "x": { "options": { "apiKey": "plain-words" } } } }',
  );
  const { code, output } = await init(["--dry-run"]);
  expect([code, output]).toEqual([0, expect.stringMatching(/^- .*other/m)]);
  expect(output).not.toContain("plain-words");
});

test.each([
  ["without a terminal or --yes", COMMENTED, [], 1, "Pass --yes"],
  ["under --dry-run", COMMENTED, ["--dry-run"], 0, `"${ROOT}"`],
  ["given a key for a name", COMMENTED, ["-y", "--jev-key-env", "sk-hunter2"], 1, "never the key itself"],
  ["given a wrong value", COMMENTED, ["-y", "--classifier", "oracle"], 1, "classifier must be one of"],
  ["in a broken file", '{\n"a": }', ["-y"], 1, "on line 2"],
])("changes nothing %s", async (_, text, args, code, message) => {
  const { init, read, tui } = home(text);
  expect(await init(args)).toMatchObject({ code, output: expect.stringContaining(message) });
  expect([read(), existsSync(tui)]).toEqual([text, false]);
});
