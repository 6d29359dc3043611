import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { scripted } from "../fakes/script.ts";
import { request, user } from "../support/items.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { tool } from "../support/tools.ts";
import { program, ROOT } from "./programs.ts";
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

/** Each runtime's program, and the variables that it needs. OpenCode's program can act as the Bun inside it. */
const RUNTIMES = {
  "Node 22.19": () => [tool("node", "nodejs=22.19")],
  "Node 24": () => [process.execPath],
  Bun: () => [program("opencode 1.19.5"), { BUN_BE_BUN: "1" }],
};
const HELLO = JSON.stringify(request([user("hello")]));

/** The fakes, and a way to run a user's program between them. */
async function consumerStage(prefix) {
  const staged = closing(await stage("1.19.5"));
  const { box, jev, upstream } = staged;
  const env = {
    JEV_API_KEY: jev.key,
    JEV_BASE_URL: jev.url,
    JEV_MAX_EFFORT: "max",
    OPENAI_API_KEY: "dummy",
    OPENAI_BASE_URL: upstream.baseUrl,
  };
  function run(runtime, [file, ...args], more) {
    const [command, own] = RUNTIMES[runtime]();
    return box.start(command, [join(prefix, file), ...args], { env: { ...env, ...own, ...more } }).exited();
  }
  return { ...staged, env, run };
}

