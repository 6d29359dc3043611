import type { Edit, Update } from "../../routing/read/conversation.ts";
import type { Body } from "../body.ts";
import { type EditedRequest, NO_SUCH_EFFORT } from "../http-wire.ts";
import { insert, insertElement, members, OPEN_OBJECT, type Splice, setMember, splice } from "../json.ts";

/** The message that a string `input` stands for, up to the string itself. */
export const USER_MESSAGE = '{"role":"user","content":';

export function writeRequest(bytes: Buffer, body: Body<object>, edit: Edit): EditedRequest {
  const reasoning = {
    ...(edit.base && { effort: edit.base }),
    ...(edit.summaries === "asked" && { summary: "auto" }),
  };
  const edits = [...insertUpdates(body, edit.updates), ...setInReasoning(bytes, body, reasoning)];
  return { pieces: splice(bytes, body.top, edits) };
}

export function stripCheck(model: string): EditedRequest {
  const input = `[${updateJson({ effort: NO_SUCH_EFFORT })},${USER_MESSAGE}"Say ok."}]`;
  // Some backends take only streams.
  const rest = '"max_output_tokens":16,"store":false,"stream":true';
  return { pieces: [Buffer.from(`{"model":${JSON.stringify(model)},"input":${input},${rest}}`)] };
}

function updateJson({ effort }: { readonly effort: string }): string {
  return `{"type":"configuration_update","reasoning":{"effort":"${effort}"}}`;
}

function insertUpdates({ top, settings, history }: Body<object>, updates: readonly Update[]): Splice[] {
  if (updates.length === 0) return [];
  const input = top.values.get("input");
  if (!input || settings.get("input") === null)
    return [setMember(top, "input", `[${updates.map(updateJson)}]`)];
  if (!settings.has("input")) {
    return updates.map((update) => insertElement(input, history, update.at, updateJson(update)));
  }
  const [before, after] = [0, 1].map((at) => updates.find((update) => update.at === at));
  return [
    insert(input.start, `[${before ? `${updateJson(before)},` : ""}${USER_MESSAGE}`),
    insert(input.end, `}${after ? `,${updateJson(after)}` : ""}]`),
  ];
}

/** Sets members of the request's `reasoning`, and leaves its other bytes as they are. */
function setInReasoning(
  bytes: Buffer,
  { top }: Body<object>,
  values: Readonly<Record<string, string>>,
): Splice[] {
  const entries = Object.entries(values);
  const span = top.values.get("reasoning");
  const given = span && bytes[span.start] === OPEN_OBJECT ? members(bytes, span.start) : undefined;
  if (entries.length === 0) return [];
  // Two new members of an empty object would lack the comma between them.
  if (!given || (given.values.size === 0 && entries.length > 1))
    return [setMember(top, "reasoning", JSON.stringify(values))];
  return entries.map(([name, value]) => setMember(given, name, JSON.stringify(value)));
}
