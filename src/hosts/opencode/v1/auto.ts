import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { EarlierText } from "../../../auto/tiers.ts";
import { fields } from "../../../values.ts";
import type { IncomingPrompt } from "../auto-mode.ts";
import { conversationTokens, pricesIn } from "../host-usage.ts";
import { nameOf } from "../model-names.ts";
import type { Runtime } from "../runtime.ts";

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

function finder(client: Client): IncomingPrompt["find"] {
  const list = async () => (await client.config.providers({ throwOnError: true })).data.providers;
  let providers: ReturnType<typeof list> | undefined;
  return async ({ provider, id, variant }) => {
    providers ??= list();
    const model = (await providers).find((each) => each.id === provider)?.models[id];
    if (!model || (variant && !(variant in fields(fields(model).variants)))) return undefined;
    return { window: Number(fields(model.limit).input ?? model.limit.context), prices: pricesIn(model.cost) };
  };
}

/** Runs a prompt on Auto's choice. The reply names the real model. */
export function autoHook(
  client: Client,
  { auto, controls }: Runtime,
  loginOnly: () => Promise<boolean>,
): ChatMessage {
  return async ({ sessionID: session }, { message, parts }) => {
    await controls.prompted(session);
    const selected = nameOf(message.model);
    const find = finder(client);
    const model = await auto.route({
      session,
      turn: message.id,
      text: typed(parts),
      attachments: parts.filter((part) => part.type === "file").length,
      selected,
      agent: message.agent,
      agentModel: () => modelOfAgent(client, message.agent),
      // The host tells us of its login only when it first lists its models.
      loginOnly: () => find(selected).then(loginOnly),
      context: () => contextOf(client, session),
      find,
    });
    if (model)
      Object.assign(message, {
        model: { providerID: model.provider, modelID: model.id, variant: model.variant },
      });
  };
}
