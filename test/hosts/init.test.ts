import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/scratch.ts";
import { GLOBAL, user } from "./init-user.ts";

test("on OpenCode 1 with no configuration, init --model leads to a routed prompt, as doctor says", async () => {
  const { command, prompt, box } = closing(await user("1.19.5"));
  box.env.OPENAI_API_KEY = "openai-dummy";
  expect(await command("init", "--yes", "--model", "jev-router/gpt-6-sol")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/tui\.json[\s\S]*Routed on openai: gpt-6-sol, /),
  });
  expect(await command("doctor")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^ok .* jev-router\/gpt-6-sol is routed[\s\S]*OpenCode 1\.19\.5/),
  });
  expect(await prompt()).toMatchObject({ effort: "high", logged: { source: "jev" } });
});

test("on OpenCode 2, init and doctor go by OPENCODE_CONFIG_DIR and by files above the repository", async () => {
  const { command, prompt, box, files } = closing(await user("2.2.5"));
  Object.assign(box.env, { OPENAI_API_KEY: "openai-dummy", OPENCODE_CONFIG_DIR: join(box.home, "work") });
  box.write("project/.git/HEAD", "");
  box.write(`${GLOBAL}/opencode.json`, { plugin: ["not-read"] });
  box.write("work/opencode.json", {});
  box.write("opencode.json", { model: "jev-router/gpt-6-sol" });
  const before = files();

  const init = await command("init", "--yes");
  expect(init, init.output).toMatchObject({ code: 0, stdout: expect.stringContaining("work/opencode.json") });
  expect(files()).toEqual(before);
  expect(await command("doctor")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^ok .* jev-router\/gpt-6-sol is routed[\s\S]*OpenCode 2\.2\.5/),
  });
  expect(await prompt()).toMatchObject({ effort: "high", logged: { source: "jev" } });

  await command("init", "--remove", "--yes");
  expect(await prompt()).toMatchObject({ ran: { model: "gpt-6-sol" }, logged: undefined });
  expect(existsSync(join(box.home, ".local/state/opencode/service.json"))).toBe(false);
});
