import { execFileSync, execSync } from "node:child_process";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readClaudeSetup } from "../../src/commands/run/claude.ts";
import { findOptions } from "../../src/commands/run/client.ts";
import { closingLines } from "../../src/commands/run/closing-lines.ts";
import { readCodexSetup } from "../../src/commands/run/codex.ts";
import { parseOverride } from "../../src/commands/run/codex-config.ts";
import { runClient } from "../../src/commands/run/run.ts";
import { proxyFor } from "../../src/hosts/proxy/network.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { start } from "../support/process.ts";
import { closing, scratch } from "../support/scratch.ts";
import { CLI } from "../support/serve.ts";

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
  // `run` sets these for its own process.
  for (const name of ["HTTPS_PROXY", "NO_PROXY"]) vi.stubEnv(name, undefined);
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

  test("keeps the small model that the user has chosen", () => {
    const { env } = read({}, [], { ANTHROPIC_DEFAULT_HAIKU_MODEL: "mine" }).redirect(PROXY, scratch());
    expect(env.ANTHROPIC_DEFAULT_HAIKU_MODEL).toBe("mine");
  });

  test.each([
    ["a project's status line", { "project/.claude/settings.json": { statusLine: {} } }, [], "log"],
    ["the user's own --settings", {}, ["--settings", "{}"], "log"],
    ["a log that is off", {}, [], false],
  ])("gets no status line beside %s", (_, files, args, log) => {
    expect(read(files, args).redirect({ ...PROXY, log }, scratch()).args).toEqual(args);
  });

  test.skipIf(process.platform === "win32").each([
    [{}, "unset"],
    [at("a.test/it's/$HOME").env, "https://a.test/it's/$HOME"],
  ])("with %j stays the user's own for the commands that it runs", (own, shown) => {
    const { env } = read({}, [], own).redirect(PROXY, scratch());
    const script =
      '. "$CLAUDE_ENV_FILE"; printenv ANTHROPIC_BASE_URL || printenv ANTHROPIC_DEFAULT_HAIKU_MODEL || echo unset';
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
    [{ ".claude/settings.json": { env: { NODE_TLS_REJECT_UNAUTHORIZED: 0 } } }, [], /certificate checks/],
    [{}, ["--bg", "hello"], /--bg/],
  ])("is left alone with %j %j", (files, args, reason) => {
    expect(() => read(files, args).redirect(PROXY, scratch())).toThrow(reason);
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

describe("the closing lines", () => {
  const step = (effort, rest) => ({
    kind: "step",
    source: "jev",
    effort,
    own_effort: "medium",
    input_tokens: 100,
    cached_input_tokens: 75,
    ...rest,
  });
  const other = { kind: "unroutable", source: null, reason: "unknown_model", cached_input_tokens: null };

  test("count the steps whose effort the router set, and no side call", () => {
    expect(
      closingLines([step("high"), step("low"), step("low"), other, step("low", { kind: "side" })]),
    ).toEqual([
      "routed 3 of 4 steps (2 low, 1 high): 2 below your medium, 1 above, 0 at it; 75% of input was cached.",
    ]);
    expect(closingLines([other])).toEqual(["routed 0 of 1 step (unknown_model)."]);
    const without = ["updates_stripped", "updates_unsupported"].map((reason) => step("high", { reason }));
    expect(closingLines(without)[0]).toMatch(
      /^routed 0 of 2 steps \(updates_stripped, updates_unsupported\)/,
    );
  });

  test("say so if nothing changed", () => {
    const lines = closingLines([step("medium", { source: "rules", model: "claude-opus-5-5" })]);
    expect(lines.join()).toMatch(/^kept your own effort in 1 of 1 .* change little.*JEV_API_KEY/);
  });

  test("resume the latest routed session, unless its id is more than a word", () => {
    const resuming = (...ids) =>
      closingLines(
        ids.map((session) => step("low", { session })),
        "again",
      ).slice(1);
    expect([resuming("a", "b-1"), resuming("~/a"), resuming("-a")]).toEqual([
      ["resume with: again b-1"],
      [],
      [],
    ]);
  });
});

describe.skipIf(process.platform === "win32")("running a client", () => {
  /** Runs a stand-in for the client, which is this shell script. `seen` is what it wrote to `$OUT`. */
  async function run([client, ...args], script = "", { env, files } = {}) {
    const { home, project } = homeWith({ [`bin/${client}`]: `#!/bin/sh\n${script}`, out: "", ...files });
    const variables = { HOME: home, PATH: join(home, "bin"), OUT: join(home, "out"), ...env };
    const { exit, lines } = await runClient(client, { args, env: variables }, project);
    return { exit, said: lines.join("\n"), seen: readFileSync(variables.OUT, "utf8") };
  }

  test("passes on the exit code, and reads neither .env nor the variables of serve", async () => {
    const result = await run(["claude"], 'echo "[$JEV_MAX_EFFORT]" > "$OUT"; exit 7', {
      files: { "project/.env": "JEV_MAX_EFFORT=wrong" },
      env: { JEV_HOST: "a b", UPSTREAM_AUTH: "wrong" },
    });
    expect(result).toEqual({ exit: { code: 7 }, said: "no step came through the router.", seen: "[]\n" });
  });

  test.each([
    [{ no_proxy: "a" }, "a,127.0.0.1 a,127.0.0.1\n"],
    [{ NO_PROXY: "*" }, "* *\n"],
  ])("exempts the router from the outbound proxy with %j", async (env, seen) => {
    expect(await run(["claude"], 'echo "$NO_PROXY $no_proxy" > "$OUT"', { env })).toMatchObject({ seen });
  });

  // Each row is what the real client does alone. No connection is made.
  const [A, B] = ["http://127.0.0.1:1", "http://127.0.0.1:2"];
  test.each([
    ["claude", { HTTPS_PROXY: A, https_proxy: B }, {}, B],
    ["codex", { HTTPS_PROXY: A, https_proxy: B }, {}, A],
    ["claude", { HTTP_PROXY: A }, {}, A],
    ["codex", { HTTP_PROXY: A }, {}, undefined],
    ["codex", { HTTPS_PROXY: "", https_proxy: B }, {}, undefined],
    ["claude", { HTTPS_PROXY: A }, { HTTPS_PROXY: "" }, undefined],
    ["claude", { HTTPS_PROXY: A, NO_PROXY: "corp.test", no_proxy: "a" }, {}, A],
    ["codex", { HTTPS_PROXY: A, NO_PROXY: "a, corp.test", no_proxy: "a" }, {}, undefined],
    ["claude", { HTTPS_PROXY: A, NO_PROXY: "*.corp.test" }, {}, undefined],
    ["codex", { HTTPS_PROXY: A, NO_PROXY: "*.corp.test,api.corp.test:443,a api.corp.test" }, {}, A],
  ])(
    "takes the outbound proxy that %s takes with %j and the settings %j",
    async (client, env, settings, proxy) => {
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
      const files = {
        ".claude/settings.json": { env: { ...settings, ANTHROPIC_BASE_URL: "https://api.corp.test" } },
        ".codex/config.toml": 'openai_base_url = "https://api.corp.test/v1"',
      };
      const { said } = await run([client], "", { env, files });
      expect([said, proxyFor("https://api.corp.test")?.origin]).toEqual([
        expect.stringMatching(/^no step/),
        proxy,
      ]);
    },
  );

  test.each([
    [{ ANTHROPIC_BASE_URL: "http://user:password@lan.test" }, /its base URL is not an https/],
    [{ JEV_MAX_EFFORT: "wrong" }, /JEV_MAX_EFFORT/],
  ])("with %j runs the client as it is, and says why", async (env, reason) => {
    const { said, seen } = await run(["claude"], 'printf %s "$ANTHROPIC_BASE_URL$*" > "$OUT"', { env });
    expect([seen, said]).toEqual([
      env.ANTHROPIC_BASE_URL ?? "",
      expect.stringMatching(/^claude was not routed: .*$/),
    ]);
    expect(said).toMatch(reason);
    expect(said).not.toContain("lan.test");
  });

  test("leaves settings in a pipe for the client to read", async () => {
    const pipe = join(scratch(), "pipe");
    execFileSync("mkfifo", [pipe]);
    expect((await run(["claude", "--settings", pipe])).said).toMatch(/not routed: .* not a regular file/);
  });

  test("hands on a file descriptor that an argument names", async () => {
    const file = join(scratch(), "file");
    writeFileSync(file, "mine");
    const descriptor = openSync(file);
    onTestFinished(() => closeSync(descriptor));
    const { seen } = await run(
      ["claude", `/dev/fd/${descriptor}`],
      `/bin/cat /dev/fd/${descriptor} > "$OUT"`,
    );
    expect(seen).toBe("mine");
  });

  test("says so if routing is off", async () => {
    expect((await run(["claude"], "", { env: { JEV_ENABLED: "false" } })).said).toMatch(/routing was off/);
  });

  test("leaves alone a ChatGPT workspace that may be bound to a region", async () => {
    const claims = { "https://api.openai.com/auth": { chatgpt_plan_type: "enterprise" } };
    const tokens = { id_token: `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x` };
    const files = { ".codex/auth.json": { tokens } };
    const { said } = await run(["codex"], '[ "$1" = login ] && echo Logged in using ChatGPT', { files });
    expect(said).toMatch(/not routed: .*plan: enterprise/);
  });

  test("does not take a profile that is named review for that subcommand", async () => {
    const codex = (...args) =>
      run(["codex", ...args], 'echo "$@" > "$OUT"', { env: { CODEX_API_KEY: "dummy" } });
    expect((await codex("-p", "review")).said).toContain("shows no ChatGPT or API key login");
    expect((await codex("-p", "review", "exec")).seen).toContain("openai_base_url");
  });

  test("names a client that is not installed", async () => {
    await expect(run(["claude"], "", { env: { PATH: scratch() } })).rejects.toThrow(
      /^claude cannot be started \(ENOENT\)/,
    );
  });

  test("the command passes on arguments, a key's descriptor and a signal, serves only the token's holder, and lends no key", async () => {
    const upstream = closing(await fakeOpenAI());
    const { home, project } = homeWith({
      "bin/claude":
        '#!/bin/sh\nprintf "%s|" "$ANTHROPIC_BASE_URL" "$(/bin/cat <&9)" "$@"; echo; exec /bin/sleep 60',
      ".claude/settings.json": { env: { ANTHROPIC_BASE_URL: upstream.url } },
      key: "mine",
    });
    const args = ["--version", "-h", "a b", "", "--", "$HOME"];
    const started = start(
      "/bin/sh",
      ["-c", 'exec "$@" 9<../key', "sh", process.execPath, CLI, "run", "claude", ...args],
      {
        cwd: project,
        env: {
          HOME: home,
          PATH: join(home, "bin"),
          CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR: "9",
          UPSTREAM_AUTH: "bearer",
          UPSTREAM_API_KEY: "not-to-be-lent",
        },
      },
    );
    onTestFinished(() => started.stop("SIGTERM"));
    const [url, key, , settingsFile, ...given] = (await started.printed(/^(.*)\|\n/))[1].split("|");
    expect([key, given]).toEqual(["mine", args]);

    const status = async (base) => (await fetch(`${base}/v1/models`)).status;
    const { origin } = new URL(url);
    expect([await status(origin), await status(`${origin}/guess`), await status(url)]).toEqual([
      401, 401, 200,
    ]);
    expect(upstream.requests.map(({ path, headers }) => [path, headers.authorization])).toEqual([
      ["/v1/models", undefined],
    ]);

    await started.stop("SIGTERM");
    expect((await started.exited()).stderr).toBe("jev-router: no step came through the router.\n");
    expect([started.child.signalCode, existsSync(settingsFile)]).toEqual(["SIGTERM", false]);
  });
});
