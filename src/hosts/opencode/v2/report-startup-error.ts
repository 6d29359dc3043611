import type { Plugin } from "@opencode/plugin";
import type { Route } from "../../../settings/route.ts";
import { PROVIDER_ID } from "../names.ts";
import { isRoutedModel } from "../resolve-request.ts";
import { recognise } from "../routability.ts";
import { isOnRoutedWire } from "../startup-error.ts";
import type { HostCatalogue } from "./catalogue.ts";
import type { RequestEvent } from "./describe-request.ts";
import { describeModel, loginDropsMarkers } from "./models.ts";

/** Fails each request that would have been routed with `error`, which the host shows as the reply. */
export async function reportStartupError(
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
