import type { Lineage, Update } from "../../routing/lineage/lineage.ts";
import type { Body } from "../body.ts";
import { type EditedRequest, NO_SUCH_EFFORT } from "../http-wire.ts";
import { type Edit, insert, insertElement, members, OPEN_OBJECT, setMember, splice } from "../json.ts";

/** The message that a string `input` stands for, up to the string itself. */
export const USER_MESSAGE = '{"role":"user","content":';

export function writeRequest(bytes: Buffer, body: Body<object>, { base, updates }: Lineage): EditedRequest {
  const edits = [...insertUpdates(body, updates), ...(base ? [setEffort(bytes, body, base)] : [])];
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

function insertUpdates({ top, settings, history }: Body<object>, updates: readonly Update[]): Edit[] {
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

function setEffort(bytes: Buffer, { top }: Body<object>, effort: string): Edit {
  const reasoning = top.values.get("reasoning");
  const json = JSON.stringify(effort);
  return reasoning && bytes[reasoning.start] === OPEN_OBJECT
    ? setMember(members(bytes, reasoning.start), "effort", json)
    : setMember(top, "reasoning", `{"effort":${json}}`);
}
