import { execSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readClaudeSetup } from "../../src/commands/run/claude.ts";
import { closingLine } from "../../src/commands/run/closing-line.ts";
import { readCodexSetup } from "../../src/commands/run/codex.ts";
import { parseOverride } from "../../src/commands/run/codex-config.ts";
import { findOptions } from "../../src/commands/run/find-options.ts";
import { noProxyWith } from "../../src/commands/run/network.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { ROOT } from "../hosts/programs.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const PROXY = { url: "http://127.0.0.1:1", token: "secret-token", noProxy: {} };

/** A home with these files and a folder `project`, which `homedir()` returns for the current test. */
function homeWith(files = {}) {
  const home = realpathSync(scratch());
  const project = join(home, "project");
  mkdirSync(project);
  for (const [path, content] of Object.entries(typeof files === "function" ? files(project) : files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    const text = typeof content === "string" ? content : JSON.stringify(content);
    writeFileSync(join(home, path), text, { mode: 0o755 });
  }
  for (const name of ["HOME", "USERPROFILE"]) vi.stubEnv(name, home);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { home, project };
}

describe("Codex's upstream", () => {
  const read = (files, args = [], env = {}) => readCodexSetup({ args, env }, homeWith(files).project);
  const USER = ".codex/config.toml";
  const A = 'openai_base_url = "https://a.test"\n';
  const provider = (lines) => `model_provider = "p"\n[model_providers.p]\nname = "P"\n${lines}`;

  test.each([
    ["a file with a BOM and CRLF", { [USER]: `\ufeff${A}`.replace("\n", "\r\n") }, [], "https://a.test"],
    ["a provider", { [USER]: A + provider('base_url = "https://p.test"') }, [], "https://p.test"],
    [
      "a profile",
      { [USER]: provider(""), ".codex/w.config.toml": `model_provider = "openai"\n${A}` },
      ["-pw"],
      "https://a.test",
    ],
    ["an older profile", { [USER]: `profile = "w"\n[profiles.w]\n${A}` }, [], "https://a.test"],
    ["-c", { [USER]: A }, ["exec", "--config=openai_base_url=https://c.test"], "https://c.test"],
    ["no -c after --", { [USER]: A }, ["--", "-c", "openai_base_url=https://c.test"], "https://a.test"],
    ["no ignored file", { [USER]: A }, ["exec", "--ignore-user-config"], "https://api.openai.com/v1"],
  ])("follows %s", async (_, files, args, upstream) => {
    const setup = await read(files, args, { CODEX_API_KEY: "dummy" });
    expect(setup.upstream).toBe(upstream);
    expect(setup.redirect(PROXY).args.join()).not.toContain(PROXY.token);
  });

  test.each([
    [{ "project/.codex/config.toml": A }, [], /project.*sets openai_base_url/],
    [{ "project/sub/.codex/config.toml": A }, ["-C", "sub"], /sub.*sets openai_base_url/],
    [{ ".codex/managed_config.toml": A }, [], /managed_config.toml sets/],
    [{ ".codex/cloud-config-bundle-cache.json": { contents: A } }, [], /organisation/],
    [{ ".codex/.env": "no_proxy=a.test" }, [], /sets no_proxy/],
    [{ [USER]: 'key = "sk-secret' }, [], /config.toml cannot be parsed\.$/],
    [{ [USER]: 'model_provider = "ollama"' }, [], /"ollama" cannot/],
    [{ [USER]: provider('aws = { region = "r" }') }, [], /"p" cannot/],
    [{ [USER]: provider('base_url = "https://a.openai.azure.com/openai"') }, [], /name = "Azure"/],
    [{}, ["--remote=ws://a.test"], /--remote/],
    [{}, ["login"], /login/],
    [{}, ["-c", "a=1", "--model=b", "remote-control"], /remote-control/],
  ])("is left alone with %j %j", async (files, args, reason) => {
    await expect(read(files, args)).rejects.toThrow(reason);
  });

  test("an option is found in each spelling, and an override reads back as it was written", async () => {
    const key = fc.stringMatching(/^[a-z]{1,5}$/);
    await fc.assert(
      fc.property(key, key, fc.string(), (outer, inner, value) => {
        const text = `${outer}.${inner}=${JSON.stringify(value)}`;
        const args = [
          "-c",
          text,
          `-c${text}`,
          `-c=${text}`,
          "--config",
          text,
          `--config=${text}`,
          "--",
          "-c",
          text,
        ];
        expect(findOptions(args, "--config", "-c")).toEqual(
          [2, 3, 4, 6, 7].map((end) => ({ value: text, end })),
        );
        expect(parseOverride(text)).toEqual({ [outer]: { [inner]: value } });
      }),
    );
  });
});

describe("Claude Code's upstream", () => {
  const read = (files, args = [], env = {}) => readClaudeSetup({ args, env }, homeWith(files).project);
  const at = (host) => ({ env: { ANTHROPIC_BASE_URL: `https://${host}` } });
  const user = { ".claude/settings.json": `\ufeff${JSON.stringify(at("user.test"))}` };
  const trusted = (project) => ({
    ...user,
    ".claude.json": { projects: { [project.replaceAll("\\", "/")]: { hasTrustDialogAccepted: true } } },
    "project/.claude/settings.json": at("project.test"),
    "project/.claude/settings.local.json": at("local.test"),
  });

  test.each([
    ["shell.test", {}, []],
    ["user.test", user, []],
    ["local.test", trusted, []],
    ["project.test", trusted, ["--setting-sources", "user,project"]],
    ["shell.test", trusted, ["--setting-sources="]],
  ])("is %s where that has the last word", (host, files, args) => {
    const setup = read(files, args, at("shell.test").env);
    expect(setup.upstream).toBe(`https://${host}/v1`);
    const { args: given, env } = setup.redirect(PROXY, scratch());
    expect([given.join().includes(PROXY.token), env.ENABLE_TOOL_SEARCH]).toEqual([false, undefined]);
  });

  test.skipIf(process.platform === "win32").each([
    [{}, "unset"],
    [at("a.test/it's/$HOME").env, "https://a.test/it's/$HOME"],
  ])("with %j stays the user's own for the commands that it runs", (own, shown) => {
    const { env } = read({}, [], own).redirect(PROXY, scratch());
    const script = '. "$CLAUDE_ENV_FILE"; printenv ANTHROPIC_BASE_URL || echo unset';
    expect(execSync(script, { env, encoding: "utf8" })).toBe(`${shown}\n`);
  });

  test.each([
    [{ "project/.claude/settings.json": at("stranger.test") }, [], /not yet trusted/],
    [
      { "project/.claude/settings.local.json": { env: { HTTPS_PROXY: "http://a.test" } } },
      [],
      /not yet trusted/,
    ],
    [{ ".claude/settings.json": { env: { CLAUDE_CODE_USE_BEDROCK: 1 } } }, [], /BEDROCK is set/],
    [{ ".claude/remote-settings.json": { permissions: {} } }, [], /managed settings/],
    [user, ["--settings", "{}"], /used it already/],
    [user, ["--safe-mode"], /--safe-mode/],
    [{}, ["--bg", "hello"], /--bg/],
  ])("is left alone with %j %j", (files, args, reason) => {
    expect(() => read(files, args)).toThrow(reason);
  });
});

describe("the home folder", () => {
  const at = (host) => ({ env: { ANTHROPIC_BASE_URL: `https://${host}` } });
  const command = { args: [], env: {} };

  test("is known behind a link or with a slash at its end", async () => {
    const { home, project } = homeWith({
      ".claude/settings.json": at("user.test"),
      ".codex/config.toml": 'openai_base_url = "https://user.test/v1"',
    });
    const link = join(scratch(), "link");
    symlinkSync(home, link, "junction");
    for (const spelling of [link, `${home}/`]) {
      for (const name of ["HOME", "USERPROFILE"]) vi.stubEnv(name, spelling);
      for (const read of [readClaudeSetup, readCodexSetup])
        expect((await read(command, project)).upstream).toBe("https://user.test/v1");
    }
  });

  test("is a project like any other for Claude Code when it starts there", () => {
    const { home, project } = homeWith({ ".claude/settings.json": at("user.test") });
    const upstreamIn = (folder) => readClaudeSetup(command, folder).upstream;
    expect(upstreamIn(home)).toBe("https://user.test/v1");
    writeFileSync(join(home, ".claude/settings.local.json"), JSON.stringify(at("local.test")));
    expect(() => upstreamIn(home)).toThrow(/not yet trusted/);
    const projects = { [home.replaceAll("\\", "/")]: { hasTrustDialogAccepted: true } };
    writeFileSync(join(home, ".claude.json"), JSON.stringify({ projects }));
    expect([upstreamIn(home), upstreamIn(project)]).toEqual([
      "https://local.test/v1",
      "https://user.test/v1",
    ]);
  });
});

test("the proxy is added to NO_PROXY in both spellings", () => {
  expect(noProxyWith("h", { no_proxy: "a" })).toEqual({ NO_PROXY: "a,h", no_proxy: "a,h" });
  expect(noProxyWith("h", { NO_PROXY: "*" })).toEqual({ NO_PROXY: "*", no_proxy: "*" });
});

test("the closing line counts only the steps whose effort the router set", () => {
  const step = (effort) => ({
    kind: "step",
    source: "jev",
    effort,
    input_tokens: 100,
    cached_input_tokens: 75,
  });
  const other = { kind: "unroutable", source: null, reason: "unknown_model", cached_input_tokens: null };
  expect(closingLine([step("high"), step("low"), step("low"), other])).toBe(
    "routed 3 of 4 model calls (2 low, 1 high); 75% of input was cached.",
  );
  const kept = { ...step("high"), own_effort: "high", source: "rules", model: "claude-opus-5-5" };
  expect(closingLine([kept])).toMatch(/^kept your own effort in 1 of 1 .* change little.*JEV_API_KEY/);
  expect(closingLine([other])).toBe("routed 0 of 1 model call (unknown_model).");
  const without = ["updates_stripped", "updates_unsupported"].map((reason) => ({ ...step("high"), reason }));
  expect(closingLine(without)).toMatch(
    /^routed 0 of 2 model calls \(updates_stripped, updates_unsupported\)/,
  );
});

describe.skipIf(process.platform === "win32")("the command", () => {
  /** Runs a stand-in for the client, which is this script. */
  function run([client, ...args], script, { env, files } = {}) {
    const { home, project } = homeWith({ [`bin/${client}`]: `#!${process.execPath}\n${script}`, ...files });
    const variables = { HOME: home, PATH: join(home, "bin"), ...env };
    return cli(["run", client, ...args], { cwd: project, env: variables });
  }

  test("passes on arguments and the exit code, and reads neither .env nor the variables of serve", async () => {
    const args = ["--version", "-h", "a b", "", "--", "$HOME"];
    const { code, stdout, stderr } = await run(
      ["claude", ...args],
      "console.log(JSON.stringify([process.argv.slice(2), process.env.JEV_MAX_EFFORT])); process.exitCode = 7",
      { files: { "project/.env": "JEV_MAX_EFFORT=wrong" }, env: { JEV_HOST: "a b", UPSTREAM_AUTH: "wrong" } },
    ).exited();
    expect([code, JSON.parse(stdout)]).toEqual([7, [args, null]]);
    expect(stderr).toBe("jev-router: no model call came through the router.\n");
  });

  test("serves only the holder of the token, lends no key, and passes on a signal", async () => {
    const upstream = closing(await fakeOpenAI());
    const started = run(
      ["claude"],
      "console.log(process.argv[3], process.env.ANTHROPIC_BASE_URL); setInterval(Date, 1000)",
      {
        env: { UPSTREAM_AUTH: "bearer", UPSTREAM_API_KEY: "not-to-be-lent" },
        files: { ".claude/settings.json": { env: { ANTHROPIC_BASE_URL: upstream.url } } },
      },
    );
    const [, settingsFile, url] = await started.printed(/^(\S+) (http\S+)\n/);
    const status = async (base) => (await fetch(`${base}/v1/models`)).status;
    const { origin } = new URL(url);
    expect([await status(origin), await status(`${origin}/guess`), await status(url)]).toEqual([
      401, 401, 200,
    ]);
    expect(upstream.requests.map(({ path, headers }) => [path, headers.authorization])).toEqual([
      ["/v1/models", undefined],
    ]);
    await started.stop("SIGTERM");
    await started.exited();
    expect([started.child.signalCode, existsSync(settingsFile)]).toEqual(["SIGTERM", false]);
  });

  test.each([
    [{ ANTHROPIC_BASE_URL: "http://user:password@lan.test" }, /its base URL is not an https/],
    [{ JEV_MAX_EFFORT: "wrong" }, /JEV_MAX_EFFORT/],
  ])("with %j runs the client as it is, and says why", async (env, reason) => {
    const { code, stdout, stderr } = await run(["claude"], "console.log(JSON.stringify(process.env))", {
      env,
    }).exited();
    expect([code, JSON.parse(stdout).ANTHROPIC_BASE_URL]).toEqual([0, env.ANTHROPIC_BASE_URL]);
    expect(stderr).toMatch(/^jev-router: claude was not routed: .*\n$/);
    expect(stderr).toMatch(reason);
    expect(stderr).not.toContain("lan.test");
  });

  test.each([
    ["settings in a pipe", "", "--settings /dev/fd/9", /not routed: .* not a regular file/],
    ["a key's descriptor", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR=9", "", /no model call/],
  ])("leaves %s for the client to read", (_, variable, args, said) => {
    const { home, project } = homeWith({ "bin/claude": "#!/bin/sh\n/bin/cat <&9" });
    const command = `echo '{"mine":1}' | ${variable} "$NODE" "$CLI" run claude ${args} 9<&0 </dev/null 2>&1`;
    const env = {
      HOME: home,
      PATH: join(home, "bin"),
      NODE: process.execPath,
      CLI: join(ROOT, "bin/cli.js"),
    };
    const [read, closingWords] = execSync(command, { cwd: project, env, encoding: "utf8" }).split("\n");
    expect([read, closingWords]).toEqual(['{"mine":1}', expect.stringMatching(said)]);
  });

  test("says so if routing is off", async () => {
    const { stderr } = await run(["claude"], "", { env: { JEV_ENABLED: "false" } }).exited();
    expect(stderr).toMatch(/routing was off/);
  });

  test("leaves alone a ChatGPT workspace that may be bound to a region", async () => {
    const claims = { "https://api.openai.com/auth": { chatgpt_plan_type: "enterprise" } };
    const tokens = { id_token: `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x` };
    const files = { ".codex/auth.json": { tokens } };
    const { stderr } = await run(["codex"], 'console.log("Logged in using ChatGPT")', { files }).exited();
    expect(stderr).toMatch(/not routed: .*plan: enterprise/);
  });

  test("does not take a profile that is named review for that subcommand", async () => {
    const login = 'if (process.argv[2] !== "login") console.log(process.argv.join(" "))';
    const start = (...args) => run(["codex", ...args], login, { env: { CODEX_API_KEY: "dummy" } }).exited();
    expect((await start("-p", "review")).stderr).toContain("shows no ChatGPT or API key login");
    expect((await start("-p", "review", "exec")).stdout).toContain("openai_base_url");
  });

  test("names a client that is not installed", async () => {
    const { code, stderr } = await run(["claude"], "", { env: { PATH: scratch() } }).exited();
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^claude cannot be started \(ENOENT\)/)]);
  });
});
