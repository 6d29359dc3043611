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
  const files = execFileSync("git", ["ls-files", "-co", "--exclude-standard", "src", "package*.json"], {
    cwd: ROOT,
  });
  for (const file of files.toString().trim().split("\n")) cpSync(join(ROOT, file), join(target, file));
}

test("the README's first steps lead to a routed request and its log line", async () => {
  const { box, host, upstream, jev } = closing(await stage("1.19.5"));
  const [install, config, use] = blocks;
  const checkout = join(box.home, "opencode-jev-router");
  clone(checkout);
  box.write(".config/opencode/opencode.json", config.replace("/path/to/opencode-jev-router", checkout));
  box.write("bin/opencode", `#!/bin/sh\nexec "${host.binary}" "$@"\n`, 0o755);
  const script = use
    .replace("JEV_API_KEY=…", `JEV_API_KEY=${jev.key}`)
    .replace("OPENAI_API_KEY=…", "OPENAI_API_KEY=dummy");

  const skipped = await box.start("sh", ["-ec", script]).exited();
  expect(skipped.output).toContain(`Run "npm ci --omit=dev" in ${checkout}`);

  execFileSync("sh", ["-ec", install.replace(/^git clone .*\n/, "")], { cwd: box.home, stdio: "ignore" });
  const { stdout, code } = await box.start("sh", ["-ec", script]).exited();
  expect(code).toBe(0);
  const lines = stdout.split("\n").filter((line) => line.startsWith("{"));
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ effort: "high", source: "jev" }),
  );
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
