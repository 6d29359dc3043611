import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { EarlierText } from "../../../auto/tiers.ts";
import { fields } from "../../../values.ts";
import type { IncomingPrompt } from "../auto/auto-mode.ts";
import type { ListedModel } from "../auto/listed-model.ts";
import { nameOf } from "../models/names.ts";
import { conversationTokens } from "../models/usage.ts";
import type { Runtime } from "../runtime.ts";
import { describeModel } from "./models.ts";

type Client = PluginInput["client"];
type ChatMessage = NonNullable<Hooks["chat.message"]>;
type MessagePart = Parameters<ChatMessage>[1]["parts"][number];

/** A message here is one step, so this reaches some turns back. */
const RECENT_MESSAGES = 200;

function typed(parts: readonly MessagePart[]): string {
  return parts
    .flatMap((part) => (part.type === "text" && !part.synthetic && !part.ignored ? part.text : []))
    .join("\n");
}

async function contextOf(client: Client, id: string): ReturnType<IncomingPrompt["context"]> {
  const query = { limit: RECENT_MESSAGES };
  const { data: messages } = await client.session.messages({ path: { id }, query, throwOnError: true });
  const earlier = messages.map(
    ({ info, parts }): EarlierText => ({
      by: info.summary === true ? "summary" : info.role,
      text: typed(parts),
    }),
  );
  const reply = messages
    .flatMap(({ info }) => (info.role === "assistant" && conversationTokens(info.tokens) > 0 ? info : []))
    .at(-1);
  // A summary's counts are those of the history that it replaced.
  const last =
    reply && !reply.summary
      ? {
          provider: reply.providerID,
          id: reply.modelID,
          tokens: conversationTokens(reply.tokens),
          ageMs: Date.now() - (reply.time.completed ?? reply.time.created),
        }
      : undefined;
  return { earlier: earlier.filter(({ text }) => text !== ""), last };
}

async function modelOfAgent(client: Client, agent: string): ReturnType<IncomingPrompt["agentModel"]> {
  const { data } = await client.app.agents({ throwOnError: true });
  const model = data.find(({ name }) => name === agent)?.model;
  return model && nameOf(model);
}

async function listModels(client: Client): Promise<ListedModel[]> {
  const { data } = await client.config.providers({ throwOnError: true });
  return data.providers.flatMap((provider) =>
    Object.values(provider.models).map((model) => ({
      ...describeModel(model, provider),
      variants: Object.keys(fields(fields(model).variants)),
      limit: model.limit,
      cost: model.cost,
    })),
  );
}

/** Runs a prompt on Auto's choice. The reply names the real model. */
export function autoHook(
  client: Client,
  { auto, overrides }: Runtime,
  loginOnly: () => Promise<boolean>,
): ChatMessage {
  return async ({ sessionID: session }, { message, parts }) => {
    await overrides.prompted(session);
    await auto.route({
      session,
      turn: message.id,
      text: typed(parts),
      attachments: parts.filter((part) => part.type === "file").length,
      selected: nameOf(message.model),
      agent: message.agent,
      agentModel: () => modelOfAgent(client, message.agent),
      loginOnly,
      context: () => contextOf(client, session),
      models: () => listModels(client),
      async switchTo({ provider, id, variant }) {
        Object.assign(message, { model: { providerID: provider, modelID: id, variant } });
      },
    });
  };
}
