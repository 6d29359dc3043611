import type { Conversation, Edit, HistoryLocation, Item } from "../../routing/read/conversation.ts";
import { fields, string } from "../../values.ts";
import type { Body } from "../body.ts";
import { type EditedRequest, type ModelHints, NO_SUCH_EFFORT } from "../http-wire.ts";
import { insertElement, type Splice, setMember, splice } from "../json.ts";
import { VERTEX_VERSION } from "./vertex.ts";

/** How Claude takes updates, in whichever format its messages come: each goes last, and stays for good. */
export function claudeRules(items: readonly Item[]): Pick<Conversation, "updateRule" | "keeps" | "slot"> {
  return { updateRule: "signed_once_a_turn", keeps: () => true, slot: () => items.length };
}

const EFFORT_BETA = "mid-conversation-output-config-2026-07-01";
const BINDING_BETA = "thinking-binding-controls-2026-08-01";

function updateMessage(effort: string): object {
  return { role: "system", content: [], output_config: { effort } };
}

export function requestEffortIn({ settings }: Body<object>): string | undefined {
  return string(fields(settings.get("output_config")).effort);
}

/** The request with the edit in it. */
export function writeRequest(
  bytes: Buffer,
  body: Body<object>,
  { base, updates, dropsThinking, summaries, updateHeader }: Edit,
  location: HistoryLocation<EditedRequest>,
): EditedRequest {
  const { top, settings, history } = body;
  const held = location.kind === "thread" ? location.held : 0;
  const messages = top.values.get("messages") ?? top;
  const edits: Splice[] = updates
    .filter(({ at }) => at >= held)
    .map(({ at, effort }) =>
      insertElement(messages, history, at - held, JSON.stringify(updateMessage(effort))),
    );
  const change = (name: string, members: object): void =>
    void edits.push(setMember(top, name, JSON.stringify({ ...fields(settings.get(name)), ...members })));

  // A variant in OpenCode changes the request-level effort. Putting it back keeps the cache.
  if (base !== (requestEffortIn(body) ?? "")) change("output_config", { effort: base || undefined });
  const thinking = {
    ...(summaries === "asked" && { display: "summarized" }),
    ...(dropsThinking && { block_binding: { prefix_mismatch_behavior: "drop_block" } }),
  };
  if (Object.keys(thinking).length > 0) change("thinking", { type: "adaptive", ...thinking });
  const hasUpdates = updates.length > 0 || updateHeader;
  const betas = [...(hasUpdates ? [EFFORT_BETA] : []), ...(dropsThinking ? [BINDING_BETA] : [])];
  return { pieces: splice(bytes, top, edits), listed: { "anthropic-beta": betas } };
}

export function stripCheck(model: string, hints?: ModelHints): EditedRequest {
  const head = hints?.modelInPath ? { anthropic_version: VERTEX_VERSION } : { model };
  const messages = [{ role: "user", content: "Say ok." }, updateMessage(NO_SUCH_EFFORT)];
  return {
    pieces: [Buffer.from(JSON.stringify({ ...head, max_tokens: 16, messages }))],
    listed: { "anthropic-beta": [EFFORT_BETA] },
  };
}
