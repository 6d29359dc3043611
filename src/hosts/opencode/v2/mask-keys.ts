import type { Plugin } from "@opencode/plugin";
import { configPaths, parseConfig, readConfig } from "../config/files.ts";
import { keyFromVariables, keysIn, sendsText } from "../config/provider-keys.ts";
import type { Runtime } from "../runtime.ts";
import type { HostCatalogue } from "./catalogue.ts";
import type { HostEvent } from "./open-requests.ts";

/** Keeps the keys of all of the host's providers from the classifier. */
export interface KeyMasking {
  /** To be awaited before any text goes to a classifier. Never rejects. */
  mask(): Promise<void>;
  onEvent(event: HostEvent): void;
}

const MAY_CHANGE_KEYS = /^(?:config|credential|integration)\./;

export function createKeyMasking(
  context: Pick<Plugin.Context, "integration" | "location">,
  { settings, engine }: Runtime,
  catalogue: Pick<HostCatalogue, "keys">,
): KeyMasking {
  /** Finding these takes some milliseconds, so they are kept until the host tells of a change. */
  let found: Promise<string[]> | undefined;

  async function find(): Promise<string[]> {
    const logins = await integrationKeys(context).catch(() => {
      found = undefined;
    });
    return keysIn([logins, configuredProviders(context.location.directory)]);
  }

  return {
    async mask() {
      if (!sendsText(settings)) return;
      found ??= find();
      // Each time, because the engine remembers only the keys that it has seen last.
      for (const key of [...(await found), ...catalogue.keys()]) engine.maskClientKey(key);
    },
    onEvent({ type }) {
      if (MAY_CHANGE_KEYS.test(type)) found = undefined;
    },
  };
}

/** The provider blocks as the user wrote them. The host shows a plugin nothing of a provider that is disabled. */
function configuredProviders(directory: string): unknown[] {
  const { env } = process;
  return [
    ...configPaths(env, directory).map((file) => readConfig(file, env)),
    parseConfig(env.OPENCODE_CONFIG_CONTENT ?? "", `${directory}/opencode.json`, env),
  ].map(({ provider, providers }) => [provider, providers]);
}

async function integrationKeys({ integration }: Pick<Plugin.Context, "integration">): Promise<unknown[]> {
  const { data } = await integration.list();
  const fromVariables = data
    .flatMap(({ methods }) => methods)
    .flatMap((each) => (each.type === "env" ? keyFromVariables(each.names) : []));
  // Resolving a login can refresh it over the network, which the prompt would have to wait for.
  const stored = data
    .flatMap(({ connections }) => connections)
    .filter((each) => each.type === "credential" && each.method === "key");
  return [fromVariables, await Promise.all(stored.map((each) => integration.connection.resolve(each)))];
}
