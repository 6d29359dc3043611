import { gptModel } from "../../catalogue/models.ts";
import { MalformedRequestError } from "../../errors.ts";
import { type Conversation, type Item, type Purpose, unroutable } from "../../routing/conversation.ts";
import { digest } from "../../routing/digest.ts";
import { fields, string } from "../../values.ts";
import { type Body, createBodyReader } from "../body.ts";
import type { EditedRequest } from "../http-wire.ts";
import { parse } from "../json.ts";
import { describe, events, type InputItem } from "./items.ts";
import { gptRules } from "./rules.ts";
import { USER_MESSAGE, writeRequest } from "./write.ts";

type ResponsesBody = Body<InputItem & Item>;

export function createRequestReader(): (bytes: Buffer) => Conversation<EditedRequest> {
  const readBody = createBodyReader<InputItem, InputItem & Item>({
    name: "input",
    describe,
    link: (item, bytes, before, model) => ({ ...item, hash: digest(before?.hash ?? digest(model), bytes) }),
  });
  return (bytes) => conversationIn(bytes, readBody(bytes));
}

function conversationIn(bytes: Buffer, body: ResponsesBody): Conversation<EditedRequest> {
  const { settings, history } = body;
  const model = gptModel(body.model);
  if (!model) return unroutable(body.model, "unsupported_model");
  const reason = whyNoUpdates(settings);
  if (reason) return unroutable(body.model, reason);

  const prompt = settings.get("input") ?? undefined;
  if (prompt !== undefined && typeof prompt !== "string") {
    throw new MalformedRequestError("invalid_input", '"input" must be a string or an array of items.');
  }
  const items = prompt === undefined ? history : [promptItem(bytes, body)];
  const hidden = settings.get("previous_response_id") != null || settings.get("conversation") != null;
  return {
    ...gptRules(items, hidden),
    model,
    modelName: body.model,
    purpose: purposeOf(history),
    history: { kind: hidden ? "hidden" : "request" },
    items,
    requestEffort: string(fields(settings.get("reasoning")).effort),
    identity: string(settings.get("prompt_cache_key")) ?? string(settings.get("instructions")),
    events(index) {
      const span = history[index];
      return events(span ? fields(parse(bytes, span)) : { role: "user", content: prompt });
    },
    write: (lineage) => writeRequest(bytes, body, lineage),
  };
}

function purposeOf(history: readonly InputItem[]): Purpose {
  // Persistent reasoning rules out any effort, so an update of ours would turn it off again.
  if (history.findLast(({ persistent }) => persistent !== undefined)?.persistent)
    return { kind: "unroutable", reason: "persistent_reasoning" };
  return { kind: history.at(-1)?.triggersCompaction ? "side" : "step" };
}

/** Why the upstream would refuse an update in this request. */
function whyNoUpdates(settings: ReadonlyMap<string, unknown>): string | undefined {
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
function promptItem(bytes: Buffer, { model, top }: ResponsesBody): Item {
  const span = top.values.get("input");
  return {
    kind: "user",
    speaks: "prompt",
    hash: digest(digest(model), USER_MESSAGE, bytes.subarray(span?.start, span?.end), "}"),
  };
}
