import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLAUDE_MODELS } from "../../catalogue/models.ts";
import { readText } from "../../settings/files.ts";
import { PACKAGE_ROOT, type Variables } from "../../settings/paths.ts";
import { OTHER_TRANSPORT, readClaudeSettings } from "./claude-settings.ts";
import {
  CannotRouteError,
  type ClientCommand,
  type ClientSetup,
  findFlag,
  refuseUnroutedUse,
} from "./client.ts";

const ANTHROPIC_URL = "https://api.anthropic.com";

/** With these the session would outlive the proxy, or needs Anthropic's own address. */
const UNROUTED_FLAGS = [
  "--bg",
  "--background",
  "--cloud",
  "--desktop",
  "--environment",
  "--remote-control",
  "--tmux",
];
const UNROUTED_COMMANDS =
  /^(?:agents|attach|auth|auto-mode|doctor|gateway|import|install|kill|logs|mcp|plugins?|purge|remote-control|respawn|rm|setup-token|stop|ultrareview|update|upgrade)$/;

/**
 * What Claude Code does by itself only at Anthropic's address. Its hidden switch for all of it at once
 * (`_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL`) also adds a checksum of the body, which an update would break.
 */
const DIRECT_DEFAULTS: Variables = {
  ENABLE_TOOL_SEARCH: "true",
  CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING: "1",
  // Titles, page summaries and prompt hooks would run on the main model. This takes no alias.
  ANTHROPIC_DEFAULT_HAIKU_MODEL: CLAUDE_MODELS.findLast(({ id }) => id.includes("haiku"))?.id,
};

/** Only these tell a step from a side call. A gateway that has not had them so far might refuse them. */
const HINT_HEADERS = [
  "code-request-class",
  "1p-request-class",
  "code-prompt-id",
  "code-agent-type",
  "code-compaction",
  "code-context-compacted",
  "code-prev-tool-durations",
].map((name) => `x-claude-${name}`);

const isOn = (value = ""): boolean => !/^(?:0|false|no|off|)$/i.test(value);
const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export function readClaudeSetup(command: ClientCommand, cwd: string): ClientSetup {
  const { args, env } = command;
  refuseUnroutedUse(args, UNROUTED_FLAGS, UNROUTED_COMMANDS);

  const settings = readClaudeSettings(command, cwd);
  const variables = { ...env, ...settings.variables };
  const transport = Object.keys(variables).find(
    (name) => OTHER_TRANSPORT.test(name) && isOn(variables[name]),
  );
  if (transport) throw new CannotRouteError(`${transport} is set.`);
  // Following that would also lay open the classifier's key.
  if (variables.NODE_TLS_REJECT_UNAUTHORIZED === "0" && env.NODE_TLS_REJECT_UNAUTHORIZED !== "0")
    throw new CannotRouteError("its settings turn off certificate checks. Use NODE_EXTRA_CA_CERTS instead.");

  const baseUrl = (variables.ANTHROPIC_BASE_URL?.trim() || ANTHROPIC_URL).replace(/\/+$/, "");
  const isDirect = baseUrl === ANTHROPIC_URL;
  const hints = variables.CLAUDE_CODE_GATEWAY_HINT_HEADERS;
  const defaults = Object.entries(isDirect ? DIRECT_DEFAULTS : {}).filter(([name]) => !(name in variables));
  const read = (name: string): string | undefined => variables[name.toLowerCase()] || variables[name];
  return {
    upstream: `${baseUrl}/v1`,
    variables,
    outbound: {
      proxy: read("HTTPS_PROXY") || read("HTTP_PROXY") || read("ALL_PROXY"),
      exempt: read("NO_PROXY"),
    },
    effortIsTyped: findFlag(args, ["--effort"]) !== undefined,
    authorityFiles: [variables.NODE_EXTRA_CA_CERTS],
    needs: { withheldHeaders: (hints ? isOn(hints) : isDirect) ? [] : HINT_HEADERS },
    resume: findFlag(args, ["--no-session-persistence"]) ? undefined : "--resume",
    redirect({ url, token, noProxy, log }, scratch) {
      const changed = {
        ...Object.fromEntries(defaults),
        ...(!isOn(hints) && { CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1" }),
        ANTHROPIC_BASE_URL: `${url}/${token}`,
        CLAUDE_ENV_FILE: join(scratch, "env.sh"),
      };
      writeFileSync(changed.CLAUDE_ENV_FILE, commandPreamble(Object.keys(changed), variables));
      const ours = { ...changed, ...noProxy };

      const hasOwnFlag = findFlag(args, ["--settings"]) !== undefined;
      const statusLine = log && !settings.hasStatusLine && !hasOwnFlag ? statusLineFor(log) : undefined;
      let added = statusLine && JSON.stringify({ statusLine });
      // The environment is enough, unless the user's settings would overwrite it. The token then needs a file.
      if (Object.keys(ours).some((name) => name in settings.variables)) {
        if (hasOwnFlag)
          throw new CannotRouteError(
            "only --settings could outrank your settings, and you have used it already.",
          );
        added = join(scratch, "settings.json");
        writeFileSync(added, JSON.stringify({ env: ours, statusLine }));
      }
      return { args: added ? ["--settings", added, ...args] : args, env: { ...env, ...ours } };
    },
  };
}

/**
 * The script for `CLAUDE_ENV_FILE`, which Claude Code runs before each shell command. It gives commands the user's
 * own variables back, or their programs would be routed too, and excerpts of those would go to the classifier.
 */
function commandPreamble(changed: readonly string[], own: Variables): string {
  const restored = changed.map((name) =>
    own[name] === undefined ? `unset ${name}` : `export ${name}=${quoted(own[name])}`,
  );
  return [...restored, own.CLAUDE_ENV_FILE ? readText(own.CLAUDE_ENV_FILE) : ""].join("\n");
}

function statusLineFor(log: string): { type: "command"; command: string } {
  const words = [process.execPath, join(PACKAGE_ROOT, "bin", "cli.js"), "status", log];
  return { type: "command", command: words.map(quoted).join(" ") };
}
