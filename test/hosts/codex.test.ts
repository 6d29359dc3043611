import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scripted, shell } from "../fakes/script.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { spawned } from "../support/serve.ts";
import { program, ROOT } from "./programs.ts";
import { sandbox } from "./sandbox.ts";

const QUIET = `
[analytics]
enabled = false
[feedback]
enabled = false
[features]
plugins = false
remote_plugin = false
apps = false
`;

const collaborate = (tool, args) => ({ tool, namespace: "collaboration", args });

async function codex({ settings = "", name = "Jev Router" } = {}) {
  const proxy = await spawned();
  const box = closing(await sandbox());
  proxy.upstream.model = scripted({
    "list files": [shell("ls")],
    "break things": [shell("ls"), shell("exit 3")],
    "fill up": [(request) => ({ ...shell("ls")(request), inputTokens: 90_000 })],
    delegate: [
      collaborate("spawn_agent", { task_name: "look", message: "Look" }),
      collaborate("wait_agent", {}),
    ],
  });
  async function exec(...args) {
    const example = readFileSync(join(ROOT, "examples/codex-config.toml"), "utf8");
    const config = example.replace("http://127.0.0.1:4320", proxy.url).replace('"Jev Router"', `"${name}"`);
    box.write(".codex/config.toml", `check_for_update_on_startup = false\n${settings}\n${config}${QUIET}`);
    const flags = ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"];
    const run = box.start(program("codex 0.177.4"), ["exec", ...flags, ...args], {
      env: { OPENAI_API_KEY: "dummy" },
    });
    const { code, stdout, output } = await run.exited();
    expect([code, stdout.trim()], output).toEqual([0, "Done."]);
    expect([proxy.upstream.requests.filter((each) => each.error), box.outside.asked]).toEqual([[], []]);
    expectPrefixIntact(proxy.upstream.requests);
  }
  return {
    proxy,
    exec,
    requests: proxy.upstream.requests,
    efforts: () => proxy.upstream.requests.map((each) => each.effort),
  };
}

test("two turns, a failing command and a resume after the proxy was killed", async () => {
  const { proxy, exec, requests, efforts } = await codex();
  await exec("break things");
  await proxy.restart();
  await exec("resume", "--last", "list files");
  expect(efforts()).toEqual(["high", "low", "xhigh", "high", "low"]);
  expectCacheHits(requests);
  expect(proxy.jev.calls.at(-1).state.user_request).toBe("list files");
  await vi.waitFor(() =>
    expect(proxy.decisions()[1]).toMatchObject({
      session: requests[0].headers["session-id"],
      turn_id: expect.any(String),
      outcome: "completed",
    }),
  );
});

test("a subagent", async () => {
  const { proxy, exec, requests } = await codex();
  const parent = proxy.upstream.model;
  proxy.upstream.model = (request) =>
    request.headers["x-openai-subagent"] ? { text: "Looked." } : parent(request);
  await exec("delegate");
  const child = requests.filter((each) => each.headers["x-openai-subagent"]);
  expect(child.map((each) => each.effort)).toEqual(["high"]);
  expectCacheHits(requests.filter((each) => !child.includes(each)));
});

test.each(["Jev Router", "OpenAI"])("compaction, under a provider named %s", async (name) => {
  const { proxy, exec, requests } = await codex({ name, settings: "model_auto_compact_token_limit = 80000" });
  const play = proxy.upstream.model;
  proxy.upstream.model = (request) => (requests.length === 1 ? play(request) : { text: "Done." });
  await exec("fill up");
  await vi.waitFor(() =>
    expect(proxy.decisions().map((line) => line.kind)).toEqual(["step", "side", "step"]),
  );
  expectCacheHits(requests.slice(0, 2));
  expect(proxy.decisions().map((line) => line.effort)).toEqual(requests.map((each) => each.effort));
  if (name !== "OpenAI") expect(requests.map((each) => each.effort)).toEqual(["high", "high", "high"]);
});
