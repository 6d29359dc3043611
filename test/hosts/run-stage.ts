import { execFileSync } from "node:child_process";
import { globSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { json, listen } from "../fakes/server.ts";
import { closing } from "../support/scratch.ts";
import { CLI } from "../support/serve.ts";
import { program } from "./programs.ts";
import { sandbox } from "./sandbox.ts";
import { terminal } from "./terminal.ts";

export const RUN = [process.execPath, CLI, "run"];
export const QUIET_CODEX = `check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, remote_plugin = false, apps = false }
`;
export const CODEX_KEY = { auth_mode: "apikey", OPENAI_API_KEY: "dummy" };

const claims = { exp: 4e9, "https://api.openai.com/auth": { chatgpt_plan_type: "plus" } };
export const JWT = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
export const CHATGPT_LOGIN = {
  tokens: { id_token: JWT, access_token: JWT, refresh_token: "dummy", account_id: "account" },
  last_refresh: new Date().toISOString(),
};
export const CLAUDE_LOGIN = {
  claudeAiOauth: {
    accessToken: "sk-ant-oat01-dummy",
    refreshToken: "dummy",
    expiresAt: 4e12,
    scopes: ["user:inference", "user:profile"],
    subscriptionType: "max",
  },
};
export const CLAUDE_KEY = "sk-ant-api03-dummy";

/** What the clients ask their makers before they go on. */
const LOOKUPS = {
  "/backend-api/wham/accounts/check": {
    accounts: [
      {
        id: "account",
        workspace_backend_origin: "https://chatgpt.com",
        account_routing_override: "NO_CONSTRAINT",
      },
    ],
  },
  "/backend-api/codex/models": { models: [] },
  "/api/web/domain_info": { can_fetch: true },
};

/** The ceiling for a prompt, and low after it. */
const choose = (state, labels) => (state.new_user_message ? labels.at(-1) : "low");

/** Real Codex and Claude Code, which find fakes under their makers' names, and a page at docs.test. */
export async function stage(model) {
  const [openai, anthropic, jev, page] = (
    await Promise.all([
      fakeOpenAI({ model }),
      fakeAnthropic({ model }),
      fakeJev({ choose }),
      listen((_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>A page.</p>")),
    ])
  ).map((fake) => closing(fake));
  for (const fake of [openai, anthropic])
    fake.intercept = ({ path }, response) => {
      const answer = LOOKUPS[path.split("?")[0]];
      if (answer) json(response, 200, answer);
      return answer !== undefined;
    };
  const hosts = {
    "api.openai.com": openai,
    "chatgpt.com": openai,
    "api.anthropic.com": anthropic,
    "docs.test": page,
  };
  const box = closing(await sandbox({ hosts }));
  symlinkSync(program("codex 0.177.4"), join(box.home, "bin/codex"));
  symlinkSync(program("claude 2.1.358"), join(box.home, "bin/claude"));
  const configureCodex = (lines = "") =>
    box.write(
      ".codex/config.toml",
      `${QUIET_CODEX}projects."${box.project}".trust_level = "trusted"\n${lines}`,
    );
  configureCodex();
  box.write(".claude.json", {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [CLAUDE_KEY] },
    projects: { [box.project]: { hasTrustDialogAccepted: true } },
  });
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
    expect(stderr).toMatch(
      /jev-router: routed 2 of 2 steps \(.+; \d+% of input was cached\.\n.*resume with: .*\n$/,
    );
    await expectNothingLeft();
  }

  function inTerminal(command) {
    const script = 'trap : INT; "$@"; echo "exit $?"; exec env -i cat';
    const ui = terminal(box, ["sh", "-c", script, "sh", ...command]);
    const ended = () => box.log().filter(({ kind }) => kind !== "side");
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
    return { ...ui, enter, turn };
  }
  return { box, openai, anthropic, jev, configureCodex, finishTask, inTerminal, expectNothingLeft };
}
