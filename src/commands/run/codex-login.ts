import { join } from "node:path";
import { execa } from "execa";
import { type Fields, fields, parseFields, string } from "../../values.ts";
import { CannotRouteError, type ClientCommand } from "./client.ts";
import { readConfig } from "./config-files.ts";
import { findFlag, findOptions } from "./find-options.ts";

const API_URL = "https://api.openai.com/v1";
const CHATGPT_URL = "https://chatgpt.com/backend-api/codex";
const STATUS_TIMEOUT_MS = 10_000;

/** A workspace on another plan may be bound to one region's servers, which Codex looks up as it starts. */
const PLANS_WITHOUT_REGION = /^(?:free|go|plus|pro\w*|team)$/;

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
