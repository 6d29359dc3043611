import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parse } from "smol-toml";
import type { Variables } from "../../settings/paths.ts";
import { type Fields, fields, merge, string } from "../../values.ts";
import { CannotRouteError, type ClientCommand } from "./client.ts";
import { folderAndParents, isSamePath, readConfig } from "./config-files.ts";
import { findFlag, findOptions } from "./find-options.ts";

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
