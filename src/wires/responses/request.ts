import { nameToLookUp } from "../../catalogue/model-name.ts";
import { gptModel } from "../../catalogue/models.ts";
import { MalformedRequestError } from "../../errors.ts";
import { digest } from "../../routing/digest.ts";
import {
  type Conversation,
  type HistoryLocation,
  type Item,
  type Purpose,
  unroutable,
} from "../../routing/read/conversation.ts";
import { fields, string } from "../../values.ts";
import { type Body, createBodyReader } from "../body.ts";
import type { EditedRequest, HttpWire, ModelHints } from "../http-wire.ts";
import { describe, events, type InputItem } from "./items.ts";
import { gptRules, whyGptTakesNoUpdates } from "./rules.ts";
import { USER_MESSAGE, writeRequest } from "./write.ts";

type ResponsesBody = Body<InputItem & Item>;

export function createRequestReader(): HttpWire["read"] {
  const readBody = createBodyReader<InputItem, InputItem & Item>({
    name: "input",
    seed: (model) => digest(model),
    describe,
    link: (item, bytes, before, seed) => ({ ...item, hash: digest(before?.hash ?? seed, bytes) }),
  });
  return (bytes, hints = {}) => conversationIn(bytes, readBody(bytes, hints), hints);
}

function conversationIn(bytes: Buffer, body: ResponsesBody, hints: ModelHints): Conversation<EditedRequest> {
  const { settings, history } = body;
  const model = gptModel(nameToLookUp(body.model, hints.knownAs));
  const location = locationOf(body);
  const isStored = settings.get("store") !== false;
  const reason = model && whyGptTakesNoUpdates(settings);
  if (!model || reason) {
    const untouched = unroutable(body.model, reason ?? "unsupported_model");
    // What the client has stated in a hidden history is handed on from reply to reply.
    return location.kind === "hidden" ? { ...untouched, history: location, isStored } : untouched;
  }

  const prompt = settings.get("input") ?? undefined;
  if (prompt !== undefined && typeof prompt !== "string") {
    throw new MalformedRequestError("invalid_input", '"input" must be a string or an array of items.');
  }
  const items = prompt === undefined ? history : [promptItem(bytes, body)];
  return {
    ...gptRules(items, location.kind === "hidden"),
    model,
    modelName: body.model,
    purpose: purposeOf(history),
    history: location,
    items,
    requestEffort: string(fields(settings.get("reasoning")).effort),
    isStored,
    upstreamMayCompact: settings.get("context_management") != null,
    identity: string(settings.get("prompt_cache_key")) ?? string(settings.get("instructions")),
    lacksSummaries: !("summary" in fields(settings.get("reasoning"))),
    events: (index) => events(body.itemAt(index) ?? { role: "user", content: prompt }),
    write: (edit) => writeRequest(bytes, body, edit),
  };
}

function locationOf({ settings }: ResponsesBody): HistoryLocation<EditedRequest> {
  const [conversation, previous] = [settings.get("conversation"), settings.get("previous_response_id")];
  if (conversation != null)
    return { kind: "hidden", id: string(fields(conversation).id ?? conversation), keepsId: true };
  return previous == null ? { kind: "request" } : { kind: "hidden", id: string(previous) };
}

function purposeOf(history: readonly InputItem[]): Purpose {
  // Persistent reasoning rules out any effort, so an update of ours would turn it off again.
  if (history.findLast(({ persistent }) => persistent !== undefined)?.persistent)
    return { kind: "unroutable", reason: "persistent_reasoning" };
  return { kind: history.at(-1)?.triggersCompaction ? "side" : "step" };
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
