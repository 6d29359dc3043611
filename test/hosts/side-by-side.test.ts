import { isDeepStrictEqual } from "node:util";
import { expect, test, vi } from "vitest";
import { blocksOf } from "../fakes/anthropic-rules.ts";
import { isUpdate } from "../fakes/openai-rules.ts";
import { CLAUDE_KEY, CLAUDE_LOGIN, CODEX_KEY, RUN, stage } from "./run-stage.ts";

// Each client plays one session in a terminal, once alone and once under `run`.

const PATIENT = { timeout: 20_000 };

/** What differs between any two sessions. */
const CHANCE = [
  /[\da-f]{8}-[\da-f-]{27}|\b[\da-f]{64}\b|\ba[\da-f]{16}\b/g,
  /jev-host-\w+/g,
  /\b(?:call|rs|fc|msg|sealed|toolu|Thought)[_ ]\d+/g,
  /(?<=(?:create_time|_ms|time_seconds|chunk_id)\\*":\\*"?)[\w.-]+|(?<=Wall time )[\d.]+/g,
];

/** Behind a proxy, Claude Code cuts and frames its own text in another way, and does not speak of Artifacts. */
const linesOf = (text) =>
  text
    .replace(/<\/?system-reminder.*?>|<(tools-used-before-summary)>.*?<\/\1>/g, "")
    .replace(/The following MCP servers are still connecting.*\nclaude-artifacts\n+If the user's.*/, "")
    .split("\n")
    .filter((line) => line.trim() && !/\bArtifacts?\b/.test(line));

function comparable({ job, path, headers, body }) {
  const {
    "content-length": _,
    "anthropic-beta": betas = "",
    "x-claude-code-prev-tool-durations": durations,
    ...rest
  } = headers;
  const request = {
    path,
    headers: { ...rest, durations: durations?.replace(/\d+/g, "") },
    betas: Object.fromEntries(betas.split(",").map((beta) => [beta.replace(/-[\d-]+$/, ""), true])),
    ...body,
    input: body.input?.filter((item) => !isUpdate(item)),
    tools: Object.fromEntries((body.tools ?? []).map((tool) => [tool.name, tool])),
    attribution: body.system?.[0].text,
    system: body.system?.slice(1).flatMap(({ text }) => linesOf(text)),
    messages: body.messages
      ?.flatMap(({ content }) => blocksOf(content))
      // A hook has a system prompt of its own, so the fake refuses the thinking that Claude Code alone tries first.
      .filter(({ type }) => job !== "hook" || type !== "thinking")
      // A signature also covers our updates.
      .flatMap(({ signature: _, cache_control: __, ...block }) => (block.text ? linesOf(block.text) : block)),
  };
  return JSON.parse(CHANCE.reduce((text, pattern) => text.replace(pattern, "0"), JSON.stringify(request)));
}

/** The paths at which two values differ, with `*` for an index. */
function differences(a, b, path = []) {
  if (isDeepStrictEqual(a, b)) return [];
  if (!(a instanceof Object && b instanceof Object)) return [path.join(".")];
  return Object.keys({ ...a, ...b }).flatMap((key) =>
    differences(a[key], b[key], [...path, Array.isArray(a) ? "*" : key]),
  );
}

/** `play` gives each model call's job, by which calls that run at the same time are put in order. */
async function sideBySide(play) {
  const [alone, routed] = await Promise.all([play([]), play(RUN)]);
  const inOrder = ({ calls }) => calls.toSorted((a, b) => a.job.localeCompare(b.job));
  const [before, after] = [inOrder(alone), inOrder(routed)];
  const jobs = (calls) => calls.map(({ job, body }) => `${job} ${body.model}`);
  expect(jobs(after)).toEqual(jobs(before));
  const differing = new Set(
    before.flatMap((call, index) => differences(comparable(call), comparable(after[index]))),
  );
  return {
    differing: [...differing].sort(),
    efforts: after.filter(({ job }) => job === "task" || job === "user").map(({ effort }) => effort),
    jobs: [...new Set(after.map(({ job }) => job))],
    classified: routed.jev.calls.map(({ state }) => state.user_request),
    steps: routed.box.log().filter(({ kind }) => kind !== "side").length,
  };
}

const CLAUDE_MOVES = [
  { tool: "ToolSearch", args: { query: "select:WebFetch", max_results: 1 } },
  { tool: "Skill", args: { skill: "tidy" } },
  { tool: "WebFetch", args: { url: "https://docs.test/page", prompt: "What is it?" } },
  {
    tool: "Agent",
    args: { description: "Look", prompt: "look around", subagent_type: "Explore" },
  },
  { tool: "Bash", args: { command: "node -e 0", description: "Run" } },
];

const CLAUDE_CUES = {
  page: "Web page content",
  hook: "Is it done?",
  approval: "<transcript>",
  title: "<session>",
  suggestion: "SUGGESTION MODE",
  aside: "by the way",
  recap: "stepped away",
};

/** As docs/run.md lists them. */
const CLAUDE_DIFFERENCES = [
  // What an update needs, and the reading of a reply's usage
  ["betas.mid-conversation-output-config", "headers.accept-encoding"],
  // Artifacts
  ["tools.Artifact", "tools.WebFetch.description", "safeguards.*.classifier_context.artifacts"],
  // Betas and diagnostics that are kept for direct connections
  [
    "auto-mode-classifier",
    "cache-diagnosis",
    "claude-code-side-query",
    "cyber-verification-status",
    "mid-conversation-system-clear-at",
    "prompt-caching-scope",
    "thinking-binding-controls",
    "tool-provenance",
  ].map((name) => `betas.${name}`),
  [
    "attribution",
    "diagnostics",
    "metadata.user_id",
    "headers.x-claude-code-sandy-plover",
    "headers.x-client-request-id",
  ],
  // The fake answers no check for auto mode, and behind a proxy Claude Code stops asking for one sooner.
  ["safeguards"],
  // Where the settings with the status line came from
  ["safeguards.*.classifier_context.rule_roots.flagSettings"],
].flat();

function claudeJob({ headers, body }) {
  const last = JSON.stringify(body.messages.findLast(({ role }) => role === "user"));
  const job = Object.keys(CLAUDE_CUES).find((name) => last.includes(CLAUDE_CUES[name]));
  if (body.max_tokens === 1) return "quota";
  return job ?? (headers["x-claude-code-agent-id"] ? "subagent" : "task");
}

test.each(["a key", "a subscription"])(
  "Claude Code with %s asks the same under run as alone",
  async (login) => {
    const result = await sideBySide(async (prefix) => {
      const moves = [...CLAUDE_MOVES];
      const { box, anthropic, jev, inTerminal } = await stage((request) => {
        const job = claudeJob(request);
        if (job === "task") return moves.shift() ?? { text: "Done." };
        if (job === "subagent") return { tool: "SubagentHandback", args: { message: "Seen." } };
        return {
          text:
            { hook: '{"ok":true}', approval: "<block>no</block>", title: '{"title":"A title"}' }[job] ??
            `The ${job}.`,
        };
      });
      if (login === "a key") box.env.ANTHROPIC_API_KEY = CLAUDE_KEY;
      else box.write(".claude/.credentials.json", CLAUDE_LOGIN);
      // That would also turn off the title.
      delete box.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC;
      Object.assign(box.env, {
        DISABLE_AUTOUPDATER: "1",
        CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
        CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "1",
        CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      });
      // Anthropic turns this on by a feature flag, which the fake does not serve.
      if (prefix.length === 0) box.env.CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING = "1";
      box.write(".claude/commands/tidy.md", "Commit it.");
      box.write(".claude/settings.json", {
        permissions: { defaultMode: "auto", allow: ["WebFetch", "Skill"] },
        hooks: { Stop: [{ hooks: [{ type: "prompt", prompt: "Is it done?" }] }] },
      });
      const ui = inTerminal([...prefix, "claude"]);
      const calls = () =>
        anthropic.requests.filter(({ reply }) => reply).map((call) => ({ ...call, job: claudeJob(call) }));
      await ui.shows(/auto mode/);
      await ui.enter("[jev max] do the task that we spoke of");
      if (login === "a key") {
        // A notice on how approvals are billed, which takes no key in its first moments.
        await ui.shows(/enter to continue/);
        await vi.waitFor(() => {
          ui.press("Enter");
          expect(ui.screen()).not.toMatch(/enter to continue/);
        }, PATIENT);
      }
      await vi.waitFor(() => expect(calls().map(({ job }) => job)).toContain("suggestion"), PATIENT);
      await ui.enter("/recap");
      await ui.shows("The recap.");
      await ui.enter("/btw by the way");
      await ui.shows("The aside.");
      return { box, jev, calls: calls() };
    });
    expect(result).toMatchObject({ efforts: Array(6).fill("max"), classified: ["look around"], steps: 7 });
    expect(result.jobs).toEqual(expect.arrayContaining(["task", "subagent", ...Object.keys(CLAUDE_CUES)]));
    expect(result.differing.filter((path) => !CLAUDE_DIFFERENCES.includes(path))).toEqual([]);
  },
);

const CODEX_MOVES = [
  {
    tool: "exec",
    input: `text(await tools.exec_command({cmd:"true",login:false,sandbox_permissions:"require_escalated",justification:"Needed"}))`,
  },
  { tool: "spawn_agent", namespace: "collaboration", args: { task_name: "look", message: "look around" } },
  { tool: "wait_agent", namespace: "collaboration", args: { timeout_ms: 30_000 } },
];

const codexJob = ({ headers }) => JSON.parse(headers["x-codex-turn-metadata"] ?? "{}").thread_source;

test("Codex with a key asks the same under run as alone", async () => {
  const result = await sideBySide(async (prefix) => {
    const moves = [...CODEX_MOVES];
    const { box, openai, jev, configureCodex, inTerminal } = await stage((request) => {
      const job = codexJob(request);
      if (job === "user") return moves.shift() ?? { text: "Done." };
      return {
        text: { guardian_review: '{"outcome":"allow"}', subagent: "Seen." }[job] ?? '{"title":"A title"}',
      };
    });
    // Over a WebSocket, Codex alone would send only what is new.
    openai.server.removeAllListeners("upgrade");
    openai.gateway = async (request, response) => {
      if (request.headers.upgrade) return response.writeHead(426).end();
      // A report that came sooner would stand at another place in the history.
      if (codexJob(request) === "subagent") await vi.waitFor(() => expect(moves).toEqual([]), PATIENT);
    };
    box.write(".codex/auth.json", CODEX_KEY);
    // Codex has a server of its own on loopback.
    box.env.NO_PROXY = "127.0.0.1";
    configureCodex('approvals_reviewer = "auto_review"\napproval_policy = "on-request"');
    box.write(".codex/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nCommit it.");
    const command = '[ -e stopped ] || { touch stopped; echo "Check once more" >&2; exit 2; }';
    box.write(".codex/hooks.json", { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
    const ui = inTerminal([...prefix, "codex", "--dangerously-bypass-hook-trust"]);
    await ui.shows(/Astra default/i);
    await ui.enter("[jev max] do the $tidy task");
    const calls = () =>
      openai.requests.filter(({ reply }) => reply).map((call) => ({ ...call, job: codexJob(call) }));
    await ui.shows(/Worked for.*Check once more.*Done\..*A title/s);
    await ui.hides(/esc to interrupt/);
    await ui.enter("/recap");
    await vi.waitFor(() => expect(calls().map(({ job }) => job)).toContain("system"), PATIENT);
    return { box, jev, calls: calls() };
  });
  expect(result).toEqual({
    efforts: Array(5).fill("max"),
    classified: [expect.stringContaining("NEW_TASK")],
    steps: 6,
    jobs: ["guardian_review", "subagent", "system", "thread_title", "user"],
    differing: ["accept-encoding", "connection", "x-codex-installation-id"].map((name) => `headers.${name}`),
  });
});
