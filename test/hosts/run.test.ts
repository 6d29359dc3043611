import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { updatesIn } from "../fakes/gateway.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { scripted, shell } from "../fakes/script.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { CLI } from "../support/serve.ts";
import { program } from "./programs.ts";
import { sandbox } from "./sandbox.ts";
import { terminal } from "./terminal.ts";

const QUIET_CODEX = `check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, remote_plugin = false, apps = false }
`;
const CODEX_EXEC = ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"];
const CODEX_KEY = { auth_mode: "apikey", OPENAI_API_KEY: "dummy" };
const model = scripted({
  "list files": [shell("echo project=[$OPENAI_PROJECT]")],
  "show address": [shell("echo address=[$ANTHROPIC_BASE_URL] mine=[$MINE]")],
  "wait long": [shell("touch started; sleep 60")],
});

const CLAUDE_PRINT = ["claude", "--allowedTools", "Bash", "--permission-mode", "default", "-p"];
/** The ceiling for a prompt, and low after it. */
const choose = (state, labels) => (state.new_user_message ? labels.at(-1) : "low");

async function stage() {
  const [openai, anthropic, jev] = (
    await Promise.all([fakeOpenAI({ model }), fakeAnthropic({ model }), fakeJev({ choose })])
  ).map((fake) => closing(fake));
  const hosts = { "api.openai.com": openai, "chatgpt.com": openai, "api.anthropic.com": anthropic };
  const box = closing(await sandbox({ hosts }));
  symlinkSync(program("codex 0.177.4"), join(box.home, "bin/codex"));
  symlinkSync(program("claude 2.1.358"), join(box.home, "bin/claude"));
  box.write(".codex/config.toml", QUIET_CODEX);
  // Every request that is not exempted from the outbound proxy now ends in the trap.
  delete box.env.NO_PROXY;
  Object.assign(box.env, {
    JEV_API_KEY: jev.key,
    JEV_BASE_URL: jev.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });

  /** Every process of this sandbox has its HOME. */
  function leftBehind() {
    const listing = execFileSync("ps", ["axeww"], { encoding: "utf8", maxBuffer: 1 << 28 });
    return listing
      .split("\n")
      .filter((line) => line.includes(` HOME=${box.home}`) && !/^\s*(?:\S+\s+){4}\S*tmux/.test(line))
      .map((line) => line.slice(0, 160));
  }
  async function expectNothingLeft() {
    await vi.waitFor(() => expect(leftBehind()).toEqual([]), { timeout: 5000, interval: 200 });
    expect(globSync(join(box.home, "tmp/jev-router-*"))).toEqual([]);
  }
  async function finishTask(args, env) {
    const { code, stdout, stderr } = await box
      .start(process.execPath, [CLI, "run", ...args], { env })
      .exited();
    expect([code, stdout], stderr).toEqual([0, "Done.\n"]);
    expect(stderr).toMatch(/jev-router: routed 2 of 2 model calls \(.+\); \d+% of input was cached\.\n$/);
    await expectNothingLeft();
  }
  return { box, openai, anthropic, finishTask, expectNothingLeft };
}

const calls = (fake) => fake.requests.filter((each) => each.effort);

describe("run codex", () => {
  const claims = { exp: 4e9, "https://api.openai.com/auth": { chatgpt_plan_type: "plus" } };
  const jwt = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
  const chatGpt = {
    tokens: { id_token: jwt, access_token: jwt, refresh_token: "dummy", account_id: "account" },
    last_refresh: new Date().toISOString(),
  };

  test.each([
    ["an API key", CODEX_KEY, "api.openai.com/v1/responses", "dummy", "proj_1"],
    ["a ChatGPT login", chatGpt, "chatgpt.com/backend-api/codex/responses", jwt, undefined],
  ])("finishes a task with %s", async (_, login, address, key, project) => {
    const { box, openai, finishTask } = await stage();
    box.write(".codex/auth.json", login);
    await finishTask([...CODEX_EXEC, "list files"], { OPENAI_PROJECT: project });
    expect(
      calls(openai).map(({ headers, path, effort }) => [
        headers.host + path,
        headers.authorization,
        headers["openai-project"],
        effort,
      ]),
    ).toEqual(["medium", "low"].map((effort) => [address, `Bearer ${key}`, project, effort]));
    expect(JSON.stringify(calls(openai)[1].items)).toContain(`project=[${project ?? ""}]`);
    expectCacheHits(calls(openai));
    expect(readFileSync(join(box.home, ".codex/config.toml"), "utf8")).not.toContain("127.0.0.1");
  });

  test("follows a profile and -c to a provider named OpenAI", async () => {
    const { box, openai, finishTask } = await stage();
    box.write(
      ".codex/work.config.toml",
      `model_provider = "mine"
      [model_providers.mine]
      name = "OpenAI"
      base_url = "https://api.openai.com/old"
      env_key = "MY_KEY"
      query_params = { version = "1" }`,
    );
    const override = `model_providers.mine.base_url=${openai.url}/new`;
    await finishTask([...CODEX_EXEC, "-p", "work", "-c", override, "list files"], { MY_KEY: "mine" });
    expect(calls(openai).map(({ path, headers, effort }) => [path, headers.authorization, effort])).toEqual(
      ["medium", "low"].map((effort) => ["/new/responses?version=1", "Bearer mine", effort]),
    );
  });
});

