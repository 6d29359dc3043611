import type { Plugin } from "@opencode/plugin";
import { keyFromVariables } from "../provider-keys.ts";

/** The settings of the host's providers and models, and their keys. What the host will not tell is left out. */
export function listCredentials(context: Plugin.Context): Promise<unknown[]> {
  const asked = [context.provider.list(), context.model.list(), integrationKeys(context)];
  return Promise.all(asked.map((each) => each.catch(() => undefined)));
}

async function integrationKeys({ integration }: Plugin.Context): Promise<unknown[]> {
  const { data } = await integration.list();
  const fromVariables = data
    .flatMap(({ methods }) => methods)
    .flatMap((each) => (each.type === "env" ? keyFromVariables(each.names) : []));
  // Resolving a login can refresh it over the network, which every prompt would have to wait for.
  const stored = data
    .flatMap(({ connections }) => connections)
    .filter((each) => each.type === "credential" && each.method === "key");
  return [fromVariables, await Promise.all(stored.map((each) => integration.connection.resolve(each)))];
}
