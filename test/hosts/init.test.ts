import { symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/scratch.ts";
import { CLI } from "../support/serve.ts";
import { stage } from "./stage.ts";

test.each(["1.19.5", "2.2.5"])("after init, doctor passes and OpenCode %s routes", async (version) => {
  const { box, host, jev, efforts } = closing(await stage(version));
  await rm(join(box.home, ".config/opencode/opencode.json"));
  box.write(
    ".config/opencode/opencode.jsonc",
    '{\n  // Never share.\n  "share": "disabled", // Really.\n}\n',
  );
  symlinkSync(host.binary, join(box.home, "bin/opencode"));
  Object.assign(box.env, { JEV_API_KEY: jev.key, OPENAI_API_KEY: "dummy" });
  const command = (...args) => box.start(process.execPath, [CLI, ...args]).exited();

  expect((await command("init", "--yes")).stdout.includes("tui.json")).toBe(host.generation === 1);
  expect(await command("doctor")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`OpenCode ${version}`),
  });
  await host.run(["hello"]);
  expect(efforts()).toEqual(["high"]);
  expect(box.log()).toContainEqual(expect.objectContaining({ source: "jev" }));
});