describe("run claude", () => {
  const task = ["claude", "-p", "list files", "--allowedTools", "Bash", "--permission-mode", "default"];

  test("finishes a task with a subscription, with the tools that it has alone", async () => {
    const { box, anthropic, finishTask } = await stage();
    const env = { CLAUDE_CODE_OAUTH_TOKEN: "dummy" };
    await box.start(join(box.home, "bin/claude"), task.slice(1), { env }).exited();
    const alone = anthropic.requests.splice(0);
    await finishTask(task, env);
    const [first] = calls(anthropic);
    expect([first.headers.authorization, first.body.tools]).toEqual([
      "Bearer dummy",
      alone.at(-1).body.tools,
    ]);
    expect(calls(anthropic).map((each) => each.effort)).toEqual(["high", "high"]);
    expectCacheHits(calls(anthropic));
  });

  test.each(["environment", "settings"])(
    "keeps the proxy from its commands, and obeys a CLAUDE_ENV_FILE in the %s",
    async (place) => {
      const { box, anthropic, finishTask } = await stage();
      const env = { ANTHROPIC_API_KEY: "dummy", CLAUDE_ENV_FILE: box.write("mine.sh", "export MINE=kept") };
      if (place === "settings") box.write(".claude/settings.json", { env });
      const args = task.with(2, "show address");
      await finishTask(args, place === "settings" ? {} : env);
      expect(JSON.stringify(calls(anthropic)[1].body.messages)).toContain("address=[] mine=[kept]");
    },
  );

  test("follows settings.json to a gateway", async () => {
    const { box, anthropic, finishTask } = await stage();
    box.write(".claude/settings.json", {
      env: {
        ANTHROPIC_BASE_URL: `${anthropic.url}/gateway/`,
        ANTHROPIC_API_KEY: "dummy",
        NO_PROXY: "a.test",
      },
    });
    await finishTask(task, { ANTHROPIC_BASE_URL: "https://api.anthropic.com" });
    expect(calls(anthropic).map(({ path, headers, effort }) => [path, headers["x-api-key"], effort])).toEqual(
      Array(2).fill(["/gateway/v1/messages?beta=true", "dummy", "high"]),
    );
  });
});

test.each([
  ["a tag holds in Codex", [...CODEX_EXEC, "[jev max] list files"], {}, "max max", /routed 2 of 2/],
  ["a tag holds in Claude Code", [...CLAUDE_PRINT, "list files [jev max]"], {}, "max max", /routed 2 of 2/],
  [
    "an effort in Codex's -c holds",
    [...CODEX_EXEC, "-c", "model_reasoning_effort=xhigh", "list files"],
    {},
    "xhigh xhigh",
    /kept your own effort/,
  ],
  [
    "Claude Code's --effort holds",
    [...CLAUDE_PRINT, "list files", "--effort", "low"],
    {},
    "low low",
    /kept your own effort/,
  ],
  ["the effort in Codex's settings is routed from", [...CODEX_EXEC, "list files"], {}, "high low", /routed/],
  [
    "with an expired key the rules decide, and run a chore at low in Codex",
    [...CODEX_EXEC, "Commit it"],
    { JEV_API_KEY: "expired" },
    "low",
    /rejected its key.*built-in rules/,
  ],
  [
    "a chore runs at low in Claude Code",
    [...CLAUDE_PRINT, "Commit it"],
    { JEV_API_KEY: "", JEV_BASE_URL: "" },
    "low",
    /routed/,
  ],
  [
    "Claude with no key is not called routed",
    [...CLAUDE_PRINT, "list files"],
    { JEV_API_KEY: "", JEV_BASE_URL: "" },
    "medium medium",
    /kept your own effort.*change little/,
  ],
])("%s", async (_, args, env, efforts, closingWords) => {
  const { box, openai, anthropic } = await stage();
  box.write(".codex/auth.json", CODEX_KEY);
  box.write(".codex/config.toml", `${QUIET_CODEX}model_reasoning_effort = "high"`);
  // Both clients send such a file along with the prompt.
  for (const name of ["AGENTS.md", "CLAUDE.md"]) box.write(`project/${name}`, "Be brief.");
  const { stderr } = await box
    .start(process.execPath, [CLI, "run", ...args], { env: { ANTHROPIC_API_KEY: "dummy", ...env } })
    .exited();
  const ran = [openai, anthropic].flatMap(calls).map(({ effort }) => effort);
  expect([ran.join(" "), stderr]).toEqual([efforts, expect.stringMatching(closingWords)]);
});

