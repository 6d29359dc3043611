import type { Plugin } from "@opencode/plugin";
import type { EarlierText } from "../../../auto/tiers.ts";
import { type Fields, fields, string } from "../../../values.ts";
import { texts } from "../../../wires/text.ts";
import type { IncomingPrompt } from "../auto-mode.ts";
import { conversationTokens, pricesIn } from "../host-usage.ts";
import { formatName, isAuto, nameOf } from "../model-names.ts";
import type { Runtime } from "../runtime.ts";
import type { HostModel } from "./models.ts";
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
  { auto, sessions: states, engine, controls, status }: Runtime,
): Promise<(event: HostEvent) => Promise<void>> {
  const { session: sessions } = context;
  /** The host does not say who selected a model, so our own switches are noted until their event comes. */
  const pluginSwitches = new Set<string>();

  function finder(): IncomingPrompt["find"] {
    let models: Promise<readonly HostModel[]> | undefined;
    return async ({ provider, id, variant }) => {
      models ??= context.model.list().then((list) => list.data as unknown as HostModel[]);
      const model = (await models).find(
        (each) => each.providerID === provider && each.id === id && each.enabled !== false,
      );
      if (!model || (variant && !model.variants.some((each) => each.id === variant))) return undefined;
      const { input, context: whole } = fields(model.limit);
      return { window: Number(input ?? whole), prices: pricesIn([model.cost].flat()[0]) };
    };
  }

  async function route(sessionID: string, turn: string, prompt: Fields): Promise<void> {
    await controls.prompted(sessionID);
    const info = await sessions.get({ sessionID });
    const agent = info.agent ?? DEFAULT_AGENT;
    const selected = nameOf(info.model ?? (await context.model.default()).data);
    const model = await auto.route({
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
      find: finder(),
    });
    if (!model || formatName(model) === formatName(selected)) return;
    const expected = `${sessionID} ${formatName(model)}`;
    pluginSwitches.add(expected);
    try {
      await sessions.switchModel({
        sessionID,
        model: { providerID: model.provider, id: model.id, ...(model.variant && { variant: model.variant }) },
      });
    } catch (error) {
      pluginSwitches.delete(expected);
      // The screen must not name a model that does not run.
      status.show(sessionID, { auto: { kind: "waiting" } });
      throw error;
    }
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
