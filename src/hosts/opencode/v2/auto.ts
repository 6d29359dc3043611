import type { Plugin } from "@opencode/plugin";
import type { EarlierText } from "../../../auto/tiers.ts";
import { type Fields, fields, string } from "../../../values.ts";
import { texts } from "../../../wires/text.ts";
import type { IncomingPrompt } from "../auto/auto-mode.ts";
import type { ListedModel } from "../auto/listed-model.ts";
import { formatName, isAuto, type ModelName, nameOf } from "../models/names.ts";
import { conversationTokens } from "../models/usage.ts";
import type { Runtime } from "../runtime.ts";
import type { HostCatalogue } from "./catalogue.ts";
import { describeModel, type HostModel } from "./models.ts";
import type { HostEvent } from "./open-requests.ts";

/** A session names no agent until one is selected. */
const DEFAULT_AGENT = "build";

function earlierTextIn(message: Fields): EarlierText[] {
  if (message.type === "user") return [{ by: "user", text: string(message.text) ?? "" }];
  if (message.type === "compaction") return [{ by: "summary", text: string(message.summary) ?? "" }];
  return message.type === "assistant" ? [{ by: "assistant", text: texts(message.content).join("\n") }] : [];
}

function contextIn(messages: readonly Fields[]): Awaited<ReturnType<IncomingPrompt["context"]>> {
  const reply = messages.findLast((each) => each.type === "assistant" && conversationTokens(each.tokens) > 0);
  const { completed, created } = fields(reply?.time);
  const last = reply && {
    ...nameOf(reply.model),
    tokens: conversationTokens(reply.tokens),
    ageMs: Date.now() - Number(completed ?? created),
  };
  return { earlier: messages.flatMap(earlierTextIn).filter(({ text }) => text !== ""), last };
}

/** Switches a session to Auto's choice before each prompt runs. Returns what follows the host's events. */
export async function attachAuto(
  context: Plugin.Context,
  { auto, sessions: states, engine, overrides }: Runtime,
  catalogue: HostCatalogue,
): Promise<(event: HostEvent) => Promise<void>> {
  const { session: sessions } = context;
  /** The host does not say who selected a model, so our own switches are noted until their event comes. */
  const pluginSwitches = new Set<string>();

  async function listModels(): Promise<ListedModel[]> {
    const models = (await context.model.list()).data as unknown as HostModel[];
    return models
      .filter(({ enabled }) => enabled !== false)
      .map((model) => ({
        ...describeModel(model, catalogue.provider(model.providerID)),
        variants: model.variants.map(({ id }) => id),
        limit: model.limit,
        cost: [model.cost].flat()[0],
      }));
  }

  async function switchModel(sessionID: string, model: ModelName): Promise<void> {
    const expected = `${sessionID} ${formatName(model)}`;
    pluginSwitches.add(expected);
    try {
      await sessions.switchModel({
        sessionID,
        model: { providerID: model.provider, id: model.id, ...(model.variant && { variant: model.variant }) },
      });
    } catch (error) {
      pluginSwitches.delete(expected);
      throw error;
    }
  }

  async function route(sessionID: string, turn: string, prompt: Fields): Promise<void> {
    await overrides.prompted(sessionID);
    const info = await sessions.get({ sessionID });
    const agent = info.agent ?? DEFAULT_AGENT;
    const selected = nameOf(info.model ?? (await context.model.default()).data);
    await auto.route({
      session: sessionID,
      turn,
      text: string(prompt.text) ?? "",
      attachments: Array.isArray(prompt.files) ? prompt.files.length : 0,
      selected,
      agent,
      async agentModel() {
        const { model: own } = fields((await context.agent.get({ agentID: agent } as never)).data);
        return own ? nameOf(own) : undefined;
      },
      loginOnly: async () => false,
      context: async () => contextIn((await sessions.context({ sessionID })).map(fields)),
      models: listModels,
      async switchTo(model) {
        if (formatName(model) !== formatName(selected)) await switchModel(sessionID, model);
      },
    });
  }

  // A throw here would reach the user as an empty server error.
  await sessions.hook("prompt", ({ sessionID, messageID, prompt }) =>
    route(sessionID, messageID, prompt).catch(() =>
      engine.notices.raise("auto host", "Auto could not switch the model."),
    ),
  );

  return async ({ type, data }) => {
    const { sessionID, parentID, model } = fields(data);
    const session = String(sessionID);
    if (type === "session.forked")
      await states.change(session, { ...(await states.read(String(parentID))), steering: undefined });
    else if (type === "session.model.selected") {
      const name = nameOf(model);
      // Each directory has its own copy of the plugin, and all of them hear of every switch.
      const ours =
        pluginSwitches.delete(`${session} ${formatName(name)}`) ||
        (await states.read(session)).auto?.model === formatName(name);
      if (!ours && !isAuto(name)) auto.supersede(session);
    }
  };
}