describe("in a terminal", () => {
  async function inTerminal(args) {
    const s = await stage();
    s.box.env.ANTHROPIC_AUTH_TOKEN = "dummy";
    s.box.write(".codex/auth.json", CODEX_KEY);
    s.box.write(".codex/config.toml", `${QUIET_CODEX}projects."${s.box.project}".trust_level = "trusted"`);
    s.box.write(".claude.json", {
      hasCompletedOnboarding: true,
      projects: { [s.box.project]: { hasTrustDialogAccepted: true } },
    });
    const script = 'trap : INT; "$@"; echo "exit $?"; exec env -i cat';
    const ui = terminal(s.box, ["sh", "-c", script, "sh", process.execPath, CLI, "run", ...args]);
    const ended = () => s.box.log().filter(({ kind }) => kind !== "side");
    async function enter(text) {
      ui.type(text);
      await ui.shows(text);
      // Codex takes an Enter that closely follows a burst of letters for part of a paste.
      for (const key of ["End", "Enter"]) ui.press(key);
    }
    async function turn(text, steps = 1) {
      const before = ended().length;
      await enter(text);
      await vi.waitFor(() => expect(ended()).toHaveLength(before + steps), { timeout: 30_000 });
      await ui.hides(/esc to interrupt/);
    }
    return { ...s, ...ui, enter, turn };
  }

  test("an effort from Codex's /model holds and keeps the cache, and its persistent mode is left alone", async () => {
    const { openai, box, shows, enter, press, turn } = await inTerminal(["codex", "hello"]);
    async function pick(key, effort) {
      await enter("/model");
      await shows(/Select Model/);
      press("Enter");
      await shows(/Select Reasoning Level/);
      press(key);
      await shows(new RegExp(`Astra ${effort} ·`));
    }
    await shows(/Done\./);
    await pick("4", "xhigh");
    await turn("list files", 2);
    await turn("once more");
    await pick("1", "low");
    await turn("routed again");
    await turn("[jev max] with a tag");
    // The request for a title has a thread of its own.
    const thread = ({ headers }) => headers["thread-id"];
    const steps = Map.groupBy(openai.steps(), thread).get(thread(openai.steps().at(-1)));
    expect(steps.map(({ effort }) => effort)).toEqual(["medium", "xhigh", "xhigh", "xhigh", "medium", "max"]);
    expectCacheHits(steps);

    await pick("4", "xhigh");
    await enter("/compact");
    await shows(/ompacted/);
    await turn("after that");
    expect(openai.steps().at(-1).effort).toBe("xhigh");

    await pick("5", "persistent");
    await turn("keep going");
    const { body } = openai.requests.at(-1);
    expect([body.reasoning.effort, updatesIn(body), box.log().at(-1).reason]).toEqual([
      "disabled",
      [],
      "unknown_effort",
    ]);
  });

  test("an effort from Claude Code's /effort holds and keeps the cache", async () => {
    const { anthropic, shows, enter, turn } = await inTerminal(["claude", "hello"]);
    async function pick(effort) {
      await enter(`/effort ${effort}`);
      await shows(`Set effort level to ${effort}`);
    }
    await shows(/Done\./);
    await pick("low");
    await turn("first");
    await turn("second");
    await pick("medium");
    await turn("[jev max] with a tag");
    await turn("routed again");
    expect(anthropic.steps().map(({ effort }) => effort)).toEqual(["high", "low", "low", "max", "high"]);
    expectCacheHits(anthropic.steps());

    await pick("xhigh");
    await enter("/compact");
    await shows(/Compacted/);
    await turn("after that");
    expect(anthropic.steps().at(-1).effort).toBe("xhigh");
  });

  test.each([
    ["codex", [...CODEX_EXEC, "wait long"]],
    ["claude", ["claude", "-p", "wait long", "--allowedTools", "Bash", "--permission-mode", "default"]],
  ])("Ctrl-C during a command of %s leaves no process", async (_, args) => {
    const { box, press, shows, expectNothingLeft } = await inTerminal(args);
    await vi.waitFor(() => expect(existsSync(join(box.project, "started"))).toBe(true), { timeout: 30_000 });
    press("C-c");
    await shows(/jev-router: routed 1 of 1 model call.*\nexit \d+/);
    await expectNothingLeft();
  });

  test.each(["codex", "claude"])("the screen of %s is its own until it quits", async (client) => {
    const { screen, shows, enter, expectNothingLeft } = await inTerminal([client, "hello"]);
    await shows(/Done\./);
    expect(screen()).not.toMatch(/jev-router:|websocket/i);
    await enter("/exit");
    await shows(/jev-router: routed \d of \d model calls?.*\nexit 0/);
    await expectNothingLeft();
  });
});
