import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../settings/files.ts";
import type { Variables } from "../../settings/paths.ts";
import { OTHER_TRANSPORT, readClaudeVariables } from "./claude-settings.ts";
import { CannotRouteError, type ClientCommand, type ClientSetup, refuseUnroutedUse } from "./client.ts";
import { findFlag } from "./find-options.ts";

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

const OUR_VARIABLES = ["ANTHROPIC_BASE_URL", "CLAUDE_ENV_FILE", "NO_PROXY", "no_proxy"];

/**
 * The script for `CLAUDE_ENV_FILE`, which Claude Code runs before each shell command. It gives commands the user's
 * own address back, or their programs would be routed too, and excerpts of those would go to the classifier.
 */
function commandPreamble(variables: Variables): string {
  const restored = ["ANTHROPIC_BASE_URL", "CLAUDE_ENV_FILE"].map((name) => {
    const value = variables[name];
    return value === undefined ? `unset ${name}` : `export ${name}='${value.replaceAll("'", "'\\''")}'`;
  });
  return [...restored, variables.CLAUDE_ENV_FILE ? readText(variables.CLAUDE_ENV_FILE) : ""].join("\n");
}

export function readClaudeSetup(command: ClientCommand, cwd: string): ClientSetup {
  const { args, env } = command;
  refuseUnroutedUse(args, UNROUTED_FLAGS, UNROUTED_COMMANDS);

  const fromSettings = readClaudeVariables(command, cwd);
  const variables = { ...env, ...fromSettings };
  const transport = Object.keys(variables).find(
    (name) => OTHER_TRANSPORT.test(name) && !/^(?:0|false|)$/i.test(variables[name] ?? ""),
  );
  if (transport) throw new CannotRouteError(`${transport} is set.`);

  // The environment is enough, unless the user's settings would overwrite it.
  const needsSettings = OUR_VARIABLES.some((name) => name in fromSettings);
  if (needsSettings && findFlag(args, ["--settings"]))
    throw new CannotRouteError("only --settings could outrank your settings, and you have used it already.");

  const baseUrl = (variables.ANTHROPIC_BASE_URL?.trim() || ANTHROPIC_URL).replace(/\/+$/, "");
  const { HTTPS_PROXY, http_proxy, HTTP_PROXY } = variables;
  return {
    upstream: `${baseUrl}/v1`,
    // Claude Code takes the proxy for HTTP where none is set for HTTPS.
    variables: { ...variables, HTTPS_PROXY: HTTPS_PROXY || http_proxy || HTTP_PROXY },
    effortIsTyped: findFlag(args, ["--effort"]) !== undefined,
    authorityFiles: [variables.NODE_EXTRA_CA_CERTS],
    redirect({ url, token, noProxy }, scratch) {
      const preamble = join(scratch, "env.sh");
      writeFileSync(preamble, commandPreamble(variables));
      const ours = {
        ...noProxy,
        CLAUDE_ENV_FILE: preamble,
        ANTHROPIC_BASE_URL: `${url}/${token}`,
        // Any other address turns tool search off. Behind the user's own gateway it was off already.
        ...(baseUrl === ANTHROPIC_URL && { ENABLE_TOOL_SEARCH: variables.ENABLE_TOOL_SEARCH ?? "true" }),
      };
      if (!needsSettings) return { args, env: { ...env, ...ours } };
      const file = join(scratch, "settings.json");
      writeFileSync(file, JSON.stringify({ env: ours }));
      return { args: ["--settings", file, ...args], env: { ...env, ...ours } };
    },
  };
}
