import { claudeModel } from "../../catalogue/models.ts";
import { digest } from "../../routing/digest.ts";
import type { Lineage } from "../../routing/lineage/store.ts";
import type { Conversation, Item, Unroutable } from "../../routing/wire.ts";
import { fields, string } from "../../values.ts";
import { type Body, createBodyReader } from "../body.ts";
import type { Edited } from "../http-wire.ts";
import { type Edit, insertElement, parse, setMember, splice } from "../json.ts";
import { texts } from "../text.ts";
import { type Description, describe, events } from "./items.ts";
import { CLAUDE_RULES, underThinking } from "./rules.ts";

const EFFORT_BETA = "mid-conversation-output-config-2026-07-01";
const BINDING_BETA = "thinking-binding-controls-2026-08-01";

type Request = Body<Description & Item>;

export function createRequestReader(
  clientBase: "always" | "first",
): (bytes: Buffer) => Conversation<Edited> | Unroutable<Edited> {
  // The chain leaves out the model, as signatures do, and also `system` and `tools`: Claude Code changes its
  // tools in ways that signatures allow, and a lost record would end the conversation.
  const readBody = createBodyReader<Description, Description & Item>({
    name: "messages",
    describe,
    link: (item, _, before) => ({ ...item, hash: digest(before?.hash ?? "messages", item.signed) }),
  });

  return (bytes) => {
    const body = readBody(bytes);
    const { settings, history } = body;
    const model = claudeModel(body.model);
    if (!model) return { model: body.model, unroutable: "unsupported_model" };
    if (history.length === 0) return { model: body.model, unroutable: "no_messages" };
    const conversation: Conversation<Edited> = {
      ...CLAUDE_RULES,
      model,
      clientBase,
      stated: statedIn(body),
      items: history,
      detached: false,
      side:
        history.findLast(({ kind }) => kind === "user" || kind === "model")?.asksForSummary === true ||
        isUtilityRequest(body),
      events: (index) =>
        history.slice(index, index + 1).flatMap((span) => events(fields(parse(bytes, span)))),
      slot: () => history.length,
      write: (lineage) => write(bytes, body, lineage),
    };
    return underThinking(settings.get("thinking"), conversation);
  };
}

function statedIn({ settings }: Request): string | undefined {
  return string(fields(settings.get("output_config")).effort);
}

/** Claude Code asking the main model for something like a title. */
function isUtilityRequest({ settings }: Request): boolean {
  const formatted = fields(settings.get("output_config")).format !== undefined && !settings.has("thinking");
  return formatted && texts(settings.get("system"))[0]?.startsWith("x-anthropic-billing-header") === true;
}

function write(bytes: Buffer, body: Request, { base, updates, lenient }: Lineage): Edited {
  const { top, settings, history } = body;
  const messages = top.values.get("messages") ?? top;
  const edits: Edit[] = updates.map(({ at, effort }) =>
    insertElement(
      messages,
      history,
      at,
      `{"role":"system","content":[],"output_config":{"effort":"${effort}"}}`,
    ),
  );
  const amend = (name: string, change: object): void =>
    void edits.push(setMember(top, name, JSON.stringify({ ...fields(settings.get(name)), ...change })));

  // Only a plugin's variant makes these differ: it is a pin there, and must not cost the cache.
  if (base !== (statedIn(body) ?? "")) amend("output_config", { effort: base || undefined });
  if (lenient) {
    const type = fields(settings.get("thinking")).type ?? "adaptive";
    amend("thinking", { type, block_binding: { prefix_mismatch_behavior: "drop_block" } });
  }
  const betas = [...(updates.length > 0 ? [EFFORT_BETA] : []), ...(lenient ? [BINDING_BETA] : [])];
  return { pieces: splice(bytes, top, edits), listed: { "anthropic-beta": betas } };
}
