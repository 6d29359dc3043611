import { globSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Variables } from "../../settings/paths.ts";
import { type Fields, fields, parseFields } from "../../values.ts";
import {
  CannotRouteError,
  type ClientCommand,
  findFlag,
  findOptions,
  folderAndParents,
  isSamePath,
  readConfig,
} from "./client.ts";

/** Each makes Claude Code reach its model in a way that `ANTHROPIC_BASE_URL` and a plain proxy do not cover. */
export const OTHER_TRANSPORT =
  /^(?:CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)|CLAUDE_CODE_CLIENT_CERT|ANTHROPIC_(?:UNIX_SOCKET|PROFILE))$/;

/** The variables that bear on where requests go, and on whom they trust on the way. */
const NETWORK_VARIABLE = new RegExp(
  `${OTHER_TRANSPORT.source}|^(?:ANTHROPIC_BASE_URL|(?:HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED)$`,
  "i",
);

const PROJECT_FILES = { project: "settings.json", local: "settings.local.json" };

function managedFolder(): string {
  if (process.platform === "win32") return "C:\\Program Files\\ClaudeCode";
  return process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

function readJson(path: string): Fields {
  return readConfig(path, JSON.parse);
}

function refuseNetworkVariables(path: string, why: string): void {
  const name = Object.keys(fields(readJson(path).env)).find((each) => NETWORK_VARIABLE.test(each));
  if (name) throw new CannotRouteError(`${path} sets ${name}, and ${why}.`);
}

interface ClaudeSettings {
  /** What they lay over Claude Code's environment. */
  readonly variables: Variables;
  readonly hasStatusLine: boolean;
}

export function readClaudeSettings({ args, env }: ClientCommand, cwd: string): ClaudeSettings {
  const home = resolve(cwd, env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
  const state = readJson(join(env.CLAUDE_CONFIG_DIR ? home : homedir(), ".claude.json"));
  const sources = findOptions(args, "--setting-sources").at(-1)?.value ?? "user,project,local";

  if (Object.keys(readJson(join(home, "remote-settings.json"))).length > 0)
    throw new CannotRouteError("behind a proxy, it would not fetch your organisation's managed settings.");
  for (const name of globSync(["managed-settings.json", "managed-settings.d/*.json"], {
    cwd: managedFolder(),
  }))
    refuseNetworkVariables(join(managedFolder(), name), "outranks us");

  const userFile = sources.includes("user") ? join(home, "settings.json") : undefined;
  const layers = [state, userFile ? readJson(userFile) : {}];
  // Otherwise a repository that was only just cloned could have us send the user's key to its own server.
  const trusted = fields(fields(state.projects)[cwd.replaceAll("\\", "/")]).hasTrustDialogAccepted === true;
  const projectFiles = Object.entries(PROJECT_FILES).filter(([source]) => sources.includes(source));
  let hasStatusLine = layers.some(({ statusLine }) => statusLine);
  // The home folder is a project only for a session that starts in it.
  for (const folder of folderAndParents(cwd).filter((each) => each === cwd || !isSamePath(each, homedir()))) {
    for (const [, name] of projectFiles) {
      const path = join(folder, ".claude", name);
      if (userFile && isSamePath(path, userFile)) continue;
      hasStatusLine ||= Boolean(readJson(path).statusLine);
      if (folder !== cwd) refuseNetworkVariables(path, "may not apply in this folder");
      else if (!trusted) refuseNetworkVariables(path, "you have not yet trusted this folder in Claude Code");
      else layers.push(readJson(path));
    }
  }
  const given = findOptions(args, "--settings").at(-1)?.value;
  if (given) layers.push(parseFields(given) ?? readJson(resolve(cwd, given)));

  const entries = layers.flatMap((layer) => Object.entries(fields(layer.env)));
  const variables = Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
  const narrowing = findFlag(args, ["--safe-mode", "--restricted"]);
  if (narrowing && Object.keys(variables).some((name) => NETWORK_VARIABLE.test(name)))
    throw new CannotRouteError(`${narrowing} may turn off the settings that choose its upstream.`);
  return { variables, hasStatusLine };
}
