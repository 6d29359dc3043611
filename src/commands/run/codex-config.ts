import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { parse } from "smol-toml";
import type { Variables } from "../../settings/paths.ts";
import { type Fields, fields, merge, parseFields, string } from "../../values.ts";
import {
  CannotRouteError,
  type ClientCommand,
  findFlag,
  findOptions,
  folderAndParents,
  isSamePath,
  readConfig,
} from "./client.ts";

export const API_URL = "https://api.openai.com/v1";
export const CHATGPT_URL = "https://chatgpt.com/backend-api/codex";
const STATUS_TIMEOUT_MS = 10_000;

/** A workspace on another plan may be bound to one region's servers, which Codex looks up as it starts. */
const PLANS_WITHOUT_REGION = /^(?:free|go|plus|pro\w*|team)$/;

/** The keys that bear on where requests go. */
const UPSTREAM_KEYS = ["model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "profile"];

export function codexHome(env: Variables, cwd: string): string {
  return resolve(cwd, env.CODEX_HOME || join(homedir(), ".codex"));
}

/** Codex's configuration as it lays it together: the system's, the user's, a profile, then each `-c`. */
export function readCodexConfig({ args, env }: ClientCommand, cwd: string): Fields {
  const home = codexHome(env, cwd);
  const system =
    process.platform === "win32"
      ? join(env.ProgramData ?? "C:\\ProgramData", "OpenAI", "Codex")
      : "/etc/codex";
  const userFile = join(home, "config.toml");
  const project = resolve(cwd, findOptions(args, "--cd", "-C").at(-1)?.value ?? ".");

  // An administrator's files outrank `-c`. Whether a project's file counts depends on Codex's version and trust.
  const beyondUs = [
    join(system, "managed_config.toml"),
    join(system, "requirements.toml"),
    join(home, "managed_config.toml"),
    ...folderAndParents(project)
      .filter((folder) => !isSamePath(folder, homedir()))
      .map((folder) => join(folder, ".codex", "config.toml")),
  ];
  for (const path of beyondUs.filter((each) => !isSamePath(each, userFile))) {
    const key = Object.keys(readConfig(path, parse)).find((each) => UPSTREAM_KEYS.includes(each));
    if (key) throw new CannotRouteError(`${path} sets ${key}.`);
  }

  // What an organisation delivers through its login is cached here, as TOML inside JSON.
  const delivered = JSON.stringify(readConfig(join(home, "cloud-config-bundle-cache.json"), JSON.parse));
  if (/model_provider|_base_url/.test(delivered))
    throw new CannotRouteError("your organisation's configuration chooses the provider.");

  const base = merge(
    readConfig(join(system, "config.toml"), parse),
    findFlag(args, ["--ignore-user-config"]) ? {} : readConfig(userFile, parse),
  );
  const overrides = merge(...findOptions(args, "--config", "-c").map(({ value }) => parseOverride(value)));
  const profile =
    findOptions(args, "--profile", "-p").at(-1)?.value ?? string(merge(base, overrides).profile);
  if (!profile) return merge(base, overrides);
  // A profile is a file of its own, and in older versions a table in the user's file.
  const profileFile = readConfig(join(home, `${profile}.config.toml`), parse);
  return merge(base, fields(base.profiles)[profile], profileFile, overrides);
}

/** `a.b=1` as `{ a: { b: 1 } }`. As in Codex, a value that is not TOML is a string. */
export function parseOverride(override: string): Fields {
  const [path = "", ...rest] = override.split("=");
  const text = rest.join("=").trim();
  let value: unknown;
  try {
    value = parse(`value = ${text}`).value;
  } catch {
    value = text.replace(/^["']|["']$/g, "");
  }
  const keys = path.trim().split(".");
  return fields(keys.reduceRight((inner, key) => ({ [key]: inner }), value));
}

/** Where Codex sends requests when no base URL is set. Its login may be in a keyring, so Codex is asked. */
export async function upstreamOfLogin(
  { args, env }: ClientCommand,
  config: Fields,
  home: string,
): Promise<string> {
  // Only the commands without a screen obey this variable.
  if (env.CODEX_API_KEY && hasSubcommand(args, ["exec", "e", "review"])) return API_URL;
  const store = string(config.cli_auth_credentials_store);
  const { all } = await execa(
    "codex",
    ["login", "status", ...(store ? ["-c", `cli_auth_credentials_store=${store}`] : [])],
    { env, extendEnv: false, stdin: "ignore", all: true, reject: false, timeout: STATUS_TIMEOUT_MS },
  );
  if (/^(?:API key configured|Logged in using an API key)/m.test(all)) return API_URL;
  if (!/^Logged in using ChatGPT/m.test(all))
    throw new CannotRouteError('"codex login status" shows no ChatGPT or API key login.');

  const plan = chatGptPlan(home) ?? "unknown";
  if (config.chatgpt_base_url || !PLANS_WITHOUT_REGION.test(plan)) {
    throw new CannotRouteError(
      `this ChatGPT workspace (plan: ${plan}) may have servers of its own. If not, set openai_base_url to ${CHATGPT_URL}.`,
    );
  }
  return CHATGPT_URL;
}

/** The value of an option is no subcommand, as in `--profile review` or `--cd e`. */
function hasSubcommand(args: readonly string[], names: readonly string[]): boolean {
  const options = [...findOptions(args, "--profile", "-p"), ...findOptions(args, "--cd", "-C")];
  const others = args.filter((_, index) => !options.some(({ end }) => end === index + 1));
  return findFlag(others, names) !== undefined;
}

function chatGptPlan(home: string): string | undefined {
  const { tokens } = readConfig(join(home, "auth.json"), JSON.parse);
  const payload = string(fields(tokens).id_token)?.split(".")[1] ?? "";
  const claims = parseFields(Buffer.from(payload, "base64url").toString());
  return string(fields(claims?.["https://api.openai.com/auth"]).chatgpt_plan_type);
}
