import type { Plugin } from "@opencode/plugin";
import type { Route } from "../../../settings/route.ts";
import type { Fields } from "../../../values.ts";
import { isRoutedModel } from "../models/resolve-request.ts";
import { recognise } from "../models/routability.ts";
import { PROVIDER_ID } from "../names.ts";
import { explainStartupError, isOnRoutedWire, RESTART_2, routeWhileBroken } from "../startup-error.ts";
import { type HostCatalogue, register } from "./catalogue.ts";
import type { RequestEvent } from "./describe-request.ts";
import { describeModel, loginDropsMarkers } from "./models.ts";

/**
 * The OpenCode 2 plugin. If this throws, the host sends the user's prompt to some other provider, so it
 * imports no package and always registers ours, whose first request then reports the error.
 */
export async function setup(context: Plugin.Context, options: Fields): Promise<Plugin.Cleanup> {
  const stopped = new AbortController();
  const started = await import("./hooks.ts")
    .then(async ({ start, attach }) => ({ attach, runtime: await start(context, options) }))
    .catch((error: unknown) => explainStartupError(error, RESTART_2));

  if (started instanceof Error) {
    const route = routeWhileBroken(started, options.route);
    await reportStartupError(context, await register(context, undefined), route, started);
    return () => {};
  }

  const { attach, runtime } = started;
  await attach(context, runtime, await register(context, runtime.settings), stopped.signal);
  return () => {
    stopped.abort();
    return runtime.close();
  };
}

/** Fails each request that would have been routed with `error`, which the host shows as the reply. */
async function reportStartupError(
  { session }: Plugin.Context,
  catalogue: HostCatalogue,
  route: Route,
  error: Error,
): Promise<void> {
  /** Nothing for a model that would not be routed. */
  async function routedFamily({
    providerID,
    id,
    variant,
  }: RequestEvent["model"]): Promise<string | undefined> {
    await catalogue.ready();
    const model = catalogue.model(providerID, id);
    const description = describeModel(model, catalogue.provider(providerID));
    const routed = !loginDropsMarkers(model) && isRoutedModel(description, variant, route);
    return routed ? recognise(description)?.family.name : undefined;
  }

  await session.hook("model.request", async ({ model }) => {
    if (model.providerID === PROVIDER_ID) throw error;
    // GPT may go over a WebSocket, and from there on the host would not show the error.
    if ((await routedFamily(model)) === "gpt") throw error;
  });
  // Claude on Bedrock may be signed with SigV4, which only the finished request shows.
  await session.hook("http.request", async ({ model, request }) => {
    if ((await routedFamily(model)) && (await isOnRoutedWire(model.providerID, request))) throw error;
  });
}
