import { join } from "node:path";
import { parseEnv } from "node:util";
import type { Variables } from "../../settings/paths.ts";
import { type Fields, fields, string } from "../../values.ts";
import {
  CannotRouteError,
  type ClientCommand,
  type ClientSetup,
  findFlag,
  findOptions,
  readConfig,
  refuseUnroutedUse,
} from "./client.ts";
import { API_URL, CHATGPT_URL, codexHome, readCodexConfig, upstreamOfLogin } from "./codex-config.ts";

/** With these the model calls are made by another process, or to a model that cannot be routed. */
const UNROUTED_FLAGS = ["--remote", "--cloud", "--oss", "--local-provider"];
/** These make no model call, or leave it to a background server that would outlive the proxy. */
const UNROUTED_COMMANDS =
  /^(?:agents|cloud|completion|doctor|features|help|login|logout|mcp|plugin|queue|remote-control|sandbox|update)$/;
/** Codex recognises Azure by these in the address, or else by the provider's name, and changes its requests. */
const AZURE_ADDRESS = /\.azure\.|azure-api\.|azurefd\.|windows\.net\/openai/i;

const EFFORT_SETTING = /^\s*(?:[\w.-]+\.)?model_reasoning_effort\s*=/;
const VOICE_SETTING = "experimental_realtime_ws_base_url";
/** Codex starts a voice call in another way behind any other path. */
const CHATGPT_PATH = new URL(CHATGPT_URL).pathname;

/** The `-c` settings and the variables that send one provider's requests to the proxy. */
interface Redirection {
  readonly settings: Readonly<Record<string, string | boolean>>;
  readonly env: Variables;
}

export async function readCodexSetup(command: ClientCommand, cwd: string): Promise<ClientSetup> {
  const { args, env } = command;
  refuseUnroutedUse(args, UNROUTED_FLAGS, UNROUTED_COMMANDS);

  const home = codexHome(env, cwd);
  const variables = { ...env, ...readCodexEnvFile(join(home, ".env")) };
  const config = readCodexConfig(command, cwd);
  const id = string(config.model_provider) ?? "openai";
  const builtIn = id === "openai";
  const baseUrl = builtIn ? string(config.openai_base_url) : customBaseUrl(id, config);
  if (builtIn && !baseUrl && variables.OPENAI_BASE_URL)
    throw new CannotRouteError(
      "only some versions obey OPENAI_BASE_URL. Set openai_base_url in config.toml.",
    );

  const upstream = (baseUrl || (await upstreamOfLogin(command, config, home))).replace(/\/+$/, "");
  // Codex joins a voice call at OpenAI's API whatever its base URL, and would send our token there as its project.
  const joinsCalls = builtIn && [API_URL, CHATGPT_URL].includes(upstream) && !config[VOICE_SETTING];

  return {
    upstream,
    variables,
    outbound: outboundOf(variables),
    effortIsTyped: findOptions(args, "--config", "-c").some(({ value }) => EFFORT_SETTING.test(value)),
    authorityFiles: [env.CODEX_CA_CERTIFICATE || variables.SSL_CERT_FILE],
    needs: {
      borrowedHeader: builtIn ? { name: "openai-project", ownValue: env.OPENAI_PROJECT?.trim() } : undefined,
      voiceBaseURL: joinsCalls ? API_URL : undefined,
    },
    resume: findFlag(args, ["--ephemeral"]) ? undefined : "resume",
    redirect({ url, token, noProxy }) {
      const address = url + (upstream.endsWith(CHATGPT_PATH) ? CHATGPT_PATH : "/v1");
      const redirection = builtIn
        ? redirectBuiltIn(address, token, env, config)
        : redirectCustom(address, token, id);
      const settings = {
        ...redirection.settings,
        ...(joinsCalls && { [VOICE_SETTING]: `${url}/v1` }),
        // Codex's own effort updates would leave no place for the router's.
        "features.reasoning_effort_override": false,
      };
      const added = Object.entries(settings).flatMap(([key, value]) => [
        "-c",
        `${key}=${JSON.stringify(value)}`,
      ]);
      // The last `-c` wins, and one after a subcommand can hide all that stand before it.
      const place = findOptions(args, "--config", "-c").at(-1)?.end ?? 0;
      return {
        args: args.toSpliced(place, 0, ...added),
        env: { ...env, ...noProxy, ...redirection.env },
      };
    },
  };
}

/** Codex prefers capitals, even for an empty value, and ignores an entry with a port, a space or a `*.`. */
function outboundOf(variables: Variables): ClientSetup["outbound"] {
  const read = (name: string): string | undefined => variables[name] ?? variables[name.toLowerCase()];
  const entries = read("NO_PROXY")
    ?.split(",")
    .filter((entry) => !/^[^:]*:\d+$|\s|^\*./.test(entry.trim()));
  return { proxy: read("HTTPS_PROXY") || read("ALL_PROXY"), exempt: entries?.join() };
}

/** Codex lays this file over its environment, so it would undo the variables that we set. */
function readCodexEnvFile(path: string): Variables {
  const variables = readConfig(path, parseEnv) as Variables;
  const clash = Object.keys(variables).find((name) => /^(?:NO_PROXY|OPENAI_PROJECT)$/i.test(name));
  if (clash) throw new CannotRouteError(`${path} sets ${clash}. Set it in your shell instead.`);
  return variables;
}

function customBaseUrl(id: string, config: Fields): string | undefined {
  const provider = fields(fields(config.model_providers)[id]);
  const baseUrl = string(provider.base_url);
  // `-c` splits its key at every dot. An AWS signature covers the address and the body.
  if (
    !provider.name ||
    id.includes(".") ||
    provider.aws ||
    (provider.wire_api ?? "responses") !== "responses"
  )
    throw new CannotRouteError(`the provider "${id}" cannot be put behind a proxy.`);
  if (AZURE_ADDRESS.test(baseUrl ?? "") && string(provider.name)?.toLowerCase() !== "azure")
    throw new CannotRouteError(
      `behind a proxy, the provider "${id}" needs name = "Azure" to be treated as Azure.`,
    );
  return baseUrl;
}

/**
 * A provider of our own would hide the user's sessions from `resume`, so the built-in one stays. It takes no
 * new header, but sends `OPENAI_PROJECT` in one, which therefore carries the token as far as the proxy.
 */
function redirectBuiltIn(address: string, token: string, env: Variables, config: Fields): Redirection {
  const setForCommands = fields(fields(config.shell_environment_policy).set).OPENAI_PROJECT;
  return {
    settings: {
      openai_base_url: address,
      "shell_environment_policy.set.OPENAI_PROJECT": string(setForCommands) ?? env.OPENAI_PROJECT ?? "",
    },
    env: { OPENAI_PROJECT: token },
  };
}

function redirectCustom(address: string, token: string, id: string): Redirection {
  return {
    settings: {
      [`model_providers.${id}.base_url`]: address,
      [`model_providers.${id}.supports_websockets`]: false,
      [`model_providers.${id}.env_http_headers.x-jev-proxy-token`]: "JEV_RUN_TOKEN",
    },
    env: { JEV_RUN_TOKEN: token },
  };
}
