import type { Edit } from "../../routing/read/conversation.ts";
import { fields, string } from "../../values.ts";
import type { Body } from "../body.ts";
import { type EditedRequest, NO_SUCH_EFFORT } from "../http-wire.ts";
import { insertElement, parse, removeMember, type Span, type Splice, setMember, splice } from "../json.ts";
import type { MessageFacts } from "./items.ts";

function updateMessage(effort: string): object {
  return { role: "system", content: "", configuration_update: { reasoning: { effort } } };
}

/** On Claude `verbosity` sets the effort, and wins over the other two. On GPT it sets the length of answers. */
export function requestEffortIn({ settings }: Body<object>, isClaude: boolean): string | undefined {
  const verbosity = isClaude ? string(settings.get("verbosity")) : undefined;
  return (
    verbosity ?? string(fields(settings.get("reasoning")).effort) ?? string(settings.get("reasoning_effort"))
  );
}

export function writeRequest(
  bytes: Buffer,
  body: Body<MessageFacts>,
  { base, updates, dropsThinking, dropsThinkingBefore }: Edit,
  isClaude: boolean,
): EditedRequest {
  const { top, history } = body;
  const messages = top.values.get("messages") ?? top;
  const thinking = dropsThinking ? history.slice(0, dropsThinkingBefore).filter(({ thinks }) => thinks) : [];
  const edits = [
    ...updates.map(({ at, effort }) =>
      insertElement(messages, history, at, JSON.stringify(updateMessage(effort))),
    ),
    ...thinking.map((message) => removeThinking(bytes, message)),
    ...(base === (requestEffortIn(body, isClaude) ?? "")
      ? []
      : setEffort(bytes, body, base || undefined, isClaude)),
  ];
  return { pieces: splice(bytes, top, edits) };
}

/** Sets the effort wherever the client states one, since OpenRouter refuses two that differ. */
function setEffort(
  bytes: Buffer,
  { top, settings }: Body<object>,
  effort: string | undefined,
  isClaude: boolean,
): Splice[] {
  if (isClaude && typeof settings.get("verbosity") === "string")
    return effort
      ? [setMember(top, "verbosity", JSON.stringify(effort))]
      : removeMember(bytes, top, "verbosity");
  const { effort: nested, ...rest } = fields(settings.get("reasoning"));
  const hasShorthand = typeof settings.get("reasoning_effort") === "string";
  const edits = hasShorthand ? [setMember(top, "reasoning_effort", JSON.stringify(effort ?? null))] : [];
  if (hasShorthand && nested == null) return edits;
  // An empty `reasoning` may not mean the same as none, which is what the cached requests had.
  if (!effort && Object.keys(rest).length === 0) return [...edits, ...removeMember(bytes, top, "reasoning")];
  return [...edits, setMember(top, "reasoning", JSON.stringify({ effort, ...rest }))];
}

/** This form cannot ask for mismatched thinking to be dropped. Claude accepts a history whose earlier part has none. */
function removeThinking(bytes: Buffer, { start, end }: Span): Splice {
  const { reasoning: _, reasoning_details: __, ...rest } = fields(parse(bytes, { start, end }));
  return { start, end, text: JSON.stringify(rest) };
}

export function stripCheck(model: string): EditedRequest {
  const messages = [{ role: "user", content: "Say ok." }, updateMessage(NO_SUCH_EFFORT)];
  return { pieces: [Buffer.from(JSON.stringify({ model, max_tokens: 16, messages }))] };
}
