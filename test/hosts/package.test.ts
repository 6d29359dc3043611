import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { request, user } from "../support/items.ts";
import { closing, scratch } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { fakeRegistry } from "./registry.ts";
import { MODEL, stage } from "./stage.ts";

const sh = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

const folder = mkdtempSync(join(tmpdir(), "jev-package-"));
const specs = {};
let registry;

beforeAll(async () => {
  const repository = join(folder, "repository");
  const files = sh(ROOT, "git", "ls-files", "-co", "--exclude-standard").split("\n");
  for (const file of files.filter((each) => existsSync(join(ROOT, each))))
    cpSync(join(ROOT, file), join(repository, file));
  const git =
    "git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm test";
  sh(repository, "sh", "-c", git);
  specs.git = `git+file://${repository}`;
  const pack = () => join(folder, sh(repository, "npm", "pack", "--silent", "--pack-destination", folder));
  specs.tarball = `file:${process.env.TARBALL ?? pack()}`;
  registry = await fakeRegistry(folder);
});
afterAll(async () => {
  await registry.close();
  rmSync(folder, { recursive: true });
});

describe.each(["tarball", "git"])("from a %s", (source) => {
  test("installed by npm, the command serves and the plugin routes", async () => {
    const { box, host, jev, upstream, options, efforts } = closing(await stage("1.19.5"));
    const prefix = scratch();
    sh(prefix, "npm", "install", "--prefix", prefix, "--omit=dev", specs[source]);
    expect(Number.parseInt(sh(prefix, "du", "-sm", "node_modules"), 10)).toBeLessThan(40);

    const env = {
      JEV_PORT: "0",
      JEV_API_KEY: jev.key,
      JEV_BASE_URL: jev.url,
      UPSTREAM_BASE_URL: upstream.baseUrl,
    };
    const [url] = await box
      .start(join(prefix, "node_modules/.bin/jev-router"), [], { env })
      .printed(/http:[\w/.:]+\/v1/);
    await fetch(`${url}/responses`, { method: "POST", body: JSON.stringify(request([user("hello")])) });
    expect(upstream.requests).toMatchObject([{ effort: "high" }]);

    host.configure({ plugin: [[join(prefix, "node_modules/opencode-jev-router"), options]], model: MODEL });
    await host.run(["list files"]);
    expect(efforts()).toEqual(["high", "low"]);
  });

  test.each(["1.19.5", "2.2.5"])("installed by OpenCode %s, the plugin routes", async (version) => {
    const { box, host, options, efforts } = closing(await stage(version));
    box.write(".npmrc", `registry=${registry.url}\n`);
    host.configure({ plugin: [[specs[source], options]], model: MODEL });
    const { output } = await host.run(["list files"]);
    expect(efforts(), output).toEqual(["high", "low"]);
  });
});
