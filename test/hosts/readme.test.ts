import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { stage } from "./stage.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const blocks = [...read("README.md").matchAll(/```\w+\n([\s\S]*?)```/g)].map(([, text]) => text);

/** What a clone would hold, uncommitted work included. */
function clone(target) {
  const files = execFileSync(
    "git",
    ["ls-files", "-co", "--exclude-standard", "bin", "src", "vocabulary", "*.ts", "package*.json"],
    {
      cwd: ROOT,
    },
  );
  for (const file of files.toString().trim().split("\n")) cpSync(join(ROOT, file), join(target, file));
}

test("the README's three commands lead to a routed request on the user's own model", async () => {
  const { box, host, upstream, jev } = closing(await stage("1.19.5"));
  const [install, init, use] = blocks.find((text) => text.startsWith("git clone")).split("\n");
  const checkout = join(box.project, "jev-router");
  clone(checkout);
  box.write("bin/opencode", `#!/bin/sh\nexec "${host.binary}" "$@"\n`, 0o755);
  const env = { JEV_API_KEY: jev.key, OPENAI_API_KEY: "dummy" };
  const run = (line) => box.start("sh", ["-ec", line], { env }).exited();
  const configure = (config) =>
    box.write(".config/opencode/opencode.json", { model: "openai/gpt-6-astra", ...config });

  configure({ plugin: [checkout], model: "jev-router/gpt-6-astra" });
  expect((await run(use)).output).toContain(`Run "npm ci --omit=dev" in ${checkout}`);

  configure();
  execFileSync("sh", ["-ec", install.replace(/^git clone .*&& /, "")], { cwd: box.project, stdio: "ignore" });
  expect(await run(`${init} --yes`)).toMatchObject({ code: 0 });
  expect(await run(use)).toMatchObject({ code: 0 });
  expect(box.log()).toContainEqual(expect.objectContaining({ effort: "high", source: "jev" }));
  expect(upstream.steps()).toMatchObject([{ effort: "high", headers: { host: "api.openai.com" } }]);
});

test.each(["opencode-openai.jsonc", "opencode-cliproxyapi.jsonc"])("examples/%s routes", async (name) => {
  const { box, host, upstream, jev } = closing(await stage("1.19.5"));
  const config = read(`examples/${name}`).replace("/path/to/opencode-jev-router", ROOT);
  box.write(".config/opencode/opencode.json", config.replace("http://127.0.0.1:8317", upstream.url));
  box.write(".secrets/vercel-ai-gateway", `${jev.key}\n`);
  box.write(".secrets/cliproxyapi", "dummy\n");
  await host.run(["hello"], { env: { JEV_API_KEY: jev.key, OPENAI_API_KEY: "dummy" } });
  expect(upstream.steps()).toMatchObject([{ effort: "high", headers: { authorization: "Bearer dummy" } }]);
  expect(box.log()).toContainEqual(expect.objectContaining({ source: "jev" }));
});