describe.each(["tarball", "git"])("from a %s", (source) => {
  // The SDKs are linked in above the install, so that they do not count towards its size.
  const prefix = join(folder, source, "app");
  const installed = join(prefix, "node_modules/opencode-jev-router");

  beforeAll(() => {
    cpSync(join(ROOT, "test/hosts/consumer"), prefix, { recursive: true });
    sh(prefix, "npm", "install", "--prefix", prefix, "--omit=dev", "--prefer-offline", specs[source]);
    cpSync(join(installed, "examples/agent.mjs"), join(prefix, "agent.mjs"));
    for (const name of [
      "openai",
      "@anthropic-ai/sdk",
      "ai",
      "@ai-sdk/openai",
      "@openai/agents",
      "@types/node",
    ]) {
      const link = join(prefix, "../node_modules", name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(join(ROOT, "node_modules", name), link);
    }
  });

  test("installed by npm, the command serves and the plugin routes", async () => {
    const { box, host, upstream, options, efforts, env } = await consumerStage(prefix);
    const [url] = await box
      .start(join(prefix, "node_modules/.bin/jev-router"), [], {
        env: { ...env, JEV_PORT: "0", UPSTREAM_BASE_URL: upstream.baseUrl },
      })
      .printed(/http:[\w/.:]+\/v1/);
    await fetch(`${url}/responses`, { method: "POST", body: HELLO });
    expect(upstream.requests).toMatchObject([{ effort: "high" }]);

    host.configure({ plugin: [[installed, options]], model: MODEL });
    await host.run(["list files"]);
    expect(efforts()).toEqual(["high", "low"]);
  });

  test.each([
    ["Node 22.19", "import"],
    ["Node 22.19", "require"],
    ["Node 24", "import"],
    ["Node 24", "require"],
    ["Bun", "import"],
  ])("%s can %s the library, in silence and leaving no hook", async (runtime, how) => {
    const { box, upstream, run } = await consumerStage(prefix);
    // Node warns only when it really strips.
    rmSync(join(installed, ".cache"), { recursive: true, force: true });
    const typeScript = runtime === "Bun" ? "loaded" : "ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING";
    expect(await run(runtime, ["one-call.mjs", how, `${upstream.baseUrl}/responses`, HELLO])).toMatchObject({
      code: 0,
      output: `object ${typeScript}\n`,
    });
    expect(upstream.requests).toMatchObject([{ effort: "high" }]);
    expect(box.log()).toMatchObject([{ source: "jev", outcome: "completed" }]);
  });

  test.each([
    ["types.mts", "--module nodenext --types node --lib es2022"],
    ["types.mts", "--module preserve --moduleResolution bundler --lib es2022,dom"],
    ["sdks.mts", "--module nodenext --types node --skipLibCheck"],
  ])("tsc accepts %s with %s", async (file, flags) => {
    const { box } = await consumerStage(prefix);
    const strict = "--noEmit --strict --exactOptionalPropertyTypes --verbatimModuleSyntax";
    const args = [file, ...`${strict} ${flags}`.split(" ")];
    const tsc = box.start(join(ROOT, "node_modules/.bin/tsc"), args, { cwd: prefix });
    expect(await tsc.exited()).toMatchObject({ code: 0, output: "" });
  });

  // Both installs hold the same files, so between them the SDKs meet both versions of Node.
  const node = source === "git" ? "Node 22.19" : "Node 24";
  const listing = scripted({ "list files": [{ tool: "list_files", args: {} }] });

  test.each(["openai", "ai", "@openai/agents"])(`%s runs two turns of tools on ${node}`, async (sdk) => {
    const { box, upstream, run, efforts } = await consumerStage(prefix);
    upstream.model = listing;
    expect(await run(node, ["sdks.mts", sdk])).toMatchObject({ code: 0, stdout: "" });
    expect(efforts()).toEqual(["high", "low", "high", "low"]);
    expect(box.log().map((line) => line.effort)).toEqual(efforts());
    expectPrefixIntact(upstream.requests);
    expectCacheHits(upstream.requests);
  });

  test(`@anthropic-ai/sdk runs two turns of tools on ${node}`, async () => {
    const { jev, run } = await consumerStage(prefix);
    const claude = closing(await fakeAnthropic({ model: listing }));
    jev.choose = (state) => (state.user_request.includes("again") ? "xhigh" : "low");
    const env = { ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: claude.url };
    expect(await run(node, ["sdks.mts", "@anthropic-ai/sdk"], env)).toMatchObject({ code: 0, stdout: "" });
    expect(claude.requests).toMatchObject(
      ["low", "low", "xhigh", "xhigh"].map((effort) => ({ effort, dropped: [] })),
    );
    expectCacheHits(claude.requests);
  });

  test("the example runs", async () => {
    const { upstream, run, efforts } = await consumerStage(prefix);
    upstream.model = listing;
    const { code, stdout, stderr } = await run(node, ["agent.mjs", "list files", "list files again"]);
    expect([code, stdout], stderr).toEqual([0, "Done.\nDone.\n"]);
    expect(efforts()).toEqual(["high", "low", "high", "low"]);
    expect(stderr.match(/^effort (?:high|low) \(jev\)/gm)).toHaveLength(4);
    expectPrefixIntact(upstream.requests);
  });

  test.runIf(source === "tarball")(
    "the command starts with a cache that is damaged, or cannot be written",
    async () => {
      const { run } = await consumerStage(prefix);
      const help = () => run("Node 22.19", ["node_modules/.bin/jev-router", "--help"]);
      const expected = await help();
      expect(expected).toMatchObject({ code: 0, stdout: expect.stringContaining("Usage:"), stderr: "" });

      const cache = join(installed, ".cache/stripped");
      for (const file of readdirSync(cache)) truncateSync(join(cache, file), 10);
      expect(await help()).toEqual(expected);
      rmSync(cache, { recursive: true });
      writeFileSync(cache, "not a folder");
      expect(await help()).toEqual(expected);
    },
  );

  test.each(["1.19.5", "2.2.5"])("installed by OpenCode %s, the plugin routes", async (version) => {
    const { box, host, options, efforts } = closing(await stage(version));
    box.write(".npmrc", `registry=${registry.url}\n`);
    host.configure({ plugin: [[specs[source], options]], model: MODEL });
    const { output } = await host.run(["list files"]);
    expect(efforts(), output).toEqual(["high", "low"]);
  });
});
