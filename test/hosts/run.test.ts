import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { updatesIn } from "../fakes/gateway.ts";
import { sendingQuota } from "../fakes/quota.ts";
import { scripted, shell } from "../fakes/script.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { CLI } from "../support/serve.ts";
import { CHATGPT_LOGIN, CLAUDE_LOGIN, CODEX_KEY, JWT, QUIET_CODEX, RUN, stage } from "./run-stage.ts";

const CODEX_EXEC = ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"];
const model = scripted({
  "list files": [shell("echo project=[$OPENAI_PROJECT]")],
  "show address": [shell("echo address=[$ANTHROPIC_BASE_URL] mine=[$MINE]")],
  "wait long": [shell("touch started; sleep 60")],
});

const CLAUDE_PRINT = ["claude", "--allowedTools", "Bash", "--permission-mode", "default", "-p"];

const calls = (fake) => fake.requests.filter((each) => each.effort);

describe("run codex", () => {
  test.each([
    ["an API key", CODEX_KEY, "api.openai.com/v1/responses", "dummy", "proj_1"],
    ["a ChatGPT login", CHATGPT_LOGIN, "chatgpt.com/backend-api/codex/responses", JWT, undefined],
  ])("finishes a task with %s", async (_, login, address, key, project) => {
    const { box, openai, finishTask } = await stage(model);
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
    const { box, openai, finishTask } = await stage(model);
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

test.each([
  ["an API key", CODEX_KEY, undefined, ["api.openai.com/v1/realtime?model=gpt-realtime-1.5"]],
  [
    "a ChatGPT login",
    CHATGPT_LOGIN,
    { version: "v3", transport: { type: "webrtc", sdp: "v=0" } },
    [
      "chatgpt.com/backend-api/codex/realtime/calls?intent=quicksilver&architecture=avas",
      "api.openai.com/v1/live/rtc_1",
    ],
  ],
])(
  "Codex's voice with %s reaches the addresses that it does alone, without our token",
  async (_, login, call, addresses) => {
    const { box, openai } = await stage(model);
    box.write(".codex/auth.json", login);
    box.write(".codex/config.toml", QUIET_CODEX.replace("{", "{ realtime_conversation = true,"));
    const reached = [];
    const note = ({ headers, path, url }) =>
      reached.push([headers.host + (path ?? url), headers["openai-project"]]);
    openai.gateway = (request, response) =>
      /realtime|live/.test(request.path) &&
      note(request) &&
      response.writeHead(201, { location: "/v1/live/rtc_1" }).end("v=0");
    const connected = once(
      new WebSocketServer({ server: openai.server.removeAllListeners("upgrade") }),
      "connection",
    );

    const codex = spawn(RUN[0], [...RUN.slice(1), "codex", "app-server"], { cwd: box.project, env: box.env });
    onTestFinished(() => codex.kill() && once(codex, "exit"));
    const ask = (id, method, params) => codex.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    ask(1, "initialize", {
      clientInfo: { name: "test", version: "1" },
      capabilities: { experimentalApi: true },
    });
    createInterface(codex.stdout).on("line", (line) => {
      const { id, result } = JSON.parse(line);
      if (id === 1) ask(2, "thread/start", {});
      if (id === 2)
        ask(3, "thread/realtime/start", { threadId: result.thread.id, outputModality: "audio", ...call });
    });
    note((await connected)[1]);
    expect(reached).toEqual(addresses.map((address) => [address, undefined]));
  },
);

test.each([
  ["Codex", ".codex/auth.json", CHATGPT_LOGIN, CODEX_EXEC, (words) => [...CODEX_EXEC, ...words.slice(1)]],
  ["Claude Code", ".claude/.credentials.json", CLAUDE_LOGIN, CLAUDE_PRINT, (words) => [...words, "-p"]],
])(
  "a subscription's quota shows for %s, and saveQuotaAt lowers the effort of the resumed session with its cache kept",
  async (_, file, login, command, resuming) => {
    const { box, openai, anthropic, configureCodex } = await stage(model);
    box.write(file, login);
    configureCodex('model_reasoning_effort = "medium"');
    const steps = () => [openai, anthropic].flatMap((fake) => fake.steps());
    for (const fake of [openai, anthropic])
      fake.gateway = sendingQuota(() => (steps().length === 0 ? 78 : 81));
    const run = async (args) =>
      (await box.start(RUN[0], [...RUN.slice(1), ...args], { env: { JEV_SAVE_QUOTA_AT: "80" } }).exited())
        .stderr;

    const first = await run([...command, "list files"]);
    expect(first).toContain("5-hour limit: 81% used, 78% when this run began; weekly limit: 7% used");
    const second = await run([
      ...resuming(/resume with: jev-router run (.*)/.exec(first)[1].split(" ")),
      "once more",
    ]);
    expect(second).toMatch(/Until it resets.*1 below your medium, 0 above, 0 at it/s);
    expect([steps()[0].effort, steps().at(-1).effort, box.log().at(-1).reason]).toEqual([
      "high",
      "low",
      "saving_quota",
    ]);
    expectCacheHits(steps());
  },
);

describe("run claude", () => {
  const task = ["claude", "-p", "list files", "--allowedTools", "Bash", "--permission-mode", "default"];

  test.each(["environment", "settings"])(
    "keeps the proxy from its commands, and obeys a CLAUDE_ENV_FILE in the %s",
    async (place) => {
      const { box, anthropic, finishTask } = await stage(model);
      const env = { ANTHROPIC_API_KEY: "dummy", CLAUDE_ENV_FILE: box.write("mine.sh", "export MINE=kept") };
      if (place === "settings") box.write(".claude/settings.json", { env });
      const args = task.with(2, "show address");
      await finishTask(args, place === "settings" ? {} : env);
      expect(JSON.stringify(calls(anthropic)[1].body.messages)).toContain("address=[] mine=[kept]");
    },
  );

  test("follows settings.json to a gateway", async () => {
    const { box, anthropic, finishTask } = await stage(model);
    box.write(".claude/settings.json", {
      env: {
        ANTHROPIC_BASE_URL: `${anthropic.url}/gateway/`,
        ANTHROPIC_API_KEY: "dummy",
        NO_PROXY: "a.test",
      },
    });
    await finishTask(task, { ANTHROPIC_BASE_URL: "https://api.anthropic.com" });
    // The hints reach the router, and not a gateway that has never had them.
    expect(box.log()[0].turn_id).toEqual(expect.any(String));
    expect(Object.keys(calls(anthropic)[1].headers).filter((name) => name.startsWith("x-claude"))).toEqual([
      "x-claude-code-session-id",
    ]);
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
    /kept your own effort.*change little/s,
  ],
])("%s", async (_, args, env, efforts, closingWords) => {
  const { box, openai, anthropic } = await stage(model);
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
    const s = await stage(model);
    s.box.env.ANTHROPIC_AUTH_TOKEN = "dummy";
    s.box.write(".codex/auth.json", CODEX_KEY);
    return { ...s, ...s.inTerminal([...RUN, ...args]) };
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
    ["the router's", {}, /jev: high · on your prompt · jev 90% · your own: medium · 5-hour limit: 42% used/],
    [
      "the user's own, if there is one",
      { statusLine: { type: "command", command: "echo my line" } },
      /my line/,
    ],
  ])("Claude Code's status line is %s", async (_, settings, line) => {
    const { box, anthropic, inTerminal } = await stage(model);
    box.write(".claude/.credentials.json", CLAUDE_LOGIN);
    box.write(".claude/settings.json", settings);
    anthropic.gateway = sendingQuota(() => 42);
    const ui = inTerminal([...RUN, "claude", "hello"]);
    await ui.shows(line);
  });

  test.each([
    ["codex", [...CODEX_EXEC, "wait long"]],
    ["claude", ["claude", "-p", "wait long", "--allowedTools", "Bash", "--permission-mode", "default"]],
  ])("Ctrl-C during a command of %s leaves no process", async (_, args) => {
    const { box, press, shows, expectNothingLeft } = await inTerminal(args);
    await vi.waitFor(() => expect(existsSync(join(box.project, "started"))).toBe(true), { timeout: 30_000 });
    press("C-c");
    await shows(/jev-router: routed 1 of 1 step.*\nexit \d+/s);
    await expectNothingLeft();
  });

  test.each(["codex", "claude"])("the screen of %s is its own until it quits", async (client) => {
    const { screen, shows, enter, expectNothingLeft } = await inTerminal([client, "hello"]);
    await shows(/Done\./);
    expect(screen()).not.toMatch(/jev-router:|websocket/i);
    await enter("/exit");
    await shows(/jev-router: routed 1 of 1 step.*\nexit 0/s);
    await expectNothingLeft();
  });
});
