import { isUpdate } from "../../test/fakes/openai-rules.ts";
import { json, sse } from "../../test/fakes/server.ts";

/** What the gateway in front of a user does with updates. Users take these in turn. */
export const GATEWAYS = [
  { kind: "passes updates" },
  { kind: "refuses all updates" },
  { kind: "passes updates" },
  { kind: "refuses one effort", effort: "low" },
  { kind: "refuses some new updates" },
  { kind: "passes updates" },
  { kind: "refuses one effort", effort: "high" },
  { kind: "strips updates" },
];

export const WORDINGS = [
  "Provider returned error",
  "Unsupported value: 'effort'",
  "role has to be user or assistant",
  "请求参数无效",
  "The 'configuration_update' item type is not supported with this model.",
];

const errorOf = (message) => ({ type: "error", error: { type: "invalid_request_error", message } });

/** The ways in which a refusal can arrive. */
export const PLACINGS = {
  "a 400": (response, message) => json(response, 400, errorOf(message)),
  "a 422": (response, message) => json(response, 422, { detail: message }),
  "an empty body": (response) => response.writeHead(400).end(),
  "an error under a 200": (response, message) => json(response, 200, { error: { message } }),
  "a first event": (response, message) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(sse(errorOf(message))),
};

export const isFromModel = (item) => item.role === "assistant" || item.type === "function_call";

/** `unlucky` is true for the few steps on which a gateway that refuses only now and then does so. */
export function refuses({ kind, effort }, { input }, unlucky) {
  if (kind === "refuses all updates") return input.some(isUpdate);
  if (kind === "refuses one effort")
    return input.some((item) => isUpdate(item) && item.reasoning.effort === effort);
  const hasNewUpdate = input.findLastIndex(isUpdate) > input.findLastIndex(isFromModel);
  return kind === "refuses some new updates" && unlucky && hasNewUpdate;
}

/** The request that the model gets. */
export const forwarded = ({ kind }, body) =>
  kind === "strips updates" ? { ...body, input: body.input.filter((item) => !isUpdate(item)) } : body;
