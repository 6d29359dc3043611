import { gptModel } from "../../catalogue/models.ts";
import { MalformedRequestError } from "../../errors.ts";
import { digest } from "../../routing/digest.ts";
import type { Conversation, Item, Unroutable, Update } from "../../routing/wire.ts";
import { fields, string } from "../../values.ts";
import { type Body, createBodyReader } from "../body.ts";
import type { Edited } from "../http-wire.ts";
import { type Edit, insert, insertElement, members, OPEN_OBJECT, parse, setMember, splice } from "../json.ts";
import { type Description, describe, events } from "./items.ts";
import { gptRules } from "./rules.ts";

/** The message that a string `input` stands for, up to the string itself. */
const USER_MESSAGE = '{"role":"user","content":';

export function createRequestReader(): (bytes: Buffer) => Conversation<Edited> | Unroutable<Edited> {
  const readBody = createBodyReader<Description, Description & Item>({
    name: "input",
    describe,
    link: (item, bytes, before, model) => ({ ...item, hash: digest(before?.hash ?? digest(model), bytes) }),
  });
  return (bytes) => conversationIn(bytes, readBody(bytes));
}

function conversationIn(
  bytes: Buffer,
  body: Body<Description & Item>,
): Conversation<Edited> | Unroutable<Edited> {
  const { settings, history } = body;
  const model = gptModel(body.model);
  const unroutable = obstacle(settings);
  if (!model || unroutable)
    return { model: body.model, unroutable: (model && unroutable) ?? "unsupported_model" };

  const prompt = settings.get("input") ?? undefined;
  if (prompt !== undefined && typeof prompt !== "string") {
    throw new MalformedRequestError("invalid_input", '"input" must be a string or an array of items.');
  }
  const items = prompt === undefined ? history : [promptItem(bytes, body)];
  const detached = settings.get("previous_response_id") != null || settings.get("conversation") != null;
  return {
    model,
    stated: string(fields(settings.get("reasoning")).effort),
    items,
    detached,
    side: history.at(-1)?.trigger === true,
    events(index) {
      const span = history[index];
      return events(span ? fields(parse(bytes, span)) : { role: "user", content: prompt });
    },
    ...gptRules(items, detached),
    write: ({ base, updates }) => ({
      pieces: splice(bytes, body.top, [
        ...insertUpdates(body, updates),
        ...(base ? [setEffort(bytes, body, base)] : []),
      ]),
    }),
  };
}

/** Why the upstream would refuse an update in this request. */
function obstacle(settings: ReadonlyMap<string, unknown>): string | undefined {
  const reasoning = fields(settings.get("reasoning"));
  const multiAgent = settings.get("multi_agent");
  if (reasoning.mode != null && reasoning.mode !== "standard") return "pro_mode";
  if (multiAgent && fields(multiAgent).enabled !== false) return "multi_agent";
  if (settings.get("truncation") === "auto") return "auto_truncation";
  if (settings.get("temperature") != null || settings.get("top_p") != null) return "sampling_parameters";
  if (fields(reasoning.experimental).persistent) return "persistent_reasoning";
  return undefined;
}

/** Hashed as the message that it stands for, so that a follow-up which spells it out finds its record. */
function promptItem(bytes: Buffer, { model, top }: Body<Description>): Item {
  const span = top.values.get("input");
  return {
    kind: "user",
    speaks: "prompt",
    hash: digest(digest(model), USER_MESSAGE, bytes.subarray(span?.start, span?.end), "}"),
  };
}

function updateJson({ effort }: Update): string {
  return `{"type":"configuration_update","reasoning":{"effort":"${effort}"}}`;
}

function insertUpdates({ top, settings, history }: Body<Description>, updates: readonly Update[]): Edit[] {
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

function setEffort(bytes: Buffer, { top }: Body<Description>, effort: string): Edit {
  const reasoning = top.values.get("reasoning");
  const json = JSON.stringify(effort);
  return reasoning && bytes[reasoning.start] === OPEN_OBJECT
    ? setMember(members(bytes, reasoning.start), "effort", json)
    : setMember(top, "reasoning", `{"effort":${json}}`);
}
