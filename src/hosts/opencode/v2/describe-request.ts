import type { Plugin } from "@opencode/plugin";
import { claudeModel, gptModel } from "../../../catalogue/models.ts";
import { type Fields, fields, string } from "../../../values.ts";
import type { Message } from "../../../wires/opencode-2/messages.ts";
import { effortIn, resolveRequest } from "../models/resolve-request.ts";
import type { ModelDescription } from "../models/routability.ts";
import { pricesIn } from "../models/usage.ts";
import { PROVIDER_ID } from "../names.ts";
import type { Runtime } from "../runtime.ts";
import type { SteeredRequest } from "../session/overrides.ts";
import type { HostCatalogue } from "./catalogue.ts";
import { describeModel, type HostModel } from "./models.ts";
import type { RequestKind } from "./open-requests.ts";

/** What the host's `context`, `compaction`, `generate` and `title` hooks have in common. */
export interface RequestEvent {
  readonly sessionID: string;
  readonly agent?: string | undefined;
  readonly model: { readonly providerID: string; readonly id: string; readonly variant?: string | undefined };
  readonly system?: unknown;
  readonly tools?: unknown;
  messages: readonly unknown[];
  readonly options: Record<string, unknown>;
}

/** A request that the host is about to build, and how the router takes part in it. */
export interface DescribedRequest {
  readonly request: SteeredRequest;
  readonly model: HostModel;
  /** The provider's settings, under the model's, the variant's and the request's options. */
  readonly settings: Fields;
  /** `markers`: the host writes our updates itself. `http`: we edit its request. */
  readonly via: "markers" | "http";
}

/** Yields nothing for a request that must not pass through the router. */
export async function describeRequest(
  context: Pick<Plugin.Context, "agent">,
  { settings: { route }, engine, overrides }: Runtime,
  catalogue: HostCatalogue,
  event: RequestEvent,
  kind: RequestKind,
): Promise<DescribedRequest | undefined> {
  const { providerID: provider, id, variant } = event.model;
  const model = catalogue.model(provider, id);
  const description = describeModel(model, catalogue.provider(provider));
  const variantSettings = model.variants.find((each) => each.id === variant)?.settings;
  const side = kind !== "primary";
  const resolve = (...options: unknown[]) =>
    resolveRequest(
      description,
      { provider, variant, side, variantEffort: effortIn(variantSettings), configured: effortIn(...options) },
      route,
      engine.notices,
    );

  let resolved = resolve(model.settings, model.body);
  if (!resolved) return undefined;
  // The host never sends an agent's effort, so it counts only where the router is in charge.
  if (event.agent && resolved.intent.kind === "route") {
    const agent = await context.agent.get({ agentID: event.agent } as never).catch(() => undefined);
    const { body, settings } = fields(fields(agent?.data).request);
    resolved = resolve(body, settings, model.settings, model.body) ?? resolved;
  }

  const turn = (event.messages as Message[]).findLast((each) => each.role === "user" && each.metadata)?.id;
  const session = event.sessionID;
  const prices = pricesIn([model.cost].flat()[0]);
  return {
    request: await overrides.apply({
      ...resolved,
      session,
      turn,
      agent: event.agent,
      provider,
      model: id,
      prices,
      serviceTier: [tierIn(variantSettings), tierIn(model.settings), tierIn(model.body)].find(Boolean),
    }),
    model,
    settings: {
      ...fields(catalogue.provider(provider)?.settings),
      ...model.settings,
      ...variantSettings,
      ...event.options,
    },
    via: usesMarkers(description) ? "markers" : "http",
  };
}

function tierIn(settings: Fields | undefined): string | undefined {
  return string(settings?.serviceTier ?? settings?.service_tier ?? settings?.speed);
}

/**
 * Markers keep the host's WebSockets working, and stored histories depend on them. The host writes them only for
 * a model that it knows by its id on the wire, which an Azure deployment's name hides.
 */
function usesMarkers({ provider, wireId, options }: ModelDescription): boolean {
  if (provider === PROVIDER_ID) return true;
  if (provider === "anthropic") return claudeModel(wireId) !== undefined;
  return gptModel(wireId) !== undefined && (provider === "openai" || options.transport === "websocket");
}
